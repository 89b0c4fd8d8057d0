#include "builder/group_builder.h"

#include "builder/bake/accumulated_error.h"
#include "builder/bake/bake.h"
#include "builder/group_bounds.h"
#include "builder/simplify/simplify.h"
#include "encoder/group_page.h"

// A level with at most this many triangles is the root.
constexpr uint32_t TARGET_ROOT_TRIANGLES = 16;
// The root has at most this many triangles, unless borders are locked.
constexpr uint32_t MAX_ROOT_TRIANGLES = 256;
// The triangles of a tetrahedron. Fewer enclose no volume.
constexpr uint32_t MIN_OUTPUT_TRIANGLES = 4;
// A level is also the root if simplification keeps more than this percentage of its triangles.
constexpr uint32_t MAX_RETAINED_PERCENT = 90;

// The shading and UV errors are RMS values, and their maxima are about twice as large. With this weight, shading
// determines a scan's error about as often as distance does, and an overview at 1.5 pixels has a PSNR above 28 dB.
constexpr float SHADING_ERROR_WEIGHT = 1.75f;
constexpr float UV_ERROR_WEIGHT = 2;
// In edge lengths. At the default `pixelError` of 1.5, attribute errors stop refining when triangles are 1 pixel wide.
constexpr float MAX_ATTRIBUTE_ERROR_EDGES = 1.5f;

// Baked colors are fitted, so they blur where other colors would alias, and have a lower weight.
constexpr float BAKED_COLOR_ERROR_WEIGHT = 1.4f;
// In edge lengths. Shading detail is less visible under a photographic texture.
constexpr float MAX_BAKED_SHADING_ERROR_EDGES = 0.4f;
// If a baked group's maximum distance is an outlier, it is reduced to the larger of these multiples of itself and of
// the RMS distance.
constexpr float BAKED_MAX_DISTANCE_WEIGHT = 0.7f;
constexpr float BAKED_RMS_DISTANCE_WEIGHT = 3;

struct GroupBuilder {
    AttributeFlags attributes;
    bool keeps_uvs;
    PageEncoder* encoder;
    Simplifier* simplifier;
    ClusterBuilder* cluster_builder;
    Baker* baker;             // Null in a build without textures.
    AppearanceFitter* fitter; // Null in a build without textures.
    ErrorAccumulator error_accumulator;
    Patch members; // The welded member clusters.
    Patch baked;   // `members` with its color maps baked into vertex colors.
    Patch output;  // The simplified patch.
    IndexArray vertex_remap;
    IndexArray children; // The groups that produced the members.
    ARRAY(PageCluster) page_clusters;
    ARRAY(uint16_t) page_indices;
};

// Returns the index of `producer_group` in `children`, and appends it if necessary.
static uint16_t find_or_add_child(IndexArray* children, uint32_t producer_group) {
    if (producer_group == NO_INDEX)
        return NO_CHILD;
    size_t index = 0;
    while (index < children->count && children->items[index] != producer_group)
        index++;
    if (index == children->count)
        ARRAY_PUSH(*children, producer_group);
    return (uint16_t)index;
}

// Fills `members`, `children` and `page_clusters`. Returns the number of vertices that triangles use, which come first.
static uint32_t weld_members(GroupBuilder* builder, const GroupTask* task) {
    Patch* patch = &builder->members;
    size_t vertex_count = 0;
    for (size_t i = 0; i < task->member_count; i++)
        vertex_count += task->members[i]->vertex_count;
    patch_reset(patch, vertex_count);
    builder->children.count = 0;
    builder->page_clusters.count = 0;
    for (size_t i = 0; i < task->member_count; i++) {
        const Cluster* cluster = task->members[i];
        ARRAY_RESIZE(builder->vertex_remap, cluster->used_vertex_count);
        uint32_t* remap = builder->vertex_remap.items;
        patch_add_vertices(patch, cluster_get_vertices(cluster), cluster->lock_tokens, cluster->used_vertex_count,
                           cluster->material, remap);
        const uint16_t* indices = cluster_get_indices(cluster);
        for (size_t t = 0; t < cluster->triangle_count; t++)
            patch_add_triangle(patch, remap[indices[3 * t]], remap[indices[3 * t + 1]], remap[indices[3 * t + 2]]);
        uint16_t child_index = find_or_add_child(&builder->children, cluster->producer_group);
        if (cluster->triangle_count > 0)
            ARRAY_PUSH(builder->page_clusters, (PageCluster){cluster->triangle_count, child_index, cluster->material});
    }
    uint32_t used_vertex_count = patch->vertex_count;
    for (size_t i = 0; i < task->member_count; i++) {
        const Cluster* cluster = task->members[i];
        for (uint32_t v = cluster->used_vertex_count; v < cluster->vertex_count; v++)
            patch_add_lock_token(patch, cluster_get_vertices(cluster)[v].position, cluster->lock_tokens[v]);
    }
    return used_vertex_count;
}

static void encode_page(GroupBuilder* builder, uint32_t used_vertex_count, Group* group, const Hierarchy* hierarchy) {
    const Patch* patch = &builder->members;
    ARRAY_RESIZE(builder->page_indices, patch->indices.count);
    for (size_t i = 0; i < patch->indices.count; i++)
        builder->page_indices.items[i] = (uint16_t)patch->indices.items[i];
    Page page = {
        .vertex_count = used_vertex_count,
        .triangle_count = patch_get_triangle_count(patch),
        .cluster_count = (uint32_t)builder->page_clusters.count,
        .vertices = patch->vertices,
        .indices = builder->page_indices.items,
        .clusters = builder->page_clusters.items,
    };
    group_encode_page(group, builder->encoder, &page, builder->attributes);
    hierarchy_spill_page(hierarchy, group);
}

// Simplifies `members` into `output`, and returns the error that textures add. The source's UVs are kept as long as
// simplification crosses no UV seam; otherwise the members are baked first.
static float simplify_members(GroupBuilder* builder, SimplificationError* error, bool* is_baked) {
    BakeRequirement requirement =
        builder->baker ? baker_get_requirement(builder->baker, &builder->members) : BAKE_IMPOSSIBLE;
    if (requirement != BAKE_REQUIRED)
        *error = simplifier_simplify_patch(builder->simplifier, &builder->members, nullptr, &builder->output);
    *is_baked = requirement == BAKE_REQUIRED ||
                (requirement == BAKE_OPTIONAL && simplifier_has_crossed_attribute_seams(builder->simplifier));
    if (!*is_baked)
        return builder->keeps_uvs ? error->unclamped_uv_error : 0;

    float blur_error = baker_bake_patch(builder->baker, &builder->members, &builder->baked);
    *error = simplifier_simplify_patch(builder->simplifier, &builder->baked, builder->fitter, &builder->output);
    error->shading_error =
        MIN(error->shading_error, MAX_BAKED_SHADING_ERROR_EDGES * error->edge_length / SHADING_ERROR_WEIGHT);
    float color_error = MIN(error->color_error * BAKED_COLOR_ERROR_WEIGHT, MAX_BLUR_PER_EDGE * error->edge_length);
    float uv_error = builder->keeps_uvs ? error->unclamped_uv_error : 0;
    return MAX(hypotf(blur_error, color_error), uv_error);
}

// The result is infinite in a build that does not bake, and for an empty output.
static AccumulatedError accumulate_errors(GroupBuilder* builder, const GroupTask* task,
                                          const SimplificationError* error, bool is_baked) {
    builder->output.accumulated_errors = nullptr;
    if (!builder->baker || builder->keeps_uvs || !error->closest_points)
        return (AccumulatedError){INFINITY, INFINITY};
    const Patch* fine = is_baked ? &builder->baked : &builder->members;
    return error_accumulator_propagate(&builder->error_accumulator, task->members, task->member_count, fine, error,
                                       &builder->output);
}

// Combines the attribute errors. The limit keeps them from selecting triangles much smaller than a pixel.
static float get_attribute_error(const SimplificationError* error) {
    float shading_error = error->shading_error * SHADING_ERROR_WEIGHT;
    float uv_error = error->uv_error * UV_ERROR_WEIGHT;
    float max_error = MAX(error->material_error, MAX(shading_error, uv_error));
    return MIN(max_error, error->edge_length * MAX_ATTRIBUTE_ERROR_EDGES);
}

// Sets `distance`, a bound on the distance from the source, and `error`, which `pixelError` limits on the screen:
//
//   distance = max(children's distance, min(children's distance + own distance, accumulated distance))
//   error    = max(children's error, distance / 2, own distance, attribute error)
//
// The sum of the levels' distances is only reached if all have their maximum at the same point, so half of it counts.
static void set_group_error(const GroupBuilder* builder, const GroupTask* task, Group* group, const Group* groups,
                            const SimplificationError* error, AccumulatedError accumulated) {
    float child_error = 0;
    float child_distance = 0;
    for (size_t i = 0; i < group->record.child_count; i++) {
        const Group* child = &groups[group->child_indices[i]];
        child_error = MAX(child_error, child->record.error);
        child_distance = MAX(child_distance, child->record.distance);
    }
    float total_distance = MIN(child_distance + error->distance, accumulated.max_distance);
    group->record.distance = round_up_stored_error(MAX(child_distance, total_distance));

    float own_distance = error->distance;
    if (group->record.is_baked) {
        float robust_distance =
            fmaxf(BAKED_MAX_DISTANCE_WEIGHT * own_distance, BAKED_RMS_DISTANCE_WEIGHT * accumulated.rms_distance);
        own_distance = fminf(own_distance, robust_distance);
    }
    float geometric_error = MAX(group->record.distance / 2, own_distance);
    if (task->is_entire_level) {
        reference_level_capture(task->reference, &builder->members, child_distance);
        // In a level this small, a few triangles are 1% of the surface, so its measured distance counts in full.
        if (patch_get_triangle_count(&builder->output) < MAX_ROOT_TRIANGLES) {
            float measured_distance = reference_level_measure_distance(task->reference, &builder->output);
            geometric_error = fmaxf(geometric_error, fminf(group->record.distance, measured_distance));
        }
    }
    float attribute_error = get_attribute_error(error);
    group->record.error = round_up_stored_error(MAX(child_error, MAX(geometric_error, attribute_error)));
}

// Every ancestor of a baked group counts as baked, because it no longer has the source's UVs for that part of the
// surface, even if none of that group's triangles remain.
static void inherit_baked_flag(Group* group, const Group* groups) {
    for (size_t i = 0; i < group->record.child_count; i++)
        group->record.is_baked |= groups[group->child_indices[i]].record.is_baked;
}

static bool should_become_root(const GroupBuilder* builder) {
    uint32_t input_count = patch_get_triangle_count(&builder->members);
    uint32_t output_count = patch_get_triangle_count(&builder->output);
    bool has_collapsed = output_count < MIN_OUTPUT_TRIANGLES && input_count <= MAX_ROOT_TRIANGLES;
    bool has_stalled = output_count * 100 > input_count * MAX_RETAINED_PERCENT;
    return input_count <= TARGET_ROOT_TRIANGLES || has_collapsed || has_stalled;
}

ClusterList group_builder_build(GroupBuilder* builder, const GroupTask* task, Hierarchy* hierarchy,
                                uint32_t group_index) {
    Group* groups = hierarchy->groups.items;
    Group* group = &groups[group_index];
    uint32_t used_vertex_count = weld_members(builder, task);
    encode_page(builder, used_vertex_count, group, hierarchy);
    group->record.child_count = (uint16_t)builder->children.count;
    group->child_indices = ALLOCATE(uint32_t, builder->children.count);
    for (size_t i = 0; i < builder->children.count; i++)
        group->child_indices[i] = builder->children.items[i];

    SimplificationError error;
    float texture_error = simplify_members(builder, &error, &group->record.is_baked);
    AccumulatedError accumulated = accumulate_errors(builder, task, &error, group->record.is_baked);
    set_group_error(builder, task, group, groups, &error, accumulated);
    group->record.error = MAX(group->record.error, round_up_stored_error(texture_error));
    inherit_baked_flag(group, groups);
    group->crosses_seams = !group->record.is_baked && simplifier_has_crossed_attribute_seams(builder->simplifier);

    const int32_t* center = task->members[0]->center;
    ClusterList clusters = {};
    if (task->is_entire_level && should_become_root(builder)) {
        group->record.error = INFINITY;
        group->record.distance = INFINITY;
        builder->output.indices.count = 0;
    } else {
        // An empty output gets one vertex, and so becomes an empty cluster, which gives the group a parent.
        if (builder->output.vertex_count == 0)
            patch_add_lock_token(&builder->output, center, 0);
        clusters = cluster_builder_split_patch(builder->cluster_builder, &builder->output, group_index, task->seed,
                                               task->output_store);
    }
    group->record.bounds = group_bounds_compute(group, groups, &builder->members, &builder->output, center);
    return clusters;
}

ClusterList group_builder_decimate(GroupBuilder* builder, const GroupTask* task, float ratio) {
    weld_members(builder, task);
    simplifier_decimate_patch(builder->simplifier, &builder->members, ratio, &builder->output);
    return cluster_builder_split_patch(builder->cluster_builder, &builder->output, NO_INDEX, task->seed,
                                       task->output_store);
}

GroupBuilder* group_builder_create(const BuildHeader* header, const BuildDef* def) {
    GroupBuilder* builder = ALLOCATE_ZEROED(GroupBuilder, 1);
    builder->attributes = header->grid.attributes;
    builder->keeps_uvs = def->keeps_uvs;
    builder->encoder = page_encoder_create();
    builder->simplifier = simplifier_create(header, def);
    builder->cluster_builder = cluster_builder_create(def);
    if (def->textures) {
        builder->baker = baker_create(def->textures, header->grid.uv_step);
        builder->fitter = appearance_fitter_create();
    }
    return builder;
}

void group_builder_destroy(GroupBuilder* builder) {
    page_encoder_destroy(builder->encoder);
    simplifier_destroy(builder->simplifier);
    cluster_builder_destroy(builder->cluster_builder);
    if (builder->baker) {
        baker_destroy(builder->baker);
        appearance_fitter_destroy(builder->fitter);
    }
    error_accumulator_destroy(&builder->error_accumulator);
    patch_destroy(&builder->members);
    patch_destroy(&builder->baked);
    patch_destroy(&builder->output);
    free(builder->vertex_remap.items);
    free(builder->children.items);
    free(builder->page_clusters.items);
    free(builder->page_indices.items);
    free(builder);
}
