// A read-only memory mapping of an entire file.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct MappedFile {
    const uint8_t* bytes; ///< null for an empty file
    size_t length;
} MappedFile;

/// Fails unless `path` is a regular file.
bool mapped_file_open(const char* path, MappedFile* file, Error* error);

/// Removes the file's pages from the resident memory of the process. They are paged in again on access.
void mapped_file_release_pages(const MappedFile* file);

void mapped_file_close(MappedFile* file);
