// Codes positions, normals, UVs and colors. Each is predicted from previously coded data, and its residual is stored.
#pragma once

#include "codec/residuals.h"
#include "codec/seam_vertices.h"
#include "codec/stencil.h"

constexpr int SCRATCH_VECTORS_PER_VERTEX = 4;

/// The state shared by the attribute passes. When decoding, they fill `vertices`, which must be zero except for their
/// shifts.
typedef struct AttributeCoder {
    const Traversal* traversal;
    AttributeFlags attributes;
    Vertex* vertices;
    const uint16_t* position_remap; ///< See `code_seam_vertices`.
    SeamMode seam_mode;
    Predictor predictor;
    bool has_regular_uvs; ///< Whether UVs use parallelogram prediction.
    f32x4* scratch; ///< SCRATCH_VECTORS_PER_VERTEX vectors for each vertex. It starts with the relative positions.
} AttributeCoder;

/// Returns `position` relative to that of `first_vertex`, as floats. The last lane is zero.
static inline f32x4 get_relative_position(i32x4 position, const Vertex* first_vertex) {
    return __builtin_convertvector(
        (i32x4)((u32x4)position - (u32x4)f32x4_load(first_vertex->position)) & (i32x4){-1, -1, -1, 0}, f32x4);
}

/// Codes the parameters of the residual passes in the symbol stream: the weights, and the position and UV of the first
/// vertex.
void code_attribute_parameters(RansCoder* coder, AttributeCoder* attribute_coder, const StencilWeights* weights);

/// Codes all attributes. Returns false if the residual stream is truncated or a decoded value is out of range.
bool code_attributes(ResidualCoder* residuals, const AttributeCoder* attribute_coder);
