// The closest point on one triangle of a patch. The functions are branchless, because it is unpredictable whether that
// point lies on the face, an edge or a vertex.
#pragma once

#include "base/simd.h"
#include "mesh/patch.h"

#include <float.h>

/// A projection counts as inside a triangle if none of its barycentric coordinates is below this.
constexpr float MIN_INSIDE_BARYCENTRIC = -1e-4f;

static inline f32x4 f32x4_from_vec3(Vec3 vector) {
    return (f32x4){vector.x, vector.y, vector.z, 0};
}

/// A point on a triangle, and its distance from the query point.
typedef struct ClosestPoint {
    uint32_t triangle;
    float distance_squared;
    float weights[3]; ///< Barycentric coordinates.
} ClosestPoint;

/// The affine transform from a point to its barycentric coordinates and its height above a triangle's plane.
typedef struct TriangleFrame {
    Vec3 origin;      ///< The position of the triangle's first vertex.
    float min_weight; ///< `MIN_INSIDE_BARYCENTRIC`, or `FLT_MAX` if the triangle has no area and so contains nothing.
    /// For x, y and z, the derivatives of the second and third barycentric coordinates and of the height.
    f32x4 gradients[3];
} TriangleFrame;

/// Computes the frame of `triangle`, and returns its area.
static inline float triangle_frame_compute(TriangleFrame* frame, const Patch* patch, size_t triangle) {
    const uint32_t* corners = patch->indices.items + triangle * 3;
    Vec3 a = patch->positions[corners[0]];
    Vec3 ab = vec3_sub(patch->positions[corners[1]], a);
    Vec3 ac = vec3_sub(patch->positions[corners[2]], a);
    Vec3 normal = vec3_cross(ab, ac);
    float length = vec3_length(normal);
    float inverse_length = length > 0 ? 1 / length : 0;
    // The gradients are (ac x n) / |n|^2, (n x ab) / |n|^2 and n / |n|.
    Vec3 gradient_b = vec3_cross(ac, normal);
    Vec3 gradient_c = vec3_cross(normal, ab);
    f32x4 scale = {inverse_length * inverse_length, inverse_length * inverse_length, inverse_length};
    *frame = (TriangleFrame){
        .origin = a,
        .min_weight = length > 0 ? MIN_INSIDE_BARYCENTRIC : FLT_MAX,
        .gradients = {(f32x4){gradient_b.x, gradient_c.x, normal.x} * scale,
                      (f32x4){gradient_b.y, gradient_c.y, normal.y} * scale,
                      (f32x4){gradient_b.z, gradient_c.z, normal.z} * scale},
    };
    return length / 2;
}

/// Projects `point` onto the plane of `triangle`. Outside the triangle, a barycentric coordinate is negative.
static inline ClosestPoint triangle_frame_project(const TriangleFrame* frame, uint32_t triangle, Vec3 point) {
    Vec3 offset = vec3_sub(point, frame->origin);
    f32x4 local = frame->gradients[0] * offset.x + frame->gradients[1] * offset.y + frame->gradients[2] * offset.z;
    return (ClosestPoint){triangle, local[2] * local[2], {1 - local[0] - local[1], local[0], local[1]}};
}

static inline bool triangle_frame_contains(const TriangleFrame* frame, const ClosestPoint* projection) {
    const float* weights = projection->weights;
    return i32x4_bitmask((f32x4){weights[0], weights[1], weights[2], weights[2]} < frame->min_weight) == 0;
}

/// The closest points on the three edges of a triangle. Lane `k` is the edge that starts at corner `k`.
typedef struct EdgeProjections {
    f32x4 distances_squared;
    f32x4 fractions; ///< The position along each edge, from 0 to 1.
    float min_distance_squared;
} EdgeProjections;

static inline EdgeProjections project_onto_edges(const Patch* patch, uint32_t triangle, Vec3 point) {
    const uint32_t* corners = patch->indices.items + (size_t)triangle * 3;
    Vec3 a = patch->positions[corners[0]];
    Vec3 b = patch->positions[corners[1]];
    Vec3 c = patch->positions[corners[2]];
    // The start of each edge, relative to `point`.
    const f32x4 starts[3] = {(f32x4){a.x, b.x, c.x, a.x} - point.x, (f32x4){a.y, b.y, c.y, a.y} - point.y,
                             (f32x4){a.z, b.z, c.z, a.z} - point.z};
    f32x4 edges[3];
    f32x4 dots = {};
    f32x4 lengths_squared = {};
    for (int axis = 0; axis < 3; axis++) {
        edges[axis] = __builtin_shufflevector(starts[axis], starts[axis], 1, 2, 0, 1) - starts[axis];
        dots -= starts[axis] * edges[axis];
        lengths_squared += edges[axis] * edges[axis];
    }
    // Clamping the length to one grid step avoids a division by zero.
    f32x4 one = f32x4_splat(1);
    f32x4 fractions = f32x4_min(f32x4_max(dots / f32x4_max(lengths_squared, one), (f32x4){}), one);
    f32x4 distances_squared = {};
    for (int axis = 0; axis < 3; axis++) {
        f32x4 offsets = starts[axis] + edges[axis] * fractions;
        distances_squared += offsets * offsets;
    }
    return (EdgeProjections){distances_squared, fractions, f32x4_reduce_min(distances_squared)};
}

/// Returns the closest point to `point` on the edges of `triangle`.
static inline ClosestPoint find_closest_edge_point(const Patch* patch, uint32_t triangle, Vec3 point) {
    static const f32x4 CORNER_WEIGHTS[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
    EdgeProjections projections = project_onto_edges(patch, triangle, point);
    // Setting bit 2 keeps `edge` in range if no lane compares equal.
    int edge = __builtin_ctz(i32x4_bitmask(projections.distances_squared == projections.min_distance_squared) | 0b100);
    f32x4 weights =
        CORNER_WEIGHTS[edge] + (CORNER_WEIGHTS[edge + 1] - CORNER_WEIGHTS[edge]) * projections.fractions[edge];
    return (ClosestPoint){triangle, projections.min_distance_squared, {weights[0], weights[1], weights[2]}};
}
