#include "instancing/instance_set.h"

#include "instancing/lod_selection.h"

// An instance with a larger coordinate or radius is hidden, because its squared distance could overflow a float.
constexpr float MAX_COORDINATE = 1e18f;

InstanceSet* instance_set_create(uint32_t capacity, InstanceSphere mesh_bounds, const float* group_errors,
                                 size_t error_count) {
    size_t matrix_float_count = (size_t)capacity * INSTANCE_MATRIX_FLOATS;
    InstanceSet* set = ALLOCATE(InstanceSet, 1);
    *set = (InstanceSet){
        .mesh_bounds = mesh_bounds,
        .active_count = capacity,
        .matrices = ALLOCATE_ZEROED(float, matrix_float_count),
        .is_mirrored = ALLOCATE_ZEROED(bool, capacity),
        .bvh = instance_bvh_create(capacity),
    };
    lod_table_build(&set->lod_table, mesh_bounds.radius, group_errors, error_count);
    return set;
}

void instance_set_destroy(InstanceSet* set) {
    while (set->views.count > 0)
        instance_set_remove_view(set, set->views.items[0]);
    instance_bvh_destroy(&set->bvh);
    free(set->views.items);
    free(set->matrices);
    free(set->colors);
    free(set->is_mirrored);
    free(set);
}

// Returns the bounding sphere of the mesh under `matrix`, or a hidden sphere if it is not finite.
static InstanceSphere transform_bounds(const InstanceSet* set, const float matrix[16]) {
    double double_matrix[16];
    for (int i = 0; i < 16; i++)
        double_matrix[i] = matrix[i];
    const float* center = set->mesh_bounds.center;
    f32x4 sphere = f32x4_load(matrix) * center[0] + f32x4_load(matrix + 4) * center[1] +
                   f32x4_load(matrix + 8) * center[2] + f32x4_load(matrix + 12);
    sphere[3] = (float)(set->mesh_bounds.radius * matrix_get_max_scale(double_matrix));
    bool is_finite = i32x4_bitmask(f32x4_abs(sphere) < MAX_COORDINATE) == 0b1111;
    return is_finite ? (InstanceSphere){{sphere[0], sphere[1], sphere[2]}, sphere[3]} : (InstanceSphere){};
}

static void invalidate_record(InstanceSet* set, uint32_t instance_id, bool is_mirrored) {
    bool was_mirrored = set->is_mirrored[instance_id];
    for (size_t i = 0; i < set->views.count; i++)
        instance_view_invalidate_record(set->views.items[i], &set->bvh, instance_id, was_mirrored, is_mirrored);
    set->mirrored_count += is_mirrored - was_mirrored;
    set->is_mirrored[instance_id] = is_mirrored;
}

// Updates everything that depends on the instance's matrix and on whether the instance is active.
static void update_instance(InstanceSet* set, uint32_t instance_id) {
    const float* matrix = set->matrices + (size_t)instance_id * INSTANCE_MATRIX_FLOATS;
    bool is_active = instance_id < set->active_count;
    instance_bvh_set_sphere(&set->bvh, instance_id, is_active ? transform_bounds(set, matrix) : (InstanceSphere){});
    float determinant = f32x4_dot3(f32x4_cross(f32x4_load(matrix), f32x4_load(matrix + 4)), f32x4_load(matrix + 8));
    invalidate_record(set, instance_id, determinant < 0);
    set->instance_version++;
}

// Copies `count` floats and returns true, unless they are bitwise equal already.
static inline bool copy_if_changed(float* destination, const float* source, size_t count) {
    uint32_t changed_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t old_bits, new_bits;
        memcpy(&old_bits, destination + i, sizeof old_bits);
        memcpy(&new_bits, source + i, sizeof new_bits);
        changed_bits |= old_bits ^ new_bits;
    }
    if (changed_bits)
        memcpy(destination, source, count * sizeof *destination);
    return changed_bits != 0;
}

void instance_set_write_matrices(InstanceSet* set, uint32_t first_id, uint32_t count, const float* matrices) {
    for (uint32_t instance_id = first_id; instance_id < first_id + count; instance_id++) {
        float* stored = set->matrices + (size_t)instance_id * INSTANCE_MATRIX_FLOATS;
        if (copy_if_changed(stored, matrices, INSTANCE_MATRIX_FLOATS))
            update_instance(set, instance_id);
        matrices += INSTANCE_MATRIX_FLOATS;
    }
}

void instance_set_write_colors(InstanceSet* set, uint32_t first_id, uint32_t count, const float* colors) {
    if (!set->colors) {
        size_t float_count = (size_t)set->bvh.instance_count * INSTANCE_COLOR_FLOATS;
        set->colors = ALLOCATE_ZEROED(float, float_count);
        // The buffer may still have the colors from before `instance_set_remove_colors`.
        set->buffer.record_floats = 0;
    }
    for (uint32_t instance_id = first_id; instance_id < first_id + count; instance_id++) {
        float* stored = set->colors + (size_t)instance_id * INSTANCE_COLOR_FLOATS;
        if (copy_if_changed(stored, colors, INSTANCE_COLOR_FLOATS))
            invalidate_record(set, instance_id, set->is_mirrored[instance_id]);
        colors += INSTANCE_COLOR_FLOATS;
    }
}

void instance_set_remove_colors(InstanceSet* set) {
    free(set->colors);
    set->colors = nullptr;
}

void instance_set_set_active_count(InstanceSet* set, uint32_t active_count) {
    uint32_t old_count = set->active_count;
    uint32_t new_count = MIN(active_count, set->bvh.instance_count);
    set->active_count = new_count;
    for (uint32_t instance_id = MIN(old_count, new_count); instance_id < MAX(old_count, new_count); instance_id++)
        update_instance(set, instance_id);
}

InstanceView* instance_set_add_view(InstanceSet* set) {
    InstanceView* view = instance_view_create(&set->bvh);
    ARRAY_PUSH(set->views, view);
    return view;
}

void instance_set_remove_view(InstanceSet* set, InstanceView* view) {
    if (view->def.is_shadow_caster)
        set->caster_version++;
    ARRAY_REMOVE_UNORDERED(set->views, view);
    instance_view_destroy(view);
}

static void refit_bvh(InstanceSet* set) {
    bool was_sorted = instance_bvh_refit(&set->bvh);
    if (!was_sorted)
        return;
    for (size_t i = 0; i < set->views.count; i++)
        instance_view_remap_leaves(set->views.items[i], &set->bvh);
}

static SelectionInput get_selection_input(const InstanceSet* set) {
    return (SelectionInput){
        .bvh = &set->bvh,
        .lod_table = &set->lod_table,
        .is_mirrored = set->is_mirrored,
        .views = set->views.items,
        .view_count = set->views.count,
    };
}

bool instance_set_select(InstanceSet* set, InstanceView* view, const InstanceViewDef* def) {
    bool has_new_def = instance_view_set_def(view, def);
    uint32_t version = set->instance_version + (def->is_shadow_receiver ? set->caster_version : 0);
    if (!has_new_def && version == view->selected_version)
        return false;
    if (has_new_def && def->is_shadow_caster)
        set->caster_version++;
    view->selected_version = version;
    refit_bvh(set);
    SelectionInput input = get_selection_input(set);
    lod_selection_update_view(view, &input);
    return true;
}

void instance_set_reselect(InstanceSet* set, InstanceView* view, float min_projected_size) {
    InstanceViewDef def;
    memcpy(&def, &view->def, sizeof def);
    def.min_projected_size = min_projected_size;
    instance_set_select(set, view, &def);
}

LodIndex instance_set_get_lod_index(const InstanceSet* set, const InstanceView* view, uint32_t instance_id) {
    SelectionInput input = get_selection_input(set);
    return lod_selection_get_lod_index(view, &input, instance_id);
}

void instance_set_raycast(InstanceSet* set, const Ray* ray, InstanceHits* hits) {
    refit_bvh(set);
    instance_bvh_raycast(&set->bvh, ray, hits);
}
