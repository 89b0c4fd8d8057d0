// Detects a simplification that has moved a hole onto an edge that is shared with another group.
//
// Collapses across seams and vertex clustering can merge the vertices of a hole into locked vertices that were not on
// it. The triangle on the shared edge between those vertices then disappears, although both ends are locked.
#pragma once

#include "mesh/vertex_flags.h"

/// `simplified_indices` refer to the vertices of `patch`. Returns whether they lack a border edge between two locked
/// positions, other than by trimming the surface from an open boundary that is still connected to that edge.
bool border_guard_detect_crack(const Patch* patch, const PatchAnalysis* analysis, const IndexArray* simplified_indices);
