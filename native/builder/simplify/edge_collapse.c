#include "builder/simplify/edge_collapse.h"

#include "builder/simplify/border_guard.h"
#include "builder/simplify/vertex_clustering.h"
#include "mesh/components.h"

#include <float.h>
#include <meshoptimizer.h>

// A patch without locked positions is an entire object, and keeps at least as many triangles as a box has.
constexpr size_t MIN_UNLOCKED_TRIANGLES = 12;

// The attribute weights, relative to position. meshoptimizer scales an attribute's error by the triangle size, so they
// have no unit. Higher weights favor close views, where only shading is visible, and lower ones favor silhouettes.
constexpr float NORMAL_WEIGHT = 0.4f;
constexpr float UV_WEIGHT = 0.5f;
constexpr float COLOR_WEIGHT = 2.0f / 255;

// An attempt has stalled if more than this fraction of the triangles that it should have removed remain.
constexpr float MAX_UNREMOVED_FRACTION = 0.4f;
// Vertex clustering aims to leave 1 in this many of the triangles that should be removed.
constexpr size_t CLUSTERING_UNREMOVED_DIVISOR = 5;
// Restored components may add 1 triangle for every this many.
constexpr size_t RESTORED_TRIANGLE_DIVISOR = 8;

// The seams that successive attempts protect. Seams of normals alone are never protected: that would lock the corners
// where hard edges meet, and the rest of the surface would be ruined to keep them. NORMAL_WEIGHT preserves hard edges
// well enough.
static const uint32_t PROTECTED_FLAGS[] = {VERTEX_MATERIAL_SEAM | VERTEX_ATTRIBUTE_SEAM, VERTEX_MATERIAL_SEAM, 0};
constexpr size_t ATTEMPT_COUNT = sizeof PROTECTED_FLAGS / sizeof *PROTECTED_FLAGS;

typedef struct CollapseTask {
    CollapseResult* result;
    const Patch* patch;
    const PatchAnalysis* analysis;
    size_t target_index_count;
    float attribute_weights[VERTEX_ATTRIBUTE_FLOAT_COUNT];
    unsigned options;
    uint32_t locked_flags; // A vertex with any of these flags is not collapsed.
} CollapseTask;

// Copies the patch into the arrays that meshoptimizer updates in place. Returns whether any seam is unprotected.
static bool load_patch(const CollapseTask* task, uint32_t protected_flags) {
    CollapseResult* result = task->result;
    const Patch* patch = task->patch;
    size_t vertex_count = patch->vertex_count;
    ARRAY_RESIZE(result->positions, vertex_count);
    ARRAY_RESIZE(result->attributes, vertex_count);
    ARRAY_RESIZE(result->vertex_locks, vertex_count);
    ARRAY_RESIZE(result->indices, patch->indices.count);
    memcpy(result->positions.items, patch->positions, vertex_count * sizeof(Vec3));
    memcpy(result->indices.items, patch->indices.items, patch->indices.count * sizeof(uint32_t));
    bool has_unprotected_seam = false;
    const int32_t* uv_origin = patch->vertices[0].uv;
    for (uint32_t v = 0; v < vertex_count; v++) {
        const int32_t* uv = patch->vertices[v].uv;
        const uint8_t* color = patch->vertices[v].color;
        result->attributes.items[v] = (VertexAttributes){
            .normal = task->analysis->normals.items[v],
            .uv = {(float)(uv[0] - uv_origin[0]), (float)(uv[1] - uv_origin[1])},
            .color = {color[0], color[1], color[2], color[3]},
        };
        uint8_t flags = task->analysis->flags.items[v];
        result->vertex_locks.items[v] = (flags & task->locked_flags ? meshopt_SimplifyVertex_Lock : 0) |
                                        (flags & protected_flags ? meshopt_SimplifyVertex_Protect : 0);
        has_unprotected_seam |= (flags & (VERTEX_SEAM | protected_flags)) == VERTEX_SEAM;
    }
    return has_unprotected_seam;
}

static size_t get_max_accepted_index_count(const CollapseTask* task) {
    size_t excess_count = task->patch->indices.count - task->target_index_count;
    return task->target_index_count + (size_t)((float)excess_count * MAX_UNREMOVED_FRACTION);
}

// Missing the target is not a stall if most remaining vertices are locked: the next level's groups will unlock them.
static bool has_stalled(const CollapseTask* task) {
    CollapseResult* result = task->result;
    if (result->indices.count <= get_max_accepted_index_count(task))
        return false;
    uint8_t* is_counted = result->vertex_locks.items;
    memset(is_counted, 0, result->vertex_locks.count);
    size_t used_count = 0;
    size_t locked_count = 0;
    for (size_t i = 0; i < result->indices.count; i++) {
        uint32_t vertex = result->indices.items[i];
        bool is_new = !is_counted[vertex];
        bool is_locked = task->analysis->flags.items[vertex] & task->locked_flags;
        used_count += is_new;
        locked_count += is_new & is_locked;
        is_counted[vertex] = true;
    }
    return used_count - locked_count > locked_count;
}

// Predicts a stall, which saves a futile attempt on a photogrammetry atlas. A protected position cannot be removed if
// it is a junction: it has three wedges, or it is on an open edge. Each junction keeps about two triangles, and each
// locked position about one.
static bool will_stall(const CollapseTask* task, uint32_t protected_flags) {
    if (!(task->analysis->combined_flags & protected_flags))
        return false;
    const Patch* patch = task->patch;
    size_t junction_count = 0;
    size_t locked_count = 0;
    for (uint32_t v = 0; v < patch->vertex_count; v++) {
        // The mask clears the flags of all but the first wedge, without a branch.
        uint32_t flags = task->analysis->flags.items[v] & -(uint32_t)(patch->position_remap[v] == v);
        uint32_t second_wedge = MIN(patch->next_wedge[v], patch->vertex_count - 1);
        bool has_three_wedges = patch->next_wedge[second_wedge] != NO_INDEX;
        bool is_locked = flags & VERTEX_LOCKED;
        bool is_boundary = flags & VERTEX_BOUNDARY;
        bool is_protected = flags & protected_flags;
        locked_count += is_locked;
        junction_count += !is_locked & is_protected & (is_boundary | has_three_wedges);
    }
    return junction_count > locked_count && 2 * junction_count + locked_count > get_max_accepted_index_count(task) / 3;
}

static void permute_vertices(CollapseResult* result, const IndexArray* permutation) {
    vertex_remap_update_indices(permutation, &result->indices);
    vertex_remap_permute_array(&result->remap, permutation, result->positions.items, sizeof(Vec3));
    vertex_remap_permute_array(&result->remap, permutation, result->attributes.items, sizeof(VertexAttributes));
    vertex_remap_permute_array(&result->remap, permutation, result->vertex_locks.items, sizeof(uint8_t));
}

// Simplifies the original patch, keeping the seams in `protected_flags`. Returns false if it stalls.
static bool try_collapse_edges(const CollapseTask* task, uint32_t protected_flags) {
    CollapseResult* result = task->result;
    result->crosses_seams = load_patch(task, protected_flags);
    result->crosses_attribute_seams = task->analysis->combined_flags & ~protected_flags & VERTEX_ATTRIBUTE_SEAM;
    bool is_remapped = vertex_remap_compute(&result->remap, task->patch, task->analysis);
    if (is_remapped)
        permute_vertices(result, &result->remap.forward);
    unsigned options = task->options | (result->crosses_seams ? meshopt_SimplifyPermissive : 0);
    result->indices.count = meshopt_simplifyWithUpdate(
        result->indices.items, result->indices.count, &result->positions.items->x, result->positions.count,
        sizeof(Vec3), &result->attributes.items->normal.x, sizeof(VertexAttributes), task->attribute_weights,
        VERTEX_ATTRIBUTE_FLOAT_COUNT, result->vertex_locks.items, task->target_index_count, FLT_MAX, options,
        &result->estimated_error);
    if (is_remapped)
        permute_vertices(result, &result->remap.inverse);
    return !has_stalled(task);
}

// Tries the elements of PROTECTED_FLAGS from `first_attempt` on, until one does not stall. Returns false if all do,
// and leaves the result of the last.
static bool try_each_protection(const CollapseTask* task, size_t first_attempt) {
    uint32_t present_flags = task->analysis->combined_flags;
    for (size_t i = first_attempt; i < ATTEMPT_COUNT; i++) {
        bool is_repeat =
            i > first_attempt && (present_flags & PROTECTED_FLAGS[i]) == (present_flags & PROTECTED_FLAGS[i - 1]);
        if (!is_repeat && !will_stall(task, PROTECTED_FLAGS[i]) && try_collapse_edges(task, PROTECTED_FLAGS[i]))
            return true;
    }
    return false;
}

// Applies vertex clustering to the result of a stalled attempt.
static void cluster_vertices(const CollapseTask* task) {
    CollapseResult* result = task->result;
    result->crosses_seams = true;
    result->crosses_attribute_seams = task->analysis->combined_flags & VERTEX_ATTRIBUTE_SEAM;
    size_t excess_triangle_count = (task->patch->indices.count - task->target_index_count) / 3;
    size_t target_index_count = task->target_index_count + excess_triangle_count / CLUSTERING_UNREMOVED_DIVISOR * 3;
    result->indices.count =
        vertex_clustering_simplify(task->patch, result->indices.items, result->indices.count, target_index_count);
}

// Restores all triangles of each connected component that was removed entirely and has a vertex with `required_flags`.
static void restore_removed_components(CollapseResult* result, const Patch* patch, const PatchAnalysis* analysis,
                                       uint32_t required_flags) {
    constexpr uint8_t RETAINED = 1;
    constexpr uint8_t LOST = 2;
    uint8_t* position_states = result->vertex_locks.items;
    memset(position_states, 0, patch->vertex_count);
    for (size_t i = 0; i < result->indices.count; i++)
        position_states[patch->position_remap[result->indices.items[i]]] = RETAINED;
    bool has_lost_position = false;
    for (uint32_t v = 0; v < patch->vertex_count; v++) {
        uint8_t* state = &position_states[patch->position_remap[v]];
        bool is_required = (analysis->flags.items[v] & required_flags) == required_flags;
        // The bitwise AND merges two unpredictable conditions into one branch that is rarely taken.
        if (((*state == 0) & is_required) && analysis->areas.items[v] > 0) {
            *state = LOST;
            has_lost_position = true;
        }
    }
    if (!has_lost_position)
        return;

    const uint32_t* indices = patch->indices.items;
    uint32_t* labels = ALLOCATE(uint32_t, patch->vertex_count);
    uint32_t component_count =
        components_label_vertices(labels, patch->position_remap, patch->vertex_count, indices, patch->indices.count);
    uint8_t* component_states = ALLOCATE_ZEROED(uint8_t, component_count);
    for (uint32_t v = 0; v < patch->vertex_count; v++)
        component_states[labels[v]] |= position_states[v];
    for (size_t i = 0; i < patch->indices.count; i++)
        if (component_states[labels[indices[i]]] == LOST)
            ARRAY_PUSH(result->indices, indices[i]);
    free(component_states);
    free(labels);
}

void edge_collapse_simplify(CollapseResult* result, const Patch* patch, const PatchAnalysis* analysis, float ratio,
                            AttributeFlags attributes, const BuildDef* def) {
    result->indices.count = 0;
    result->estimated_error = 0;
    result->crosses_seams = false;
    result->crosses_attribute_seams = false;
    if (patch->indices.count == 0)
        return;
    float uv_weight = UV_WEIGHT * analysis->steps_per_uv / analysis->edge_length;
    float color_weight = attributes & ATTRIBUTE_COLOR ? COLOR_WEIGHT : 0;
    float alpha_weight = attributes & ATTRIBUTE_ALPHA ? color_weight : 0;
    size_t triangle_count = patch_get_triangle_count(patch);
    size_t min_triangle_count =
        analysis->combined_flags & VERTEX_LOCKED ? 0 : MIN(triangle_count, MIN_UNLOCKED_TRIANGLES);
    CollapseTask task = {
        .result = result,
        .patch = patch,
        .analysis = analysis,
        .target_index_count = MAX((size_t)((float)triangle_count * ratio), min_triangle_count) * 3,
        .attribute_weights = {NORMAL_WEIGHT, NORMAL_WEIGHT, NORMAL_WEIGHT, uv_weight, uv_weight, color_weight,
                              color_weight, color_weight, alpha_weight},
        .options = meshopt_SimplifyErrorAbsolute | (def->regularize ? meshopt_SimplifyRegularize : 0),
        .locked_flags = VERTEX_LOCKED,
    };
    size_t first_attempt = def->permissive ? 1 : 0;
    if (!try_each_protection(&task, first_attempt))
        cluster_vertices(&task);
    // A small component that spans two groups could be removed from both, and neither could measure the resulting
    // error.
    restore_removed_components(result, patch, analysis, VERTEX_LOCKED);
    if (!border_guard_detect_crack(patch, analysis, &result->indices))
        return;
    // Collapses that move no vertex of an open edge preserve the border exactly.
    task.locked_flags |= VERTEX_BOUNDARY;
    try_each_protection(&task, first_attempt);
    restore_removed_components(result, patch, analysis, VERTEX_LOCKED);
}

bool edge_collapse_restore_small_components(CollapseResult* result, const Patch* patch, const PatchAnalysis* analysis) {
    size_t old_count = result->indices.count;
    restore_removed_components(result, patch, analysis, 0);
    if (result->indices.count > old_count + old_count / RESTORED_TRIANGLE_DIVISOR)
        result->indices.count = old_count;
    return result->indices.count > old_count;
}

void collapse_result_destroy(CollapseResult* result) {
    free(result->indices.items);
    free(result->positions.items);
    free(result->attributes.items);
    free(result->vertex_locks.items);
    vertex_remap_destroy(&result->remap);
}
