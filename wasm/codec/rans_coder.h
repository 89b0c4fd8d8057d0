// The symbol stream: everything in a page except its residuals, coded with adaptive rANS. Duda, "Asymmetric numeral
// systems", 2013.
//
// Each `code_` function both encodes and decodes, so that the stream layout is defined once. When decoding, it ignores
// its value argument and returns the decoded value. When encoding, it logs the value and returns it.
#pragma once

#include "base/memory.h"
#include "base/simd.h"

constexpr int RANS_PROBABILITY_BITS = 15;
constexpr int RANS_PROBABILITY_SCALE = 1 << RANS_PROBABILITY_BITS;
constexpr int RANS_STATE_MIN = 1 << 16;
constexpr int MODEL_SYMBOL_COUNT = 8;

/// The subrange of [0, RANS_PROBABILITY_SCALE) that is assigned to one coded symbol.
typedef struct RansInterval {
    uint16_t start, width;
} RansInterval;

typedef ARRAY(RansInterval) RansIntervalLog;

typedef struct RansCoder {
    RansIntervalLog* log; ///< The encoder's output. It is null when decoding.
    const uint8_t* bytes; ///< The decoder's input, which is consumed from its end.
    size_t unread_bytes;
    uint32_t state;
    bool has_failed; ///< Whether the input is truncated or contains an invalid value.
} RansCoder;

/// An adaptive probability model of eight symbols.
typedef struct SymbolModel {
    uint16_t starts[MODEL_SYMBOL_COUNT + 1]; ///< The cumulative frequencies.
    uint16_t sample_count;                   ///< The adaptation rate is about 1 / `sample_count`.
} SymbolModel;

/// Returns a model whose symbol probabilities are proportional to the squares of the eight hexadecimal digits of
/// `initial_weights`. The most significant digit is that of symbol 0.
SymbolModel symbol_model_create(uint32_t initial_weights);

/// Initializes `count` models with the same weights.
void symbol_model_fill(SymbolModel* models, size_t count, uint32_t initial_weights);

/// Returns a decoder of the symbol stream that ends at `bytes + length`.
RansCoder rans_open(const uint8_t* bytes, size_t length);

/// Codes a uniformly distributed value in [0, `limit`). If `limit` is at most 1, it codes nothing and returns 0.
uint32_t code_uniform(RansCoder* coder, uint32_t limit, uint32_t value);

/// Codes a value below 2^31 as its bit length, under `length_model`, followed by its remaining bits.
uint32_t code_integer(RansCoder* coder, SymbolModel* length_model, uint32_t value);

/// The core wasm module only decodes, so its encoding branches are removed at compile time.
#ifndef CODEC_CAN_ENCODE
#define is_encoding(stream) false
#else
#define is_encoding(stream) ((stream)->log != nullptr)
#endif

static inline uint32_t get_bit_length(uint32_t value) {
    return value ? 32 - (uint32_t)__builtin_clz(value) : 0;
}

void rans_log_interval(RansCoder* coder, uint32_t start, uint32_t width);

/// Logs an interval when encoding. When decoding, removes the interval from the state and renormalizes.
static inline void rans_code_interval(RansCoder* coder, uint32_t start, uint32_t width) {
    if (is_encoding(coder)) {
        rans_log_interval(coder, start, width);
        return;
    }
    uint32_t state =
        width * (coder->state >> RANS_PROBABILITY_BITS) + (coder->state & (RANS_PROBABILITY_SCALE - 1)) - start;
    if (state < RANS_STATE_MIN) {
        uint16_t word = 0;
        if (coder->unread_bytes >= sizeof word) {
            coder->unread_bytes -= sizeof word;
            memcpy(&word, coder->bytes + coder->unread_bytes, sizeof word);
        } else {
            coder->has_failed = true;
        }
        state = state << 16 | word;
    }
    coder->state = state;
}

/// Codes a symbol in [0, MODEL_SYMBOL_COUNT) under `model`, and adapts the model.
static inline uint32_t code_symbol(RansCoder* coder, SymbolModel* model, uint32_t symbol) {
    const i16x8 lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    i16x8 starts;
    memcpy(&starts, model->starts, sizeof starts);
    i16x8 is_above =
        is_encoding(coder) ? lanes > (int16_t)symbol : starts > (int16_t)(coder->state & (RANS_PROBABILITY_SCALE - 1));
    symbol = (uint32_t)__builtin_ctz(i16x8_bitmask(is_above) | 1u << MODEL_SYMBOL_COUNT) - 1;
    rans_code_interval(coder, model->starts[symbol], model->starts[symbol + 1] - model->starts[symbol]);

    // Each cumulative frequency moves toward the distribution in which every other symbol has frequency 1. The rate
    // falls as `sample_count` grows, which approximates frequency counting.
    i16x8 targets = lanes + (is_above & (RANS_PROBABILITY_SCALE - MODEL_SYMBOL_COUNT));
    starts += (targets - starts) >> (31 - __builtin_clz(model->sample_count));
    memcpy(model->starts, &starts, sizeof starts);
    model->sample_count += model->sample_count < 256;
    return symbol;
}
