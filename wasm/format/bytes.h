// Serialization primitives of format 5: little-endian values, varints, and the XXH32 checksum that prefixes each page,
// directory block and header.
#pragma once

#include "base/memory.h"

#include <stdint.h>

constexpr int CHECKSUM_BYTES = 4;

/// A cursor over a byte range. Reading past the end returns zeros and sets `has_failed`, so a parser needs only one
/// check, after its last read.
typedef struct ByteReader {
    const uint8_t *cursor, *end;
    bool has_failed;
} ByteReader;

typedef ARRAY(uint8_t) ByteBuffer;

/// Returns a reader of the data after the checksum that starts `bytes`. If the checksum does not match, the reader is
/// empty and `has_failed` is set.
ByteReader reader_open_checksummed(const uint8_t* bytes, size_t length);
void read_bytes(ByteReader* reader, void* destination, size_t length);
/// Reads an unsigned LEB128 value. A value above `max` sets `has_failed` and returns 0.
uint32_t read_varint(ByteReader* reader, uint32_t max);
/// Reads a zigzag-encoded varint.
int32_t read_signed_varint(ByteReader* reader);

/// Appends a placeholder for a checksum, and returns its offset for `write_checksum`.
size_t write_begin_checksummed(ByteBuffer* buffer);
/// Stores at `start_offset` the checksum of all bytes that follow the placeholder there.
void write_checksum(ByteBuffer* buffer, size_t start_offset);
void write_bytes(ByteBuffer* buffer, const void* source, size_t length);
void write_varint(ByteBuffer* buffer, uint32_t value);
void write_signed_varint(ByteBuffer* buffer, int32_t value);

/// Returns the XXH64 that names a file with this content.
uint64_t hash_file_content(const uint8_t* bytes, size_t length);
