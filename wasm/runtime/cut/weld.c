#include "runtime/cut/weld.h"

// 2^64 divided by the golden ratio.
constexpr uint64_t HASH_MULTIPLIER = 0x9e3779b97f4a7c15;

// A hash table with linear probing. A slot holds a vertex index plus one, or zero if it is empty.
typedef struct VertexTable {
    uint32_t* slots;
    size_t slot_mask;
    size_t key_bytes; // how much of a `FloatVertex` is compared
} VertexTable;

static VertexTable create_table(size_t max_vertex_count, WeldMode mode) {
    size_t slot_count = 2;
    while (slot_count < max_vertex_count + max_vertex_count / 2)
        slot_count *= 2;
    return (VertexTable){.slots = ALLOCATE_ZEROED(uint32_t, slot_count),
                         .slot_mask = slot_count - 1,
                         .key_bytes = mode == WELD_POSITIONS_ONLY ? POSITION_BYTES : sizeof(FloatVertex)};
}

// Returns the index plus one of the vertex in `mesh` that equals `vertex`, adding it if there is none.
static uint32_t find_or_add_vertex(const VertexTable* table, WeldedMesh* mesh, FloatVertex vertex) {
    // Few vertices share a position, so the other attributes need not be hashed.
    uint32_t bits[3];
    memcpy(bits, vertex.position, sizeof bits);
    uint64_t hash = ((bits[0] * HASH_MULTIPLIER + bits[1]) * HASH_MULTIPLIER + bits[2]) * HASH_MULTIPLIER;
    size_t slot = (size_t)(hash >> 32) & table->slot_mask;
    while (table->slots[slot] && memcmp(&mesh->vertices.items[table->slots[slot] - 1], &vertex, table->key_bytes) != 0)
        slot = (slot + 1) & table->slot_mask;
    if (!table->slots[slot]) {
        ARRAY_PUSH(mesh->vertices, vertex);
        table->slots[slot] = (uint32_t)mesh->vertices.count;
    }
    return table->slots[slot];
}

// The ranges of a page are consecutive.
static bool is_first_range_of_page(const DrawList* list, size_t range_index) {
    const DrawRange* ranges = list->ranges.items;
    return range_index == 0 || ranges[range_index].node_index != ranges[range_index - 1].node_index;
}

static size_t count_page_vertices(const DrawList* list, const Graph* graph) {
    size_t vertex_count = 0;
    for (size_t i = 0; i < list->ranges.count; i++)
        if (is_first_range_of_page(list, i))
            vertex_count += graph->nodes.items[list->ranges.items[i].node_index].vertex_count;
    return vertex_count;
}

static WeldedMesh weld_draw_list(const DrawList* list, const Graph* graph, uint32_t material_count, WeldMode mode) {
    WeldedMesh mesh = {};
    draw_list_begin_indices(list, material_count, &mesh.words);
    uint32_t *material_ends = mesh.words.items, *welded_indices = mesh.words.items + material_count;
    size_t max_vertex_count = count_page_vertices(list, graph);
    ARRAY_RESERVE(mesh.vertices, max_vertex_count);
    VertexTable table = create_table(max_vertex_count, mode);
    // Maps a vertex of the current page to its welded index plus one, or to zero until it is first used.
    uint32_t* remap = ALLOCATE(uint32_t, PAGE_MAX_VERTICES);
    for (size_t i = 0; i < list->ranges.count; i++) {
        DrawRange range = list->ranges.items[i];
        const DecodedPage* page = graph->nodes.items[range.node_index].page;
        if (is_first_range_of_page(list, i))
            memset(remap, 0, page->vertex_count * sizeof *remap);
        const uint16_t* indices = decoded_page_get_indices(page, range.first_triangle);
        for (size_t k = 0; k < (size_t)range.triangle_count * 3; k++) {
            uint32_t* entry = &remap[indices[k]];
            if (!*entry)
                *entry =
                    find_or_add_vertex(&table, &mesh, decoded_page_get_vertex(page, &graph->header.grid, indices[k]));
            uint32_t output_index = material_ends[range.material_index]++;
            welded_indices[output_index] = *entry - 1;
        }
    }
    free(remap);
    free(table.slots);
    return mesh;
}

WeldedMesh weld_selection(Graph* graph, const Selection* selection, uint32_t material_count, WeldMode mode) {
    Cut cut = {};
    DrawList list = {};
    cut_build(&cut, graph, selection, CUT_USE_ALL_RESIDENT_PAGES);
    cut_cull(&cut, graph, &(CullDef){.frustum = &FRUSTUM_UNBOUNDED});
    draw_list_build(&list, &cut, graph);
    WeldedMesh mesh = weld_draw_list(&list, graph, material_count, mode);
    draw_list_destroy(&list);
    cut_destroy(&cut, graph);
    return mesh;
}

void welded_mesh_destroy(WeldedMesh* mesh) {
    free(mesh->vertices.items);
    free(mesh->words.items);
    *mesh = (WeldedMesh){};
}
