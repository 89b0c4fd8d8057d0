// Infers the range of a file's colors. Full intensity may be 1, 255 or 65535, and the declared type does not determine
// which, so the largest values decide. Arrays of four values are in RGBA order.
#pragma once

#include "base/memory.h"
#include "input/parse/scalar.h"

/// A channel whose values do not exceed this is taken to have full intensity at 255, not at 65535.
constexpr double MAX_8_BIT_COLOR = 256;

/// A floating-point channel whose values do not exceed this is taken to have full intensity at 1. Filtering or exposure
/// correction can push such values above 1.
constexpr double MAX_NORMALIZED_COLOR = 4;

typedef struct ColorRange {
    ScalarType color_type, alpha_type; ///< as declared in the file
    double max_color, max_alpha;
} ColorRange;

/// The factors that convert a file's values to the range 0 to 255. A factor of 0 marks a channel that is always 255.
typedef struct ColorScale {
    double factors[4];
} ColorScale;

/// Extends `range` by `color`, in which a missing channel is NaN. Returns whether further colors could still change
/// the scale.
static inline bool color_range_add(ColorRange* range, const double color[4]) {
    for (int channel = 0; channel < 3; channel++)
        range->max_color = MAX(color[channel], range->max_color);
    range->max_alpha = MAX(color[3], range->max_alpha);
    if (scalar_get_bytes(range->color_type) > 1 && range->max_color <= MAX_8_BIT_COLOR)
        return true;
    double max_undecided_alpha = scalar_get_bytes(range->alpha_type) > 1 ? MAX_8_BIT_COLOR : 0;
    return range->alpha_type != SCALAR_NONE && range->max_alpha <= max_undecided_alpha;
}

static inline double color_get_scale_factor(ScalarType type, double max_value) {
    if (scalar_get_bytes(type) == 1)
        return 1;
    if (!scalar_is_integer(type) && max_value <= MAX_NORMALIZED_COLOR)
        return 255;
    return max_value <= MAX_8_BIT_COLOR ? 1 : 1 / 257.0; // 65535 / 257 = 255
}

/// An alpha channel that is zero everywhere is treated as opaque, because scanners that do not use alpha write zero.
static inline ColorScale color_range_get_scale(const ColorRange* range) {
    double color = range->color_type == SCALAR_NONE ? 0 : color_get_scale_factor(range->color_type, range->max_color);
    double alpha = range->max_alpha == 0 ? 0 : color_get_scale_factor(range->alpha_type, range->max_alpha);
    return (ColorScale){{color, color, color, alpha}};
}

/// Scales, rounds and clamps `value`. Returns 255 if `factor` is 0 or `value` is NaN.
static inline uint8_t color_to_byte(double value, double factor) {
    double scaled = value * factor + 0.5;
    return factor != 0 && scaled < 255 ? (uint8_t)MAX(scaled, 0) : 255;
}
