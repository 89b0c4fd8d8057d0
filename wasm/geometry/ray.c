// Boxes use the slab test (Kay and Kajiya, 1986), and triangles use the method of Möller and Trumbore (1997).
#include "geometry/ray.h"

#include "base/memory.h"

// Bounds are stored as floats, so rounding may have shrunk them by this fraction of their coordinates.
constexpr double RELATIVE_ROUNDING_ERROR = 0x1p-22;

typedef struct DoubleVec3 {
    double x, y, z;
} DoubleVec3;

static DoubleVec3 subtract(const float a[3], const float b[3]) {
    return (DoubleVec3){(double)a[0] - b[0], (double)a[1] - b[1], (double)a[2] - b[2]};
}

static DoubleVec3 subtract_origin(const float point[3], const Ray* ray) {
    return (DoubleVec3){point[0] - ray->origin[0], point[1] - ray->origin[1], point[2] - ray->origin[2]};
}

static DoubleVec3 get_direction(const Ray* ray) {
    return (DoubleVec3){ray->direction[0], ray->direction[1], ray->direction[2]};
}

static double dot(DoubleVec3 a, DoubleVec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static DoubleVec3 cross(DoubleVec3 a, DoubleVec3 b) {
    return (DoubleVec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

bool ray_intersects_sphere(const Ray* ray, const float center[3], float radius) {
    DoubleVec3 direction = get_direction(ray);
    DoubleVec3 to_center = subtract_origin(center, ray);
    // The length of this cross product is the distance from the center to the ray's line.
    DoubleVec3 moment = cross(to_center, direction);
    double padded_radius =
        radius + RELATIVE_ROUNDING_ERROR * (radius + fabsf(center[0]) + fabsf(center[1]) + fabsf(center[2]));
    return dot(moment, moment) <= padded_radius * padded_radius && dot(to_center, direction) >= -padded_radius;
}

bool ray_intersects_box(const Ray* ray, const Box* box) {
    double entry_distance = 0, exit_distance = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        double half_size =
            box->half_size[axis] + RELATIVE_ROUNDING_ERROR * (box->half_size[axis] + fabsf(box->center[axis]));
        double center = box->center[axis] - ray->origin[axis];
        double inverse_direction = 1 / ray->direction[axis];
        double to_min_face = (center - half_size) * inverse_direction;
        double to_max_face = (center + half_size) * inverse_direction;
        double slab_entry = inverse_direction < 0 ? to_max_face : to_min_face;
        double slab_exit = inverse_direction < 0 ? to_min_face : to_max_face;
        // A ray in the plane of a face gives 0 * infinity = NaN, which `MAX` and `MIN` ignore as a first argument.
        entry_distance = MAX(slab_entry, entry_distance);
        exit_distance = MIN(slab_exit, exit_distance);
    }
    return entry_distance <= exit_distance;
}

static bool intersect_triangle(const Ray* ray, const float a[3], const float b[3], const float c[3], TriangleHit* hit) {
    DoubleVec3 direction = get_direction(ray);
    DoubleVec3 edge_ab = subtract(b, a), edge_ac = subtract(c, a);
    DoubleVec3 to_a = subtract_origin(a, ray);
    DoubleVec3 normal = cross(edge_ab, edge_ac);
    DoubleVec3 moment = cross(to_a, direction);
    double inverse_determinant = 1 / dot(normal, direction);
    double weight_b = dot(moment, edge_ac) * inverse_determinant;
    double weight_c = -dot(moment, edge_ab) * inverse_determinant;
    // A parallel ray or a degenerate triangle gives infinite or NaN weights, which fail these comparisons.
    bool is_inside = weight_b >= 0 && weight_c >= 0 && weight_b + weight_c <= 1;
    if (!(is_inside && dot(to_a, normal) * inverse_determinant >= 0))
        return false;
    *hit = (TriangleHit){.barycentrics = {1 - weight_b - weight_c, weight_b, weight_c},
                         .face_normal = {normal.x, normal.y, normal.z}};
    return true;
}

bool ray_find_triangle(const Ray* ray, const float* positions, const uint16_t* indices, uint32_t first_triangle,
                       uint32_t triangle_count, TriangleHit* hit) {
    for (uint32_t triangle = first_triangle; triangle < triangle_count; triangle++) {
        const uint16_t* corners = indices + (size_t)triangle * 3;
        const float* a = positions + (size_t)corners[0] * 3;
        const float* b = positions + (size_t)corners[1] * 3;
        const float* c = positions + (size_t)corners[2] * 3;
        if (intersect_triangle(ray, a, b, c, hit)) {
            hit->triangle_index = triangle;
            return true;
        }
    }
    return false;
}
