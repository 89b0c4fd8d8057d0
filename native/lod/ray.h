// Casts a line segment against a triangle BVH.
#pragma once

#include "mesh/triangle_bvh.h"

typedef struct SurfacePoint {
    uint32_t triangle;
    Vec3 weights; ///< Barycentric coordinates.
} SurfacePoint;

/// Finds the first front-facing triangle from `start` to `end`. If there is none, returns false and leaves `hit` as it
/// is.
bool ray_cast_segment(const TriangleBvh* bvh, Vec3 start, Vec3 end, SurfacePoint* hit);
