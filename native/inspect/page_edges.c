#include "inspect/page_edges.h"

#include "base/hash.h"

#include <string.h>

constexpr uint32_t EMPTY_SLOT = UINT32_MAX;

// Clears the hash table, sizes it for `count` items, and returns its slot mask.
static uint32_t clear_hash_table(PageEdges* edges, size_t count) {
    size_t slot_count = 16;
    while (slot_count < 2 * count)
        slot_count *= 2;
    ARRAY_RESIZE(edges->hash_table, slot_count);
    memset(edges->hash_table.items, 0xff, slot_count * sizeof(uint32_t));
    return (uint32_t)slot_count - 1;
}

static void build_position_remap(PageEdges* edges, const Page* page) {
    uint32_t mask = clear_hash_table(edges, 2 * (size_t)page->vertex_count);
    uint32_t* hash_table = edges->hash_table.items;
    ARRAY_RESIZE(edges->position_remap, page->vertex_count);
    ARRAY_RESIZE(edges->is_seam, page->vertex_count);
    for (uint32_t v = 0; v < page->vertex_count; v++) {
        const int32_t* position = page->vertices[v].position;
        uint32_t slot = (uint32_t)hash_position(position) & mask;
        while (hash_table[slot] != EMPTY_SLOT &&
               memcmp(page->vertices[hash_table[slot]].position, position, 3 * sizeof *position) != 0)
            slot = (slot + 1) & mask;
        hash_table[slot] = MIN(hash_table[slot], v);
        edges->position_remap.items[v] = (uint16_t)hash_table[slot];
        edges->is_seam.items[hash_table[slot]] = hash_table[slot] != v;
    }
}

// A slot holds the first half-edge between two positions. `stack_tops` of that half-edge starts a linked stack of the
// unpaired half-edges between them, which all have the same direction.
static void pair_half_edges(PageEdges* edges, const Page* page) {
    uint32_t count = page->triangle_count * 3;
    uint32_t mask = clear_hash_table(edges, count);
    ARRAY_RESIZE(edges->opposites, count);
    ARRAY_RESIZE(edges->edge_keys, count);
    ARRAY_RESIZE(edges->unpaired_stacks, 2 * (size_t)count);
    uint32_t* hash_table = edges->hash_table.items;
    uint32_t* opposites = edges->opposites.items;
    uint32_t* edge_keys = edges->edge_keys.items;
    uint32_t* stack_tops = edges->unpaired_stacks.items;
    uint32_t* stack_links = stack_tops + count;
    const uint16_t* position_remap = edges->position_remap.items;
    for (uint32_t edge = 0; edge < count; edge++) {
        uint32_t from = position_remap[page->indices[edge]];
        uint32_t to = position_remap[page->indices[get_edge_end_corner(edge)]];
        uint32_t forward = from << 16 | to;
        uint32_t backward = to << 16 | from;
        edge_keys[edge] = forward;
        uint32_t slot = (uint32_t)((MIN(forward, backward) * (uint64_t)0x9e3779b97f4a7c15) >> 40) & mask;
        while (hash_table[slot] != EMPTY_SLOT && edge_keys[hash_table[slot]] != forward &&
               edge_keys[hash_table[slot]] != backward)
            slot = (slot + 1) & mask;
        stack_tops[edge] = opposites[edge] = NO_OPPOSITE;
        hash_table[slot] = MIN(hash_table[slot], edge);
        uint32_t* stack = &stack_tops[hash_table[slot]];
        uint32_t other = *stack;
        if (other != NO_OPPOSITE && edge_keys[other] == backward) {
            opposites[edge] = other;
            opposites[other] = edge;
            *stack = stack_links[other];
        } else {
            stack_links[edge] = other;
            *stack = edge;
        }
    }
}

void page_edges_build(PageEdges* edges, const Page* page) {
    build_position_remap(edges, page);
    pair_half_edges(edges, page);
}

void page_edges_destroy(PageEdges* edges) {
    free(edges->position_remap.items);
    free(edges->is_seam.items);
    free(edges->opposites.items);
    free(edges->hash_table.items);
    free(edges->edge_keys.items);
    free(edges->unpaired_stacks.items);
}
