// Octahedral encoding of unit vectors: a vector is projected onto an octahedron, whose lower half is folded outward to
// form a square. A zero coordinate counts as positive.
//
// Cigolle et al., "A Survey of Efficient Representations for Independent Unit Vectors", 2014.
#pragma once

#include "base/simd.h"
#include "base/vec3.h"
#include "format/page.h"

/// Returns the direction of a quantized normal, without normalizing it.
static inline Vec3 octahedral_decode(const int16_t normal[2]) {
    float x = normal[0], y = normal[1], z = NORMAL_ONE - fabsf(x) - fabsf(y);
    float fold = (fabsf(z) - z) / 2;
    return (Vec3){x - copysignf(fold, x), y - copysignf(fold, y), z};
}

/// Returns the unrounded octahedral coordinates of `direction` in the first two lanes. The zero vector maps to (0, 0).
static inline f32x4 octahedral_project(f32x4 direction) {
    f32x4 magnitudes = f32x4_abs(direction);
    float l1_norm = magnitudes[0] + magnitudes[1] + magnitudes[2];
    f32x4 scaled = direction * (l1_norm > 0 ? NORMAL_ONE / l1_norm : 0);
    f32x4 fold = f32x4_max(f32x4_splat(0), -__builtin_shufflevector(scaled, scaled, 2, 2, 2, 2));
    return f32x4_select(scaled >= 0, scaled + fold, scaled - fold);
}
