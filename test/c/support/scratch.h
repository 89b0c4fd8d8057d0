// A temporary directory for the tests that require real files.
#pragma once

#include <limits.h>
#include <stddef.h>

typedef struct ScratchDirectory {
    char directory[PATH_MAX / 2];
    char last_file_path[PATH_MAX];
} ScratchDirectory;

/// Creates an empty directory under TMPDIR, or under /tmp if that is not set.
void scratch_create(ScratchDirectory* scratch);

/// Writes a file in the directory and returns its path, which is valid until the next call.
const char* scratch_write_file(ScratchDirectory* scratch, const char* name, const void* bytes, size_t length);

/// Removes the directory and the files in it.
void scratch_destroy(ScratchDirectory* scratch);
