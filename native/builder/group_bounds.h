// Computes the bounding box and bounding sphere of a group, rounded outward to the grid on which they are stored.
#pragma once

#include "mesh/patch.h"
#include "storage/hierarchy.h"

/// The bounds contain the triangles of `members` and `output`, and the sphere also contains the spheres of the group's
/// children, which are elements of `groups`. A group without triangles is located at `fallback_position`.
GroupBounds group_bounds_compute(const Group* group, const Group* groups, const Patch* members, const Patch* output,
                                 const int32_t fallback_position[3]);
