// A seeded random number generator with the same output on every platform: SplitMix64, from Steele, Lea and Flood,
// "Fast Splittable Pseudorandom Number Generators" (2014).
#pragma once

#include <stdint.h>

/// Any value is a valid seed: `Random random = {seed};`.
typedef struct Random {
    uint64_t state;
} Random;

static inline uint32_t random_next_uint32(Random* random) {
    random->state += 0x9e3779b97f4a7c15u;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return (uint32_t)(bits >> 32);
}

/// Returns an integer in [0, `limit`).
static inline uint32_t random_next_below(Random* random, uint32_t limit) {
    return (uint32_t)(((uint64_t)random_next_uint32(random) * limit) >> 32);
}

/// Returns a uniformly distributed value from `low` to `high`.
static inline float random_next_float(Random* random, float low, float high) {
    return low + (high - low) * ((float)(random_next_uint32(random) >> 8) * 0x1p-24f);
}
