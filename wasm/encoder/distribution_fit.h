// Chooses the scale mappings that minimize the coded size of a page's residuals.
#pragma once

#include "encoder/stream_writer.h"

/// The histogram has one bin for each value below 16, then four bins for each octave.
constexpr int BIN_COUNT = 16 + 4 * 27;
/// The bins of values below this limit are precomputed.
constexpr int BIN_LOOKUP_SIZE = 4096;
constexpr int CELL_COUNT = CHANNEL_COUNT * MAGNITUDE_CLASS_COUNT * BIN_COUNT;

/// The number of residuals of one channel that have this magnitude class and bin.
typedef struct HistogramCell {
    uint16_t magnitude_class, bin;
    uint32_t count;
} HistogramCell;

typedef struct DistributionFitter {
    /// The cost of one residual in 1/256 bits, indexed by tail, by unclamped scale minus OFFSET_MIN, and by bin.
    uint16_t costs[TAIL_COUNT][OFFSET_MAX - OFFSET_MIN + MAGNITUDE_CLASS_COUNT][BIN_COUNT];
    uint8_t bins[BIN_LOOKUP_SIZE], scales[BIN_COUNT];
    uint32_t counts[CELL_COUNT]; ///< Indexed by channel, magnitude class and bin. It is zero between pages.
    uint32_t nonzero_indices[CELL_COUNT + 1]; ///< The indices of the nonzero `counts`.
    HistogramCell cells[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT * BIN_COUNT];
} DistributionFitter;

/// Precomputes the lookup tables of `fitter`, which must be zero-initialized.
void distribution_fitter_initialize(DistributionFitter* fitter, const EncodingTables* tables);

/// Writes the best mapping for each channel of the `count` residuals to `mappings`.
void distribution_fitter_fit(DistributionFitter* fitter, const Residual* residuals, size_t count,
                             ScaleMapping mappings[CHANNEL_COUNT]);
