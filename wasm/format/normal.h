// Conversion between unit vectors and quantized octahedral normals.
#pragma once

#include "format/octahedral.h"

static inline Vec3 normal_decode(const int16_t normal[2]) {
    return vec3_normalize(octahedral_decode(normal));
}

/// Writes the decoded normal of each of `count` vertices to `normals`, using SIMD.
void normals_decode(const Vertex* vertices, size_t count, Vec3* normals);

/// Writes to `normal` the octahedral value, a multiple of 2^`shift`, with the smallest angle to `direction`. With
/// `shift` 0 the angle is at most 0.32°.
void normal_encode(Vec3 direction, int shift, int16_t normal[2]);

/// Returns whether a source normal can be normalized: its squared length is not zero, subnormal, infinite or NaN.
static inline bool normal_is_valid(const float normal[3]) {
    return isnormal(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
}
