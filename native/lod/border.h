// Distinguishes the outer border of a mesh, where an adjacent tile may join it, from its interior holes and cracks.
//
// An open edge is on the perimeter if it lies on the outline of the mesh's footprint, or where the top or bottom of the
// bounding box cuts the surface. A loop of open edges that touches the perimeter belongs to the border entirely, unless
// much of it is a crack, which means that the mesh continues just beyond it. Then only its perimeter edges do.
#pragma once

#include "lod/lod_mesh.h"

/// Returns, for each position id, whether it is on the outer border, in an array that the caller frees. It reads the
/// `positions`, `indices`, `position_remap`, `box` and `bvh` of `mesh`. `neighbors` is as in mesh/adjacency.h.
bool* border_find_positions(const LodMesh* mesh, const uint32_t* neighbors);
