#include "codec/stencil.h"

// These are the means of least-squares fits to several scans, which differ little from one another.
const StencilWeights DEFAULT_WEIGHTS = {{
    [STENCIL_NOTCH] = {14, -6, -4, 16, 12, -7, 7},
    [STENCIL_CORNER] = {17, -7, -6, 23, 3, -7, 12},
    [STENCIL_STEP] = {17, -7, -7, 21, -2, -2, 13},
    [STENCIL_OPEN] = {2, -5, -11, 26, -1, -3, 9},
}};

Predictor code_weights(RansCoder* coder, const StencilWeights* weights) {
    Predictor predictor = {.weights[STENCIL_SEED][POINT_END - 1] = 0.5f};
    for (int shape = 0; shape < WEIGHTED_SHAPE_COUNT; shape++) {
        const int8_t* custom = weights->values[shape];
        const int8_t* defaults = DEFAULT_WEIGHTS.values[shape];
        bool has_custom_weights =
            code_uniform(coder, 2, is_encoding(coder) && memcmp(custom, defaults, TERM_COUNT) != 0);
        for (int term = 0; term < TERM_COUNT; term++) {
            int32_t weight = defaults[term] + WEIGHT_LIMIT;
            if (has_custom_weights)
                weight = (int32_t)code_uniform(coder, 2 * WEIGHT_LIMIT, custom[term] + WEIGHT_LIMIT);
            predictor.weights[shape][term] = (float)(weight - WEIGHT_LIMIT) / WEIGHT_ONE;
        }
    }
    return predictor;
}
