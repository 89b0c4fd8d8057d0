// A `Store` that keeps its files in memory, where a test can compare and corrupt them.
#pragma once

#include "base/memory.h"
#include "base/store.h"

#include <pthread.h>

typedef struct MemoryFile {
    uint64_t hash;
    uint8_t* bytes;
    size_t length;
} MemoryFile;

typedef struct MemoryStore {
    Store store;
    ARRAY(MemoryFile) files; ///< one for each hash, in unspecified order
    pthread_mutex_t mutex;
} MemoryStore;

MemoryStore* memory_store_create();
void memory_store_destroy(MemoryStore* memory_store);

/// Returns the file with this hash, or null. The pointer is valid until the next write.
MemoryFile* memory_store_find_file(const MemoryStore* memory_store, uint64_t hash);

/// Returns whether both stores contain the same files, byte for byte.
bool memory_stores_are_equal(const MemoryStore* a, const MemoryStore* b);
