// ANS is last in, first out, so both streams are written from their last entries to their first.
#include "encoder/stream_writer.h"

#include <assert.h>

constexpr int BIT_COUNT_SHIFT = TABLE_BITS + 1;

// Returns 256 * log2(value), computed by repeated squaring because the C library's result may differ between platforms.
static uint32_t get_fixed_log2(uint32_t value) {
    uint32_t result = get_bit_length(value) - 1;
    uint32_t mantissa = value << (15 - result);
    for (int i = 0; i < 8; i++) {
        mantissa = mantissa * mantissa >> 15;
        result = 2 * result + (mantissa >> 16);
        mantissa >>= mantissa >> 16;
    }
    return result;
}

static uint32_t find_token(uint32_t value) {
    uint32_t token = TOKEN_ESCAPE;
    while (token_get_base(token) > value)
        token--;
    return token;
}

static void invert_table(EncodingTables* tables, uint32_t table, const Transition transitions[TABLE_STATE_COUNT]) {
    uint32_t counts[TOKEN_COUNT] = {};
    uint32_t next_indices[TOKEN_COUNT] = {table * TABLE_STATE_COUNT};
    for (uint32_t state = 0; state < TABLE_STATE_COUNT; state++)
        counts[find_token(transitions[state].base)]++;
    for (uint32_t token = 1; token < TOKEN_COUNT; token++)
        next_indices[token] = next_indices[token - 1] + counts[token - 1];
    for (uint32_t value = 0; value <= ESCAPE_BASE; value++) {
        uint32_t token = counts[find_token(value)] ? find_token(value) : TOKEN_ESCAPE;
        uint32_t count = counts[token];
        uint32_t max_bit_count = TABLE_BITS + 1 - get_bit_length(count);
        tables->tokens[table][value] =
            (TokenEncoding){.bit_count_bias = (int16_t)((max_bit_count << BIT_COUNT_SHIFT) - (count << max_bit_count)),
                            .state_index_bias = (int16_t)(next_indices[token] - count),
                            .state_count = (uint16_t)count,
                            .base = (uint8_t)token_get_base(token),
                            .value_bits = (uint8_t)token_get_value_bits(token)};
    }
    for (uint32_t state = 0; state < TABLE_STATE_COUNT; state++)
        tables->states[next_indices[find_token(transitions[state].base)]++] = (uint16_t)(TABLE_STATE_COUNT + state);
}

void encoding_tables_fill(EncodingTables* tables) {
    ResidualTables* decoding_tables = ALLOCATE(ResidualTables, 1);
    residual_tables_fill(decoding_tables);
    for (uint32_t table = 0; table < TABLE_COUNT; table++)
        invert_table(tables, table, decoding_tables->transitions[table]);
    for (uint32_t count = 1; count <= TABLE_STATE_COUNT; count++)
        tables->logarithms[count] = (uint16_t)get_fixed_log2(count);
    free(decoding_tables);
}

// A residual split into its token and the uncoded bits that follow the token.
typedef struct TokenizedResidual {
    const TokenEncoding* token;
    uint32_t bit_count;
    uint64_t bits;
} TokenizedResidual;

static inline TokenizedResidual tokenize_residual(const EncodingTables* tables, ResidualDistribution distribution,
                                                  uint32_t value) {
    const TokenEncoding* token =
        &tables->tokens[distribution.table_index][MIN(value >> distribution.shift, ESCAPE_BASE)];
    if (__builtin_expect(token->base != ESCAPE_BASE, true))
        return (TokenizedResidual){token, token->value_bits + distribution.shift,
                                   value - ((uint32_t)token->base << distribution.shift)};
    uint32_t length = get_bit_length(value);
    return (TokenizedResidual){token, ESCAPE_LENGTH_BITS + length, (uint64_t)value << ESCAPE_LENGTH_BITS | length};
}

uint32_t get_residual_cost(const EncodingTables* tables, ResidualDistribution distribution, uint32_t value) {
    TokenizedResidual tokenized = tokenize_residual(tables, distribution, value);
    return 256 * (TABLE_BITS + tokenized.bit_count) - tables->logarithms[tokenized.token->state_count];
}

// A bit writer that advances toward the start of its buffer.
typedef struct BackwardBitWriter {
    uint8_t* start; ///< The first complete byte.
    uint64_t pending;
    uint32_t pending_count;
} BackwardBitWriter;

static inline void prepend_bits(BackwardBitWriter* stream, uint64_t bits, uint32_t count) {
    stream->pending = stream->pending << count | bits;
    stream->pending_count += count;
    uint64_t aligned_bits = stream->pending << 1 << (63 - stream->pending_count);
    memcpy(stream->start - sizeof aligned_bits, &aligned_bits, sizeof aligned_bits);
    stream->start -= stream->pending_count / 8;
    stream->pending_count %= 8;
}

void write_residual_stream(const EncodingTables* tables, const ScaleMapping mappings[CHANNEL_COUNT],
                           const Residual* residuals, size_t count, ByteBuffer* buffer) {
    ResidualDistribution distributions[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT];
    distributions_fill(mappings, distributions);
    ARRAY_RESIZE(*buffer, (count + 2) * sizeof(uint64_t));
    uint8_t* end = buffer->items + buffer->count;
    BackwardBitWriter stream = {.start = end};
    uint32_t state = TABLE_STATE_COUNT;
    for (const Residual* residual = residuals + count; residual > residuals;) {
        residual--;
        ResidualDistribution distribution = distributions[residual->channel][residual->magnitude_class];
        TokenizedResidual tokenized = tokenize_residual(tables, distribution, residual->value);

        // Renormalization outputs low bits until the state is in [state_count, 2 * state_count) of the token.
        uint32_t state_bit_count = (state + tokenized.token->bit_count_bias) >> BIT_COUNT_SHIFT;
        prepend_bits(&stream, tokenized.bits << state_bit_count | (state & ((1u << state_bit_count) - 1)),
                     tokenized.bit_count + state_bit_count);
        state = tables->states[tokenized.token->state_index_bias + (int32_t)(state >> state_bit_count)];
    }
    prepend_bits(&stream, (state - TABLE_STATE_COUNT) << 1 | 1, TABLE_BITS + 1);
    prepend_bits(&stream, 0, -stream.pending_count % 8);
    buffer->count = (size_t)(end - stream.start);
    memmove(buffer->items, stream.start, buffer->count);
}

void write_symbol_stream(const RansIntervalLog* log, ByteBuffer* buffer) {
    uint32_t state = RANS_STATE_MIN;
    ARRAY_RESERVE(*buffer, buffer->count + log->count * sizeof(uint16_t) + sizeof state);
    uint8_t* end = buffer->items + buffer->count;
    for (const RansInterval* interval = log->items + log->count; interval > log->items;) {
        interval--;
        uint32_t start = interval->start;
        uint32_t width = interval->width;
        assert(width > 0);
        uint32_t must_renormalize = state >> (32 - RANS_PROBABILITY_BITS) >= width;
        memcpy(end, &state, sizeof(uint16_t));
        end += must_renormalize * sizeof(uint16_t);
        state >>= 16 * must_renormalize;
        // Multiplying by a reciprocal keeps the division out of the state's dependency chain. The result is exact for
        // any state below `width << 17`.
        uint32_t quotient = (uint32_t)(state * (uint64_t)((int64_t)(0x1p47 / width) + 1) >> 47);
        state += start + quotient * (RANS_PROBABILITY_SCALE - width);
    }
    memcpy(end, &state, sizeof state);
    buffer->count = (size_t)(end - buffer->items) + sizeof state;
}
