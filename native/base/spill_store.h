// Storage for intermediate data: on the heap up to a limit, and in a temporary file beyond it.
// All functions that read, write or free buffers are thread-safe.
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/// The heap limit and error state that all spill stores of one command share. Set the first three fields, and
/// zero-initialize the rest.
typedef struct SpillContext {
    const char* directory;  ///< where the temporary files are created
    const char* error_hint; ///< appended to the message of a file error
    size_t max_heap_bytes;  ///< the limit for the heap memory of all stores together
    atomic_size_t heap_bytes;
    atomic_uint_fast64_t written_bytes; ///< the total written to the temporary files
    atomic_bool has_failed;
    Error error; ///< the first file error
} SpillContext;

/// Owns one temporary file, which is created on first use. The operating system deletes the file when the process
/// exits, even after a crash.
typedef struct SpillStore {
    SpillContext* context;
    pthread_mutex_t mutex;
    int descriptor; ///< -1 until the file is created
    uint64_t file_bytes;
} SpillStore;

/// A stored byte range.
typedef struct SpillBuffer {
    void* bytes; ///< null while the data is in the file
    union {
        uint64_t offset;                     ///< in the file, if `bytes` is null
        struct SharedAllocation* allocation; ///< the heap block that contains `bytes`, otherwise
    };
    size_t length;
} SpillBuffer;

/// Prefetches a buffer that is on the heap into the CPU cache.
static inline void spill_buffer_prefetch(const SpillBuffer* buffer) {
    constexpr size_t cache_line_bytes = 64;
    for (size_t offset = 0; offset < buffer->length; offset += cache_line_bytes)
        __builtin_prefetch((const char*)buffer->bytes + offset);
}

/// Returns whether a file operation has failed. Work may safely continue after that, but its results are invalid.
/// Thread-safe.
static inline bool spill_context_has_failed(const SpillContext* context) {
    return atomic_load(&context->has_failed);
}

/// Fails with the first file error, if there was one. Call it after the threads that use the stores have finished.
bool spill_context_check(const SpillContext* context, Error* error);

SpillStore* spill_store_create(SpillContext* context);

/// The buffers that are on the heap must be freed first.
void spill_store_destroy(SpillStore* store);

/// Stores `buffer_count` ranges that are concatenated in `bytes`. The caller sets the `length` of each of `buffers`,
/// and this function sets the other fields.
void spill_store_write(SpillStore* store, const void* bytes, SpillBuffer* buffers, size_t buffer_count);

/// If `length` more bytes fit in `max_heap_bytes`, reserves them permanently for the caller's own allocation and
/// returns false. Otherwise writes `bytes` to the file, stores the file position in `*offset` and returns true.
bool spill_store_spill_if_full(SpillStore* store, const void* bytes, size_t length, uint64_t* offset);

/// Copies the contents of `buffer`, from the heap or from the file, to `destination`.
bool spill_store_read(SpillStore* store, const SpillBuffer* buffer, void* destination);

/// Moves `buffers[indices[i]]` to the heap for each i less than `index_count`, even if that exceeds `max_heap_bytes`.
/// Buffers that are consecutive in the file are loaded with one read.
bool spill_store_load(SpillStore* store, SpillBuffer* buffers, const uint32_t* indices, size_t index_count);

/// Releases `buffer` and resets it to zero.
void spill_store_free(SpillStore* store, SpillBuffer* buffer);
