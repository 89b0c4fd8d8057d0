// The residual stream: the difference between each attribute component and its prediction, coded with tabled ANS
// (tANS). Duda, "Asymmetric numeral systems", 2013.
//
// The tables are fixed, and model Student's t distributions of several scales and tail weights. Each residual has a
// channel and a magnitude class, which is the predictor's estimate of its size. The page's scale mappings select a
// distribution for each such pair.
#pragma once

#include "codec/rans_coder.h"

constexpr int TABLE_BITS = 9;
constexpr int TABLE_STATE_COUNT = 1 << TABLE_BITS;
constexpr int TAIL_COUNT = 4;
/// Scales are half an octave apart, and this many have their own tables. Larger scales reuse the last two tables, and
/// store their low bits uncoded.
constexpr int TABLE_SCALE_COUNT = 10;
constexpr int SCALE_COUNT = 64;
constexpr int TABLE_COUNT = TAIL_COUNT * TABLE_SCALE_COUNT;

constexpr int TOKEN_COUNT = 16;
/// The escape token is followed by a bit length and by an uncoded residual of that length.
constexpr int TOKEN_ESCAPE = TOKEN_COUNT - 1;
constexpr int ESCAPE_BASE = 64;
constexpr int ESCAPE_LENGTH_BITS = 5;

constexpr int MAGNITUDE_CLASS_COUNT = 64;
/// These are the ranges of the fields of `ScaleMapping`. The slope is in [0, SLOPE_ONE].
constexpr int SLOPE_ONE = 4;
constexpr int OFFSET_MIN = -64;
constexpr int OFFSET_MAX = 63;

/// The decoder may read this far past the end of the stream. It exceeds the size of one vertex's residuals.
constexpr int RESIDUAL_PADDING_BYTES = 64;

/// A channel index is one of these values, plus a stencil shape or a color component where noted.
typedef enum ResidualChannel {
    CHANNEL_POSITION,                  ///< Positions have one channel for each `StencilShape`.
    CHANNEL_UV = CHANNEL_POSITION + 6, ///< UVs have one channel for each `StencilShape`.
    CHANNEL_NORMAL = CHANNEL_UV + 6,
    CHANNEL_BORDER_NORMAL,
    CHANNEL_SEAM_NORMAL,
    CHANNEL_COLOR, ///< Colors have four channels: green, red, blue and alpha.
    CHANNEL_COUNT = CHANNEL_COLOR + 4,
} ResidualChannel;

/// Selects a channel's distributions: `scale = offset + slope * magnitude_class / SLOPE_ONE`.
typedef struct ScaleMapping {
    bool is_used;
    uint8_t tail; ///< Selects the degrees of freedom, from 0 (heaviest tail) to TAIL_COUNT - 1.
    uint8_t slope;
    int16_t offset;
} ScaleMapping;

/// One entry of a tANS decoding table.
typedef struct Transition {
    uint16_t next_state; ///< The next state, before the bits read for it are added.
    uint8_t base;        ///< The smallest value of the token.
    uint8_t bits;        ///< The bit counts to read: the state's in the low nibble, the value's in the high nibble.
} Transition;

typedef struct ResidualTables {
    Transition transitions[TABLE_COUNT][TABLE_STATE_COUNT];
    uint32_t masks[64]; ///< `masks[n]` is 2^n - 1. In wasm, a load is faster than a shift.
} ResidualTables;

/// A residual that the encoder has logged but not yet written.
typedef struct Residual {
    uint32_t value;
    uint16_t channel, magnitude_class;
} Residual;

/// A tANS table, and the number of low bits that bypass it.
typedef struct ResidualDistribution {
    uint8_t table_index, shift;
} ResidualDistribution;

typedef struct ResidualCoder {
    Residual* log; ///< The encoder's output cursor. It is null when decoding.
    const ResidualTables* tables;
    const ResidualDistribution (*distributions)[MAGNITUDE_CLASS_COUNT]; ///< Indexed by channel and magnitude class.
    const uint8_t* bytes;
    uint32_t bit_offset, bit_count, state;
} ResidualCoder;

void residual_tables_fill(ResidualTables* tables);

void code_scale_mappings(RansCoder* coder, ScaleMapping mappings[CHANNEL_COUNT]);

/// Returns a decoder of `length` bytes, which must be followed by RESIDUAL_PADDING_BYTES readable bytes. It fills
/// `distributions`, which must outlive the decoder.
ResidualCoder residual_coder_open(const ResidualTables* tables, const ScaleMapping mappings[CHANNEL_COUNT],
                                  ResidualDistribution distributions[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT],
                                  const uint8_t* bytes, size_t length);

void distributions_fill(const ScaleMapping mappings[CHANNEL_COUNT],
                        ResidualDistribution distributions[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT]);

/// Returns the smallest value that `token` represents.
static inline uint32_t token_get_base(uint32_t token) {
    static const uint8_t bases[TOKEN_COUNT] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, ESCAPE_BASE};
    return bases[token];
}

/// Returns the number of bits that select a value within the range of `token`.
static inline uint32_t token_get_value_bits(uint32_t token) {
    static const uint8_t bits[TOKEN_COUNT] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 3, 5, 7};
    return bits[token];
}

static inline uint32_t get_scale(ScaleMapping mapping, uint32_t magnitude_class) {
    int32_t scale = mapping.offset + (int32_t)(mapping.slope * magnitude_class / SLOPE_ONE);
    return (uint32_t)MIN(MAX(scale, 0), SCALE_COUNT - 1);
}

static inline ResidualDistribution get_distribution(uint32_t tail, uint32_t scale) {
    uint32_t shift = scale < TABLE_SCALE_COUNT ? 0 : (scale - TABLE_SCALE_COUNT) / 2 + 1;
    return (ResidualDistribution){(uint8_t)(tail * TABLE_SCALE_COUNT + scale - 2 * shift), (uint8_t)shift};
}

/// Returns the magnitude class, about 2 * log2(size), of each expected size. Sizes must be at least 1.
static inline u32x4 get_magnitude_classes(f32x4 sizes) {
    return ((u32x4)f32x4_min(f32x4_splat(0x1.8p31f), sizes) >> 22) - 2 * 127;
}

/// Returns whether the decoder has read past the end of the stream. Check it after each vertex.
static inline bool residual_coder_has_overrun(const ResidualCoder* residuals) {
    return residuals->bit_offset > residuals->bit_count;
}

ALWAYS_INLINE uint32_t residual_coder_read(ResidualCoder* residuals, const ResidualDistribution* distribution) {
    const Transition* transition = &residuals->tables->transitions[distribution->table_index][residuals->state];
    uint64_t word;
    memcpy(&word, residuals->bytes + residuals->bit_offset / 8, sizeof word);
    word >>= residuals->bit_offset % 8;
    uint32_t state_bits = transition->bits % 16;
    uint32_t value_bits = transition->bits / 16 + distribution->shift;
    residuals->state = transition->next_state + ((uint32_t)word & residuals->tables->masks[state_bits]);
    residuals->bit_offset += state_bits;
    uint32_t remaining_bits = (uint32_t)(word >> state_bits);
    uint32_t base = (uint32_t)transition->base << distribution->shift;
    if (__builtin_expect(transition->base == ESCAPE_BASE, false)) {
        base = 0;
        value_bits = remaining_bits % (1 << ESCAPE_LENGTH_BITS);
        remaining_bits = (uint32_t)(word >> (state_bits + ESCAPE_LENGTH_BITS));
        residuals->bit_offset += ESCAPE_LENGTH_BITS;
    }
    residuals->bit_offset += value_bits;
    return base + (remaining_bits & residuals->tables->masks[value_bits]);
}

/// Returns floor(2 * steps) for each prediction. Adding 1.5 * 2^23 (0x4b400000 as bits) leaves the integer in the
/// float's low bits. Unlike a cast, this gives the same result on every platform for out-of-range values. The minimum
/// removes NaN.
static inline u32x4 quantize_to_half_steps(f32x4 steps) {
    return (u32x4)f32x4_min(f32x4_splat(0x1p30f), (steps + steps - 0.5f) + 0x1.8p23f) - 0x4b400000;
}

/// Codes the first `lane_count` lanes of `values`, and returns them. Each is coded as its rank by distance from the
/// prediction in `half_steps`. Half-step precision determines which neighbor of the nearest integer ranks first.
ALWAYS_INLINE i32x4 code_residuals(ResidualCoder* residuals, uint32_t channel, int lane_count, u32x4 magnitude_classes,
                                   u32x4 half_steps, i32x4 values) {
    if (is_encoding(residuals)) {
        i32x4 distances = (i32x4)(2 * (u32x4)values - half_steps - 1);
        i32x4 ranks = distances ^ distances >> 31;
        for (int k = 0; k < lane_count; k++)
            *residuals->log++ = (Residual){(uint32_t)ranks[k], (uint16_t)channel, (uint16_t)magnitude_classes[k]};
        return values;
    }
    const ResidualDistribution* distributions = residuals->distributions[channel];
    u32x4 ranks = {residual_coder_read(residuals, &distributions[magnitude_classes[0]])};
    if (lane_count > 1)
        ranks[1] = residual_coder_read(residuals, &distributions[magnitude_classes[1]]);
    if (lane_count > 2)
        ranks[2] = residual_coder_read(residuals, &distributions[magnitude_classes[2]]);
    u32x4 below_mask = ((ranks ^ half_steps) & 1) - 1;
    return (i32x4)(half_steps + 1 + (ranks ^ below_mask)) >> 1;
}
