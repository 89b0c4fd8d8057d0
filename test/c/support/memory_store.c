#include "support/memory_store.h"

#include <inttypes.h>
#include <string.h>

static uint8_t* copy_bytes(const uint8_t* bytes, size_t length) {
    uint8_t* copy = ALLOCATE(uint8_t, length);
    if (length > 0)
        memcpy(copy, bytes, length);
    return copy;
}

MemoryFile* memory_store_find_file(const MemoryStore* memory_store, uint64_t hash) {
    for (size_t i = 0; i < memory_store->files.count; i++)
        if (memory_store->files.items[i].hash == hash)
            return &memory_store->files.items[i];
    return nullptr;
}

static bool write_file(void* user_data, uint64_t hash, const uint8_t* bytes, size_t length,
                       [[maybe_unused]] Error* error) {
    MemoryStore* memory_store = user_data;
    MemoryFile file = {hash, copy_bytes(bytes, length), length};
    pthread_mutex_lock(&memory_store->mutex);
    MemoryFile* existing = memory_store_find_file(memory_store, hash);
    if (existing) {
        free(existing->bytes);
        *existing = file;
    } else {
        ARRAY_PUSH(memory_store->files, file);
    }
    pthread_mutex_unlock(&memory_store->mutex);
    return true;
}

static bool read_file(void* user_data, uint64_t hash, size_t max_length, uint8_t** bytes, size_t* length,
                      Error* error) {
    MemoryStore* memory_store = user_data;
    pthread_mutex_lock(&memory_store->mutex);
    const MemoryFile* file = memory_store_find_file(memory_store, hash);
    bool is_readable = file && file->length <= max_length;
    if (is_readable) {
        *bytes = copy_bytes(file->bytes, file->length);
        *length = file->length;
    }
    pthread_mutex_unlock(&memory_store->mutex);
    if (!is_readable)
        return set_error(error, "theia-%016" PRIx64 ".bin is %s", hash, file ? "too long" : "missing");
    return true;
}

MemoryStore* memory_store_create() {
    MemoryStore* memory_store = ALLOCATE_ZEROED(MemoryStore, 1);
    memory_store->store = (Store){.user_data = memory_store, .write = write_file, .read = read_file};
    pthread_mutex_init(&memory_store->mutex, nullptr);
    return memory_store;
}

void memory_store_destroy(MemoryStore* memory_store) {
    for (size_t i = 0; i < memory_store->files.count; i++)
        free(memory_store->files.items[i].bytes);
    free(memory_store->files.items);
    pthread_mutex_destroy(&memory_store->mutex);
    free(memory_store);
}

bool memory_stores_are_equal(const MemoryStore* a, const MemoryStore* b) {
    for (size_t i = 0; i < a->files.count; i++) {
        const MemoryFile* file = &a->files.items[i];
        const MemoryFile* other = memory_store_find_file(b, file->hash);
        if (!other || other->length != file->length || memcmp(other->bytes, file->bytes, file->length) != 0)
            return false;
    }
    return a->files.count == b->files.count;
}
