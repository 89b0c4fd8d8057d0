// Predicts a vertex as a weighted sum of its stencil points. The default weights suit irregular scans. A page may store
// its own weights; a regular grid does so to get parallelogram prediction.
#pragma once

#include "codec/rans_coder.h"
#include "codec/traversal.h"

/// There is one term for each stencil point except POINT_START, which is the origin, and one for the valence.
constexpr int TERM_COUNT = STENCIL_POINT_COUNT;
/// The shapes below this value have weights that a page can override.
constexpr int WEIGHTED_SHAPE_COUNT = STENCIL_SEED;
/// Weights are fixed-point numbers in [-WEIGHT_LIMIT, WEIGHT_LIMIT), in which WEIGHT_ONE represents 1.
constexpr int WEIGHT_ONE = 32;
constexpr int WEIGHT_LIMIT = 2 * WEIGHT_ONE;

typedef struct StencilWeights {
    int8_t values[WEIGHTED_SHAPE_COUNT][TERM_COUNT];
} StencilWeights;

/// The floating-point weights of every shape.
typedef struct Predictor {
    float weights[STENCIL_ISOLATED + 1][TERM_COUNT];
} Predictor;

/// The terms of a prediction, relative to `origin`, which is the value at POINT_START.
typedef struct StencilTerms {
    f32x4 origin;
    f32x4 values[TERM_COUNT];
} StencilTerms;

extern const StencilWeights DEFAULT_WEIGHTS;

Predictor code_weights(RansCoder* coder, const StencilWeights* weights);

// Returns the terms of `stencil` for one attribute. The code is unrolled because, with a loop, a size-optimized build
// keeps the terms in memory.
ALWAYS_INLINE StencilTerms stencil_get_terms(const Stencil* stencil, const f32x4* values) {
    static const float valence_factors[MAX_VALENCE + 1] = {0, 0, 0, -0.375f, -0.25f, -0.125f, 0, 0.125f, 0.25f, 0.375f};
    const uint16_t* points = stencil->points;
    f32x4 origin = values[points[POINT_START]];
    f32x4 behind = values[points[POINT_BEHIND]] - origin;
    f32x4 end = values[points[POINT_END]] - origin;
    // A vertex of higher valence tends to be farther from its neighbors. The factor is (valence - 6) / 8.
    return (StencilTerms){origin,
                          {values[points[POINT_BEFORE]] - origin, values[points[POINT_BEHIND_BEFORE]] - origin, behind,
                           end, values[points[POINT_AFTER]] - origin, values[points[POINT_BEHIND_AFTER]] - origin,
                           (end - (behind + behind)) * valence_factors[stencil->valence]}};
}

ALWAYS_INLINE f32x4 stencil_sum_terms(const StencilTerms* terms, const float weights[TERM_COUNT]) {
    const f32x4* values = terms->values;
    return ((values[0] * weights[0] + values[1] * weights[1]) + (values[2] * weights[2] + values[3] * weights[3])) +
           ((values[4] * weights[4] + values[5] * weights[5]) + values[6] * weights[6]);
}
