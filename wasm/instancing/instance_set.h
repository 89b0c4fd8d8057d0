// All instances of one mesh: their matrices and colors, the BVH over their bounds, and the views that draw them.
#pragma once

#include "instancing/instance_view.h"

constexpr uint32_t INSTANCE_MATRIX_FLOATS = 16;
constexpr uint32_t INSTANCE_COLOR_FLOATS = 3;

typedef struct InstanceSet {
    InstanceSphere mesh_bounds; ///< the bounding sphere of the untransformed mesh
    uint32_t active_count;      ///< instances with this ID or a higher one are hidden
    float* matrices;            ///< column-major, indexed by instance ID
    float* colors;              ///< indexed by instance ID, or null if the instances have no colors
    bool* is_mirrored;          ///< for each instance, whether its matrix has a negative determinant
    uint32_t mirrored_count;
    InstanceBvh bvh;
    LodTable lod_table;
    ARRAY(InstanceView*) views;
    uint32_t instance_version; ///< incremented when the bounds of an instance change
    uint32_t caster_version;   ///< incremented when a shadow caster view changes or is removed
    /// The state of the GPU instance buffer, which records.h maintains.
    struct {
        uint32_t record_capacity;
        uint32_t allocated_record_count; ///< the records after these belong to no batch
        uint32_t record_floats;          ///< the length of a record, or 0 if every record must be uploaded again
    } buffer;
} InstanceSet;

/// Creates `capacity` instances whose matrices are zero. An instance is hidden while its matrix scales the mesh to a
/// point or is not finite. `group_errors` is passed to `lod_table_build`.
InstanceSet* instance_set_create(uint32_t capacity, InstanceSphere mesh_bounds, const float* group_errors,
                                 size_t error_count);
void instance_set_destroy(InstanceSet* set);

/// Sets the matrices of `count` instances starting at `first_id`. An unchanged matrix costs only a comparison.
void instance_set_write_matrices(InstanceSet* set, uint32_t first_id, uint32_t count, const float* matrices);

/// Sets the colors of `count` instances starting at `first_id`. The first call adds a color to every record.
void instance_set_write_colors(InstanceSet* set, uint32_t first_id, uint32_t count, const float* colors);
void instance_set_remove_colors(InstanceSet* set);

/// Sets `active_count`, clamped to the capacity.
void instance_set_set_active_count(InstanceSet* set, uint32_t active_count);

/// Creates a view, which the set owns.
InstanceView* instance_set_add_view(InstanceSet* set);
void instance_set_remove_view(InstanceSet* set, InstanceView* view);

/// Culls the instances and selects their LODs for `view`. Returns false, without selecting, if `def`, the instances and
/// the shadow casters that the view depends on are all unchanged.
bool instance_set_select(InstanceSet* set, InstanceView* view, const InstanceViewDef* def);

/// Repeats the last selection of `view` with a different `min_projected_size`.
void instance_set_reselect(InstanceSet* set, InstanceView* view, float min_projected_size);

/// Returns the LOD index of an instance in `view`, even if it is below the view's `min_projected_size`.
LodIndex instance_set_get_lod_index(const InstanceSet* set, const InstanceView* view, uint32_t instance_id);

/// Replaces `hits` with the instances whose bounding spheres `ray` intersects, unsorted. The ray is in the local space
/// of the mesh, to which the instance matrices transform.
void instance_set_raycast(InstanceSet* set, const Ray* ray, InstanceHits* hits);
