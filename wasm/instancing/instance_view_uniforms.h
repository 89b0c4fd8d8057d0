// An `InstanceView` as a uniform block for the WebGPU compute passes, which repeat the culling and LOD tests of this
// module and of the runtime. js/webgpu/wgsl-structs.ts declares the same structs in WGSL.
#pragma once

#include "instancing/instance_set.h"

constexpr uint32_t FIRST_DEDICATED_FRUSTUM = 1;
constexpr uint32_t FIRST_CASTER_FRUSTUM = FIRST_DEDICATED_FRUSTUM + MAX_DEDICATED_CUTS;
constexpr uint32_t MAX_CASTER_FRUSTUMS = 12;
constexpr uint32_t MAX_UNIFORM_FRUSTUMS = FIRST_CASTER_FRUSTUM + MAX_CASTER_FRUSTUMS;

/// The fields have the meanings that they have in `ViewFrustum`, `InstanceView` and `InstanceViewDef`.
typedef struct FrustumUniforms {
    Planes side_planes, depth_planes, viewer_axes;
    float min_w, pixels_per_unit, error_px, near;
    float min_radius_px, min_distance, max_distance;
    uint32_t draws_outside_frustum; ///< 0 or 1, because a uniform block cannot contain a `bool`
    f32x4 eye, to_screen[4];
} FrustumUniforms;

typedef struct InstanceViewUniforms {
    InstanceSphere mesh_bounds;
    uint32_t active_count, frustum_count;
    /// The instance that each dedicated cut belongs to, or `UINT32_MAX` if the cut is unused.
    alignas(16) uint32_t dedicated_instance_ids[MAX_DEDICATED_CUTS];
    /// Element 0 is the view's frustum. From `FIRST_DEDICATED_FRUSTUM`, the same frustum in the local space of each
    /// dedicated instance. From `FIRST_CASTER_FRUSTUM`, the frustums of the shadow casters, if the view is a receiver.
    FrustumUniforms frustums[MAX_UNIFORM_FRUSTUMS];
} InstanceViewUniforms;

void instance_view_write_uniforms(const InstanceView* view, const InstanceSet* set, InstanceViewUniforms* uniforms);
