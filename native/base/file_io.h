// Thread-safe reads and writes of a byte range of a file, which retry after partial transfers and interruptions.
// On failure they return false and set `errno`.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Reads exactly `length` bytes at `offset`. If the file ends before them, `errno` is EIO.
bool file_read_range(int descriptor, void* bytes, size_t length, uint64_t offset);

/// Writes exactly `length` bytes at `offset`.
bool file_write_range(int descriptor, const void* bytes, size_t length, uint64_t offset);
