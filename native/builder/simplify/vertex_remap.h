// Temporarily sorts the vertices of a patch by topological kind. meshoptimizer branches on a vertex's kind in most of
// its loops. With a UV atlas of small islands, unsorted kinds cause mispredictions that cost it a tenth of its time.
#pragma once

#include "mesh/vertex_flags.h"

/// A zero-initialized `VertexRemap` is ready for use.
typedef struct VertexRemap {
    IndexArray forward; ///< For each original index, the sorted index.
    IndexArray inverse; ///< For each sorted index, the original index.
    ARRAY(char) scratch;
} VertexRemap;

/// Computes both permutations. Returns false, and computes nothing, if the patch has too few seams to benefit.
bool vertex_remap_compute(VertexRemap* remap, const Patch* patch, const PatchAnalysis* analysis);

/// Moves element `i` of `items` to index `permutation[i]`. `permutation` is `remap->forward` or `remap->inverse`.
static inline void vertex_remap_permute_array(VertexRemap* remap, const IndexArray* permutation, void* items,
                                              size_t item_bytes) {
    const size_t count = permutation->count;
    const uint32_t* new_indices = permutation->items;
    ARRAY_RESERVE(remap->scratch, count * item_bytes);
    char* old_items = remap->scratch.items;
    memcpy(old_items, items, count * item_bytes);
    for (size_t i = 0; i < count; i++)
        memcpy((char*)items + new_indices[i] * item_bytes, old_items + i * item_bytes, item_bytes);
}

/// Replaces each element `i` of `indices` with `permutation[i]`.
void vertex_remap_update_indices(const IndexArray* permutation, IndexArray* indices);

void vertex_remap_destroy(VertexRemap* remap);
