// Content-addressed storage for the binary files of a build: a directory in the native tool, or memory in tests.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/// A file is identified by the hash of its content. Both callbacks are thread-safe.
typedef struct Store {
    void* user_data;
    /// Writes a file. The same file may be written more than once.
    bool (*write)(void* user_data, uint64_t hash, const uint8_t* bytes, size_t length, Error* error);
    /// Reads a file into `*bytes`, which the caller frees. Fails if the file is missing or longer than `max_length`.
    bool (*read)(void* user_data, uint64_t hash, size_t max_length, uint8_t** bytes, size_t* length, Error* error);
} Store;
