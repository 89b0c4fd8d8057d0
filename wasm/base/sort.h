// A stable sort by 64-bit keys.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct SortEntry {
    uint64_t key;
    uint32_t value;
} SortEntry;

/// Sorts `entries` by ascending key. The sort is stable, so the result is the same on every platform.
void sort_entries(SortEntry* entries, size_t count);

/// Returns a key that sorts in the same order as `value`, which must not be negative.
static inline uint64_t sort_key_from_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
