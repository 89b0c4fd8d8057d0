#include "codec/attributes.h"

#include "format/octahedral.h"

// A vertex's own prediction error has this weight in the running average that its neighbors use.
constexpr float OWN_ERROR_WEIGHT = 0.25f;

// The expected prediction error of a normal is constant. The page's scale mapping adapts it, so its only purpose is to
// give each quantization shift a different magnitude class.
constexpr float EXPECTED_NORMAL_ERROR = 64;

// Each array has one element for each vertex.
typedef struct ScratchDirectory {
    f32x4* positions;          // Positions relative to the first vertex.
    f32x4* position_residuals; // Each position minus its prediction.
    f32x4* mean_errors;        // The running average of the current pass's absolute prediction error.
    f32x4* temporary;          // Predicted normals, and later relative UVs.
} ScratchDirectory;

void code_attribute_parameters(RansCoder* coder, AttributeCoder* attribute_coder, const StencilWeights* weights) {
    Vertex* vertex = attribute_coder->vertices;
    attribute_coder->predictor = code_weights(coder, weights);
    SymbolModel length_model = symbol_model_create(0x1111111f);
    for (int axis = 0; axis < 3; axis++)
        vertex->position[axis] = (int32_t)code_integer(coder, &length_model, vertex->position[axis]) & POSITION_MAX &
                                 -(1 << vertex->shifts.position);
    if (!(attribute_coder->attributes & ATTRIBUTE_UV))
        return;
    attribute_coder->has_regular_uvs = code_uniform(coder, 2, attribute_coder->has_regular_uvs);
    for (int axis = 0; axis < 2; axis++) {
        vertex->uv[axis] = ((int32_t)code_uniform(coder, 2 * UV_MAX + 1, vertex->uv[axis] + UV_MAX) - UV_MAX) &
                           -(1 << vertex->shifts.uv);
        coder->has_failed |= vertex->uv[axis] < -UV_MAX;
    }
}

// Returns 2^-exponent.
static inline float get_inverse_power_of_two(uint32_t exponent) {
    uint32_t bits = (127 - exponent) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

// Returns the expected prediction error of a vertex. The constant term prevents decay to subnormal numbers, which are
// slow.
static inline f32x4 get_expected_error(const Stencil* stencil, const f32x4* mean_errors) {
    const uint16_t* points = stencil->points;
    return (mean_errors[points[POINT_START]] + mean_errors[points[POINT_END]] + mean_errors[points[POINT_BEFORE]]) *
               (1.0f / 3) +
           0x1p-10f;
}

// Returns the running average after a vertex is coded. A seed vertex restarts it, since its residual is an entire edge.
// The residual of an isolated vertex is unrelated to the surface, and is ignored.
ALWAYS_INLINE f32x4 update_mean_error(const Stencil* stencil, f32x4 expected_error, f32x4 residual) {
    f32x4 own_error = f32x4_abs(residual) * OWN_ERROR_WEIGHT;
    if (__builtin_expect(stencil->shape >= STENCIL_SEED, false))
        return stencil->shape == STENCIL_ISOLATED ? expected_error : own_error;
    return expected_error * (1 - OWN_ERROR_WEIGHT) + own_error;
}

// Codes `lane_count` components that are multiples of 2^`shift`. They are predicted as `start + offset`, with an
// expected absolute error of `expected_error`.
ALWAYS_INLINE i32x4 code_predicted(ResidualCoder* residuals, uint32_t channel, int lane_count, uint32_t shift,
                                   i32x4 start, f32x4 offset, f32x4 expected_error, i32x4 value) {
    float scale = get_inverse_power_of_two(shift);
    f32x4 fraction = __builtin_convertvector(start - (start & -(1 << shift)), f32x4);
    u32x4 half_steps = 2 * (u32x4)(start >> shift) + quantize_to_half_steps((offset + fraction) * scale);
    i32x4 units = code_residuals(residuals, channel, lane_count,
                                 get_magnitude_classes(expected_error * (4 * scale) + 1), half_steps, value >> shift);
    return (i32x4)((u32x4)units << shift);
}

// The passes work on a local copy of the residual coder, so that its state stays in registers.
static void code_positions(ResidualCoder* stream, const AttributeCoder* attribute_coder, ScratchDirectory scratch) {
    ResidualCoder residuals = *stream;
    const Stencil* stencils = attribute_coder->traversal->stencils.items;
    uint32_t vertex_count = attribute_coder->traversal->vertex_count;
    Vertex* vertices = attribute_coder->vertices;
    scratch.positions[0] = scratch.position_residuals[0] = scratch.mean_errors[0] = f32x4_splat(0);
    for (uint32_t v = 1; v < vertex_count && !residual_coder_has_overrun(&residuals); v++) {
        const Stencil* stencil = &stencils[v];
        uint32_t shift = vertices[v].shifts.position;
        uint32_t first_duplicate = attribute_coder->position_remap[v];
        StencilTerms terms = stencil_get_terms(stencil, scratch.positions);
        f32x4 offset = stencil_sum_terms(&terms, attribute_coder->predictor.weights[stencil->shape]);
        f32x4 expected_error = get_expected_error(stencil, scratch.mean_errors);
        i32x4 position = (i32x4)f32x4_load(vertices[first_duplicate].position) & -(1 << shift);
        if (first_duplicate == v) {
            i32x4 start = (i32x4)f32x4_load(vertices[stencil->points[POINT_START]].position);
            position = code_predicted(&residuals, CHANNEL_POSITION + stencil->shape, 3, shift, start, offset,
                                      expected_error, position);
            position &= POSITION_MAX;
        }
        // The fourth lane overwrites the normal, which is still zero when decoding.
        if (!is_encoding(&residuals))
            f32x4_store(vertices[v].position, (f32x4)(position & (i32x4){-1, -1, -1, 0}));
        scratch.positions[v] = get_relative_position(position, vertices);
        scratch.position_residuals[v] = scratch.positions[v] - terms.origin - offset;
        scratch.mean_errors[v] = update_mean_error(stencil, expected_error, scratch.position_residuals[v]);
    }
    *stream = residuals;
}

// Writes to `sums` the octahedral coordinates of each vertex's area-weighted sum of face normals.
static void predict_normals(const AttributeCoder* attribute_coder, const f32x4* positions, f32x4* sums) {
    const Traversal* traversal = attribute_coder->traversal;
    uint32_t vertex_count = traversal->vertex_count;
    memset(sums, 0, vertex_count * sizeof *sums);
    const TraversalTriangle* first = traversal->triangles.items + 1;
    const TraversalTriangle* end = first + traversal->triangle_count;
    for (const TraversalTriangle* triangle = first; triangle < end; triangle++) {
        uint32_t a = triangle->vertices[0], b = triangle->vertices[1], c = triangle->vertices[2];
        f32x4 face = f32x4_cross(positions[b] - positions[a], positions[c] - positions[a]);
        sums[a] += face;
        sums[b] += face;
        sums[c] += face;
    }
    for (uint32_t v = 0; attribute_coder->seam_mode == SEAM_MODE_SMOOTH && v < vertex_count; v++)
        if (attribute_coder->position_remap[v] != v)
            sums[attribute_coder->position_remap[v]] += sums[v];
    for (uint32_t v = 0; v < vertex_count; v++)
        sums[v] = octahedral_project(sums[v]);
}

static bool code_normals(ResidualCoder* stream, const AttributeCoder* attribute_coder, ScratchDirectory scratch) {
    ResidualCoder residuals = *stream;
    const Stencil* stencils = attribute_coder->traversal->stencils.items;
    uint32_t vertex_count = attribute_coder->traversal->vertex_count;
    Vertex* vertices = attribute_coder->vertices;
    f32x4* predictions = scratch.temporary;
    predict_normals(attribute_coder, scratch.positions, predictions);
    u32x4 out_of_range = {};
    for (uint32_t v = 0; v < vertex_count && !residual_coder_has_overrun(&residuals); v++) {
        const Stencil* stencil = &stencils[v];
        uint32_t first_duplicate =
            attribute_coder->seam_mode == SEAM_MODE_SMOOTH ? attribute_coder->position_remap[v] : v;
        uint32_t shift = vertices[v].shifts.normal;
        uint32_t channel = first_duplicate != v ? CHANNEL_SEAM_NORMAL : CHANNEL_NORMAL + stencil_is_on_border(stencil);
        i32x4 normal = {vertices[v].normal[0], vertices[v].normal[1]};
        normal = code_predicted(&residuals, channel, 2, shift, (i32x4){}, predictions[first_duplicate],
                                f32x4_splat(EXPECTED_NORMAL_ERROR), normal);
        out_of_range |= (u32x4)((u32x4)normal + NORMAL_ONE > 2 * NORMAL_ONE);
        vertices[v].normal[0] = (int16_t)normal[0];
        vertices[v].normal[1] = (int16_t)normal[1];
        predictions[v] = __builtin_convertvector(normal, f32x4);
    }
    *stream = residuals;
    return !(out_of_range[0] | out_of_range[1]);
}

// Returns the UV offset that corresponds to a position residual, using the UV gradient of the largest decoded triangle
// next to the tip.
static inline f32x4 get_uv_correction(const Stencil* stencil, const f32x4* positions, const f32x4* uvs,
                                      f32x4 residual) {
    uint32_t behind = stencil->points[POINT_BEHIND];
    uint32_t left = stencil->points[stencil->shape < STENCIL_OPEN ? POINT_BEFORE : POINT_START];
    uint32_t right = stencil->points[stencil->shape == STENCIL_NOTCH ? POINT_AFTER : POINT_END];
    f32x4 a = positions[left] - positions[behind], b = positions[right] - positions[behind];
    float aa = f32x4_dot3(a, a), ab = f32x4_dot3(a, b), bb = f32x4_dot3(b, b);
    float along_a = f32x4_dot3(a, residual), along_b = f32x4_dot3(b, residual);
    // The regularization terms prevent a sliver triangle from producing a very large offset.
    float inverse = 1 / (aa * bb * (1 + 0x1p-9f) - ab * ab + 1);
    return (uvs[left] - uvs[behind]) * ((along_a * bb - along_b * ab) * inverse) +
           (uvs[right] - uvs[behind]) * ((along_b * aa - along_a * ab) * inverse);
}

static i32x4 load_uv(const Vertex* vertex) {
    return (i32x4){vertex->uv[0], vertex->uv[1]};
}

static bool code_uvs(ResidualCoder* stream, const AttributeCoder* attribute_coder, ScratchDirectory scratch) {
    ResidualCoder residuals = *stream;
    const Stencil* stencils = attribute_coder->traversal->stencils.items;
    uint32_t vertex_count = attribute_coder->traversal->vertex_count;
    Vertex* vertices = attribute_coder->vertices;
    f32x4* uvs = scratch.temporary;
    uvs[0] = scratch.mean_errors[0] = f32x4_splat(0);
    u32x4 out_of_range = {};
    for (uint32_t v = 1; v < vertex_count && !residual_coder_has_overrun(&residuals); v++) {
        const Stencil* stencil = &stencils[v];
        StencilTerms terms = stencil_get_terms(stencil, uvs);
        f32x4 offset = terms.values[POINT_END - 1] - terms.values[POINT_BEHIND - 1];
        if (!attribute_coder->has_regular_uvs)
            offset = stencil_sum_terms(&terms, attribute_coder->predictor.weights[stencil->shape]) +
                     get_uv_correction(stencil, scratch.positions, uvs, scratch.position_residuals[v]);
        f32x4 expected_error = get_expected_error(stencil, scratch.mean_errors);
        i32x4 uv = code_predicted(&residuals, CHANNEL_UV + stencil->shape, 2, vertices[v].shifts.uv,
                                  load_uv(&vertices[stencil->points[POINT_START]]), offset, expected_error,
                                  load_uv(&vertices[v]));
        out_of_range |= (u32x4)((u32x4)uv + UV_MAX > 2 * UV_MAX);
        vertices[v].uv[0] = uv[0];
        vertices[v].uv[1] = uv[1];
        uvs[v] = __builtin_convertvector((i32x4)((u32x4)uv - (u32x4)load_uv(vertices)) & (i32x4){-1, -1}, f32x4);
        scratch.mean_errors[v] = update_mean_error(stencil, expected_error, uvs[v] - terms.origin - offset);
    }
    *stream = residuals;
    return !(out_of_range[0] | out_of_range[1]);
}

// Green is coded first, because its prediction error also corrects the predictions of red and blue.
static void code_colors(ResidualCoder* residuals, const AttributeCoder* attribute_coder) {
    Vertex* vertices = attribute_coder->vertices;
    for (uint32_t v = 0; v < attribute_coder->traversal->vertex_count && !residual_coder_has_overrun(residuals); v++) {
        const uint16_t* points = attribute_coder->traversal->stencils.items[v].points;
        float green_error = 0;
        for (uint32_t i = 0; i < (attribute_coder->attributes & ATTRIBUTE_ALPHA ? 4 : 3); i++) {
            bool is_alpha = i == 3;
            uint32_t component = i < 2 ? 1 - i : i;
            uint32_t shift = is_alpha ? 0 : vertices[v].shifts.color;
            int32_t start = vertices[points[POINT_START]].color[component];
            int32_t end = vertices[points[POINT_END]].color[component];
            float prediction = v == 0 ? 128 : (float)(start + end) / 2 + (is_alpha ? 0 : green_error);
            f32x4 expected_error = {v == 0 ? 64 : (float)(abs(start - end) + 3) / 4};
            // Rounding up codes 255 as 256, which is a multiple of every step and is clamped back below.
            i32x4 value = {vertices[v].color[component] + (1 << shift) - 1};
            value = code_predicted(residuals, CHANNEL_COLOR + i, 1, shift, (i32x4){}, (f32x4){prediction},
                                   expected_error, value);
            vertices[v].color[component] = (uint8_t)MIN((uint32_t)value[0], UINT8_MAX);
            if (i == 0)
                green_error = (float)vertices[v].color[component] - prediction;
        }
    }
}

bool code_attributes(ResidualCoder* residuals, const AttributeCoder* attribute_coder) {
    size_t vertex_count = attribute_coder->traversal->vertex_count;
    ScratchDirectory scratch = {
        .positions = attribute_coder->scratch,
        .position_residuals = attribute_coder->scratch + vertex_count,
        .mean_errors = attribute_coder->scratch + 2 * vertex_count,
        .temporary = attribute_coder->scratch + 3 * vertex_count,
    };
    code_positions(residuals, attribute_coder, scratch);
    if (residual_coder_has_overrun(residuals) || !code_normals(residuals, attribute_coder, scratch))
        return false;
    if (attribute_coder->attributes & ATTRIBUTE_UV && !code_uvs(residuals, attribute_coder, scratch))
        return false;
    if (attribute_coder->attributes & ATTRIBUTE_COLOR)
        code_colors(residuals, attribute_coder);
    return !residual_coder_has_overrun(residuals);
}
