// Growable arrays of 32-bit indices, which also serve as open-addressing hash tables.
#pragma once

#include "base/memory.h"

#include <stdint.h>

constexpr uint32_t NO_INDEX = UINT32_MAX;

typedef ARRAY(uint32_t) IndexArray;

/// Sets the first `count` elements of `indices` to `NO_INDEX`.
static inline void indices_clear(uint32_t* indices, size_t count) {
    memset(indices, 0xff, count * sizeof *indices);
}

/// Empties `table`, and resizes it to a power of two with at least three slots for each of `entry_count` entries.
static inline void hash_table_clear(IndexArray* table, size_t entry_count) {
    size_t slot_count = 16;
    while (slot_count < entry_count * 3)
        slot_count *= 2;
    ARRAY_RESIZE(*table, slot_count);
    indices_clear(table->items, slot_count);
}
