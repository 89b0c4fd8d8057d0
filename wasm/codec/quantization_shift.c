// All vertices of a group's output have the same shifts, except those that were locked, which are on its border. A zone
// is the output of one child. For vertices in the interior of a zone, only the run length up to the next change is
// coded.
#include "codec/quantization_shift.h"

// These are the numbers of valid shifts of each attribute, which are the radixes of the packed value.
constexpr uint32_t COLOR_RADIX = 5;
constexpr uint32_t POSITION_RADIX = 30;
constexpr uint32_t NORMAL_RADIX = 9;
constexpr uint32_t UV_RADIX = 29;
constexpr uint32_t PACKED_LIMIT = COLOR_RADIX * POSITION_RADIX * NORMAL_RADIX * UV_RADIX;

// Child indices map to zones modulo this count.
constexpr int ZONE_COUNT = 32;
// The last symbol means that the value is not in the move-to-front cache.
constexpr int CACHE_SIZE = MODEL_SYMBOL_COUNT - 1;

typedef struct MoveToFrontCache {
    SymbolModel models[2];
    uint32_t values[CACHE_SIZE + 1];
} MoveToFrontCache;

static uint32_t shifts_to_word(QuantizationShifts shifts) {
    uint32_t word;
    memcpy(&word, &shifts, sizeof word);
    return word;
}

static uint32_t code_literal(RansCoder* coder, uint32_t word) {
    QuantizationShifts value;
    memcpy(&value, &word, sizeof value);
    uint32_t packed =
        ((value.color * POSITION_RADIX + value.position) * NORMAL_RADIX + value.normal) * UV_RADIX + value.uv;
    packed = code_uniform(coder, PACKED_LIMIT, packed);
    return shifts_to_word((QuantizationShifts){
        .position = (uint8_t)(packed / (NORMAL_RADIX * UV_RADIX) % POSITION_RADIX),
        .normal = (uint8_t)(packed / UV_RADIX % NORMAL_RADIX),
        .uv = (uint8_t)(packed % UV_RADIX),
        .color = (uint8_t)(packed / (POSITION_RADIX * NORMAL_RADIX * UV_RADIX)),
    });
}

static uint32_t code_with_cache(RansCoder* coder, MoveToFrontCache* cache, bool is_border, uint32_t word) {
    uint32_t rank = 0;
    while (is_encoding(coder) && rank < CACHE_SIZE && cache->values[rank] != word)
        rank++;
    rank = code_symbol(coder, &cache->models[is_border], rank);
    word = rank < CACHE_SIZE ? cache->values[rank] : code_literal(coder, word);
    for (; rank > 0; rank--)
        cache->values[rank] = cache->values[rank - 1];
    cache->values[0] = word;
    return word;
}

// Sets, for each vertex, one bit for each zone that has a triangle at it. A border vertex gets all bits.
static void compute_zone_masks(const Traversal* traversal, const PageCluster* clusters, uint32_t* zone_masks) {
    for (uint32_t v = 0; v < traversal->vertex_count; v++)
        zone_masks[v] = 0u - stencil_is_on_border(&traversal->stencils.items[v]);
    for (uint32_t t = 1; t <= traversal->triangle_count; t++) {
        TraversalTriangle triangle = traversal->triangles.items[t];
        uint32_t bit = 1u << clusters[triangle.cluster].child_index % ZONE_COUNT;
        for (int k = 0; k < 3; k++)
            zone_masks[triangle.vertices[k]] |= bit;
    }
}

static bool is_zone_interior(uint32_t zone_masks) {
    return zone_masks != 0 && (zone_masks & (zone_masks - 1)) == 0;
}

// Codes how many consecutive interior vertices, from index `first` on, repeat the previous shifts of their zone.
static uint32_t code_run_length(RansCoder* coder, SymbolModel* model, const uint32_t* zone_masks,
                                const Vertex* vertices, uint32_t first, uint32_t vertex_count,
                                const uint32_t previous_words[ZONE_COUNT]) {
    uint32_t run_length = 0;
    for (uint32_t v = first; is_encoding(coder) && v < vertex_count; v++) {
        if (is_zone_interior(zone_masks[v]) &&
            shifts_to_word(vertices[v].shifts) != previous_words[__builtin_ctz(zone_masks[v])])
            break;
        run_length += is_zone_interior(zone_masks[v]);
    }
    return code_integer(coder, model, run_length);
}

void code_quantization_shifts(RansCoder* coder, const Traversal* traversal, const PageCluster* clusters,
                              uint32_t* zone_masks, Vertex* vertices) {
    uint32_t vertex_count = traversal->vertex_count;
    uint32_t combined_shifts = 0;
    for (uint32_t v = 0; is_encoding(coder) && v < vertex_count; v++)
        combined_shifts |= shifts_to_word(vertices[v].shifts);
    if (!code_uniform(coder, 2, combined_shifts != 0))
        return;
    compute_zone_masks(traversal, clusters, zone_masks);
    MoveToFrontCache cache = {};
    symbol_model_fill(cache.models, 2, 0xf8643223);
    SymbolModel run_model = symbol_model_create(0x8666666a);
    uint32_t previous_words[ZONE_COUNT] = {};
    uint32_t run_length = code_run_length(coder, &run_model, zone_masks, vertices, 0, vertex_count, previous_words);
    for (uint32_t v = 0; v < vertex_count; v++) {
        uint32_t word = shifts_to_word(vertices[v].shifts);
        if (!is_zone_interior(zone_masks[v])) {
            word = code_with_cache(coder, &cache, zone_masks[v] == UINT32_MAX, word);
        } else if (run_length > 0) {
            run_length--;
            word = previous_words[__builtin_ctz(zone_masks[v])];
        } else {
            word = code_with_cache(coder, &cache, false, word);
            previous_words[__builtin_ctz(zone_masks[v])] = word;
            run_length = code_run_length(coder, &run_model, zone_masks, vertices, v + 1, vertex_count, previous_words);
        }
        memcpy(&vertices[v].shifts, &word, sizeof word);
    }
}
