#include "codec/rans_coder.h"

// A model's initial weights count as this many observed symbols.
constexpr int INITIAL_SAMPLE_COUNT = 24;
// Uniform values wider than this are coded a byte at a time, so that the intervals stay nearly equal.
constexpr int MAX_UNIFORM_BITS = 11;
constexpr int LAST_SYMBOL = MODEL_SYMBOL_COUNT - 1;

SymbolModel symbol_model_create(uint32_t initial_weights) {
    uint32_t sums[MODEL_SYMBOL_COUNT + 1] = {};
    for (uint32_t symbol = 0; symbol < MODEL_SYMBOL_COUNT; symbol++) {
        uint32_t digit = initial_weights >> 28;
        sums[symbol + 1] = sums[symbol] + digit * digit;
        initial_weights <<= 4;
    }
    SymbolModel model = {.sample_count = INITIAL_SAMPLE_COUNT};
    for (uint32_t symbol = 0; symbol <= MODEL_SYMBOL_COUNT; symbol++)
        model.starts[symbol] =
            (uint16_t)(sums[symbol] * (RANS_PROBABILITY_SCALE - MODEL_SYMBOL_COUNT) / sums[MODEL_SYMBOL_COUNT] +
                       symbol);
    return model;
}

void symbol_model_fill(SymbolModel* models, size_t count, uint32_t initial_weights) {
    SymbolModel model = symbol_model_create(initial_weights);
    for (size_t i = 0; i < count; i++)
        models[i] = model;
}

RansCoder rans_open(const uint8_t* bytes, size_t length) {
    RansCoder coder = {.bytes = bytes, .has_failed = length < sizeof coder.state};
    if (!coder.has_failed) {
        coder.unread_bytes = length - sizeof coder.state;
        memcpy(&coder.state, bytes + coder.unread_bytes, sizeof coder.state);
    }
    return coder;
}

void rans_log_interval(RansCoder* coder, uint32_t start, uint32_t width) {
    ARRAY_PUSH(*coder->log, (RansInterval){(uint16_t)start, (uint16_t)width});
}

static uint32_t code_small_uniform(RansCoder* coder, uint32_t limit, uint32_t value) {
    if (!is_encoding(coder))
        value = (coder->state & (RANS_PROBABILITY_SCALE - 1)) * limit >> RANS_PROBABILITY_BITS;
    uint32_t start = ((value << RANS_PROBABILITY_BITS) + limit - 1) / limit;
    uint32_t end = (((value + 1) << RANS_PROBABILITY_BITS) + limit - 1) / limit;
    rans_code_interval(coder, start, end - start);
    return value;
}

uint32_t code_uniform(RansCoder* coder, uint32_t limit, uint32_t value) {
    if (limit <= 1)
        return 0;
    uint32_t shift = 0, result = 0;
    for (; (limit - 1) >> shift >> MAX_UNIFORM_BITS; shift += 8)
        result |= code_small_uniform(coder, 256, value >> shift & 255) << shift;
    result |= code_small_uniform(coder, ((limit - 1) >> shift) + 1, value >> shift) << shift;
    coder->has_failed |= result >= limit;
    return result < limit ? result : 0;
}

uint32_t code_integer(RansCoder* coder, SymbolModel* length_model, uint32_t value) {
    uint32_t value_length = get_bit_length(value);
    uint32_t length = code_symbol(coder, length_model, MIN(value_length, LAST_SYMBOL));
    if (length == LAST_SYMBOL) {
        while (length < 31 && code_uniform(coder, 2, value_length > length))
            length++;
    }
    uint32_t leading_bit = 1u << length >> 1;
    return leading_bit + code_uniform(coder, leading_bit, value - leading_bit);
}
