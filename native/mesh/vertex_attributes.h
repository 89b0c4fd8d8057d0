// The attributes of a vertex in the layout that meshoptimizer's simplifier takes: consecutive floats.
#pragma once

#include "base/vec3.h"

#include <stddef.h>

/// The units of `uv` and `color` are documented with each array of this type.
typedef struct VertexAttributes {
    Vec3 normal;
    float uv[2];
    float color[4]; ///< sRGB and alpha.
} VertexAttributes;

constexpr size_t VERTEX_ATTRIBUTE_FLOAT_COUNT = sizeof(VertexAttributes) / sizeof(float);
