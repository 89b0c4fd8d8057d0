// A few sample points that measure how far the image has moved on screen since a result was computed for it.
#pragma once

#include "geometry/view_frustum.h"

constexpr uint32_t MAX_MOTION_PROBES = 32;

/// A zero-initialized set is empty.
typedef struct MotionProbes {
    uint32_t count;
    float points[MAX_MOTION_PROBES][3];
    f32x4 projections[MAX_MOTION_PROBES]; ///< `frustum_project_point` of each point when it was added
} MotionProbes;

/// Adds `point` and returns true, unless it is off screen or the set is full.
bool motion_probes_add(MotionProbes* probes, const ViewFrustum* frustum, const float point[3]);

/// Returns the largest displacement of a probe: its motion in normalized device coordinates plus the relative change of
/// its clip w. Returns infinity if the set is empty.
float motion_probes_get_displacement(const MotionProbes* probes, const ViewFrustum* frustum);
