// Heap allocation and dynamic arrays. Allocation failure aborts, and is the only error that is not reported: sizes read
// from a file are validated against the format's limits before they reach these functions.
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/// Allocates `count` uninitialized items. The result is never null; release it with `free`.
void* memory_allocate(size_t count, size_t item_bytes);

/// Allocates `count` zeroed items. The result is never null; release it with `free`.
void* memory_allocate_zeroed(size_t count, size_t item_bytes);

/// Reallocates `items` to hold at least `count` items, updates `*capacity`, and returns the new address.
void* memory_grow(void* items, size_t* capacity, size_t count, size_t item_bytes);

static inline bool bytes_differ(const void* a, const void* b, size_t bytes) {
    return memcmp(a, b, bytes) != 0;
}

#define ALLOCATE(Type, count) ((Type*)memory_allocate(count, sizeof(Type)))
#define ALLOCATE_ZEROED(Type, count) ((Type*)memory_allocate_zeroed(count, sizeof(Type)))

/// Declares a dynamic array. A zero-initialized array is empty; release it with `free(array.items)`.
#define ARRAY(Type)                                                                                                    \
    struct {                                                                                                           \
        Type* items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

/// Grows the capacity to at least `min_capacity`, which may move the items.
#define ARRAY_RESERVE(array, min_capacity)                                                                             \
    ((min_capacity) > (array).capacity                                                                                 \
         ? (void)((array).items =                                                                                      \
                      memory_grow((array).items, &(array).capacity, min_capacity, sizeof(typeof(*(array).items))))     \
         : (void)0)

/// Sets the item count. Added items are uninitialized.
#define ARRAY_RESIZE(array, new_count) (ARRAY_RESERVE(array, new_count), (void)((array).count = (new_count)))

/// Frees the items and resets the array to empty, so that it can be reused.
#define ARRAY_FREE(array) (free((array).items), (array).items = nullptr, (void)((array).count = (array).capacity = 0))

#define ARRAY_PUSH(array, ...)                                                                                         \
    (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count] = (__VA_ARGS__), (void)(array).count++)

/// Removes the first occurrence of `value`, which must be present, by moving the last item to its index.
#define ARRAY_REMOVE_UNORDERED(array, value)                                                                           \
    do {                                                                                                               \
        size_t index_ = 0;                                                                                             \
        while ((array).items[index_] != (value))                                                                       \
            index_++;                                                                                                  \
        (array).items[index_] = (array).items[--(array).count];                                                        \
    } while (0)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
