#include "runtime/streaming/view.h"

#include "runtime/streaming/admission.h"

// A moving camera gets wider margins, so that its cut lasts for more frames and pages are requested before they enter
// the view.
constexpr FrustumMargins RESTING_MARGINS = {.screen_fraction = 0.01f, .backface_radians = 0.01f};
constexpr FrustumMargins MOVING_MARGINS = {.screen_fraction = 0.15f, .backface_radians = 0.1f};
// For the same reason, it selects for the allowed error divided by this factor.
constexpr float MOVING_ERROR_MARGIN = 1.08f;
// A selected group stays selected until its error is below the threshold by this factor, so that it does not flicker.
constexpr float HYSTERESIS_FACTOR = 1.08f;

// The cut's detail is validated when the motion probes have moved this far. Its culling is validated in every frame.
constexpr float VALIDATION_DISPLACEMENT = 0.04f;
// Under a budget, a missing group makes the cut stale only if it exceeds the highest rejected priority by this factor.
constexpr float REJECTED_PRIORITY_MARGIN = 1.04f;
// A cut is too fine once the camera requires less than this fraction of the triangles that it originally required.
constexpr float MIN_REQUIRED_FRACTION = 0.8f;

// The minimum priority of a baked group when the material needs the source's UVs, which baked levels lack.
constexpr float BAKED_PLACEHOLDER_PRIORITY = 2;

// A camera is at rest after this long without change. Further passes of the same frame come sooner than that.
constexpr double REST_DELAY_MS = 30;

void view_def_apply_view_matrix(ViewDef* def, const double view_matrix[16]) {
    if (camera_apply_view_matrix(&def->camera, view_matrix)) {
        def->settings.culls_backfaces = false;
        def->settings.culls_occluded_groups = false;
    }
}

void view_invalidate(View* view, ViewDirtyFlags flags) {
    view->dirty_flags |= flags;
}

static void clear_dirty_flags(View* view, ViewDirtyFlags flags) {
    view->dirty_flags &= ~flags;
}

// Returns whether any of `flags` is set. The occlusion buffer of a view that does not use it is never dirty.
static bool is_dirty(const View* view, ViewDirtyFlags flags) {
    if (!view->def.settings.culls_occluded_groups)
        flags &= ~VIEW_DIRTY_OCCLUSION;
    return view->dirty_flags & flags;
}

static bool receives_shadows_from(const View* receiver, const View* caster) {
    double receiver_id = receiver->def.settings.receiver_id;
    return receiver_id != 0 && receiver_id == caster->def.settings.caster_id;
}

static void invalidate_shadow_receivers(const View* caster) {
    const Asset* asset = caster->asset;
    for (size_t i = 0; i < asset->views.count; i++)
        if (receives_shadows_from(asset->views.items[i], caster))
            view_invalidate(asset->views.items[i], VIEW_DIRTY_CASTERS);
}

View* view_create(Asset* asset) {
    View* view = ALLOCATE_ZEROED(View, 1);
    view->asset = asset;
    view->material_flags = ALLOCATE(MaterialFlags, asset->settings.material_count);
    memset(view->material_flags, ALL_MATERIAL_FLAGS, asset->settings.material_count);
    view->dirty_flags = VIEW_DIRTY_VERTEX_OFFSETS;
    ARRAY_PUSH(asset->views, view);
    return view;
}

void view_destroy(View* view) {
    Asset* asset = view->asset;
    ARRAY_REMOVE_UNORDERED(asset->views, view);
    invalidate_shadow_receivers(view);
    selection_destroy(&view->selected);
    selection_destroy(&view->required);
    selection_destroy(&view->scratch_selection);
    cut_destroy(&view->cut, &asset->graph);
    draw_list_destroy(&view->draw_list);
    occlusion_destroy(&view->occlusion, &asset->graph);
    free(view->material_flags);
    free(view->caster_selections.items);
    free(view);
}

size_t view_get_overhead_bytes(const View* view) {
    const Occlusion* occlusion = &view->occlusion;
    size_t selection_node_count = view->selected.states.capacity + view->required.states.capacity +
                                  view->scratch_selection.states.capacity + occlusion->selection.states.capacity;
    size_t cut_node_count = view->cut.states.capacity + occlusion->cut.states.capacity;
    // For each node, a selection has a traversal state and a slot in its node list.
    return sizeof *view + selection_node_count * (sizeof(TraversalState) + sizeof(uint32_t)) +
           cut_node_count * sizeof(CutNodeState) + occlusion->buffer.tiles.capacity * sizeof(float);
}

// When pages compete for the budget, the final cut of a camera at rest must not depend on the path that it took.
static bool must_discard_hysteresis(const View* view) {
    return view->has_hysteresis && admission_is_limited(view->asset);
}

bool view_needs_update(const View* view) {
    return is_dirty(view, VIEW_DIRTY_ANY) || view->is_frozen || must_discard_hysteresis(view) ||
           asset_has_new_blocks(view->asset) || admission_is_outdated(view->asset);
}

ViewChange view_set_def(View* view, const ViewDef* def) {
    double now_ms = view->asset->context->now_ms;
    const ViewDef* old_def = &view->def;
    ViewChange change = {.is_reset = true};
    if (view->has_camera) {
        bool is_resized =
            def->camera.width_px != old_def->camera.width_px || def->camera.height_px != old_def->camera.height_px;
        change.is_reset = is_resized || bytes_differ(&def->settings, &old_def->settings, sizeof def->settings);
        change.has_moved = bytes_differ(&def->camera, &old_def->camera, sizeof def->camera);
    } else {
        view->last_move_ms = -INFINITY;
    }
    if (change.has_moved)
        view->last_move_ms = now_ms;
    change.is_at_rest = !change.has_moved && now_ms - view->last_move_ms >= REST_DELAY_MS;

    if (def->settings.caster_id != old_def->settings.caster_id)
        invalidate_shadow_receivers(view);
    if (view->is_frozen)
        view_invalidate(view, VIEW_DIRTY_CUT);
    view->def = *def;
    view->has_camera = true;
    view->is_frozen = false;
    return change;
}

// Returns the parameters for a selection without an error margin or hysteresis.
static SelectionDef create_selection_def(View* view, const ViewFrustum* frustum) {
    const Asset* asset = view->asset;
    const ViewSettings* settings = &view->def.settings;
    view->caster_selections.count = 0;
    for (size_t i = 0; i < asset->views.count; i++)
        if (receives_shadows_from(view, asset->views.items[i]))
            ARRAY_PUSH(view->caster_selections, &asset->views.items[i]->selected);
    bool can_draw_baked_levels = view->material_flags[asset->settings.material_count - 1] & MATERIAL_NO_UVS;
    return (SelectionDef){.frustum = frustum,
                          .pixel_error = settings->pixel_error,
                          .threshold = 1,
                          .min_level = settings->min_level,
                          .min_baked_priority = can_draw_baked_levels ? 0 : BAKED_PLACEHOLDER_PRIORITY,
                          .occlusion_buffer = settings->culls_occluded_groups ? &view->occlusion.buffer : nullptr,
                          .center_bias = settings->center_bias,
                          .caster_selections = view->caster_selections.items,
                          .caster_count = view->caster_selections.count};
}

static ViewFrustum create_widened_frustum(const View* view) {
    FrustumMargins margins = view->has_wide_margins ? MOVING_MARGINS : RESTING_MARGINS;
    margins.backface_radians += view->def.settings.backface_margin;
    return frustum_create(&view->def.camera, margins);
}

// Rebuilds `view->selected`, as `has_wide_margins` and `has_hysteresis` specify.
static void rebuild_selection(View* view) {
    ViewFrustum frustum = create_widened_frustum(view);
    SelectionDef def = create_selection_def(view, &frustum);
    def.threshold = view->has_wide_margins ? 1 / MOVING_ERROR_MARGIN : 1;
    def.hysteresis_threshold = def.threshold / HYSTERESIS_FACTOR;
    def.previous = view->has_hysteresis ? &view->selected : nullptr;
    selection_build(&view->scratch_selection, &view->asset->graph, &def);
    Selection previous = view->selected;
    view->selected = view->scratch_selection;
    view->scratch_selection = previous;
    view_invalidate(view, VIEW_DIRTY_CUT);
    invalidate_shadow_receivers(view);
}

void view_extend_selection(View* view) {
    if (!view->has_camera)
        return;
    if (admission_is_limited(view->asset))
        view->has_hysteresis = false;
    rebuild_selection(view);
}

// Returns an upper bound on the screen-space distance between the drawn surface and the source.
static float get_drawn_deviation_px(const View* view) {
    return MAX_DEVIATION_PER_ERROR * view->def.settings.pixel_error;
}

static bool is_occlusion_render_due(const View* view, ViewChange change, const ViewFrustum* frustum) {
    const ViewSettings* settings = &view->def.settings;
    if (!settings->culls_occluded_groups)
        return false;
    if (change.is_reset || settings->occlusion_interval == 0)
        return true;
    if (!change.has_moved)
        return change.is_at_rest && is_dirty(view, VIEW_DIRTY_OCCLUSION);
    // An outdated buffer only delays refinement. But a cluster that it wrongly removed from the draw list would leave a
    // hole, so that mode renders it for every camera.
    return settings->culls_occluded_clusters || view->occlusion_age >= settings->occlusion_interval ||
           occlusion_has_moved(&view->occlusion, frustum);
}

static void render_occlusion(View* view, ViewChange change) {
    const ViewSettings* settings = &view->def.settings;
    bool is_same_camera = !change.is_reset && view->occlusion_age == 0;
    OcclusionRenderPolicy policy =
        is_same_camera && settings->occlusion_interval > 0 ? OCCLUSION_RENDER_IF_FINER : OCCLUSION_RENDER_ALWAYS;
    occlusion_buffer_set_camera(&view->occlusion.buffer, &view->def.camera, &settings->occlusion,
                                get_drawn_deviation_px(view));
    occlusion_render(&view->occlusion, &view->asset->graph, settings->min_level, view->material_flags, policy);
    view->occlusion_age = 0;
    clear_dirty_flags(view, VIEW_DIRTY_OCCLUSION);
    if (settings->culls_occluded_clusters)
        view_invalidate(view, VIEW_DIRTY_CUT);
}

typedef enum CutValidity {
    CUT_VALID,
    CUT_STALE,     // it lacks a required group or is too fine, and the next selection keeps its hysteresis
    CUT_UNRELATED, // the camera has jumped, so the next selection does not depend on this one
} CutValidity;

// Compares the cut with `view->required`.
static CutValidity get_cut_validity(const View* view) {
    const Asset* asset = view->asset;
    const Selection* required = &view->required;
    float min_priority = asset->admission.max_rejected_priority * REJECTED_PRIORITY_MARGIN;
    bool has_new_pages = is_dirty(view, VIEW_DIRTY_NEW_PAGES);
    bool is_stale = (float)required->triangle_count < MIN_REQUIRED_FRACTION * (float)view->required_triangle_count;
    size_t unselected_count = 0;
    for (size_t i = 0; i < required->nodes.count; i++) {
        uint32_t node_index = required->nodes.items[i];
        if (cut_is_open(&view->cut, node_index) || selection_get_priority(required, node_index) <= min_priority)
            continue;
        const Resource* resource = &asset->graph.nodes.items[node_index].resource;
        unselected_count += selection_get_priority(&view->selected, node_index) == 0 || resource->priority == 0;
        is_stale |= resource->state == RESOURCE_RESIDENT && has_new_pages;
    }
    for (size_t i = 0; i < required->missing_blocks.count; i++) {
        LoadCandidate block = required->missing_blocks.items[i];
        is_stale |= block.priority > min_priority && graph_get_resource(&asset->graph, block.key)->priority == 0;
    }
    // The camera has jumped if over 1/8 of the required groups are new, or if it requires under 3/4 of the triangles.
    if (unselected_count > required->nodes.count / 8 ||
        required->triangle_count < view->required_triangle_count * 3 / 4)
        return CUT_UNRELATED;
    return is_stale || unselected_count > 0 ? CUT_STALE : CUT_VALID;
}

// Records that the cut has been checked against `selection`, and takes the motion probes from its groups, finest first.
static void mark_validated(View* view, const Selection* selection, const ViewFrustum* frustum) {
    const Node* nodes = view->asset->graph.nodes.items;
    size_t node_count = selection->nodes.count, stride = node_count / MAX_MOTION_PROBES + 1;
    clear_dirty_flags(view, VIEW_DIRTY_CASTERS | VIEW_DIRTY_CAMERA);
    view->probes.count = 0;
    for (size_t i = 0; i < node_count; i += stride)
        motion_probes_add(&view->probes, frustum, nodes[selection->nodes.items[node_count - 1 - i]].box.center);
}

static CutValidity validate_cut(View* view, const ViewFrustum* frustum) {
    SelectionDef def = create_selection_def(view, frustum);
    selection_build(&view->required, &view->asset->graph, &def);
    mark_validated(view, &view->required, frustum);
    return get_cut_validity(view);
}

// Selects as if this were the view's first camera.
static void reset_selection(View* view, const ViewFrustum* frustum) {
    view->has_wide_margins = false;
    view->has_hysteresis = false;
    rebuild_selection(view);
    // The resting margins are so small that this selection can substitute for `view->required`.
    mark_validated(view, &view->selected, frustum);
    view->required_triangle_count = view->selected.triangle_count;
}

// Selects again after `validate_cut`.
static void advance_selection(View* view, ViewChange change, CutValidity validity) {
    // Under a budget, margins and hysteresis would take memory from what is visible.
    view->has_hysteresis = validity != CUT_UNRELATED && !admission_is_limited(view->asset);
    view->has_wide_margins = view->has_hysteresis && (change.has_moved || view->has_wide_margins);
    rebuild_selection(view);
    view->required_triangle_count = view->required.triangle_count;
}

static bool may_selection_change(const View* view, ViewChange change) {
    const ViewSettings* settings = &view->def.settings;
    bool always_renders_occlusion = settings->culls_occluded_groups && settings->occlusion_interval == 0;
    if (change.is_reset || change.has_moved || always_renders_occlusion || is_dirty(view, VIEW_DIRTY_CASTERS))
        return true;
    return change.is_at_rest &&
           (is_dirty(view, VIEW_DIRTY_CAMERA | VIEW_DIRTY_OCCLUSION) || must_discard_hysteresis(view));
}

bool view_update_selection(View* view, ViewChange change) {
    if (!may_selection_change(view, change))
        return false;
    if (change.has_moved) {
        view->occlusion_age++;
        view->has_hysteresis = true;
        view_invalidate(view, VIEW_DIRTY_OCCLUSION);
    }
    // The final cut of a camera at rest must not depend on the order in which its occluders arrived.
    bool has_new_occluders = is_dirty(view, VIEW_DIRTY_OCCLUSION) && is_dirty(view, VIEW_DIRTY_NEW_PAGES);
    bool must_reset = change.is_reset || (change.is_at_rest && (has_new_occluders || must_discard_hysteresis(view)));

    FrustumMargins margins = {.backface_radians = view->def.settings.backface_margin};
    ViewFrustum frustum = frustum_create(&view->def.camera, margins);
    bool renders_occlusion = is_occlusion_render_due(view, change, &frustum);
    if (renders_occlusion)
        render_occlusion(view, change);
    if (must_reset) {
        reset_selection(view, &frustum);
        return true;
    }

    bool has_newly_visible_clusters = cut_has_newly_visible_clusters(&view->cut, &frustum);
    if (change.has_moved && !renders_occlusion && !has_newly_visible_clusters && !is_dirty(view, VIEW_DIRTY_CASTERS) &&
        motion_probes_get_displacement(&view->probes, &frustum) < VALIDATION_DISPLACEMENT) {
        view_invalidate(view, VIEW_DIRTY_CAMERA);
        return false;
    }
    CutValidity validity = validate_cut(view, &frustum);
    if (validity == CUT_VALID && !has_newly_visible_clusters)
        return false;
    advance_selection(view, change, validity);
    return true;
}

static bool rebuild_draw_list(View* view) {
    bool was_compacted = is_dirty(view, VIEW_DIRTY_VERTEX_OFFSETS);
    bool has_changed = draw_list_build(&view->draw_list, &view->cut, &view->asset->graph);
    clear_dirty_flags(view, VIEW_DIRTY_VERTEX_OFFSETS);
    view->index_rebuild_count += has_changed;
    // Compaction discards the index buffer of the draw mode "ranges", even if no drawn page has moved.
    return has_changed || (was_compacted && view->asset->settings.draws_ranges);
}

static void rebuild_cut(View* view) {
    Asset* asset = view->asset;
    const ViewSettings* settings = &view->def.settings;
    ViewFrustum frustum = create_widened_frustum(view);
    CullDef cull_def = {.frustum = settings->draws_outside_frustum ? &FRUSTUM_UNBOUNDED : &frustum,
                        .material_flags = settings->culls_backfaces ? view->material_flags : nullptr,
                        .records_culled_bounds = true};
    cut_build(&view->cut, &asset->graph, &view->selected, CUT_USE_ADMITTED_PAGES);
    cut_cull(&view->cut, &asset->graph, &cull_def);
    view->max_rejected_priority = asset->admission.max_rejected_priority;
    // Under a tight budget, the drawn surface may be coarser than the occluders, which could then wrongly hide it.
    bool is_within_tolerance =
        get_drawn_deviation_px(view) * view->max_rejected_priority <= view->occlusion.buffer.tolerance_px;
    if (settings->culls_occluded_groups && settings->culls_occluded_clusters && is_within_tolerance)
        cut_cull_occluded(&view->cut, &asset->graph, &view->occlusion.buffer);
    clear_dirty_flags(view, VIEW_DIRTY_CUT | VIEW_DIRTY_NEW_PAGES);
}

bool view_update_cut(View* view, ViewChange change) {
    // New pages that only fill the margins wait until the camera is at rest or the cut is rebuilt anyway.
    bool uses_new_pages = change.is_at_rest && is_dirty(view, VIEW_DIRTY_NEW_PAGES);
    if (!uses_new_pages && !is_dirty(view, VIEW_DIRTY_CUT))
        return view_refresh_draw_list(view);
    rebuild_cut(view);
    return rebuild_draw_list(view);
}

bool view_refresh_draw_list(View* view) {
    return is_dirty(view, VIEW_DIRTY_VERTEX_OFFSETS) && rebuild_draw_list(view);
}

bool view_freeze(View* view) {
    if (view->is_frozen || !view->has_camera)
        return false;
    view->is_frozen = true;
    return true;
}

void view_add_candidates(const View* view) {
    const Selection* selection = &view->selected;
    if (view->is_frozen) {
        for (size_t i = 0; i < view->cut.open_nodes.count; i++) {
            uint32_t node_index = view->cut.open_nodes.items[i];
            float priority = selection_get_priority(selection, node_index);
            admission_add_view_page(view->asset, node_index, MAX(priority, MAX_VIEW_PRIORITY));
        }
        return;
    }
    for (size_t i = 0; i < selection->nodes.count; i++) {
        uint32_t node_index = selection->nodes.items[i];
        admission_add_view_page(view->asset, node_index, selection_get_priority(selection, node_index));
    }
    for (size_t i = 0; i < selection->missing_blocks.count; i++)
        admission_add_candidate(view->asset, selection->missing_blocks.items[i]);
}
