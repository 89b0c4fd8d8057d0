#include "runtime/cut/motion_probes.h"

bool motion_probes_add(MotionProbes* probes, const ViewFrustum* frustum, const float point[3]) {
    f32x4 clip = frustum_project_point(frustum, point);
    bool is_on_screen = fabsf(clip[0]) < clip[3] && fabsf(clip[1]) < clip[3];
    if (probes->count == MAX_MOTION_PROBES || !is_on_screen)
        return false;
    memcpy(probes->points[probes->count], point, sizeof probes->points[0]);
    probes->projections[probes->count] = clip;
    probes->count++;
    return true;
}

float motion_probes_get_displacement(const MotionProbes* probes, const ViewFrustum* frustum) {
    float max_displacement = probes->count > 0 ? 0 : INFINITY;
    for (uint32_t i = 0; i < probes->count; i++) {
        f32x4 old_clip = probes->projections[i];
        f32x4 change = f32x4_abs(frustum_project_point(frustum, probes->points[i]) - old_clip) / old_clip[3];
        float displacement = MAX(change[0], change[1]) + change[3];
        max_displacement = MAX(max_displacement, displacement);
    }
    return max_displacement;
}
