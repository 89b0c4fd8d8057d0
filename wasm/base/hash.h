// Hash functions for hash tables, and for pseudo-random numbers that depend only on a key.
#pragma once

#include <stdint.h>

/// Returns the SplitMix64 finalizer of `key`: a bijection in which every output bit depends on every input bit.
static inline uint64_t hash_mix(uint64_t key) {
    key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
    key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
    return key ^ (key >> 31);
}

/// Returns `slot_value`, which must be below 2^31, or `fallback` if the slot is empty (UINT32_MAX). It is branch-free
/// because occupancy is unpredictable, and compilers turn the plain conditional into a branch.
static inline uint32_t hash_slot_get_or(uint32_t slot_value, uint32_t fallback) {
    return slot_value + ((fallback + 1) & (0 - (slot_value >> 31)));
}

/// Returns a hash of a quantized position.
static inline uint64_t hash_position(const int32_t position[3]) {
    uint64_t xy = (uint64_t)(uint32_t)position[0] << 32 | (uint32_t)position[1];
    return hash_mix(xy + (uint32_t)position[2] * (uint64_t)0x9e3779b97f4a7c15);
}
