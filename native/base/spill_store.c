#include "base/spill_store.h"

#include "base/file_io.h"
#include "base/memory.h"
#include "base/system.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Larger allocations would not fit in the free blocks that earlier stages leave in the heap.
constexpr size_t TARGET_ALLOCATION_BYTES = 32 << 10;

// A reference-counted heap block for buffers that are written or loaded together. One allocation for each small buffer
// would be slow.
typedef struct SharedAllocation {
    atomic_size_t reference_count;
    size_t length;
    uint8_t bytes[];
} SharedAllocation;

static void record_first_error(SpillContext* context, const char* operation, int error_number) {
    if (!atomic_exchange(&context->has_failed, true))
        set_error(&context->error, "cannot %s a temporary file in %s: %s. %s", operation, context->directory,
                  strerror(error_number), context->error_hint);
}

bool spill_context_check(const SpillContext* context, Error* error) {
    if (!spill_context_has_failed(context))
        return true;
    *error = context->error;
    return false;
}

SpillStore* spill_store_create(SpillContext* context) {
    SpillStore* store = ALLOCATE(SpillStore, 1);
    *store = (SpillStore){.context = context, .descriptor = -1};
    pthread_mutex_init(&store->mutex, nullptr);
    return store;
}

void spill_store_destroy(SpillStore* store) {
    if (store->descriptor >= 0)
        close(store->descriptor);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

static void create_file(SpillStore* store) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/theia-spill-XXXXXX", store->context->directory) >= PATH_MAX) {
        record_first_error(store->context, "create", ENAMETOOLONG);
        return;
    }
    store->descriptor = system_open_temporary(path);
    if (store->descriptor < 0)
        record_first_error(store->context, "create", errno);
}

// Returns the offset of `length` new bytes at the end of the file.
static uint64_t reserve_file_range(SpillStore* store, size_t length) {
    pthread_mutex_lock(&store->mutex);
    if (store->descriptor < 0 && !spill_context_has_failed(store->context))
        create_file(store);
    uint64_t offset = store->file_bytes;
    store->file_bytes += length;
    pthread_mutex_unlock(&store->mutex);
    return offset;
}

static void write_file_range(SpillStore* store, const void* bytes, size_t length, uint64_t offset) {
    if (!spill_context_has_failed(store->context) && !file_write_range(store->descriptor, bytes, length, offset))
        record_first_error(store->context, "write", errno);
}

// Returns false if this or any earlier file operation has failed.
static bool read_file_range(SpillStore* store, void* bytes, size_t length, uint64_t offset) {
    if (!spill_context_has_failed(store->context) && !file_read_range(store->descriptor, bytes, length, offset))
        record_first_error(store->context, "read", errno);
    return !spill_context_has_failed(store->context);
}

bool spill_store_spill_if_full(SpillStore* store, const void* bytes, size_t length, uint64_t* offset) {
    size_t heap_bytes = atomic_fetch_add(&store->context->heap_bytes, length) + length;
    if (heap_bytes <= store->context->max_heap_bytes)
        return false;
    atomic_fetch_sub(&store->context->heap_bytes, length);
    atomic_fetch_add(&store->context->written_bytes, length);
    *offset = reserve_file_range(store, length);
    write_file_range(store, bytes, length, *offset);
    return true;
}

static SharedAllocation* create_allocation(size_t reference_count, size_t length) {
    SharedAllocation* allocation = memory_allocate(sizeof(SharedAllocation) + length, 1);
    atomic_init(&allocation->reference_count, reference_count);
    allocation->length = length;
    return allocation;
}

// Stores all of `buffers` in one allocation, or in one range of the file.
static void write_batch(SpillStore* store, const uint8_t* bytes, size_t length, SpillBuffer* buffers,
                        size_t buffer_count) {
    uint64_t file_offset;
    if (spill_store_spill_if_full(store, bytes, length, &file_offset)) {
        for (size_t i = 0; i < buffer_count; i++) {
            buffers[i] = (SpillBuffer){.offset = file_offset, .length = buffers[i].length};
            file_offset += buffers[i].length;
        }
        return;
    }
    SharedAllocation* allocation = create_allocation(buffer_count, length);
    memcpy(allocation->bytes, bytes, length);
    uint8_t* cursor = allocation->bytes;
    for (size_t i = 0; i < buffer_count; i++) {
        buffers[i] = (SpillBuffer){.bytes = cursor, .allocation = allocation, .length = buffers[i].length};
        cursor += buffers[i].length;
    }
}

void spill_store_write(SpillStore* store, const void* bytes, SpillBuffer* buffers, size_t buffer_count) {
    const uint8_t* cursor = bytes;
    for (size_t first = 0; first < buffer_count;) {
        size_t end = first, batch_bytes = 0;
        for (; end < buffer_count && batch_bytes < TARGET_ALLOCATION_BYTES; end++)
            batch_bytes += buffers[end].length;
        write_batch(store, cursor, batch_bytes, buffers + first, end - first);
        cursor += batch_bytes;
        first = end;
    }
}

bool spill_store_read(SpillStore* store, const SpillBuffer* buffer, void* destination) {
    if (!buffer->bytes)
        return read_file_range(store, destination, buffer->length, buffer->offset);
    memcpy(destination, buffer->bytes, buffer->length);
    return true;
}

bool spill_store_load(SpillStore* store, SpillBuffer* buffers, const uint32_t* indices, size_t index_count) {
    size_t spilled_bytes = 0, spilled_count = 0;
    for (size_t i = 0; i < index_count; i++) {
        const SpillBuffer* buffer = &buffers[indices[i]];
        if (!buffer->bytes) {
            spilled_count++;
            spilled_bytes += buffer->length;
        }
    }
    if (spilled_count == 0)
        return true;

    SharedAllocation* allocation = create_allocation(spilled_count, spilled_bytes);
    atomic_fetch_add(&store->context->heap_bytes, spilled_bytes);
    // The pending read grows for as long as each buffer follows the previous one in the file.
    uint8_t* read_destination = allocation->bytes;
    uint64_t read_offset = 0;
    size_t read_bytes = 0;
    for (size_t i = 0; i < index_count; i++) {
        SpillBuffer* buffer = &buffers[indices[i]];
        if (buffer->bytes)
            continue;
        if (buffer->offset != read_offset + read_bytes) {
            read_file_range(store, read_destination, read_bytes, read_offset);
            read_destination += read_bytes;
            read_offset = buffer->offset;
            read_bytes = 0;
        }
        buffer->bytes = read_destination + read_bytes;
        buffer->allocation = allocation;
        read_bytes += buffer->length;
    }
    return read_file_range(store, read_destination, read_bytes, read_offset);
}

void spill_store_free(SpillStore* store, SpillBuffer* buffer) {
    if (buffer->bytes && atomic_fetch_sub(&buffer->allocation->reference_count, 1) == 1) {
        atomic_fetch_sub(&store->context->heap_bytes, buffer->allocation->length);
        free(buffer->allocation);
    }
    *buffer = (SpillBuffer){};
}
