// The platform layer, implemented for POSIX and for Windows. Paths are UTF-8. A function that fails sets `errno`.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/// Puts all streams and files in binary mode. Call it before any I/O.
void system_initialize();

/// Returns the number of cores available to this process.
int system_get_core_count();

/// Returns the peak resident set size of this process.
uint64_t system_get_peak_resident_bytes();

/// Returns a read-only descriptor, or -1. It does not block on a named pipe that has no writer.
int system_open_to_read(const char* path);

/// Returns a write-only descriptor, or -1. It creates the file if necessary, and does not truncate it.
int system_open_to_write(const char* path);

/// Returns a read-write descriptor of an existing file, or -1.
int system_open_to_update(const char* path);

/// Returns a read-write descriptor of a new file that is deleted when it is closed, or -1. `path` must end in XXXXXX,
/// which is replaced with a unique suffix.
int system_open_temporary(char* path);

/// Creates or truncates a file, and returns a stream that writes to it, or null.
FILE* system_create_file(const char* path);

/// Fails unless `descriptor` refers to a regular file.
bool system_get_file_length(int descriptor, size_t* length);

/// Reads up to `length` bytes at `offset`, and returns the number read, or -1. Thread-safe.
ptrdiff_t system_read_at(int descriptor, void* bytes, size_t length, uint64_t offset);

/// Writes up to `length` bytes at `offset`, and returns the number written, or -1. Thread-safe.
ptrdiff_t system_write_at(int descriptor, const void* bytes, size_t length, uint64_t offset);

/// Returns a read-only mapping, or null. The mapping stays valid after the descriptor is closed.
const uint8_t* system_map_file(int descriptor, size_t length);

/// Removes mapped pages from resident memory. They are paged in again on access.
void system_release_pages(const void* bytes, size_t length);

void system_unmap_file(const void* bytes, size_t length);
