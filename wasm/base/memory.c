#include "base/memory.h"

#include <stdckdint.h>

#ifdef __wasm__
// The C library's `abort` would add a wasm import.
#define abort __builtin_trap

// Emscripten calls this after memory grows. Defining it avoids an import, since JavaScript detects growth by itself.
// The allocator grows memory by the minimum amount, and each growth may trigger a garbage collection, so this function
// grows it by a further 1/16 plus 2 MiB (32 wasm pages).
void emscripten_notify_memory_growth([[maybe_unused]] size_t memory_index) {
    __builtin_wasm_memory_grow(0, __builtin_wasm_memory_size(0) / 16 + 32);
}
#endif

static void* abort_if_null(void* memory) {
    if (!memory)
        abort();
    return memory;
}

// Returns at least 1, because `malloc(0)` may return null.
static size_t get_allocation_bytes(size_t count, size_t item_bytes) {
    size_t bytes;
    if (ckd_mul(&bytes, count, item_bytes))
        abort();
    return MAX(bytes, 1);
}

void* memory_allocate(size_t count, size_t item_bytes) {
    return abort_if_null(malloc(get_allocation_bytes(count, item_bytes)));
}

void* memory_allocate_zeroed(size_t count, size_t item_bytes) {
    return abort_if_null(calloc(get_allocation_bytes(count, item_bytes), 1));
}

void* memory_grow(void* items, size_t* capacity, size_t count, size_t item_bytes) {
    *capacity = MAX(count, *capacity + *capacity / 2 + 8);
    return abort_if_null(realloc(items, get_allocation_bytes(*capacity, item_bytes)));
}
