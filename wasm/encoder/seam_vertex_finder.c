#include "encoder/seam_vertex_finder.h"

#include "base/hash.h"

// Seam coding is enabled if more than one in this many border vertices is a duplicate. It costs one symbol for each
// border vertex, and saves about 25 bits for each duplicate.
constexpr int BORDER_VERTICES_PER_DUPLICATE = 16;

SeamMode seam_vertex_finder_find(SeamVertexFinder* finder, const Traversal* traversal, const Vertex* vertices) {
    uint32_t vertex_count = traversal->vertex_count;
    uint32_t is_border = 0, duplicate_count = 0, smooth_count = 0;
    ARRAY_RESIZE(finder->position_remap, vertex_count);
    ARRAY_RESIZE(finder->hash_table, (size_t)2 << get_bit_length(vertex_count));
    uint16_t* position_remap = finder->position_remap.items;
    uint32_t* hash_table = finder->hash_table.items;
    memset(hash_table, 0xff, finder->hash_table.count * sizeof *hash_table);
    ARRAY_RESIZE(finder->border_vertices, vertex_count);
    for (uint32_t v = 0; v < vertex_count; v++) {
        position_remap[v] = (uint16_t)v;
        finder->border_vertices.items[is_border] = (uint16_t)v;
        is_border += stencil_is_on_border(&traversal->stencils.items[v]);
    }
    for (uint32_t i = 0; i < is_border; i++) {
        uint16_t v = finder->border_vertices.items[i];
        const Vertex* vertex = &vertices[v];
        size_t mask = finder->hash_table.count - 1;
        size_t slot = hash_position(vertex->position) & mask;
        while (memcmp(vertices[hash_slot_get_or(hash_table[slot], v)].position, vertex->position,
                      sizeof vertex->position) != 0)
            slot = (slot + 1) & mask;
        uint32_t first = hash_slot_get_or(hash_table[slot], v);
        hash_table[slot] = first;
        position_remap[v] = (uint16_t)first;
        duplicate_count += first != v;
        smooth_count += (first != v) & (memcmp(vertices[first].normal, vertex->normal, sizeof vertex->normal) == 0);
    }
    if (duplicate_count * BORDER_VERTICES_PER_DUPLICATE > is_border)
        return 2 * smooth_count > duplicate_count ? SEAM_MODE_SMOOTH : SEAM_MODE_CREASED;
    for (uint32_t v = 0; v < vertex_count; v++)
        position_remap[v] = (uint16_t)v;
    return SEAM_MODE_NONE;
}

void seam_vertex_finder_destroy(SeamVertexFinder* finder) {
    free(finder->position_remap.items);
    free(finder->hash_table.items);
    free(finder->border_vertices.items);
}
