#include "builder/group_bounds.h"

#include <meshoptimizer.h>

// Before rounding, a box spans at most this many units of 2^shift grid steps, so that each side is stored in one byte.
constexpr double MAX_BOX_UNITS = 124;
// In grid steps: twice the size of the largest grid.
constexpr double MAX_MARGIN = 1 << 25;

typedef ARRAY(const int32_t*) PositionList;

typedef struct BoundingSphere {
    float center[3], radius;
} BoundingSphere;

// Appends the positions that triangles use. A vertex that only carries a lock token may lie anywhere.
static void collect_used_positions(const Patch* patch, PositionList* positions) {
    bool* is_used = ALLOCATE_ZEROED(bool, patch->vertex_count);
    for (size_t i = 0; i < patch->indices.count; i++)
        is_used[patch->indices.items[i]] = true;
    for (uint32_t v = 0; v < patch->vertex_count; v++) {
        positions->items[positions->count] = patch->vertices[v].position;
        positions->count += is_used[v];
    }
    free(is_used);
}

static double get_distance_squared(const int32_t a[3], const int32_t b[3]) {
    double x = (double)a[0] - b[0];
    double y = (double)a[1] - b[1];
    double z = (double)a[2] - b[2];
    return x * x + y * y + z * z;
}

static int32_t round_down(double steps, int shift) {
    return (int32_t)floor(steps / (1 << shift)) * (1 << shift);
}

static int32_t round_up(double steps, int shift) {
    return -round_down(-steps, shift);
}

// Sets `min`, `max` and `shift`. The box is expanded by the distance that the source may lie from the members.
static void compute_box(GroupBounds* bounds, const Group* group, const Group* groups, const PositionList* positions) {
    int32_t min[3] = {INT32_MAX, INT32_MAX, INT32_MAX};
    int32_t max[3] = {INT32_MIN, INT32_MIN, INT32_MIN};
    for (size_t i = 0; i < positions->count; i++)
        for (int axis = 0; axis < 3; axis++) {
            min[axis] = MIN(min[axis], positions->items[i][axis]);
            max[axis] = MAX(max[axis], positions->items[i][axis]);
        }

    double margin = 0;
    for (size_t i = 0; i < group->record.child_count; i++)
        margin = MAX(margin, groups[group->child_indices[i]].record.distance);
    margin = MIN(margin, MAX_MARGIN);
    for (int axis = 0; axis < 3; axis++)
        while (max[axis] - min[axis] + 2 * margin > MAX_BOX_UNITS * (1 << bounds->shift))
            bounds->shift++;
    for (int axis = 0; axis < 3; axis++) {
        bounds->min[axis] = round_down(min[axis] - margin, bounds->shift);
        bounds->max[axis] = round_up(max[axis] + margin, bounds->shift);
    }
}

// Uses the center of a sphere around the center of the box and the children's spheres.
static void compute_center(GroupBounds* bounds, const Group* group, const Group* groups) {
    size_t sphere_count = (size_t)group->record.child_count + 1;
    BoundingSphere* spheres = ALLOCATE_ZEROED(BoundingSphere, sphere_count);
    for (int axis = 0; axis < 3; axis++)
        spheres[0].center[axis] = ((float)bounds->min[axis] + (float)bounds->max[axis]) / 2;
    for (size_t i = 0; i < group->record.child_count; i++) {
        const GroupBounds* child = &groups[group->child_indices[i]].record.bounds;
        spheres[i + 1] = (BoundingSphere){{(float)child->center[0], (float)child->center[1], (float)child->center[2]},
                                          (float)child->radius};
    }
    struct meshopt_Bounds enclosing =
        meshopt_computeSphereBounds(spheres->center, sphere_count, sizeof *spheres, &spheres->radius, sizeof *spheres);
    for (int axis = 0; axis < 3; axis++)
        bounds->center[axis] = round_down(enclosing.center[axis], bounds->shift);
    free(spheres);
}

static void compute_radius(GroupBounds* bounds, const Group* group, const Group* groups,
                           const PositionList* positions) {
    double max_distance_squared = 0;
    for (size_t i = 0; i < positions->count; i++) {
        double distance_squared = get_distance_squared(bounds->center, positions->items[i]);
        max_distance_squared = MAX(max_distance_squared, distance_squared);
    }
    double radius = sqrt(max_distance_squared);
    for (size_t i = 0; i < group->record.child_count; i++) {
        const GroupBounds* child = &groups[group->child_indices[i]].record.bounds;
        radius = MAX(radius, sqrt(get_distance_squared(bounds->center, child->center)) + child->radius);
    }
    bounds->radius = round_up(radius, bounds->shift);
}

GroupBounds group_bounds_compute(const Group* group, const Group* groups, const Patch* members, const Patch* output,
                                 const int32_t fallback_position[3]) {
    size_t capacity = (size_t)members->vertex_count + output->vertex_count + 1;
    PositionList positions = {.items = ALLOCATE(const int32_t*, capacity), .capacity = capacity};
    collect_used_positions(members, &positions);
    collect_used_positions(output, &positions);
    if (positions.count == 0)
        positions.items[positions.count++] = fallback_position;

    GroupBounds bounds = {};
    compute_box(&bounds, group, groups, &positions);
    compute_center(&bounds, group, groups);
    compute_radius(&bounds, group, groups, &positions);
    free((void*)positions.items);
    return bounds;
}
