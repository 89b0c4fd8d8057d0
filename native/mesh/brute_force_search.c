#include "mesh/brute_force_search.h"

typedef struct PointQuery {
    Vec3 point;
    float tolerance_squared;
    int material;
} PointQuery;

void brute_force_search_reset(BruteForceSearch* search, const Patch* patch) {
    search->patch = patch;
    search->quads.count = 0;
}

// The unused lanes of the last quad repeat the last triangle.
static void compute_boxes(BruteForceSearch* search) {
    const Patch* patch = search->patch;
    size_t triangle_count = patch_get_triangle_count(patch);
    ARRAY_RESIZE(search->quads, (triangle_count + 3) / 4);
    for (size_t quad = 0; quad < search->quads.count; quad++) {
        f32x4 min[4], max[4];
        for (size_t lane = 0; lane < 4; lane++) {
            const uint32_t* corners = patch->indices.items + MIN(quad * 4 + lane, triangle_count - 1) * 3;
            f32x4 a = f32x4_from_vec3(patch->positions[corners[0]]);
            f32x4 b = f32x4_from_vec3(patch->positions[corners[1]]);
            f32x4 c = f32x4_from_vec3(patch->positions[corners[2]]);
            min[lane] = f32x4_min(a, f32x4_min(b, c));
            max[lane] = f32x4_max(a, f32x4_max(b, c));
        }
        for (int axis = 0; axis < 3; axis++) {
            search->quads.items[quad].min[axis] = (f32x4){min[0][axis], min[1][axis], min[2][axis], min[3][axis]};
            search->quads.items[quad].max[axis] = (f32x4){max[0][axis], max[1][axis], max[2][axis], max[3][axis]};
        }
    }
}

static inline f32x4 get_box_distances_squared(const TriangleBoxQuad* boxes, Vec3 point) {
    const float coordinates[3] = {point.x, point.y, point.z};
    f32x4 sums = {};
    for (int axis = 0; axis < 3; axis++) {
        f32x4 clamped = f32x4_min(f32x4_max(f32x4_splat(coordinates[axis]), boxes->min[axis]), boxes->max[axis]);
        f32x4 offsets = clamped - coordinates[axis];
        sums += offsets * offsets;
    }
    return sums;
}

static void test_triangle(const Patch* patch, uint32_t triangle, const PointQuery* query, ClosestPoint* best) {
    if (query->material != ANY_MATERIAL && patch_get_triangle_material(patch, triangle) != query->material)
        return;
    TriangleFrame frame;
    triangle_frame_compute(&frame, patch, triangle);
    ClosestPoint closest = triangle_frame_project(&frame, triangle, query->point);
    if (!triangle_frame_contains(&frame, &closest))
        closest = find_closest_edge_point(patch, triangle, query->point);
    if (closest.distance_squared < best->distance_squared)
        *best = closest;
}

// Visits the quads alternately after and before that of `best`, because triangles that are close in the index buffer
// are usually close in space. The first one within the tolerance is also the likeliest to be on the same side of a
// seam.
static ClosestPoint search_within_radius(const BruteForceSearch* search, const PointQuery* query, ClosestPoint best,
                                         float radius_squared) {
    size_t quad_count = search->quads.count;
    size_t start_quad = best.triangle / 4;
    uint32_t last_triangle = patch_get_triangle_count(search->patch) - 1;
    for (size_t i = 0; i < quad_count && best.distance_squared > query->tolerance_squared; i++) {
        size_t quad = i % 2 ? start_quad + quad_count - (i + 1) / 2 : start_quad + i / 2;
        quad -= quad >= quad_count ? quad_count : 0;
        f32x4 distances_squared = get_box_distances_squared(&search->quads.items[quad], query->point);
        uint32_t lane_mask = i32x4_bitmask(distances_squared < MIN(radius_squared, best.distance_squared));
        for (; lane_mask && best.distance_squared > query->tolerance_squared; lane_mask &= lane_mask - 1) {
            uint32_t triangle = (uint32_t)quad * 4 + __builtin_ctz(lane_mask);
            test_triangle(search->patch, MIN(triangle, last_triangle), query, &best);
        }
    }
    return best;
}

ClosestPoint brute_force_search_find(BruteForceSearch* search, ClosestPoint best, Vec3 point, float tolerance_squared,
                                     int material) {
    if (search->quads.count == 0)
        compute_boxes(search);
    const PointQuery query = {point, tolerance_squared, material};
    // Most queries find a triangle within the tolerance, and few boxes are that close, so those are tested first.
    best = search_within_radius(search, &query, best, tolerance_squared);
    return search_within_radius(search, &query, best, FLT_MAX);
}

void brute_force_search_destroy(BruteForceSearch* search) {
    free(search->quads.items);
}
