// Three-component vectors.
#pragma once

#include <math.h>

typedef struct Vec3 {
    float x, y, z;
} Vec3;

static inline Vec3 vec3_add(Vec3 a, Vec3 b) {
    return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline Vec3 vec3_sub(Vec3 a, Vec3 b) {
    return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline Vec3 vec3_scale(Vec3 a, float factor) {
    return (Vec3){a.x * factor, a.y * factor, a.z * factor};
}

/// Returns `a + b * factor`.
static inline Vec3 vec3_add_scaled(Vec3 a, Vec3 b, float factor) {
    return vec3_add(a, vec3_scale(b, factor));
}

static inline float vec3_dot(Vec3 a, Vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vec3 vec3_cross(Vec3 a, Vec3 b) {
    return (Vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline float vec3_length(Vec3 a) {
    return sqrtf(vec3_dot(a, a));
}

static inline float vec3_distance_squared(Vec3 a, Vec3 b) {
    Vec3 difference = vec3_sub(a, b);
    return vec3_dot(difference, difference);
}

/// Returns `a` scaled to unit length, or the zero vector if its length is zero.
static inline Vec3 vec3_normalize(Vec3 a) {
    float length = vec3_length(a);
    return length > 0 ? vec3_scale(a, 1 / length) : (Vec3){0, 0, 0};
}

/// Returns the normal of a counter-clockwise triangle, with a length of twice the triangle's area.
static inline Vec3 triangle_get_area_normal(Vec3 a, Vec3 b, Vec3 c) {
    return vec3_cross(vec3_sub(b, a), vec3_sub(c, a));
}
