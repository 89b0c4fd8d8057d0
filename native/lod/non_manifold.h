// Simplifies geometry that edge collapses cannot: the non-manifold edges of a rough scan, each of which has more than
// two triangles.
#pragma once

#include "lod/lod_mesh.h"

/// Returns whether `level` has enough non-manifold edges that they are what prevents its simplification.
bool has_many_non_manifold_edges(const LodMesh* mesh, const IndexArray* level);

/// Merges the positions in each cell of a grid, ignoring connectivity and seams. It opens no edge. With `lock_border`,
/// the positions on the outer border stay. The caller frees the result.
IndexArray non_manifold_cluster_vertices(const LodMesh* mesh, const IndexArray* level, float cell_size,
                                         bool lock_border);
