// Weighted least squares on a sample of the vertices of each shape. Each vertex is weighted by the inverse squared size
// of its stencil, so that all triangle sizes contribute equally.
#include "encoder/weight_fit.h"

// This row and column of the matrix belong to the predicted value.
constexpr int TARGET = TERM_COUNT;
constexpr int MAX_SAMPLE_COUNT = 128;
constexpr int MIN_SAMPLE_COUNT = 48;
constexpr int WEIGHT_BITS = 7;

// Ridge regularization toward the default weights keeps linearly dependent terms at their defaults.
constexpr float RIDGE_WEIGHT = 0.01f;

// A fit appears to remove this fraction of the squared error in any sample, through overfitting.
constexpr float OVERFIT_FRACTION = 0.05f;

// The symmetric matrix of the normal equations, augmented with the predicted value.
typedef union NormalMatrix {
    float rows[TERM_COUNT + 1][TERM_COUNT + 1];
    f32x4 halves[TERM_COUNT + 1][2];
} NormalMatrix;

static void add_sample(NormalMatrix* matrix, const Stencil* stencil, const f32x4* positions, f32x4 tip) {
    StencilTerms terms = stencil_get_terms(stencil, positions);
    tip -= terms.origin;
    f32x4 end = terms.values[POINT_END - 1];
    f32x4 behind = terms.values[POINT_BEHIND - 1];
    float weight = 1 / (1 + f32x4_dot3(tip, tip) + f32x4_dot3(end, end) + f32x4_dot3(behind, behind));
    const f32x4* values = terms.values;
    for (int axis = 0; axis < 3; axis++) {
        const f32x4 halves[2] = {{values[0][axis], values[1][axis], values[2][axis], values[3][axis]},
                                 {values[4][axis], values[5][axis], values[6][axis], tip[axis]}};
        const f32x4 weighted[2] = {halves[0] * weight, halves[1] * weight};
#pragma GCC unroll 8
        for (int row = 0; row <= TARGET; row++)
            for (int half = row / 4; half < 2; half++)
                matrix->halves[row][half] += weighted[row / 4][row % 4] * halves[half];
    }
}

// Fills the lower left quadrant, which `add_sample` skips, with the transpose of the upper right.
static void mirror_matrix(NormalMatrix* matrix) {
    for (int row = 4; row <= TARGET; row++)
        for (int column = 0; column < 4; column++)
            matrix->rows[row][column] = matrix->rows[column][row];
}

// Solves by Gauss-Jordan elimination, which needs no pivoting because the matrix is positive definite.
static void solve_weights(NormalMatrix matrix, const int8_t defaults[TERM_COUNT], int8_t weights[TERM_COUNT]) {
    float (*rows)[TERM_COUNT + 1] = matrix.rows;
    for (int term = 0; term < TERM_COUNT; term++) {
        rows[term][term] += RIDGE_WEIGHT;
        rows[term][TARGET] += RIDGE_WEIGHT * (float)defaults[term] / WEIGHT_ONE;
    }
    for (int pivot = 0; pivot < TERM_COUNT; pivot++)
        for (int row = 0; row < TERM_COUNT; row++) {
            float factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
            for (int column = 0; column <= TARGET; column++)
                rows[row][column] -= factor * rows[pivot][column];
        }
    for (int term = 0; term < TERM_COUNT; term++) {
        float weight = floorf(rows[term][TARGET] / rows[term][term] * WEIGHT_ONE + 0.5f);
        weights[term] = (int8_t)fminf(fmaxf(weight, -WEIGHT_LIMIT), WEIGHT_LIMIT - 1);
    }
}

static float get_squared_error(const NormalMatrix* matrix, const int8_t weights[TERM_COUNT]) {
    float sum = 0;
    for (int row = 0; row <= TARGET; row++)
        for (int column = 0; column <= TARGET; column++)
            sum += matrix->rows[row][column] * (float)(row == TARGET ? -WEIGHT_ONE : weights[row]) *
                   (float)(column == TARGET ? -WEIGHT_ONE : weights[column]);
    return sum;
}

StencilWeights fit_stencil_weights(const Traversal* traversal, const f32x4* positions) {
    const Stencil* stencils = traversal->stencils.items;
    uint32_t counts[STENCIL_ISOLATED + 1] = {}, sampling_phases[STENCIL_ISOLATED + 1] = {};
    for (uint32_t v = 1; v < traversal->vertex_count; v++)
        counts[stencils[v].shape]++;
    NormalMatrix matrices[WEIGHTED_SHAPE_COUNT] = {};
    for (uint32_t v = 1; v < traversal->vertex_count; v++) {
        uint32_t shape = stencils[v].shape;
        sampling_phases[shape] += MAX_SAMPLE_COUNT;
        if (shape < WEIGHTED_SHAPE_COUNT && counts[shape] >= MIN_SAMPLE_COUNT &&
            sampling_phases[shape] >= counts[shape]) {
            sampling_phases[shape] -= counts[shape];
            add_sample(&matrices[shape], &stencils[v], positions, positions[v]);
        }
    }

    StencilWeights weights = DEFAULT_WEIGHTS;
    for (int shape = 0; shape < WEIGHTED_SHAPE_COUNT; shape++) {
        if (counts[shape] < MIN_SAMPLE_COUNT)
            continue;
        int8_t fitted[TERM_COUNT];
        mirror_matrix(&matrices[shape]);
        solve_weights(matrices[shape], weights.values[shape], fitted);
        // Each of the three axes saves half the log2 of the error ratio, which totals about 2 * `error_reduction` bits
        // per vertex.
        float error_reduction = 1 - get_squared_error(&matrices[shape], fitted) /
                                        get_squared_error(&matrices[shape], weights.values[shape]);
        if (2 * (error_reduction - OVERFIT_FRACTION) * (float)counts[shape] > TERM_COUNT * WEIGHT_BITS)
            memcpy(weights.values[shape], fitted, TERM_COUNT);
    }
    return weights;
}
