// The gutters are filled with the pull-push algorithm (Gortler et al., "The Lumigraph", 1996). The pull phase
// downsamples the covered texels from fine to coarse, and the push phase fills the uncovered ones from coarse to fine.
#include "texture/mipmaps.h"

#include "base/parallel_try.h"
#include "base/system.h"
#include "texture/mip_rows.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

// A band is the rows of a level that one task processes.
constexpr int BAND_HEIGHT = 4 * MIP_BLOCK_HEIGHT;

// Linear colors have 12 bits.
constexpr int MAX_LINEAR_VALUE = 4095;

// A cell is a square of 16 x 16 texels, which is one texel this many levels higher.
constexpr int CELL_LEVEL_OFFSET = 4;

// Most source images have padding around their islands, which is the best color for those texels. Keeping it also
// leaves the blocks of a JPEG unchanged, so that encoding them again loses nothing. An uncovered texel counts as
// padding if its cell is partly covered and no channel differs from the fill color by more than this.
constexpr int PADDING_TOLERANCE = 72;

// The weighted sums of the three channels are packed into one 64-bit word.
constexpr int CHANNEL_SUM_BITS = 21;

// Working memory for one thread.
typedef struct MipmapWorker {
    MipRows current, coarser, cells;
    ARRAY(uint8_t) zero_coverage;   // stands for the rows beyond the edges of the level
    ARRAY(uint8_t) column_coverage; // for each column, nonzero if it is covered in a row or in the two adjacent rows
} MipmapWorker;

typedef struct MipmapBuilder {
    const Pyramid* pyramid;
    const Coverage* coverage;
    int descriptor;
    int level; // the level that the current pass processes
    MipmapWorker* workers;
    uint16_t srgb_to_linear[UINT8_MAX + 1];
    uint8_t linear_to_srgb[MAX_LINEAR_VALUE + 1];
} MipmapBuilder;

static bool fail_with_errno(const MipmapBuilder* builder, Error* error) {
    return set_error(error, "cannot build mip levels in %s: %s. Free some disk space, or use another disk.",
                     builder->pyramid->path, strerror(errno));
}

// The coverage of level 0 comes from the bitmap, and that of the other levels from the file.
static bool read_coverage(const MipmapBuilder* builder, MipRows* rows) {
    if (rows->mip != &builder->pyramid->levels[0])
        return mip_rows_read_coverage(rows, builder->descriptor);
    for (int row = rows->first_row; row < rows->end_row; row++)
        coverage_expand_row(builder->coverage, row, mip_rows_get_coverage(rows, row));
    return true;
}

static bool read_rows(const MipmapBuilder* builder, MipRows* rows, int level, int first_row, int end_row) {
    mip_rows_set_range(rows, &builder->pyramid->levels[level], first_row, end_row);
    return mip_rows_read_texels(rows, builder->descriptor) && read_coverage(builder, rows);
}

// Returns whether a coarse row or column has only one fine one, the last of an odd `fine_size`. That one is counted
// once. If `fine_size` is 1 it is counted twice instead, so that the coverage does not lose precision at each level.
static bool is_unpaired(int coarse_index, int fine_size) {
    return 2 * coarse_index + 1 == fine_size && fine_size > 1;
}

// Computes row `y` of `coarse` with a coverage-weighted 2 x 2 box filter, in linear color space as on a GPU.
static void pull_row(const MipmapBuilder* builder, const MipRows* fine, const MipRows* coarse, int y) {
    int second_row = MIN(2 * y + 1, fine->end_row - 1), last_column = fine->mip->width - 1, width = coarse->mip->width;
    const Texel* fine_texels[2] = {mip_rows_get_texels(fine, 2 * y), mip_rows_get_texels(fine, second_row)};
    const uint8_t* fine_coverage[2] = {mip_rows_get_coverage(fine, 2 * y), mip_rows_get_coverage(fine, second_row)};
    Texel* texels = mip_rows_get_texels(coarse, y);
    uint8_t* coverage = mip_rows_get_coverage(coarse, y);
    bool is_row_unpaired = is_unpaired(y, fine->mip->height);
    for (int x = 0; x < width; x++) {
        const int columns[2] = {2 * x, MIN(2 * x + 1, last_column)};
        uint32_t sums[3] = {}, weights[4];
        for (int i = 0; i < 4; i++)
            weights[i] = fine_coverage[i / 2][columns[i % 2]];
        if (is_unpaired(x, fine->mip->width)) {
            weights[1] = 0;
            weights[3] = 0;
        }
        if (is_row_unpaired) {
            weights[2] = 0;
            weights[3] = 0;
        }
        uint32_t total_weight = weights[0] + weights[1] + weights[2] + weights[3];
        coverage[x] = (uint8_t)((total_weight + 3) / 4); // rounded up, so that any coverage stays nonzero
        if (total_weight == 4 * UINT8_MAX) {             // the common case, which needs no multiplication or division
            for (int i = 0; i < 4; i++)
                for (int channel = 0; channel < 3; channel++)
                    sums[channel] += builder->srgb_to_linear[fine_texels[i / 2][columns[i % 2]].color[channel]];
            for (int channel = 0; channel < 3; channel++)
                texels[x].color[channel] = builder->linear_to_srgb[(sums[channel] + 2) / 4];
        } else if (total_weight > 0) {
            for (int i = 0; i < 4; i++)
                for (int channel = 0; channel < 3; channel++)
                    sums[channel] +=
                        builder->srgb_to_linear[fine_texels[i / 2][columns[i % 2]].color[channel]] * weights[i];
            for (int channel = 0; channel < 3; channel++)
                texels[x].color[channel] = builder->linear_to_srgb[(sums[channel] + total_weight / 2) / total_weight];
        } else {
            texels[x] = (Texel){};
        }
    }
}

// Downsamples one band into the next level. For level 0, it also rewrites the band from row-major order to blocks.
static bool pull_band(void* user_data, size_t band_index, int thread_index, Error* error) {
    const MipmapBuilder* builder = user_data;
    MipRows* current = &builder->workers[thread_index].current;
    MipRows* coarser = &builder->workers[thread_index].coarser;
    int descriptor = builder->descriptor;
    int first_row = (int)band_index * BAND_HEIGHT, end_row = first_row + BAND_HEIGHT;
    mip_rows_set_range(current, &builder->pyramid->levels[builder->level], first_row, end_row);
    bool is_read;
    if (builder->level == 0)
        is_read = mip_rows_read_row_major_texels(current, descriptor) &&
                  mip_rows_write_texels(current, descriptor, first_row, end_row);
    else
        is_read = mip_rows_read_texels(current, descriptor);
    if (!is_read || !read_coverage(builder, current))
        return fail_with_errno(builder, error);
    mip_rows_set_range(coarser, current->mip + 1, first_row / 2, end_row / 2);
    for (int y = coarser->first_row; y < coarser->end_row; y++)
        pull_row(builder, current, coarser, y);
    if (!mip_rows_write_texels(coarser, descriptor, first_row / 2, end_row / 2) ||
        !mip_rows_write_coverage(coarser, descriptor))
        return fail_with_errno(builder, error);
    return true;
}

// A row and the rows above and below it. A row beyond the edge of the level has no coverage.
typedef struct RowNeighborhood {
    const Texel* texels[3];
    const uint8_t* coverage[3];
    int width;
} RowNeighborhood;

static RowNeighborhood get_neighborhood(const MipmapWorker* worker, int y) {
    const MipRows* rows = &worker->current;
    RowNeighborhood neighborhood = {.width = rows->mip->width};
    for (int i = 0; i < 3; i++) {
        int row = y + i - 1;
        bool exists = row >= rows->first_row && row < rows->end_row;
        neighborhood.texels[i] = mip_rows_get_texels(rows, exists ? row : y);
        neighborhood.coverage[i] = exists ? mip_rows_get_coverage(rows, row) : worker->zero_coverage.items;
    }
    return neighborhood;
}

// Returns the coverage-weighted mean of the 3 x 3 texels around column `x`, at least one of which must be covered.
static inline Texel average_neighbors(const RowNeighborhood* neighborhood, int x) {
    uint64_t packed_sums = 0;
    uint32_t total_weight = 0;
    for (int column = MAX(x - 1, 0); column <= MIN(x + 1, neighborhood->width - 1); column++)
        for (int row = 0; row < 3; row++) {
            const uint8_t* color = neighborhood->texels[row][column].color;
            uint8_t weight = neighborhood->coverage[row][column];
            uint64_t packed_color =
                color[0] | (uint64_t)color[1] << CHANNEL_SUM_BITS | (uint64_t)color[2] << (2 * CHANNEL_SUM_BITS);
            packed_sums += packed_color * weight;
            total_weight += weight;
        }
    assert(total_weight > 0);
    Texel mean;
    for (int channel = 0; channel < 3; channel++) {
        uint32_t sum = (uint32_t)((packed_sums >> (channel * CHANNEL_SUM_BITS)) & ((1 << CHANNEL_SUM_BITS) - 1));
        mean.color[channel] = (uint8_t)((sum + total_weight / 2) / total_weight);
    }
    return mean;
}

static inline bool is_padding(Texel texel, Texel fill) {
    int max_difference = 0;
    for (int channel = 0; channel < 3; channel++)
        max_difference = MAX(max_difference, abs(texel.color[channel] - fill.color[channel]));
    return max_difference <= PADDING_TOLERANCE;
}

// Fills the uncovered texels of row `y`. Such a texel takes the mean of its covered neighbors, or else the color of the
// next coarser level, which may come from a more distant island. A cell without coverage gets one uniform color, which
// an image codec compresses best. A cell is 2^`cell_shift` texels wide.
static void push_row(const MipmapWorker* worker, int y, int cell_shift, bool keeps_padding) {
    const RowNeighborhood neighborhood = get_neighborhood(worker, y);
    Texel* texels = mip_rows_get_texels(&worker->current, y);
    const uint8_t* coverage = neighborhood.coverage[1];
    const Texel* coarser_texels = mip_rows_get_texels(&worker->coarser, y / 2);
    const Texel* cell_texels = mip_rows_get_texels(&worker->cells, y >> cell_shift);
    const uint8_t* cell_coverage = mip_rows_get_coverage(&worker->cells, y >> cell_shift);
    uint8_t* restrict column_coverage = worker->column_coverage.items + 1;
    for (int x = 0; x < neighborhood.width; x++)
        column_coverage[x] = neighborhood.coverage[0][x] | coverage[x] | neighborhood.coverage[2][x];
    column_coverage[-1] = 0;
    column_coverage[neighborhood.width] = 0;
    for (int x = 0; x < neighborhood.width; x++) {
        if (coverage[x])
            continue;
        bool is_cell_covered = cell_coverage[x >> cell_shift];
        Texel fill;
        if (column_coverage[x - 1] | column_coverage[x] | column_coverage[x + 1])
            fill = average_neighbors(&neighborhood, x);
        else
            fill = is_cell_covered ? coarser_texels[x / 2] : cell_texels[x >> cell_shift];
        if (!keeps_padding || !is_cell_covered || !is_padding(texels[x], fill))
            texels[x] = fill;
    }
}

// Bands can run concurrently: each uses only the covered texels of its neighbors, and changes only uncovered texels.
static bool push_band(void* user_data, size_t band_index, int thread_index, Error* error) {
    const MipmapBuilder* builder = user_data;
    MipmapWorker* worker = &builder->workers[thread_index];
    int level = builder->level;
    int cell_shift = MIN(CELL_LEVEL_OFFSET, builder->pyramid->level_count - 1 - level);
    int first_row = (int)band_index * BAND_HEIGHT, end_row = first_row + BAND_HEIGHT;
    if (!read_rows(builder, &worker->current, level, first_row - 1, end_row + 1) ||
        !read_rows(builder, &worker->coarser, level + 1, first_row / 2, end_row / 2) ||
        !read_rows(builder, &worker->cells, level + cell_shift, first_row >> cell_shift, end_row >> cell_shift))
        return fail_with_errno(builder, error);
    size_t width = (size_t)worker->current.mip->width;
    ARRAY_RESIZE(worker->column_coverage, width + 2); // one extra column on each side
    ARRAY_RESIZE(worker->zero_coverage, width);
    memset(worker->zero_coverage.items, 0, width);
    bool keeps_padding = level == 0;
    for (int y = first_row; y < MIN(end_row, worker->current.end_row); y++)
        push_row(worker, y, cell_shift, keeps_padding);
    if (!mip_rows_write_texels(&worker->current, builder->descriptor, first_row, end_row))
        return fail_with_errno(builder, error);
    return true;
}

static bool run_pass(MipmapBuilder* builder, FallibleTask* process_band, int level, int thread_count, Error* error) {
    assert(level >= 0 && level < PYRAMID_MAX_LEVELS);
    builder->level = level;
    size_t band_count = ((size_t)builder->pyramid->levels[level].height + BAND_HEIGHT - 1) / BAND_HEIGHT;
    return parallel_try_for(band_count > 2 ? thread_count : 1, band_count, process_band, builder, error);
}

static void build_color_tables(MipmapBuilder* builder) {
    for (int value = 0; value <= UINT8_MAX; value++) {
        double srgb = value / 255.0;
        double linear = srgb <= 0.04045 ? srgb / 12.92 : pow((srgb + 0.055) / 1.055, 2.4);
        builder->srgb_to_linear[value] = (uint16_t)lround(linear * MAX_LINEAR_VALUE);
    }
    // The inverse table maps each linear value to the nearest entry of the first table.
    for (int linear = 0, value = 0; linear <= MAX_LINEAR_VALUE; linear++) {
        if (value < UINT8_MAX && 2 * linear > builder->srgb_to_linear[value] + builder->srgb_to_linear[value + 1])
            value++;
        builder->linear_to_srgb[linear] = (uint8_t)value;
    }
}

static void destroy_worker(MipmapWorker* worker) {
    mip_rows_destroy(&worker->current);
    mip_rows_destroy(&worker->coarser);
    mip_rows_destroy(&worker->cells);
    free(worker->zero_coverage.items);
    free(worker->column_coverage.items);
}

bool mipmaps_build(const Pyramid* pyramid, const Coverage* coverage, int thread_count, Error* error) {
    MipmapBuilder builder = {
        .pyramid = pyramid, .coverage = coverage, .descriptor = system_open_to_update(pyramid->path)};
    if (builder.descriptor < 0)
        return fail_with_errno(&builder, error);
    builder.workers = ALLOCATE_ZEROED(MipmapWorker, (size_t)thread_count);
    build_color_tables(&builder);
    bool is_built = true;
    for (int level = 0; is_built && level < pyramid->level_count - 1; level++)
        is_built = run_pass(&builder, pull_band, level, thread_count, error);
    for (int level = pyramid->level_count - 2; is_built && level >= 0; level--)
        is_built = run_pass(&builder, push_band, level, thread_count, error);
    for (int i = 0; i < thread_count; i++)
        destroy_worker(&builder.workers[i]);
    free(builder.workers);
    close(builder.descriptor);
    return is_built;
}
