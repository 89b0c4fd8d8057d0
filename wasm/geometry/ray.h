// Ray intersection tests. They compute in double precision, and the tests of bounds are conservative.
#pragma once

#include "geometry/box.h"

#include <stdint.h>

/// A half-line in model space. `direction` has unit length.
typedef struct Ray {
    double origin[3], direction[3];
} Ray;

typedef struct TriangleHit {
    uint32_t triangle_index;
    double barycentrics[3];
    double face_normal[3]; ///< (b - a) x (c - a) for the corners a, b and c, not normalized
} TriangleHit;

bool ray_intersects_sphere(const Ray* ray, const float center[3], float radius);

bool ray_intersects_box(const Ray* ray, const Box* box);

/// Finds the first of the triangles from `first_triangle` to `triangle_count - 1` that the ray hits, on either side.
/// "First" refers to the order in `indices`, not to distance. Writes `hit` only if it returns true.
bool ray_find_triangle(const Ray* ray, const float* positions, const uint16_t* indices, uint32_t first_triangle,
                       uint32_t triangle_count, TriangleHit* hit);
