// Cluster bounds in structure-of-arrays form, so that one SIMD test culls four clusters.
#pragma once

#include "base/simd.h"
#include "geometry/box.h"

/// The bounds of four clusters, one in each lane.
typedef struct ClusterQuad {
    f32x4 center[3], half_size[3];
    f32x4 radius;       ///< half the diagonal of the box
    f32x4 cone_axis[3]; ///< the unit axis of a cone that contains the normals of all triangles
    f32x4 cone_cutoff;  ///< the sine of the cone's half angle, or a value above 1 if the cone is too wide to cull
} ClusterQuad;

/// The lane mask in which all four clusters are set.
constexpr uint32_t CLUSTER_QUAD_ALL_LANES = 0xf;

static inline Box cluster_quad_get_box(const ClusterQuad* quad, uint32_t lane) {
    Box box;
    for (int axis = 0; axis < 3; axis++) {
        box.center[axis] = quad->center[axis][lane];
        box.half_size[axis] = quad->half_size[axis][lane];
    }
    return box;
}
