// The vertices or triangles of a source are divided into slices, each of which one thread reads. A slice is read in
// ranges that are small enough for a buffer on the stack.
#pragma once

#include "base/memory.h"
#include "input/mesh_source.h"

constexpr int MAX_RANGE_LENGTH = 256;
constexpr uint32_t MIN_SLICE_LENGTH = 1 << 15;
/// Each slice may add a segment to every chunk's bucket, and the lists of segments stay in memory.
constexpr uint32_t MAX_SLICE_COUNT = 512;

typedef struct Slices {
    uint32_t item_count;
    uint32_t items_per_slice;
    uint32_t count;
} Slices;

typedef struct ItemRange {
    uint32_t first, count;
} ItemRange;

static inline Slices slices_create(uint32_t item_count) {
    uint32_t items_per_slice = MAX(item_count / MAX_SLICE_COUNT + 1, MIN_SLICE_LENGTH);
    return (Slices){item_count, items_per_slice, item_count / items_per_slice + 1};
}

/// Advances `range`, which starts zero-initialized, through a slice. At the end of the slice, it releases the mapped
/// pages of `source` and returns false.
static inline bool slices_advance_range(const MeshSource* source, const Slices* slices, size_t slice_index,
                                        ItemRange* range) {
    size_t end = MIN((slice_index + 1) * slices->items_per_slice, (size_t)slices->item_count);
    range->first = range->count ? range->first + range->count : (uint32_t)(slice_index * slices->items_per_slice);
    range->count = (uint32_t)MIN(end - range->first, (size_t)MAX_RANGE_LENGTH);
    if (range->count == 0 && source->release_pages)
        source->release_pages(source->user_data);
    return range->count > 0;
}
