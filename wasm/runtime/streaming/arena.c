#include "runtime/streaming/arena.h"

#include <assert.h>

static void remove_free_range(Arena* arena, size_t index) {
    VertexRange* ranges = arena->free_ranges.items;
    arena->free_ranges.count--;
    memmove(ranges + index, ranges + index + 1, (arena->free_ranges.count - index) * sizeof *ranges);
}

bool arena_allocate(Arena* arena, uint32_t count, uint32_t* first) {
    *first = 0;
    if (count == 0)
        return true;
    for (size_t index = 0; index < arena->free_ranges.count; index++) {
        VertexRange* range = &arena->free_ranges.items[index];
        if (range->count < count)
            continue;
        *first = range->first;
        *range = (VertexRange){range->first + count, range->count - count};
        if (range->count == 0)
            remove_free_range(arena, index);
        return true;
    }
    return false;
}

// Merges the free range at `index` with the next one, if they are adjacent.
static void merge_with_next(Arena* arena, size_t index) {
    VertexRange* ranges = arena->free_ranges.items;
    if (index + 1 < arena->free_ranges.count && ranges[index].first + ranges[index].count == ranges[index + 1].first) {
        ranges[index].count += ranges[index + 1].count;
        remove_free_range(arena, index + 1);
    }
}

void arena_free(Arena* arena, VertexRange range) {
    if (range.count == 0)
        return;
    assert(range.first + range.count <= arena->capacity);
    size_t index = arena->free_ranges.count;
    ARRAY_PUSH(arena->free_ranges, range);
    VertexRange* ranges = arena->free_ranges.items;
    for (; index > 0 && ranges[index - 1].first > range.first; index--)
        ranges[index] = ranges[index - 1];
    ranges[index] = range;
    merge_with_next(arena, index);
    if (index > 0)
        merge_with_next(arena, index - 1);
}

void arena_reset(Arena* arena, uint32_t used_count, uint32_t capacity) {
    assert(used_count <= capacity);
    arena->capacity = capacity;
    arena->free_ranges.count = 0;
    arena_free(arena, (VertexRange){used_count, capacity - used_count});
}
