#include "texture/coverage.h"

#include "base/hash.h"
#include "base/simd.h"

#include <math.h>
#include <string.h>

// A word holds a rectangle of 16 x 4 texels, so that a small triangle requires few atomic writes.
constexpr int WORD_WIDTH = 16;
constexpr int WORD_HEIGHT = 4;
constexpr size_t WORD_BITS = 64;
// A triangle that spans fewer rows is rasterized in about the time of a cache lookup.
constexpr int MIN_CACHED_ROWS = 32;

Coverage coverage_create(int width, int height) {
    size_t words_per_row = ((size_t)width + WORD_WIDTH - 1) / WORD_WIDTH;
    size_t word_count = words_per_row * (((size_t)height + WORD_HEIGHT - 1) / WORD_HEIGHT);
    size_t summary_count = word_count / WORD_BITS + 1;
    return (Coverage){
        .width = width,
        .height = height,
        .words_per_row = words_per_row,
        .word_count = word_count,
        .words = ALLOCATE_ZEROED(uint64_t, word_count),
        .summary_count = summary_count,
        .full_words = ALLOCATE_ZEROED(uint64_t, summary_count),
        .marked_hashes = ALLOCATE_ZEROED(uint64_t, summary_count),
    };
}

size_t coverage_get_heap_bytes(const Coverage* coverage) {
    return (coverage->word_count + 2 * coverage->summary_count) * sizeof(uint64_t);
}

void coverage_destroy(Coverage* coverage) {
    free(coverage->words);
    free(coverage->full_words);
    free(coverage->marked_hashes);
    *coverage = (Coverage){};
}

static inline uint64_t* get_word(const Coverage* coverage, unsigned column, unsigned row) {
    return &coverage->words[row / WORD_HEIGHT * coverage->words_per_row + column / WORD_WIDTH];
}

static inline f32x4 clamp_lanes(f32x4 values, int max_value) {
    return f32x4_min(f32x4_max(values, f32x4_splat(0)), f32x4_splat((float)max_value));
}

// Clamps a coordinate to [0, `size` - 1] and truncates it.
static inline unsigned to_texel_index(float coordinate, int size) {
    return (unsigned)clamp_lanes(f32x4_splat(coordinate), size - 1)[0];
}

static inline void mark_bits(const Coverage* coverage, uint64_t* word, uint64_t bits) {
    if (!(bits & ~__atomic_load_n(word, __ATOMIC_RELAXED)))
        return;
    size_t word_index = (size_t)(word - coverage->words);
    if (__atomic_or_fetch(word, bits, __ATOMIC_RELAXED) == UINT64_MAX)
        __atomic_fetch_or(&coverage->full_words[word_index / WORD_BITS], 1ull << word_index % WORD_BITS,
                          __ATOMIC_RELAXED);
}

// Returns how many consecutive words from `word` on are full, up to the end of one element of `full_words`.
static inline int count_full_words(const Coverage* coverage, const uint64_t* word) {
    size_t word_index = (size_t)(word - coverage->words);
    uint64_t full_bits = __atomic_load_n(&coverage->full_words[word_index / WORD_BITS], __ATOMIC_RELAXED);
    return __builtin_ctzg(~(full_bits >> word_index % WORD_BITS), (int)WORD_BITS);
}

// Marks the columns from `span_begins[i]` up to `span_ends[i]` in row `top` + i, for the four rows of a word.
static inline void mark_spans(const Coverage* coverage, int top, f32x4 span_begins, f32x4 span_ends) {
    int max_end = (int)-f32x4_reduce_min(-span_ends);
    for (int left = (int)f32x4_reduce_min(span_begins) & -WORD_WIDTH; left < max_end;) {
        uint64_t* word = get_word(coverage, (unsigned)left, (unsigned)top);
        int full_count = count_full_words(coverage, word);
        if (full_count > 0) {
            left += full_count * WORD_WIDTH;
            continue;
        }
        i32x4 begins = __builtin_convertvector(clamp_lanes(span_begins - (float)left, WORD_WIDTH), i32x4);
        i32x4 ends = __builtin_convertvector(clamp_lanes(span_ends - (float)left, WORD_WIDTH), i32x4);
        uint64_t bits = 0;
        for (int row = 0; row < WORD_HEIGHT; row++) {
            uint64_t row_bits = (~0u << begins[row]) & ~(~0u << ends[row]);
            bits |= row_bits << (row * WORD_WIDTH);
        }
        mark_bits(coverage, word, bits);
        left += WORD_WIDTH;
    }
}

static inline void mark_texel(const Coverage* coverage, unsigned column, unsigned row) {
    uint64_t bit = 1ull << (row % WORD_HEIGHT * WORD_WIDTH + column % WORD_WIDTH);
    mark_bits(coverage, get_word(coverage, column, row), bit);
}

// Returns false if the triangle is already in `marked_hashes`, as it is for all but the first instance of a mesh.
static bool insert_triangle_hash(const Coverage* coverage, const TexelPoint corners[3]) {
    uint64_t hash = 1;
    for (int i = 0; i < 3; i++) {
        uint64_t corner_bits;
        memcpy(&corner_bits, &corners[i], sizeof corner_bits);
        hash = hash_mix(hash + corner_bits);
    }
    return __atomic_exchange_n(&coverage->marked_hashes[hash % coverage->summary_count], hash, __ATOMIC_RELAXED) !=
           hash;
}

// A scanline rasterizer that processes four rows at once, one in each lane.
void coverage_mark_triangle(const Coverage* coverage, const TexelPoint corners[3]) {
    TexelPoint a = corners[0], b = corners[1], c = corners[2];
    const f32x4 corner_ys = {a.y, b.y, c.y, c.y};
    int first_row = (int)to_texel_index(f32x4_reduce_min(corner_ys), coverage->height);
    int last_row = (int)to_texel_index(-f32x4_reduce_min(-corner_ys), coverage->height);
    if (last_row - first_row >= MIN_CACHED_ROWS && !insert_triangle_hash(coverage, corners))
        return;
    for (int top = first_row & -WORD_HEIGHT; top <= last_row; top += WORD_HEIGHT) {
        f32x4 y = (float)top + (f32x4){0.5f, 1.5f, 2.5f, 3.5f};
        f32x4 left = f32x4_splat(INFINITY), right = f32x4_splat(-INFINITY);
#pragma GCC unroll 3
        for (int edge = 0; edge < 3; edge++) {
            TexelPoint start = corners[edge], end = corners[edge == 2 ? 0 : edge + 1];
            i32x4 crosses_row = (start.y <= y) ^ (end.y <= y);
            f32x4 x = start.x + (end.x - start.x) * (y - start.y) / (end.y - start.y);
            left = f32x4_min(left, f32x4_select(crosses_row, x, left));
            right = f32x4_max(right, f32x4_select(crosses_row, x, right));
        }
        mark_spans(coverage, top, clamp_lanes(left + 0.5f, coverage->width - 1),
                   clamp_lanes(right + 0.5f, coverage->width));
    }
    mark_texel(coverage, to_texel_index((a.x + b.x + c.x) / 3, coverage->width),
               to_texel_index((a.y + b.y + c.y) / 3, coverage->height));
}

// Returns a word whose byte i is 255 if bit i of `bits` is set, and 0 otherwise.
static inline uint64_t expand_bits_to_bytes(uint8_t bits) {
    constexpr uint64_t one_per_byte = 0x0101010101010101;
    uint64_t isolated_bits = (bits * one_per_byte) & 0x8040201008040201; // byte i keeps only bit i
    uint64_t carried_bits = isolated_bits + 0x7f * one_per_byte;         // a nonzero byte carries into its top bit
    return ((carried_bits >> 7) & one_per_byte) * UINT8_MAX;
}

void coverage_expand_row(const Coverage* coverage, int row, uint8_t* row_coverage) {
    const uint64_t* words = get_word(coverage, 0, (unsigned)row);
    for (int left = 0; left < coverage->width; left += WORD_WIDTH) {
        uint64_t bits = words[left / WORD_WIDTH] >> (row % WORD_HEIGHT * WORD_WIDTH);
        const uint64_t bytes[2] = {expand_bits_to_bytes((uint8_t)bits), expand_bits_to_bytes((uint8_t)(bits >> 8))};
        if (left + WORD_WIDTH <= coverage->width)
            memcpy(row_coverage + left, bytes, WORD_WIDTH);
        else
            memcpy(row_coverage + left, bytes, (size_t)(coverage->width - left));
    }
}
