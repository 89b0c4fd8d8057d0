// One camera's culling and LOD results: the LOD index of each instance, and the batches of instances that share one.
// lod_selection.h computes them.
#pragma once

#include "geometry/view_frustum.h"
#include "instancing/batch.h"
#include "instancing/instance_bvh.h"
#include "instancing/lod_table.h"

/// How an instance is drawn: `LOD_CULLED`, an LOD class from 1 to `LOD_CLASS_COUNT`, or, from `FIRST_DEDICATED_LOD`, a
/// dedicated cut that is computed for this instance alone.
typedef uint8_t LodIndex;

constexpr uint32_t MAX_DEDICATED_CUTS = 16;
constexpr LodIndex LOD_CULLED = 0;
constexpr LodIndex FIRST_DEDICATED_LOD = LOD_CLASS_COUNT + 1;
constexpr uint32_t LOD_INDEX_COUNT = FIRST_DEDICATED_LOD + MAX_DEDICATED_CUTS;

/// Marks an interior lane of the BVH whose instances may have different LOD indices.
constexpr LodIndex LOD_MIXED = 255;

/// Each LOD index has two batches: one for the instances that are not mirrored, then one for those that are.
constexpr uint32_t INSTANCE_BATCH_COUNT = 2 * LOD_INDEX_COUNT;

/// Below this projected size, a cut has too few groups for the near side of an instance to be finer than its far side,
/// so a dedicated cut would save nothing.
constexpr float MIN_DEDICATED_PROJECTED_SIZE = 96;

/// The camera and the settings of a view.
typedef struct InstanceViewDef {
    double world_to_view[16];
    Camera camera;              ///< its `model_view` is the world matrix of the mesh
    double world_to_viewer[16]; ///< the view matrix of the camera from which distances are measured
    float error_px;             ///< the allowed error on screen
    float min_radius_px;        ///< an instance with a smaller radius on screen is culled
    /// An instance is culled unless the distance to its center, in world units, is in [min_distance, max_distance).
    float min_distance, max_distance;
    /// An instance with a smaller projected size is in no batch, because compute passes select it on the GPU.
    float min_projected_size;
    bool
        draws_outside_frustum; ///< whether instances outside the frustum get the coarsest class instead of being culled
    bool is_shadow_caster;     ///< whether the view renders a shadow map
    /// Whether each instance must be at least as fine as in the shadow caster views. A coarser surface could lie below
    /// its own caster and be shadowed by it.
    bool is_shadow_receiver;
} InstanceViewDef;

typedef struct InstanceView {
    InstanceViewDef def;
    ViewFrustum frustum;   ///< in the local space of the mesh
    Planes viewer_axes;    ///< lanes 0 to 2 transform a point in that space to the viewer's x, y and z
    LodIndex* lod_indices; ///< one for each lane of each BVH node, so the first ones are indexed by leaf
    uint32_t* slots;       ///< each instance's slot in its batch, indexed by instance ID
    InstanceBatch batches[INSTANCE_BATCH_COUNT];
    uint32_t selected_version; ///< the version of the `InstanceSet` at the last selection
} InstanceView;

/// The draw call of one non-empty batch.
typedef struct InstanceDraw {
    uint32_t lod_index;
    bool is_mirrored;
    uint32_t first_record, instance_count;
    uint32_t first_instance_id; ///< for a dedicated cut, its only instance
} InstanceDraw;

typedef ARRAY(InstanceDraw) InstanceDraws;

static inline uint32_t instance_view_get_batch_index(uint32_t lod_index, bool is_mirrored) {
    return 2 * lod_index + is_mirrored;
}

/// Creates a view in which every instance is culled.
InstanceView* instance_view_create(const InstanceBvh* bvh);
void instance_view_destroy(InstanceView* view);

/// Stores `def` and derives the frustum from it. Returns false if `def` has the same bytes as the previous one.
bool instance_view_set_def(InstanceView* view, const InstanceViewDef* def);

/// Marks the record of an instance for upload, and moves the instance to the other batch of its LOD index if
/// `is_mirrored` differs from `was_mirrored`.
void instance_view_invalidate_record(InstanceView* view, const InstanceBvh* bvh, uint32_t instance_id,
                                     bool was_mirrored, bool is_mirrored);

/// Rebuilds `lod_indices` from the batches. Call it after `instance_bvh_refit` has sorted the leaves.
void instance_view_remap_leaves(InstanceView* view, const InstanceBvh* bvh);

/// Replaces `draws` with the view's draw calls. The finest come first, because they occlude the most.
void instance_view_list_draws(const InstanceView* view, InstanceDraws* draws);
