#include "inspect/page_check.h"

#include "inspect/directory_check.h"

#include <math.h>

// Checks that `position` is inside the box and the sphere of a group. `subject` describes the position in the message.
static bool check_bounds(const StoredBuild* build, uint32_t group_index, const int32_t position[3], const char* subject,
                         Error* error) {
    const GroupBounds* bounds = &build->groups.items[group_index].record.bounds;
    for (int axis = 0; axis < 3; axis++)
        if (position[axis] < bounds->min[axis] || position[axis] > bounds->max[axis])
            return set_group_error(build, group_index, error,
                                   "has %s outside its box: expected %c from %d to %d, got %d", subject, "xyz"[axis],
                                   bounds->min[axis], bounds->max[axis], position[axis]);
    if (!bounds_contain_sphere(bounds, position, 0))
        return set_group_error(
            build, group_index, error,
            "has %s outside its sphere: expected a position within %d of (%d, %d, %d), got (%d, %d, %d)", subject,
            bounds->radius, bounds->center[0], bounds->center[1], bounds->center[2], position[0], position[1],
            position[2]);
    return true;
}

static bool check_vertex(const StoredBuild* build, uint32_t group_index, const Vertex* vertex, Error* error) {
    const BuildHeader* header = &build->header;
    const GroupRecord* record = &build->groups.items[group_index].record;
    if (!check_bounds(build, group_index, vertex->position, "a vertex", error))
        return false;
    for (int axis = 0; axis < 3 && record->level == 0; axis++)
        if ((uint32_t)vertex->position[axis] > header->size_steps[axis])
            return set_group_error(build, group_index, error,
                                   "has a vertex outside the header's box: expected %c from 0 to %u, got %d",
                                   "xyz"[axis], header->size_steps[axis], vertex->position[axis]);
    for (int k = 0; k < 2 && !header->grid.has_tiling_uvs; k++)
        if (vertex->uv[k] < 0 || (vertex->uv[k] - 0.5) * header->grid.uv_step > 1)
            return set_group_error(build, group_index, error,
                                   "has a vertex with %c = %g, expected [0, 1] because the header's uvsTile is 0",
                                   "uv"[k], vertex->uv[k] * header->grid.uv_step);
    return true;
}

static bool check_cluster(const StoredBuild* build, uint32_t group_index, const Page* page, PageCluster cluster,
                          const uint16_t* indices, Error* error) {
    const GroupRecord* record = &build->groups.items[group_index].record;
    if (cluster.material_index >= MAX_MATERIALS)
        return set_group_error(build, group_index, error, "has a cluster with material index %u, expected less than %d",
                               cluster.material_index, MAX_MATERIALS);
    if (cluster.child_index == NO_CHILD && (record->child_count == 0 || record->has_mixed_members))
        return true;
    if (cluster.child_index == NO_CHILD)
        return set_group_error(build, group_index, error,
                               "has a source cluster and %u children, but its record lacks the flag for mixed members",
                               record->child_count);
    if (cluster.child_index >= record->child_count)
        return set_group_error(
            build, group_index, error,
            "has a cluster that none of its children produced: expected a child index below %u, got %u",
            record->child_count, cluster.child_index);
    uint32_t producer_index = stored_build_get_child_index(build, record, cluster.child_index);
    if (isinf(build->groups.items[producer_index].record.error))
        return set_group_error(build, producer_index, error,
                               "has output clusters, so its error must be finite, but it is infinite");
    for (size_t i = 0; i < (size_t)cluster.triangle_count * 3; i++) {
        if (!check_bounds(build, producer_index, page->vertices[indices[i]].position, "an output vertex", error))
            return false;
    }
    return true;
}

bool page_check(const StoredBuild* build, uint32_t group_index, const Page* page, Error* error) {
    for (uint32_t v = 0; v < page->vertex_count; v++)
        if (!check_vertex(build, group_index, &page->vertices[v], error))
            return false;
    const uint16_t* indices = page->indices;
    for (uint32_t i = 0; i < page->cluster_count; i++) {
        if (!check_cluster(build, group_index, page, page->clusters[i], indices, error))
            return false;
        indices += (size_t)page->clusters[i].triangle_count * 3;
    }
    return true;
}
