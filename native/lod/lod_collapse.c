// meshoptimizer's time is quadratic in the valence of a position. A level with a very high valence is therefore first
// simplified in spatial batches, whose common positions are locked.
#include "lod/lod_collapse.h"

#include <meshoptimizer.h>
#include <string.h>

constexpr size_t MAX_BATCH_TRIANGLES = 2048;

typedef struct CollapseTask {
    const LodMesh* mesh;
    const uint8_t* vertex_locks;
    const float* attribute_weights;
    float target_error;
    unsigned options;
} CollapseTask;

static float run_meshoptimizer(const CollapseTask* task, IndexArray* indices) {
    const LodMesh* mesh = task->mesh;
    float reported_error = 0;
    indices->count = meshopt_simplifyWithAttributes(
        indices->items, indices->items, indices->count, &mesh->positions->x, mesh->vertex_count, sizeof(Vec3),
        &mesh->attributes->normal.x, sizeof(VertexAttributes), task->attribute_weights, VERTEX_ATTRIBUTE_FLOAT_COUNT,
        task->vertex_locks, 0, task->target_error,
        task->options | meshopt_SimplifyErrorAbsolute | meshopt_SimplifyPermissive, &reported_error);
    return reported_error;
}

// Sorts the triangles of `indices` by batch. The cells of the result are the batches.
static KdTree sort_into_batches(const LodMesh* mesh, IndexArray* indices) {
    size_t triangle_count = indices->count / 3;
    KdPoint* points = ALLOCATE(KdPoint, triangle_count);
    for (uint32_t t = 0; t < triangle_count; t++) {
        const uint32_t* corners = indices->items + 3 * (size_t)t;
        Vec3 sum =
            vec3_add(vec3_add(mesh->positions[corners[0]], mesh->positions[corners[1]]), mesh->positions[corners[2]]);
        points[t] = (KdPoint){{sum.x, sum.y, sum.z}, t};
    }
    KdTree batches = {};
    kd_tree_build(&batches, points, triangle_count, MAX_BATCH_TRIANGLES, 0.5f);
    uint32_t* sorted = ALLOCATE(uint32_t, indices->count);
    for (size_t i = 0; i < indices->count; i++)
        sorted[i] = indices->items[3 * (size_t)points[i / 3].id + i % 3];
    memcpy(indices->items, sorted, indices->count * sizeof *sorted);
    free(sorted);
    free(points);
    return batches;
}

static IndexArray get_batch(const KdTree* batches, uint32_t batch_index, const IndexArray* indices) {
    const uint32_t* offsets = batches->cell_offsets.items + batch_index;
    size_t index_count = 3 * (size_t)(offsets[1] - offsets[0]);
    return (IndexArray){indices->items + 3 * (size_t)offsets[0], index_count, index_count};
}

// Returns a copy of the task's vertex locks in which the positions that several batches use are locked too.
static uint8_t* lock_shared_positions(const CollapseTask* task, const KdTree* batches, const IndexArray* indices) {
    const LodMesh* mesh = task->mesh;
    uint8_t* locks = ALLOCATE_ZEROED(uint8_t, mesh->vertex_count);
    uint32_t* last_batches = ALLOCATE(uint32_t, mesh->vertex_count);
    indices_clear(last_batches, mesh->vertex_count);
    for (uint32_t batch_index = 0; batch_index < kd_tree_get_cell_count(batches); batch_index++) {
        IndexArray batch = get_batch(batches, batch_index, indices);
        for (size_t i = 0; i < batch.count; i++) {
            uint32_t position_id = mesh->position_remap[batch.items[i]];
            if (last_batches[position_id] != NO_INDEX && last_batches[position_id] != batch_index)
                locks[position_id] = meshopt_SimplifyVertex_Lock;
            last_batches[position_id] = batch_index;
        }
    }
    for (size_t v = 0; v < mesh->vertex_count; v++)
        locks[v] = task->vertex_locks[v] | (locks[mesh->position_remap[v]] & meshopt_SimplifyVertex_Lock);
    free(last_batches);
    return locks;
}

static float collapse_in_batches(CollapseTask task, IndexArray* indices) {
    KdTree batches = sort_into_batches(task.mesh, indices);
    uint8_t* locks = lock_shared_positions(&task, &batches, indices);
    task.vertex_locks = locks;
    task.options |= meshopt_SimplifySparse;
    float reported_error = 0;
    indices->count = 0;
    for (uint32_t batch_index = 0; batch_index < kd_tree_get_cell_count(&batches); batch_index++) {
        IndexArray batch = get_batch(&batches, batch_index, indices);
        reported_error = fmaxf(reported_error, run_meshoptimizer(&task, &batch));
        memmove(indices->items + indices->count, batch.items, batch.count * sizeof *batch.items);
        indices->count += batch.count;
    }
    free(locks);
    kd_tree_destroy(&batches);
    return reported_error;
}

float lod_collapse_edges(const LodMesh* mesh, const uint8_t* vertex_locks, const float* attribute_weights,
                         IndexArray* indices, float target_error, unsigned options) {
    if (!(target_error > 0))
        return 0;
    CollapseTask task = {mesh, vertex_locks, attribute_weights, target_error, options};
    if (!lod_has_high_valence(indices, mesh->position_remap, mesh->vertex_count))
        return run_meshoptimizer(&task, indices);

    // The errors of the two passes add up. The first may use half of the target, and the second the remainder.
    task.target_error = target_error / 2;
    float first_error = collapse_in_batches(task, indices);
    task.target_error = target_error - first_error;
    if (lod_has_high_valence(indices, mesh->position_remap, mesh->vertex_count))
        return first_error + collapse_in_batches(task, indices);
    return first_error + run_meshoptimizer(&task, indices);
}
