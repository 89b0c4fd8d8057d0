// A linear regression on the logarithms of the residuals gives an initial mapping, and coordinate descent on the actual
// cost refines it.
#include "encoder/distribution_fit.h"

static uint32_t get_bin(uint32_t value) {
    uint32_t shift = get_bit_length(value | 16) - 3;
    return value < 16 ? value : 4 * shift + 4 + (value >> shift);
}

static uint32_t get_bin_center(uint32_t bin) {
    return bin < 16 ? bin : (2 * (bin % 4) + 9) << (bin / 4 - 3);
}

// Returns the approximate scale that best fits the values in `bin`.
static int32_t estimate_bin_scale(uint32_t bin) {
    return (int32_t)get_magnitude_classes((f32x4){(float)get_bin_center(bin) * 4 + 2})[0] + 1;
}

void distribution_fitter_initialize(DistributionFitter* fitter, const EncodingTables* tables) {
    for (uint32_t value = 0; value < BIN_LOOKUP_SIZE; value++)
        fitter->bins[value] = (uint8_t)get_bin(value);
    for (uint32_t bin = 0; bin < BIN_COUNT; bin++)
        fitter->scales[bin] = (uint8_t)estimate_bin_scale(bin);
    for (uint32_t tail = 0; tail < TAIL_COUNT; tail++) {
        for (int offset = OFFSET_MIN; offset < OFFSET_MAX + MAGNITUDE_CLASS_COUNT; offset++) {
            ResidualDistribution distribution =
                get_distribution(tail, get_scale((ScaleMapping){.offset = (int16_t)offset}, 0));
            for (uint32_t bin = 0; bin < BIN_COUNT; bin++)
                fitter->costs[tail][offset - OFFSET_MIN][bin] =
                    (uint16_t)get_residual_cost(tables, distribution, get_bin_center(bin));
        }
    }
}

typedef struct MappingSearch {
    const DistributionFitter* fitter;
    const HistogramCell* cells;
    uint32_t cell_count;
    ScaleMapping best;
    uint64_t cost;
} MappingSearch;

// Evaluates a mapping, and keeps it if its cost is the lowest so far. Returns whether it was kept.
static bool try_mapping(MappingSearch* search, int32_t tail, int32_t slope, int32_t offset) {
    if (tail < 0 || tail >= TAIL_COUNT || slope < 0 || slope > SLOPE_ONE || offset < OFFSET_MIN || offset > OFFSET_MAX)
        return false;
    ScaleMapping mapping = {true, (uint8_t)tail, (uint8_t)slope, (int16_t)offset};
    const uint16_t (*costs)[BIN_COUNT] = search->fitter->costs[tail] + (offset - OFFSET_MIN);
    uint64_t cost = 0;
    for (const HistogramCell* cell = search->cells; cell < search->cells + search->cell_count; cell++)
        cost += (uint64_t)cell->count * costs[(uint32_t)slope * cell->magnitude_class / SLOPE_ONE][cell->bin];
    if (cost >= search->cost)
        return false;
    search->best = mapping;
    search->cost = cost;
    return true;
}

static void try_regression(MappingSearch* search) {
    int64_t count = 0, class_sum = 0, scale_sum = 0, class_square_sum = 0, product_sum = 0;
    for (const HistogramCell* cell = search->cells; cell < search->cells + search->cell_count; cell++) {
        int64_t weighted_class = (int64_t)cell->magnitude_class * cell->count;
        int64_t scale = search->fitter->scales[cell->bin];
        count += cell->count;
        class_sum += weighted_class;
        scale_sum += scale * cell->count;
        class_square_sum += weighted_class * cell->magnitude_class;
        product_sum += weighted_class * scale;
    }
    double exact_slope = (double)(product_sum * count - class_sum * scale_sum) /
                         (double)(class_square_sum * count - class_sum * class_sum + 1);
    double slope = fmin(fmax(floor(exact_slope * SLOPE_ONE + 0.7), 0), SLOPE_ONE);
    double offset = floor(((double)scale_sum - (double)class_sum * slope / SLOPE_ONE) / (double)count + 0.5);
    try_mapping(search, TAIL_COUNT / 2, (int32_t)slope, (int32_t)fmin(fmax(offset, OFFSET_MIN), OFFSET_MAX));
}

static void descend_offset(MappingSearch* search) {
    for (int32_t step = -1; step <= 1; step += 2) {
        int32_t start = search->best.offset;
        while (try_mapping(search, search->best.tail, search->best.slope, search->best.offset + step))
            continue;
        if (search->best.offset != start)
            break;
    }
}

static ScaleMapping find_best_mapping(const DistributionFitter* fitter, const HistogramCell* cells,
                                      uint32_t cell_count) {
    MappingSearch search = {fitter, cells, cell_count, {}, UINT64_MAX};
    try_regression(&search);
    descend_offset(&search);

    // The best scale is smaller for a heavier tail, so each step in `tail` is also tried with a step in `offset`.
    for (int32_t step = -1; step <= 1; step += 2) {
        ScaleMapping start = search.best;
        ScaleMapping previous;
        do {
            previous = search.best;
            try_mapping(&search, previous.tail + step, previous.slope, previous.offset);
            try_mapping(&search, previous.tail + step, previous.slope, previous.offset + step);
        } while (search.best.tail != previous.tail);
        if (search.best.tail != start.tail) {
            descend_offset(&search);
            break;
        }
    }
    return search.best;
}

void distribution_fitter_fit(DistributionFitter* fitter, const Residual* residuals, size_t count,
                             ScaleMapping mappings[CHANNEL_COUNT]) {
    uint32_t* counts = fitter->counts;
    uint32_t* nonzero_indices = fitter->nonzero_indices;
    uint32_t nonzero_count = 0;
    uint32_t cell_counts[CHANNEL_COUNT] = {};
    for (const Residual* residual = residuals; residual < residuals + count; residual++) {
        uint32_t bin = residual->value < BIN_LOOKUP_SIZE ? fitter->bins[residual->value] : get_bin(residual->value);
        uint32_t key = (residual->channel * MAGNITUDE_CLASS_COUNT + residual->magnitude_class) * BIN_COUNT + bin;
        // This appends `key` without a branch if its count was zero.
        nonzero_indices[nonzero_count] = key;
        nonzero_count += counts[key]++ == 0;
    }
    for (uint32_t i = 0; i < nonzero_count; i++) {
        uint32_t key = nonzero_indices[i];
        uint32_t channel = key / BIN_COUNT / MAGNITUDE_CLASS_COUNT;
        fitter->cells[channel][cell_counts[channel]++] =
            (HistogramCell){key / BIN_COUNT % MAGNITUDE_CLASS_COUNT, key % BIN_COUNT, counts[key]};
        counts[key] = 0;
    }
    for (uint32_t channel = 0; channel < CHANNEL_COUNT; channel++)
        mappings[channel] = cell_counts[channel]
                                ? find_best_mapping(fitter, fitter->cells[channel], cell_counts[channel])
                                : (ScaleMapping){};
}
