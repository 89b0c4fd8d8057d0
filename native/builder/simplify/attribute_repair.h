// Repairs the material and normals of a triangle after simplification has collapsed across a material seam or hard
// edge.
#pragma once

#include "mesh/vertex_flags.h"

/// `fine_corners` are vertices of `fine`, and `coarse_corners` are the vertices of `coarse` that they became. Replaces
/// elements of `coarse_corners` with other wedges of the same positions, adding them to `coarse` if necessary, so that
/// the triangle has one material and no normal from the other side of a hard edge.
void repair_triangle_attributes(const Patch* fine, const PatchAnalysis* analysis, const uint32_t fine_corners[3],
                                Patch* coarse, uint32_t coarse_corners[3]);
