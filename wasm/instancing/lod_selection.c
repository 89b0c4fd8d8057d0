// The tests use interval arithmetic, so the same code evaluates four leaves exactly or four subtrees conservatively.
// `is_leaf` is a constant after inlining. For leaves the two bounds of each interval are equal, and the compiler
// removes the computation of the second.
#include "instancing/lod_selection.h"

// The projected size of an instance that is drawn outside the frustum. It is positive and selects the coarsest class.
constexpr float OUTSIDE_PROJECTED_SIZE = 0x1p-100f;

// Bounds on a value over the instances below each lane of a node.
typedef struct Interval {
    f32x4 min, max;
} Interval;

// For each lane of a node, whether a condition may hold for any of its instances, and whether it holds for all.
typedef struct TestMasks {
    i32x4 any, all;
} TestMasks;

constexpr i32x4 ALL_LANES = {-1, -1, -1, -1};

ALWAYS_INLINE f32x4 zero_unless(i32x4 mask, f32x4 values) {
    return (f32x4)(mask & (i32x4)values);
}

// Evaluates one plane equation at the centers of the instances.
ALWAYS_INLINE Interval evaluate_plane(const Planes* planes, int plane_index, const InstanceBvhNode* node,
                                      bool is_leaf) {
    float x = planes->x[plane_index];
    float y = planes->y[plane_index];
    float z = planes->z[plane_index];
    f32x4 value = node->center[0] * x + node->center[1] * y + node->center[2] * z + planes->offset[plane_index];
    if (is_leaf)
        return (Interval){value, value};
    f32x4 extent = node->half_size[0] * fabsf(x) + node->half_size[1] * fabsf(y) + node->half_size[2] * fabsf(z);
    return (Interval){value - extent, value + extent};
}

ALWAYS_INLINE Interval get_radius(const InstanceBvhNode* node, bool is_leaf) {
    return (Interval){is_leaf ? node->max_radius : node->min_radius, node->max_radius};
}

// Tests whether the bounding spheres intersect the frustum.
ALWAYS_INLINE TestMasks test_frustum(const ViewFrustum* frustum, const InstanceBvhNode* node, bool is_leaf) {
    Interval radius = get_radius(node, is_leaf);
    TestMasks in_frustum = {ALL_LANES, ALL_LANES};
    for (int i = 0; i < 6; i++) {
        const Planes* planes = i < 4 ? &frustum->side_planes : &frustum->depth_planes;
        Interval distance = evaluate_plane(planes, i % 4, node, is_leaf);
        in_frustum.any &= distance.max + radius.max * planes->normal_length[i % 4] >= 0;
        in_frustum.all &= distance.min + radius.min * planes->normal_length[i % 4] >= 0;
    }
    return in_frustum;
}

// Tests whether the distances from the viewer to the centers are in [min_distance, max_distance).
ALWAYS_INLINE TestMasks test_distance_range(const InstanceView* view, const InstanceBvhNode* node, bool is_leaf) {
    Interval squared_distance = {};
    for (int axis = 0; axis < 3; axis++) {
        Interval coordinate = evaluate_plane(&view->viewer_axes, axis, node, is_leaf);
        f32x4 nearest = f32x4_max(f32x4_max(coordinate.min, -coordinate.max), f32x4_splat(0));
        f32x4 farthest = f32x4_max(coordinate.max, -coordinate.min);
        squared_distance.min += nearest * nearest;
        squared_distance.max += farthest * farthest;
    }
    float min_squared = view->def.min_distance * view->def.min_distance;
    float max_squared = view->def.max_distance * view->def.max_distance;
    return (TestMasks){
        .any = (squared_distance.max >= min_squared) & (squared_distance.min < max_squared),
        .all = (squared_distance.min >= min_squared) & (squared_distance.max < max_squared),
    };
}

// Returns the radius in pixels, measured at the point of each sphere that is nearest to the camera.
ALWAYS_INLINE Interval project_radius(const ViewFrustum* frustum, const InstanceBvhNode* node, bool is_leaf) {
    Interval radius = get_radius(node, is_leaf);
    Interval w = evaluate_plane(&frustum->depth_planes, FRUSTUM_CLIP_W_LANE, node, is_leaf);
    f32x4 min_w = f32x4_splat(frustum->min_w);
    float w_per_unit = frustum->depth_planes.normal_length[FRUSTUM_CLIP_W_LANE];
    return (Interval){
        .min = radius.min * frustum->pixels_per_unit / f32x4_max(min_w, w.max - radius.min * w_per_unit),
        .max = radius.max * frustum->pixels_per_unit / f32x4_max(min_w, w.min - radius.max * w_per_unit),
    };
}

// Returns the projected size, which is 0 for a culled instance. On entry, `*in_frustum_bits` is nonzero if the entire
// node is known to be in the frustum, which skips that test. On return, it has a bit for each lane that is.
ALWAYS_INLINE Interval get_projected_size(const InstanceView* view, const InstanceBvhNode* node, bool is_leaf,
                                          uint32_t* in_frustum_bits) {
    const InstanceViewDef* def = &view->def;
    Interval radius = get_radius(node, is_leaf);
    Interval radius_px = project_radius(&view->frustum, node, is_leaf);
    TestMasks in_frustum =
        *in_frustum_bits ? (TestMasks){ALL_LANES, ALL_LANES} : test_frustum(&view->frustum, node, is_leaf);
    *in_frustum_bits = i32x4_bitmask(in_frustum.all);

    TestMasks is_drawn = {
        .any = (radius.max > 0) & (radius_px.max >= def->min_radius_px),
        .all = (radius.min > 0) & (radius_px.min >= def->min_radius_px),
    };
    if (def->min_distance > 0 || def->max_distance < INFINITY) {
        TestMasks in_range = test_distance_range(view, node, is_leaf);
        is_drawn.any &= in_range.any;
        is_drawn.all &= in_range.all;
    }
    float inverse_error = 1 / def->error_px;
    f32x4 outside_size = f32x4_splat(def->draws_outside_frustum ? OUTSIDE_PROJECTED_SIZE : 0);
    return (Interval){
        .min = zero_unless(is_drawn.all, f32x4_select(in_frustum.all, radius_px.min * inverse_error, outside_size)),
        .max = zero_unless(is_drawn.any, f32x4_select(in_frustum.any, radius_px.max * inverse_error, outside_size)),
    };
}

ALWAYS_INLINE Interval cull_small_instances(const InstanceView* view, Interval size) {
    float min_size = view->def.min_projected_size;
    return (Interval){zero_unless(size.min >= min_size, size.min), zero_unless(size.max >= min_size, size.max)};
}

// For a shadow receiver, raises the projected `size` of each drawn instance to its largest in any shadow caster view.
ALWAYS_INLINE Interval raise_to_caster_size(const InstanceView* view, const SelectionInput* input,
                                            const InstanceBvhNode* node, bool is_leaf, Interval size) {
    if (!view->def.is_shadow_receiver)
        return size;
    Interval raised = size;
    for (size_t i = 0; i < input->view_count; i++) {
        if (!input->views[i]->def.is_shadow_caster)
            continue;
        uint32_t in_frustum_bits = 0;
        Interval caster_size = get_projected_size(input->views[i], node, is_leaf, &in_frustum_bits);
        raised.min = f32x4_max(raised.min, zero_unless(size.min > 0, caster_size.min));
        raised.max = f32x4_max(raised.max, zero_unless(size.max > 0, caster_size.max));
    }
    return raised;
}

// An instance that is large enough for a dedicated cut.
typedef struct DedicatedCandidate {
    uint32_t leaf_index;
    float projected_size;
    LodIndex lod_class; // used if the instance is not among the largest
} DedicatedCandidate;

typedef struct Traversal {
    InstanceView* view;
    SelectionInput input;
    DedicatedCandidate candidates[MAX_DEDICATED_CUTS]; // the largest so far, in descending order
    uint32_t candidate_count;
} Traversal;

static void set_leaf_lod(Traversal* traversal, uint32_t leaf_index, LodIndex lod_index) {
    InstanceView* view = traversal->view;
    LodIndex old_lod_index = view->lod_indices[leaf_index];
    if (lod_index == old_lod_index)
        return;
    uint32_t instance_id = traversal->input.bvh->instance_ids[leaf_index];
    bool is_mirrored = traversal->input.is_mirrored[instance_id];
    InstanceBatch* old_batch = &view->batches[instance_view_get_batch_index(old_lod_index, is_mirrored)];
    InstanceBatch* new_batch = &view->batches[instance_view_get_batch_index(lod_index, is_mirrored)];
    if (old_lod_index != LOD_CULLED)
        batch_remove_instance(old_batch, instance_id, view->slots);
    if (lod_index != LOD_CULLED)
        batch_add_instance(new_batch, instance_id, view->slots);
    view->lod_indices[leaf_index] = lod_index;
}

// Sets the LOD index of every instance below a lane. `lane_index` is counted from the start of `level`.
static void set_subtree_lod(Traversal* traversal, uint32_t level, uint32_t lane_index, LodIndex lod_index) {
    if (level == 0) {
        set_leaf_lod(traversal, lane_index, lod_index);
        return;
    }
    LodIndex* stored = &traversal->view->lod_indices[4 * traversal->input.bvh->first_nodes[level] + lane_index];
    if (*stored == lod_index)
        return;
    *stored = lod_index;
    for (uint32_t child_lane = 4 * lane_index; child_lane < 4 * lane_index + 4; child_lane++)
        set_subtree_lod(traversal, level - 1, child_lane, lod_index);
}

// Inserts a candidate in order. If the list is full, the smallest candidate is removed and gets its LOD class.
static void add_candidate(Traversal* traversal, DedicatedCandidate candidate) {
    for (uint32_t i = 0; i < traversal->candidate_count; i++) {
        if (candidate.projected_size > traversal->candidates[i].projected_size) {
            DedicatedCandidate displaced = traversal->candidates[i];
            traversal->candidates[i] = candidate;
            candidate = displaced;
        }
    }
    if (traversal->candidate_count < MAX_DEDICATED_CUTS)
        traversal->candidates[traversal->candidate_count++] = candidate;
    else
        set_leaf_lod(traversal, candidate.leaf_index, candidate.lod_class);
}

// A candidate that already has a dedicated cut keeps it, and each other candidate gets the lowest unused one.
static void assign_dedicated_cuts(Traversal* traversal) {
    const LodIndex* lod_indices = traversal->view->lod_indices;
    uint32_t used_bits = 0;
    for (uint32_t i = 0; i < traversal->candidate_count; i++) {
        LodIndex lod_index = lod_indices[traversal->candidates[i].leaf_index];
        if (lod_index >= FIRST_DEDICATED_LOD)
            used_bits |= 1u << (lod_index - FIRST_DEDICATED_LOD);
    }
    for (uint32_t i = 0; i < traversal->candidate_count; i++) {
        uint32_t leaf_index = traversal->candidates[i].leaf_index;
        if (lod_indices[leaf_index] >= FIRST_DEDICATED_LOD)
            continue;
        uint32_t cut_index = (uint32_t)__builtin_ctz(~used_bits);
        used_bits |= 1u << cut_index;
        set_leaf_lod(traversal, leaf_index, (LodIndex)(FIRST_DEDICATED_LOD + cut_index));
    }
}

ALWAYS_INLINE i32x4 load_lod_indices(const LodIndex lod_indices[4]) {
    return (i32x4){lod_indices[0], lod_indices[1], lod_indices[2], lod_indices[3]};
}

static void visit_leaves(Traversal* traversal, uint32_t node_index, uint32_t in_frustum_bits) {
    const InstanceView* view = traversal->view;
    const SelectionInput* input = &traversal->input;
    const InstanceBvhNode* node = &input->bvh->nodes[node_index];
    constexpr bool is_leaf = true;
    Interval size = cull_small_instances(view, get_projected_size(view, node, is_leaf, &in_frustum_bits));
    Interval raised_size = raise_to_caster_size(view, input, node, is_leaf, size);
    i32x4 classes = lod_table_get_classes(input->lod_table, raised_size.max);

    i32x4 is_candidate = size.max >= MIN_DEDICATED_PROJECTED_SIZE;
    i32x4 needs_update = is_candidate | (classes != load_lod_indices(&view->lod_indices[(size_t)4 * node_index]));
    for (uint32_t lane_bits = i32x4_bitmask(needs_update); lane_bits; lane_bits &= lane_bits - 1) {
        uint32_t lane = (uint32_t)__builtin_ctz(lane_bits);
        uint32_t leaf_index = 4 * node_index + lane;
        if (is_candidate[lane])
            add_candidate(traversal, (DedicatedCandidate){leaf_index, size.max[lane], (LodIndex)classes[lane]});
        else
            set_leaf_lod(traversal, leaf_index, (LodIndex)classes[lane]);
    }
}

static void visit_node(Traversal* traversal, uint32_t level, uint32_t index_in_level, uint32_t in_frustum_bits) {
    if (level == 0) {
        visit_leaves(traversal, index_in_level, in_frustum_bits);
        return;
    }
    const InstanceView* view = traversal->view;
    const SelectionInput* input = &traversal->input;
    size_t node_index = input->bvh->first_nodes[level] + index_in_level;
    const InstanceBvhNode* node = &input->bvh->nodes[node_index];
    constexpr bool is_leaf = false;
    Interval size = cull_small_instances(view, get_projected_size(view, node, is_leaf, &in_frustum_bits));
    Interval raised_size = raise_to_caster_size(view, input, node, is_leaf, size);
    i32x4 classes = lod_table_get_classes(input->lod_table, raised_size.max);

    // The traversal descends into a lane that spans several classes or may contain a candidate for a dedicated cut.
    i32x4 spans_classes = classes != lod_table_get_classes(input->lod_table, raised_size.min);
    i32x4 is_mixed = spans_classes | (size.max >= MIN_DEDICATED_PROJECTED_SIZE);
    LodIndex* stored = &view->lod_indices[4 * node_index];
    i32x4 needs_update = is_mixed | (classes != load_lod_indices(stored));
    for (uint32_t lane_bits = i32x4_bitmask(needs_update); lane_bits; lane_bits &= lane_bits - 1) {
        uint32_t lane = (uint32_t)__builtin_ctz(lane_bits);
        uint32_t lane_index = 4 * index_in_level + lane;
        if (is_mixed[lane]) {
            stored[lane] = LOD_MIXED;
            visit_node(traversal, level - 1, lane_index, in_frustum_bits >> lane & 1);
        } else {
            set_subtree_lod(traversal, level, lane_index, (LodIndex)classes[lane]);
        }
    }
}

void lod_selection_update_view(InstanceView* view, const SelectionInput* input) {
    Traversal traversal = {.view = view, .input = *input};
    visit_node(&traversal, input->bvh->level_count - 1, 0, 0);
    assign_dedicated_cuts(&traversal);
}

LodIndex lod_selection_get_lod_index(const InstanceView* view, const SelectionInput* input, uint32_t instance_id) {
    uint32_t leaf_index = input->bvh->leaf_indices[instance_id];
    if (view->lod_indices[leaf_index] != LOD_CULLED || view->def.min_projected_size == 0)
        return view->lod_indices[leaf_index];
    const InstanceBvhNode* node = &input->bvh->nodes[leaf_index / 4];
    constexpr bool is_leaf = true;
    uint32_t in_frustum_bits = 0;
    Interval size = get_projected_size(view, node, is_leaf, &in_frustum_bits);
    Interval raised_size = raise_to_caster_size(view, input, node, is_leaf, size);
    return (LodIndex)lod_table_get_classes(input->lod_table, raised_size.max)[leaf_index % 4];
}
