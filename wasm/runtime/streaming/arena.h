// First-fit allocator for vertex ranges. It tracks offsets only; the caller owns the GPU buffers.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct VertexRange {
    uint32_t first, count;
} VertexRange;

/// A zero-initialized arena has no capacity.
typedef struct Arena {
    uint32_t capacity;              ///< in vertices
    ARRAY(VertexRange) free_ranges; ///< sorted, not empty, and never adjacent
} Arena;

/// Allocates `count` consecutive vertices. Returns false if no free range is that long.
bool arena_allocate(Arena* arena, uint32_t count, uint32_t* first);

void arena_free(Arena* arena, VertexRange range);

/// Sets the capacity, and marks exactly the first `used_count` vertices as allocated.
void arena_reset(Arena* arena, uint32_t used_count, uint32_t capacity);
