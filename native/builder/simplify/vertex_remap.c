#include "builder/simplify/vertex_remap.h"

#include "base/hash.h"

constexpr int KIND_COUNT = 1 << 5;
// Sorting is worthwhile if at least one in this many vertices is on a UV or color seam.
constexpr uint32_t MAX_VERTICES_PER_SEAM_VERTEX = 6;

static inline uint32_t get_vertex_kind(const Patch* patch, uint32_t flags, uint32_t vertex) {
    uint32_t position_id = patch->position_remap[vertex];
    uint32_t second_wedge = hash_slot_get_or(patch->next_wedge[position_id], position_id);
    bool is_locked = flags & VERTEX_LOCKED;
    bool is_seam = flags & VERTEX_SEAM;
    bool is_boundary = flags & VERTEX_BOUNDARY;
    bool has_three_wedges = patch->next_wedge[second_wedge] != NO_INDEX;
    bool is_later_wedge = position_id != vertex;
    return is_locked | is_seam << 1 | is_boundary << 2 | has_three_wedges << 3 | is_later_wedge << 4;
}

bool vertex_remap_compute(VertexRemap* remap, const Patch* patch, const PatchAnalysis* analysis) {
    const uint32_t vertex_count = patch->vertex_count;
    uint32_t seam_vertex_count = 0;
    for (uint32_t v = 0; v < vertex_count; v++)
        seam_vertex_count += (analysis->flags.items[v] & VERTEX_ATTRIBUTE_SEAM) != 0;
    if (seam_vertex_count * MAX_VERTICES_PER_SEAM_VERTEX < vertex_count)
        return false;

    // Counting sort. `forward` first holds the kinds.
    ARRAY_RESIZE(remap->forward, vertex_count);
    ARRAY_RESIZE(remap->inverse, vertex_count);
    uint32_t* forward = remap->forward.items;
    uint32_t* inverse = remap->inverse.items;
    uint32_t cursors[KIND_COUNT + 1] = {};
    for (uint32_t v = 0; v < vertex_count; v++) {
        forward[v] = get_vertex_kind(patch, analysis->flags.items[v], v);
        cursors[forward[v] + 1]++;
    }
    for (int kind = 0; kind < KIND_COUNT; kind++)
        cursors[kind + 1] += cursors[kind];
    for (uint32_t v = 0; v < vertex_count; v++) {
        uint32_t kind = forward[v];
        forward[v] = cursors[kind]++;
        inverse[forward[v]] = v;
    }
    return true;
}

void vertex_remap_update_indices(const IndexArray* permutation, IndexArray* indices) {
    for (uint32_t* index = indices->items; index < indices->items + indices->count; index++)
        *index = permutation->items[*index];
}

void vertex_remap_destroy(VertexRemap* remap) {
    free(remap->forward.items);
    free(remap->inverse.items);
    free(remap->scratch.items);
}
