// Entropy-codes the logged symbols and residuals of a page.
#pragma once

#include "codec/residuals.h"
#include "format/bytes.h"

/// Describes how one tANS table encodes a value. A token without states in the table is replaced by the escape token.
typedef struct TokenEncoding {
    /// The number of state bits to output is `(state + bit_count_bias) >> (TABLE_BITS + 1)`.
    int16_t bit_count_bias;
    /// Adding this to the state's remaining bits gives the index of the next state in `states`.
    int16_t state_index_bias;
    uint16_t state_count; ///< The number of states that the token has.
    uint8_t base, value_bits;
} TokenEncoding;

/// The inverse of `ResidualTables`.
typedef struct EncodingTables {
    TokenEncoding tokens[TABLE_COUNT][ESCAPE_BASE + 1]; ///< Indexed by table and value.
    uint16_t states[TABLE_COUNT * TABLE_STATE_COUNT];   ///< Each state is biased by TABLE_STATE_COUNT.
    uint16_t logarithms[TABLE_STATE_COUNT + 1];         ///< `log2(state_count)` in 1/256 bits.
} EncodingTables;

void encoding_tables_fill(EncodingTables* tables);

/// Returns the cost of `value` under `distribution` in 1/256 bits, averaged over all states.
uint32_t get_residual_cost(const EncodingTables* tables, ResidualDistribution distribution, uint32_t value);

/// Replaces the content of `buffer` with the residual stream.
void write_residual_stream(const EncodingTables* tables, const ScaleMapping mappings[CHANNEL_COUNT],
                           const Residual* residuals, size_t count, ByteBuffer* buffer);

/// Appends the symbol stream to `buffer`.
void write_symbol_stream(const RansIntervalLog* log, ByteBuffer* buffer);
