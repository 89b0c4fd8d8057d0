// A source that consists of several parts numbers its vertices and triangles consecutively across them. This module
// splits a range of such indices at the part boundaries.
#pragma once

#include "base/memory.h"

#include <stdckdint.h>
#include <stdint.h>

/// The exclusive end index of each part, in nondecreasing order. Each part starts at the end of the previous one.
typedef ARRAY(uint32_t) PartEnds;

/// The intersection of a requested range with one part.
typedef struct PartRange {
    size_t part_index;
    uint32_t first; ///< relative to the start of the part
    uint32_t count;
    uint32_t output_offset; ///< relative to the start of the requested range
} PartRange;

static inline uint32_t part_ends_get_start(const PartEnds* ends, size_t part_index) {
    return part_index > 0 ? ends->items[part_index - 1] : 0;
}

/// Advances `range`, which must start zero-initialized, to the next part of the `count` items from index `first`.
/// Returns false when no items remain.
static inline bool part_ends_next_range(const PartEnds* ends, uint32_t first, uint32_t count, PartRange* range) {
    range->output_offset += range->count;
    if (range->output_offset == count)
        return false;
    uint32_t index = first + range->output_offset;
    // Binary search for the first part that ends after `index`.
    for (size_t high = ends->count - 1; ends->items[range->part_index] <= index;) {
        size_t middle = (range->part_index + high) / 2;
        if (ends->items[middle] > index)
            high = middle;
        else
            range->part_index = middle + 1;
    }
    range->first = index - part_ends_get_start(ends, range->part_index);
    range->count = MIN(count - range->output_offset, ends->items[range->part_index] - index);
    return true;
}

/// Appends a part of `count` items, and adds `count` to `*total_count`. Returns false if the sum overflows.
static inline bool part_ends_append(PartEnds* ends, uint32_t* total_count, uint32_t count) {
    bool has_overflowed = ckd_add(total_count, *total_count, count);
    ARRAY_PUSH(*ends, *total_count);
    return !has_overflowed;
}

/// Replaces the item count of each part in `ends` with its prefix sum, and returns the total. The ends are valid only
/// if the total fits in 32 bits.
static inline uint64_t part_ends_accumulate_counts(PartEnds* ends) {
    uint64_t total_count = 0;
    for (size_t i = 0; i < ends->count; i++) {
        total_count += ends->items[i];
        ends->items[i] = (uint32_t)total_count;
    }
    return total_count;
}
