// Chooses the quantization grids of a build, and quantizes the source's vertices. All later stages work on the integer
// values, so they see the positions that are stored.
#pragma once

#include "builder/chunking/source_stats.h"
#include "builder/common/build_def.h"
#include "format/header.h"
#include "mesh/patch.h"

/// The fractional bits of a fixed-point position.
constexpr int FRACTION_BITS = 8;
/// The value of `normal[0]` in a vertex for which the source has no normal.
constexpr int16_t NO_NORMAL = INT16_MIN;

typedef struct OpenBorder OpenBorder;

typedef struct Quantizer {
    BuildHeader header; ///< Complete, except for the fields that locate the group directory.
    double grid_min[3]; ///< Grid position (0, 0, 0) in source coordinates.
    double steps_per_unit;
    /// Positions are rounded before `grid_min_steps` is subtracted, so that all tiles resolve a near tie identically.
    bool rounds_absolute_positions;
    double grid_min_steps[3]; ///< `grid_min` in steps, if the grid is aligned.
    const OpenBorder* border; ///< The positions to round to the coarser step that all tiles share. May be null.
} Quantizer;

/// The open edges of a source, as found on the grid of `quantizer`.
struct OpenBorder {
    Quantizer quantizer;
    Patch positions; ///< The start of each edge. It has no triangles.
    size_t edge_count;
    size_t short_edge_count; ///< The edges that are too short for the step that all tiles share.
};

/// The optional attributes come last, so that a build without them stores only a prefix of the struct.
typedef struct QuantizedVertex {
    uint32_t source_index;
    /// The position in grid steps, with `FRACTION_BITS` fractional bits. Half a step is added, so that truncation
    /// rounds.
    uint32_t fixed_position[3];
    int16_t normal[2];
    int32_t uv[2];
    uint8_t color[4];
} QuantizedVertex;

/// Chooses the grids for a source with `attributes`. Fails if they cannot represent the source.
bool quantizer_init(Quantizer* quantizer, const SourceStats* stats, uint32_t attributes, const BuildDef* def,
                    Error* error);

void open_border_add_edge(OpenBorder* border, const Vertex* start, const Vertex* end);

/// Adjusts `quantizer` so that the positions on `border` are rounded independently of the tile. Fails if only an
/// explicit precision can achieve that. `border` must outlive the calls to `quantize_vertex`.
bool quantizer_align_border(Quantizer* quantizer, const OpenBorder* border, const SourceStats* stats,
                            const BuildDef* def, Error* error);

/// `position` must lie within the bounds in the `SourceStats`.
static inline void quantize_position(const Quantizer* quantizer, const double position[3], uint32_t fixed_position[3]) {
    if (quantizer->rounds_absolute_positions) {
        for (int axis = 0; axis < 3; axis++) {
            double fixed = floor((position[axis] * quantizer->steps_per_unit + 0.5) * (1 << FRACTION_BITS));
            fixed_position[axis] = (uint32_t)fmax(fixed - quantizer->grid_min_steps[axis] * (1 << FRACTION_BITS), 0);
        }
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        double steps = (position[axis] - quantizer->grid_min[axis]) * quantizer->steps_per_unit;
        fixed_position[axis] = (uint32_t)((steps + 0.5) * (1 << FRACTION_BITS));
    }
}

/// Quantizes `source` into `result`, and returns the squared rounding error of its position in grid steps.
double quantize_vertex(const Quantizer* quantizer, const SourceVertex* source, QuantizedVertex* result);

/// Returns the size of the prefix of `QuantizedVertex` that a build with `attributes` uses.
static inline size_t get_quantized_vertex_bytes(uint32_t attributes) {
    if (attributes & ATTRIBUTE_COLOR)
        return sizeof(QuantizedVertex);
    return attributes & ATTRIBUTE_UV ? offsetof(QuantizedVertex, color) : offsetof(QuantizedVertex, uv);
}

/// Returns a vertex at the grid position nearest to `fixed_position`, with all attributes zero.
static inline Vertex round_to_grid_vertex(const uint32_t fixed_position[3]) {
    return (Vertex){.position = {(int32_t)(fixed_position[0] >> FRACTION_BITS),
                                 (int32_t)(fixed_position[1] >> FRACTION_BITS),
                                 (int32_t)(fixed_position[2] >> FRACTION_BITS)}};
}
