// The exports of the instancing module, which js/bindings/instancing.ts wraps. Each mesh has its own wasm instance,
// which is garbage collected with the mesh, so there is no export that destroys the set.
#include "bindings/export.h"
#include "instancing/instance_view_uniforms.h"
#include "instancing/records.h"

static InstanceSet* instance_set;

/// Must be called once, before any other function of this file. Returns the set's LOD table.
const LodTable* EXPORT(createInstanceSet)(uint32_t capacity, const InstanceSphere* mesh_bounds,
                                          const float* group_errors, size_t error_count) {
    instance_set = instance_set_create(capacity, *mesh_bounds, group_errors, error_count);
    return &instance_set->lod_table;
}

void EXPORT(writeMatrices)(uint32_t first_id, uint32_t count, const float* matrices) {
    instance_set_write_matrices(instance_set, first_id, count, matrices);
}

void EXPORT(writeColors)(uint32_t first_id, uint32_t count, const float* colors) {
    instance_set_write_colors(instance_set, first_id, count, colors);
}

void EXPORT(removeColors)() {
    instance_set_remove_colors(instance_set);
}

void EXPORT(setActiveCount)(uint32_t active_count) {
    instance_set_set_active_count(instance_set, active_count);
}

uint32_t EXPORT(getMirroredCount)() {
    return instance_set->mirrored_count;
}

InstanceView* EXPORT(createInstanceView)() {
    return instance_set_add_view(instance_set);
}

void EXPORT(destroyInstanceView)(InstanceView* view) {
    instance_set_remove_view(instance_set, view);
}

bool EXPORT(selectInstances)(InstanceView* view, const InstanceViewDef* def) {
    return instance_set_select(instance_set, view, def);
}

void EXPORT(reselectInstances)(InstanceView* view, float min_projected_size) {
    instance_set_reselect(instance_set, view, min_projected_size);
}

LodIndex EXPORT(getLodIndex)(const InstanceView* view, uint32_t instance_id) {
    return instance_set_get_lod_index(instance_set, view, instance_id);
}

const InstanceDraws* EXPORT(listDraws)(const InstanceView* view) {
    static InstanceDraws draws;
    instance_view_list_draws(view, &draws);
    return &draws;
}

const InstanceViewUniforms* EXPORT(getViewUniforms)(const InstanceView* view) {
    static InstanceViewUniforms uniforms;
    instance_view_write_uniforms(view, instance_set, &uniforms);
    return &uniforms;
}

void EXPORT(invalidateRecords)() {
    records_invalidate_buffer(instance_set);
}

/// Returns null if the instance buffer is up to date.
const RecordUpload* EXPORT(stageRecords)() {
    static RecordUpload upload;
    return records_stage_upload(instance_set, &upload) ? &upload : nullptr;
}

const InstanceHits* EXPORT(raycastInstances)(const Ray* ray) {
    static InstanceHits hits;
    instance_set_raycast(instance_set, ray, &hits);
    return &hits;
}
