#include "codec/residuals.h"

// Returns the unnormalized density of Student's t distribution with 1, 3, 7 or 31 degrees of freedom. These exponents
// need only repeated squaring, so the result is the same on every platform.
static f32x4 get_density(uint32_t tail, f32x4 x) {
    uint32_t squaring_count = tail + (tail == TAIL_COUNT - 1);
    f32x4 value = 1 / (1 + x * x / (float)((2 << squaring_count) - 1));
    for (uint32_t i = 0; i < squaring_count; i++) {
        value = f32x4_max(value, f32x4_splat(1e-9f));
        value *= value;
    }
    return value;
}

// Assigns a table's states to the tokens in proportion to their probabilities. The values of a token that gets no state
// are coded with the escape token.
static void count_states(uint32_t tail, uint32_t scale, uint32_t counts[TOKEN_COUNT]) {
    float width = (scale % 2 ? 0.35355339f : 0.25f) * (float)(1 << scale / 2);
    float masses[TOKEN_COUNT];
    float total = 0;
    for (uint32_t token = 0; token < TOKEN_COUNT; token++) {
        float start = (float)token_get_base(token), span = (float)(1 << token_get_value_bits(token));
        f32x4 samples = get_density(tail, (start + span * (f32x4){0.125f, 0.375f, 0.625f, 0.875f}) / width);
        masses[token] = (samples[0] + samples[1] + samples[2] + samples[3]) * span;
        total += masses[token];
    }
    counts[0] = TABLE_STATE_COUNT;
    for (uint32_t token = 1; token < TOKEN_COUNT; token++) {
        counts[token] = (uint32_t)(masses[token] / total * TABLE_STATE_COUNT + 0.75f);
        counts[token] += token == TOKEN_ESCAPE && counts[token] == 0;
        counts[0] -= counts[token];
    }
}

static void fill_table(const uint32_t counts[TOKEN_COUNT], Transition table[TABLE_STATE_COUNT]) {
    // A stride close to the table size divided by the golden ratio distributes each token's states evenly.
    constexpr uint32_t STRIDE = 317;
    uint8_t tokens[TABLE_STATE_COUNT];
    uint32_t next_ranks[TOKEN_COUNT], state = 0;
    for (uint32_t token = 0; token < TOKEN_COUNT; token++) {
        next_ranks[token] = counts[token];
        for (uint32_t i = 0; i < counts[token]; i++) {
            tokens[state] = (uint8_t)token;
            state = (state + STRIDE) % TABLE_STATE_COUNT;
        }
    }
    for (state = 0; state < TABLE_STATE_COUNT; state++) {
        uint32_t token = tokens[state];
        uint32_t rank = next_ranks[token]++;
        uint32_t state_bits = TABLE_BITS + 1 - get_bit_length(rank);
        uint32_t value_bits = token_get_value_bits(token);
        table[state] = (Transition){(uint16_t)((rank << state_bits) - TABLE_STATE_COUNT),
                                    (uint8_t)token_get_base(token), (uint8_t)(state_bits + 16 * value_bits)};
    }
}

void residual_tables_fill(ResidualTables* tables) {
    for (uint32_t table = 0; table < TABLE_COUNT; table++) {
        uint32_t counts[TOKEN_COUNT];
        count_states(table / TABLE_SCALE_COUNT, table % TABLE_SCALE_COUNT, counts);
        fill_table(counts, tables->transitions[table]);
    }
    for (uint32_t bits = 0; bits < 64; bits++)
        tables->masks[bits] = (uint32_t)((1ull << bits) - 1);
}

void code_scale_mappings(RansCoder* coder, ScaleMapping mappings[CHANNEL_COUNT]) {
    for (ScaleMapping* mapping = mappings; mapping < mappings + CHANNEL_COUNT; mapping++) {
        mapping->is_used = code_uniform(coder, 2, mapping->is_used);
        if (!mapping->is_used)
            continue;
        mapping->tail = (uint8_t)code_uniform(coder, TAIL_COUNT, mapping->tail);
        mapping->slope = (uint8_t)code_uniform(coder, SLOPE_ONE + 1, mapping->slope);
        uint32_t offset = code_uniform(coder, OFFSET_MAX - OFFSET_MIN + 1, (uint32_t)(mapping->offset - OFFSET_MIN));
        mapping->offset = (int16_t)((int32_t)offset + OFFSET_MIN);
    }
}

void distributions_fill(const ScaleMapping mappings[CHANNEL_COUNT],
                        ResidualDistribution distributions[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT]) {
    for (uint32_t channel = 0; channel < CHANNEL_COUNT; channel++) {
        if (!mappings[channel].is_used)
            memset(distributions[channel], 0, sizeof distributions[channel]);
        for (uint32_t magnitude_class = 0; mappings[channel].is_used && magnitude_class < MAGNITUDE_CLASS_COUNT;
             magnitude_class++)
            distributions[channel][magnitude_class] =
                get_distribution(mappings[channel].tail, get_scale(mappings[channel], magnitude_class));
    }
}

ResidualCoder residual_coder_open(const ResidualTables* tables, const ScaleMapping mappings[CHANNEL_COUNT],
                                  ResidualDistribution distributions[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT],
                                  const uint8_t* bytes, size_t length) {
    distributions_fill(mappings, distributions);
    // The stream is written backward, so its padding is at the start: up to seven zero bits, then a one bit.
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    uint32_t padding_bits = (uint32_t)__builtin_ctz(word | 0x80) + 1;
    return (ResidualCoder){
        .tables = tables,
        .distributions = (const ResidualDistribution(*)[MAGNITUDE_CLASS_COUNT])distributions,
        .bytes = bytes,
        .bit_offset = padding_bits + TABLE_BITS,
        .bit_count = (uint32_t)length * 8,
        .state = (word >> padding_bits) % TABLE_STATE_COUNT,
    };
}
