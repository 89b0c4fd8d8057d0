#include "instancing/instance_view_uniforms.h"

// Replaces an infinite `max_distance`, because WGSL allows an implementation to treat infinity as any value.
constexpr float MAX_SHADER_DISTANCE = 1e19f;

static FrustumUniforms get_frustum_uniforms(const InstanceView* view, const ViewFrustum* frustum) {
    const InstanceViewDef* def = &view->def;
    return (FrustumUniforms){
        .side_planes = frustum->side_planes,
        .depth_planes = frustum->depth_planes,
        .viewer_axes = view->viewer_axes,
        .min_w = frustum->min_w,
        .pixels_per_unit = frustum->pixels_per_unit,
        .error_px = def->error_px,
        .near = frustum->near,
        .min_radius_px = def->min_radius_px,
        .min_distance = def->min_distance,
        .max_distance = MIN(def->max_distance, MAX_SHADER_DISTANCE),
        .draws_outside_frustum = def->draws_outside_frustum,
        .eye = f32x4_load(frustum->eye),
        .to_screen = {frustum->to_screen[0], frustum->to_screen[1], frustum->to_screen[2], frustum->to_screen[3]},
    };
}

// Returns the view's frustum in the local space of the instance that has `instance_matrix`.
static ViewFrustum create_instance_frustum(const InstanceViewDef* def, const float instance_matrix[16]) {
    Camera camera = def->camera;
    for (size_t i = 0; i < 16; i++)
        camera.model_view[i] = instance_matrix[i];
    camera_apply_view_matrix(&camera, def->camera.model_view);
    camera_apply_view_matrix(&camera, def->world_to_view);
    return frustum_create(&camera, (FrustumMargins){});
}

static void write_dedicated_frustums(const InstanceView* view, const InstanceSet* set, InstanceViewUniforms* uniforms) {
    memset(uniforms->dedicated_instance_ids, UINT8_MAX, sizeof uniforms->dedicated_instance_ids);
    for (uint32_t batch_index = 2 * FIRST_DEDICATED_LOD; batch_index < INSTANCE_BATCH_COUNT; batch_index++) {
        const InstanceBatch* batch = &view->batches[batch_index];
        if (batch->instance_ids.count == 0)
            continue;
        uint32_t cut_index = batch_index / 2 - FIRST_DEDICATED_LOD;
        uint32_t instance_id = batch->instance_ids.items[0];
        const float* matrix = set->matrices + (size_t)instance_id * INSTANCE_MATRIX_FLOATS;
        ViewFrustum frustum = create_instance_frustum(&view->def, matrix);
        uniforms->dedicated_instance_ids[cut_index] = instance_id;
        uniforms->frustums[FIRST_DEDICATED_FRUSTUM + cut_index] = get_frustum_uniforms(view, &frustum);
    }
}

void instance_view_write_uniforms(const InstanceView* view, const InstanceSet* set, InstanceViewUniforms* uniforms) {
    uniforms->mesh_bounds = set->mesh_bounds;
    uniforms->active_count = set->active_count;
    uniforms->frustums[0] = get_frustum_uniforms(view, &view->frustum);
    write_dedicated_frustums(view, set, uniforms);
    uniforms->frustum_count = FIRST_CASTER_FRUSTUM;
    if (!view->def.is_shadow_receiver)
        return;
    for (size_t i = 0; i < set->views.count; i++) {
        const InstanceView* caster = set->views.items[i];
        if (caster->def.is_shadow_caster && uniforms->frustum_count < MAX_UNIFORM_FRUSTUMS)
            uniforms->frustums[uniforms->frustum_count++] = get_frustum_uniforms(caster, &caster->frustum);
    }
}
