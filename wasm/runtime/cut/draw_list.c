#include "runtime/cut/draw_list.h"

constexpr size_t CLUSTER_RECORD_WORDS = sizeof(ClusterRecord) / sizeof(uint32_t);
constexpr size_t CLUSTER_QUAD_FIELD_COUNT = sizeof(ClusterQuad) / sizeof(f32x4);

// A record starts with the fields of a quad, in the same order.
static_assert(offsetof(ClusterRecord, cone_cutoff) * 4 == offsetof(ClusterQuad, cone_cutoff));

// Extends the last range if `range` continues it.
ALWAYS_INLINE void add_range(DrawList* list, DrawRange range) {
    DrawRange* last = list->ranges.count ? &list->ranges.items[list->ranges.count - 1] : nullptr;
    if (last && last->node_index == range.node_index && last->material_index == range.material_index &&
        last->first_triangle + last->triangle_count == range.first_triangle)
        last->triangle_count += range.triangle_count;
    else
        ARRAY_PUSH(list->ranges, range);
    list->triangle_count += range.triangle_count;
}

bool draw_list_build(DrawList* list, const Cut* cut, const Graph* graph) {
    DrawRanges previous = list->ranges;
    list->ranges = list->previous_ranges;
    list->previous_ranges = previous;
    list->ranges.count = 0;
    list->cluster_count = 0;
    list->triangle_count = 0;
    for (size_t i = 0; i < cut->quads.count; i++) {
        const CutQuad* quad = &cut->quads.items[i];
        const Node* node = &graph->nodes.items[quad->node_index];
        list->cluster_count += (uint32_t)__builtin_popcount(quad->drawn_mask);
        if (quad->range_triangle_count > 0) {
            add_range(list, (DrawRange){quad->node_index, node->first_vertex, quad->first_triangle,
                                        quad->range_triangle_count, quad->range_material_index});
            continue;
        }
        for (DrawnCluster cluster = {}; cut_quad_next_cluster(quad, node->page, &cluster);)
            add_range(list, (DrawRange){quad->node_index, node->first_vertex, (uint16_t)cluster.first_triangle,
                                        cluster.record->triangle_count, cluster.record->material_index});
    }
    if (list->ranges.count != previous.count)
        return true;
    return previous.count > 0 && memcmp(list->ranges.items, previous.items, previous.count * sizeof(DrawRange)) != 0;
}

// Converts page indices to arena indices, eight at a time. The last step overlaps the one before it, because writing
// past the end would overwrite the next material's indices.
static void rebase_indices(const uint16_t* source, size_t count, uint32_t first_vertex, uint32_t* destination) {
    if (count < 8) {
        for (size_t i = 0; i < count; i++)
            destination[i] = source[i] + first_vertex;
        return;
    }
    for (size_t i = 0; i < count; i += 8) {
        size_t first = MIN(i, count - 8);
        u16x4 narrow[2];
        memcpy(narrow, source + first, sizeof narrow);
        f32x4_store(destination + first, (f32x4)(__builtin_convertvector(narrow[0], u32x4) + first_vertex));
        f32x4_store(destination + first + 4, (f32x4)(__builtin_convertvector(narrow[1], u32x4) + first_vertex));
    }
}

typedef enum StartUnit {
    UNIT_INDICES,
    UNIT_RANGES,
} StartUnit;

// Computes the exclusive prefix sum of the materials' sizes.
static void compute_material_starts(const DrawList* list, uint32_t material_count, StartUnit unit, uint32_t* starts) {
    memset(starts, 0, material_count * sizeof *starts);
    for (size_t i = 0; i < list->ranges.count; i++) {
        const DrawRange* range = &list->ranges.items[i];
        starts[range->material_index] += unit == UNIT_RANGES ? 1 : 3u * range->triangle_count;
    }
    for (uint32_t material_index = 0, sum = 0; material_index < material_count; material_index++) {
        uint32_t count = starts[material_index];
        starts[material_index] = sum;
        sum += count;
    }
}

void draw_list_begin_indices(const DrawList* list, uint32_t material_count, Uint32Buffer* words) {
    ARRAY_RESIZE(*words, material_count + (size_t)list->triangle_count * 3);
    compute_material_starts(list, material_count, UNIT_INDICES, words->items);
}

void draw_list_write_indices(const DrawList* list, const Graph* graph, uint32_t material_count, Uint32Buffer* words) {
    draw_list_begin_indices(list, material_count, words);
    uint32_t *material_ends = words->items, *indices = words->items + material_count;
    for (size_t i = 0; i < list->ranges.count; i++) {
        const DrawRange* range = &list->ranges.items[i];
        const DecodedPage* page = graph->nodes.items[range->node_index].page;
        uint32_t index_count = 3u * range->triangle_count;
        rebase_indices(decoded_page_get_indices(page, range->first_triangle), index_count, range->first_vertex,
                       indices + material_ends[range->material_index]);
        material_ends[range->material_index] += index_count;
    }
}

void draw_list_write_ranges(const DrawList* list, uint32_t material_count, Uint32Buffer* words) {
    ARRAY_RESIZE(*words, material_count + 2 * list->ranges.count);
    uint32_t* material_ends = words->items;
    uint32_t* index_counts = material_ends + material_count;
    uint32_t* byte_offsets = index_counts + list->ranges.count;
    compute_material_starts(list, material_count, UNIT_RANGES, material_ends);
    for (size_t i = 0; i < list->ranges.count; i++) {
        const DrawRange* range = &list->ranges.items[i];
        uint32_t output_index = material_ends[range->material_index]++;
        uint32_t first_index = range->first_vertex * RANGE_INDICES_PER_VERTEX + 3u * range->first_triangle;
        index_counts[output_index] = 3u * range->triangle_count;
        byte_offsets[output_index] = first_index * sizeof(uint32_t);
    }
}

// Records are written word by word, because the material ends leave them less aligned than their type.
#define RECORD_WORD(field) (offsetof(ClusterRecord, field) / sizeof(uint32_t))

void draw_list_write_cluster_records(const DrawList* list, const Cut* cut, const Graph* graph, uint32_t material_count,
                                     Uint32Buffer* words) {
    ARRAY_RESIZE(*words, material_count + list->cluster_count * CLUSTER_RECORD_WORDS);
    uint32_t *material_ends = words->items, *record = words->items + material_count;
    compute_material_starts(list, material_count, UNIT_INDICES, material_ends);
    for (const CutQuad* quad = cut->quads.items; record < words->items + words->count; quad++) {
        const DecodedPage* page = graph->nodes.items[quad->node_index].page;
        const float* bounds = (const float*)cut_quad_get_bounds(graph, quad);
        for (DrawnCluster cluster = {}; cut_quad_next_cluster(quad, page, &cluster); record += CLUSTER_RECORD_WORDS) {
            for (size_t field = 0; field < CLUSTER_QUAD_FIELD_COUNT; field++)
                memcpy(&record[field], &bounds[4 * field + cluster.index % 4], sizeof(float));
            uint32_t material_index = cluster.record->material_index, index_count = 3u * cluster.record->triangle_count;
            record[RECORD_WORD(first_index)] = material_ends[material_index];
            record[RECORD_WORD(index_count)] = index_count;
            record[RECORD_WORD(material_index)] = material_index;
            material_ends[material_index] += index_count;
        }
    }
}

bool draw_list_take_page_indices(const DrawList* list, Graph* graph, uint32_t first_range_index, PageIndices* output) {
    for (uint32_t i = first_range_index; i < list->ranges.count; i++) {
        Node* node = &graph->nodes.items[list->ranges.items[i].node_index];
        if (node->has_range_indices)
            continue;
        node->has_range_indices = true;
        ARRAY_RESIZE(output->indices, (size_t)node->triangle_count * 3);
        rebase_indices(decoded_page_get_indices(node->page, 0), output->indices.count, node->first_vertex,
                       output->indices.items);
        output->first_index = node->first_vertex * RANGE_INDICES_PER_VERTEX;
        output->next_range_index = i + 1;
        return true;
    }
    return false;
}

void draw_list_destroy(DrawList* list) {
    free(list->ranges.items);
    free(list->previous_ranges.items);
}
