// The structs and constants of the instancing module that TypeScript and WGSL use.
#include "bindings/export.h"
#include "bindings/layout.h"
#include "instancing/instance_view_uniforms.h"
#include "instancing/records.h"

static_assert(sizeof(InstanceViewDef) <= ARGUMENT_BLOCK_BYTES);

static void print_instances() {
    PRINT_CONSTANT(INSTANCE_ID_BITS);
    PRINT_CONSTANT(MAX_INSTANCE_COUNT);
    PRINT_CONSTANT(INSTANCE_MATRIX_FLOATS);
    PRINT_CONSTANT(INSTANCE_COLOR_FLOATS);
    PRINT_STRUCT(InstanceSphere);
    PRINT_ARRAY_FIELD(InstanceSphere, center);
    PRINT_FIELD(InstanceSphere, radius);
    PRINT_STRUCT(InstanceHit);
    PRINT_FIELD(InstanceHit, instance_id);
    PRINT_FIELD(InstanceHit, min_distance);
    PRINT_STRUCT(RecordUpload);
    PRINT_FIELD(RecordUpload, record_floats);
    PRINT_FIELD(RecordUpload, is_reallocated);
    PRINT_FIELD(RecordUpload, record_capacity);
    PRINT_FIELD(RecordUpload, retained_regions);
    PRINT_FIELD(RecordUpload, floats);
    PRINT_FIELD(RecordUpload, uploaded_regions);
}

static void print_lods() {
    PRINT_STRUCT(LodTable);
    PRINT_ARRAY_FIELD(LodTable, max_projected_sizes);
    PRINT_ARRAY_FIELD(LodTable, class_lookup);
    PRINT_CONSTANT(LOD_CLASS_COUNT);
    PRINT_CONSTANT(LOD_LOOKUP_MIN_SIZE);
    PRINT_CONSTANT(LOD_LOOKUP_MAX_SIZE);
    PRINT_CONSTANT(LOD_LOOKUP_SHIFT);
    PRINT_CONSTANT(LOD_LOOKUP_BIAS);
    PRINT_CONSTANT(LOD_LOOKUP_LENGTH);
    PRINT_CONSTANT(FIRST_DEDICATED_LOD);
    PRINT_CONSTANT(MAX_DEDICATED_CUTS);
    PRINT_CONSTANT(MIN_DEDICATED_PROJECTED_SIZE);
    PRINT_CONSTANT(INSTANCE_BATCH_COUNT);
}

static void print_views() {
    PRINT_STRUCT(InstanceViewDef);
    PRINT_ARRAY_FIELD(InstanceViewDef, world_to_view);
    PRINT_FIELD(InstanceViewDef, camera);
    PRINT_ARRAY_FIELD(InstanceViewDef, world_to_viewer);
    PRINT_FIELD(InstanceViewDef, error_px);
    PRINT_FIELD(InstanceViewDef, min_radius_px);
    PRINT_FIELD(InstanceViewDef, min_distance);
    PRINT_FIELD(InstanceViewDef, max_distance);
    PRINT_FIELD(InstanceViewDef, min_projected_size);
    PRINT_FIELD(InstanceViewDef, draws_outside_frustum);
    PRINT_FIELD(InstanceViewDef, is_shadow_caster);
    PRINT_FIELD(InstanceViewDef, is_shadow_receiver);
    PRINT_STRUCT(InstanceDraw);
    PRINT_FIELD(InstanceDraw, lod_index);
    PRINT_FIELD(InstanceDraw, is_mirrored);
    PRINT_FIELD(InstanceDraw, first_record);
    PRINT_FIELD(InstanceDraw, instance_count);
    PRINT_FIELD(InstanceDraw, first_instance_id);
}

// js/webgpu/wgsl-structs.ts generates WGSL structs with these offsets.
static void print_uniforms() {
    PRINT_STRUCT(Planes);
    PRINT_ARRAY_FIELD(Planes, x);
    PRINT_ARRAY_FIELD(Planes, y);
    PRINT_ARRAY_FIELD(Planes, z);
    PRINT_ARRAY_FIELD(Planes, offset);
    PRINT_ARRAY_FIELD(Planes, normal_length);
    PRINT_CONSTANT(FRUSTUM_CLIP_W_LANE);
    PRINT_STRUCT(FrustumUniforms);
    PRINT_FIELD(FrustumUniforms, side_planes);
    PRINT_FIELD(FrustumUniforms, depth_planes);
    PRINT_FIELD(FrustumUniforms, viewer_axes);
    PRINT_FIELD(FrustumUniforms, min_w);
    PRINT_FIELD(FrustumUniforms, pixels_per_unit);
    PRINT_FIELD(FrustumUniforms, error_px);
    PRINT_FIELD(FrustumUniforms, near);
    PRINT_FIELD(FrustumUniforms, min_radius_px);
    PRINT_FIELD(FrustumUniforms, min_distance);
    PRINT_FIELD(FrustumUniforms, max_distance);
    PRINT_FIELD(FrustumUniforms, draws_outside_frustum);
    PRINT_ARRAY_FIELD(FrustumUniforms, eye);
    PRINT_ARRAY_FIELD(FrustumUniforms, to_screen);
    PRINT_STRUCT(InstanceViewUniforms);
    PRINT_FIELD(InstanceViewUniforms, mesh_bounds);
    PRINT_FIELD(InstanceViewUniforms, active_count);
    PRINT_FIELD(InstanceViewUniforms, frustum_count);
    PRINT_ARRAY_FIELD(InstanceViewUniforms, dedicated_instance_ids);
    PRINT_ARRAY_FIELD(InstanceViewUniforms, frustums);
    PRINT_CONSTANT(FIRST_DEDICATED_FRUSTUM);
    PRINT_CONSTANT(FIRST_CASTER_FRUSTUM);
    PRINT_CONSTANT(MAX_UNIFORM_FRUSTUMS);
}

void layout_print_instancing() {
    print_instances();
    print_lods();
    print_views();
    print_uniforms();
}
