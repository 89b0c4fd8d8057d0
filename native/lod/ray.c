// Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection", 1997.
#include "lod/ray.h"

#include "base/simd.h"

// Triangles are enlarged by this much in barycentric coordinates, so that no ray passes between two neighbors.
constexpr float BARYCENTRIC_TOLERANCE = 1e-3f;
// This keeps the inverse direction finite. A ray in the plane of a box's face would otherwise multiply infinity by
// zero.
constexpr float MIN_DIRECTION_COMPONENT = 1e-20f;

typedef struct SegmentCast {
    const TriangleBvh* bvh;
    Vec3 origin, direction;
    f32x4 inverse_direction;
    float max_t; // The ray parameter of the closest hit so far, in units of `direction`.
    SurfacePoint* hit;
} SegmentCast;

static inline void intersect_triangle(SegmentCast* cast, uint32_t triangle) {
    Vec3 a = triangle_bvh_get_corner(cast->bvh, triangle, 0);
    Vec3 ab = vec3_sub(triangle_bvh_get_corner(cast->bvh, triangle, 1), a);
    Vec3 ac = vec3_sub(triangle_bvh_get_corner(cast->bvh, triangle, 2), a);
    Vec3 offset = vec3_sub(cast->origin, a);
    Vec3 p = vec3_cross(cast->direction, ac);
    Vec3 q = vec3_cross(offset, ab);
    // u, v and t are not yet divided by the determinant, which is positive for a front face.
    float determinant = vec3_dot(ab, p);
    float u = vec3_dot(offset, p);
    float v = vec3_dot(cast->direction, q);
    float t = vec3_dot(ac, q);
    if (MIN(MIN(u, v), determinant - u - v) < -BARYCENTRIC_TOLERANCE * determinant || t < 0 ||
        t >= cast->max_t * determinant)
        return;
    cast->max_t = t / determinant;
    *cast->hit = (SurfacePoint){triangle, {1 - (u + v) / determinant, u / determinant, v / determinant}};
}

// The slab test. Returns the ray parameter at which the ray enters `box`, or infinity if it misses.
static inline float intersect_box(const SegmentCast* cast, const Aabb* box) {
    const f32x4 origin = {cast->origin.x, cast->origin.y, cast->origin.z, cast->origin.z};
    f32x4 min_t = ((f32x4){box->min.x, box->min.y, box->min.z, box->min.z} - origin) * cast->inverse_direction;
    f32x4 max_t = ((f32x4){box->max.x, box->max.y, box->max.z, box->max.z} - origin) * cast->inverse_direction;
    float entry_t = -f32x4_reduce_min(-f32x4_min(min_t, max_t));
    float exit_t = f32x4_reduce_min(f32x4_max(min_t, max_t));
    return exit_t >= MAX(entry_t, 0) ? entry_t : INFINITY;
}

static void intersect_node(SegmentCast* cast, int32_t node) {
    const TriangleBvh* bvh = cast->bvh;
    if (node < 0) {
        for (uint32_t i = bvh->tree.cell_offsets.items[~node]; i < bvh->tree.cell_offsets.items[~node + 1]; i++)
            intersect_triangle(cast, bvh->triangle_order[i]);
        return;
    }
    float entry_t[2] = {intersect_box(cast, &bvh->child_boxes[node][0]),
                        intersect_box(cast, &bvh->child_boxes[node][1])};
    int nearer_child = entry_t[1] < entry_t[0];
    for (int i = 0; i < 2 && entry_t[nearer_child ^ i] < cast->max_t; i++)
        intersect_node(cast, bvh->tree.nodes.items[node].children[nearer_child ^ i]);
}

static float invert_component(float value) {
    return 1 / copysignf(MAX(fabsf(value), MIN_DIRECTION_COMPONENT), value);
}

bool ray_cast_segment(const TriangleBvh* bvh, Vec3 start, Vec3 end, SurfacePoint* hit) {
    Vec3 direction = vec3_sub(end, start);
    SegmentCast cast = {
        .bvh = bvh,
        .origin = start,
        .direction = direction,
        .inverse_direction = {invert_component(direction.x), invert_component(direction.y),
                              invert_component(direction.z), invert_component(direction.z)},
        .max_t = 1,
        .hit = hit,
    };
    intersect_node(&cast, triangle_bvh_get_root(bvh));
    return cast.max_t < 1;
}
