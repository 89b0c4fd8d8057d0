// One camera's cut of an asset.
//
// A cut is built with small margins on the frustum, the backface test and the error, and is kept for as long as it
// contains everything that the camera requires. Most frames of a moving camera therefore only validate it, and upload
// nothing.
//
// `streaming_update_view` performs the three steps of an update, with admission between them: `view_set_def`,
// `view_update_selection` and `view_update_cut`.
#pragma once

#include "runtime/cut/draw_list.h"
#include "runtime/cut/occlusion.h"
#include "runtime/streaming/asset.h"

typedef struct ViewSettings {
    /// A view is at least as fine as the views whose `caster_id` equals its `receiver_id`, unless that is zero.
    /// Otherwise a coarse surface could dip below its own shadow caster and be shadowed by it. The ids are doubles
    /// because one may combine a mesh id with an instance index, which together exceed 32 bits.
    double caster_id, receiver_id;
    float pixel_error;
    uint32_t min_level;    ///< groups below this level stay closed
    float center_bias;     ///< see `SelectionDef`
    float backface_margin; ///< in radians
    /// The number of moving frames between two renders of the occlusion buffer. Zero renders it in every frame.
    uint32_t occlusion_interval;
    OcclusionSettings occlusion;
    uint32_t material_flags_version; ///< the caller changes this whenever it changes `View.material_flags`
    bool draws_outside_frustum;      ///< whether clusters outside the frustum are drawn too, without being refined
    bool culls_backfaces;
    bool culls_occluded_groups;   ///< whether occluded groups stay closed
    bool culls_occluded_clusters; ///< whether occluded clusters are also omitted from the draw list
} ViewSettings;

typedef struct ViewDef {
    Camera camera;
    ViewSettings settings;
} ViewDef;

// Definitions are compared bytewise, so they must have no padding.
static_assert(sizeof(ViewSettings) == 2 * sizeof(double) + 9 * sizeof(uint32_t) + 4 * sizeof(bool));
static_assert(sizeof(ViewDef) == sizeof(Camera) + sizeof(ViewSettings));

/// A set of `VIEW_DIRTY_` bits. Each names a change that a view has not processed yet.
typedef uint8_t ViewDirtyFlags;

enum : ViewDirtyFlags {
    VIEW_DIRTY_CUT = 1 << 0,            ///< the selection or the admission changed, so the cut must be rebuilt
    VIEW_DIRTY_NEW_PAGES = 1 << 1,      ///< admitted pages became resident after the cut was built
    VIEW_DIRTY_VERTEX_OFFSETS = 1 << 2, ///< the arena was compacted after the draw list was built
    VIEW_DIRTY_OCCLUSION = 1 << 3,      ///< the camera or the resident pages changed after the occlusion render
    VIEW_DIRTY_CASTERS = 1 << 4,        ///< a shadow caster's selection changed after the cut was validated
    VIEW_DIRTY_CAMERA = 1 << 5,         ///< the camera moved after the cut was validated, by too little to repeat that
    VIEW_DIRTY_ANY = UINT8_MAX,
};

struct View {
    Asset* asset;
    ViewDef def;
    MaterialFlags* material_flags; ///< indexed by material. The caller writes them, and initially all flags are set
    ViewDirtyFlags dirty_flags;

    Selection selected; ///< with margins, for the camera for which the cut was built
    Selection required; ///< without margins, for the camera for which the cut was last validated
    Selection scratch_selection;
    ARRAY(const Selection*) caster_selections; ///< scratch space
    uint64_t required_triangle_count;          ///< `required.triangle_count` when `selected` was built
    MotionProbes probes;                       ///< these measure motion since the cut was last validated
    double last_move_ms;

    Cut cut;
    float max_rejected_priority; ///< the asset's, when the cut was built
    DrawList draw_list;
    uint32_t index_rebuild_count;

    Occlusion occlusion;
    uint32_t occlusion_age; ///< the number of moving frames since the occlusion buffer was rendered

    bool has_camera;       ///< false until the first update
    bool is_frozen;        ///< see `view_freeze`
    bool has_wide_margins; ///< whether `selected` has the margins for a moving camera
    bool has_hysteresis;   ///< whether `selected` may depend on earlier cameras
};

/// How a view's definition differs from that of its previous update.
typedef struct ViewChange {
    bool is_reset;   ///< this is the first update, or the viewport size or a setting changed
    bool has_moved;  ///< the camera changed
    bool is_at_rest; ///< the camera has not changed for some time
} ViewChange;

/// Combines `def->camera`, whose `model_view` is a model matrix, with a view matrix. If that mirrors the image, the GPU
/// draws back faces unless the application compensates, so backface and occlusion culling are disabled.
void view_def_apply_view_matrix(ViewDef* def, const double view_matrix[16]);

/// Adds a view to the asset.
View* view_create(Asset* asset);

/// Removes a view from its asset. `streaming_destroy_view` also updates the admission.
void view_destroy(View* view);

/// Returns the memory that a view uses regardless of how much it draws.
size_t view_get_overhead_bytes(const View* view);

void view_invalidate(View* view, ViewDirtyFlags flags);

/// Returns whether an update with the same camera has work to do, now or once the camera is at rest.
bool view_needs_update(const View* view);

/// Stores `def` and unfreezes the view.
ViewChange view_set_def(View* view, const ViewDef* def);

/// Renders the occlusion buffer and validates the cut when they are due. Returns whether it rebuilt `view->selected`.
bool view_update_selection(View* view, ViewChange change);

/// Rebuilds `view->selected` for the current camera, after directory blocks have been loaded.
void view_extend_selection(View* view);

/// Rebuilds the cut if it is outdated. Returns whether the draw list changed.
bool view_update_cut(View* view, ViewChange change);

/// Keeps the cut, but rebuilds the draw list if the arena was compacted. Returns whether the draw list changed.
bool view_refresh_draw_list(View* view);

/// Until its next update, the view's candidates are exactly the pages of its cut, at the highest priority of any view,
/// because it cannot release any of them. Returns false if it is already frozen or has never been updated.
/// `streaming_freeze_view` also updates the admission.
bool view_freeze(View* view);

/// Adds the view's pages and blocks to the admission update that is in progress.
void view_add_candidates(const View* view);
