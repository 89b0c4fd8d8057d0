// Simplifies by merging the positions in each cell of a grid, ignoring connectivity (Rossignac and Borrel, 1993). It is
// the fallback for geometry that edge collapses cannot reduce, such as non-manifold fins, and guarantees that every
// hierarchy reaches a small root.
#pragma once

#include "mesh/patch.h"

/// Merges unlocked positions until at most `target_index_count` indices remain, or as few as the locks allow. Rewrites
/// `indices`, which refer to vertices of `patch`, and returns their new count. It opens no edge.
size_t vertex_clustering_simplify(const Patch* patch, uint32_t* indices, size_t index_count, size_t target_index_count);
