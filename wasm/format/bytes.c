#include "format/bytes.h"

#include <string.h>
#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are serialized without byte swapping");

static uint32_t compute_checksum(const uint8_t* bytes, size_t length) {
    return XXH32(bytes, length, 0);
}

ByteReader reader_open_checksummed(const uint8_t* bytes, size_t length) {
    ByteReader reader = {bytes, bytes + length, false};
    uint32_t stored_checksum;
    read_bytes(&reader, &stored_checksum, sizeof stored_checksum);
    if (reader.has_failed || stored_checksum != compute_checksum(reader.cursor, length - CHECKSUM_BYTES))
        return (ByteReader){bytes, bytes, true};
    return reader;
}

void read_bytes(ByteReader* reader, void* destination, size_t length) {
    if ((size_t)(reader->end - reader->cursor) < length) {
        reader->has_failed = true;
        memset(destination, 0, length);
        return;
    }
    memcpy(destination, reader->cursor, length);
    reader->cursor += length;
}

uint32_t read_varint(ByteReader* reader, uint32_t max) {
    uint64_t value = 0;
    for (int shift = 0; shift < 35 && reader->cursor < reader->end; shift += 7) {
        uint8_t byte = *reader->cursor++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (value > max)
            break;
        if (byte < 0x80)
            return (uint32_t)value;
    }
    reader->has_failed = true;
    return 0;
}

int32_t read_signed_varint(ByteReader* reader) {
    uint32_t zigzag = read_varint(reader, UINT32_MAX);
    return (int32_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

size_t write_begin_checksummed(ByteBuffer* buffer) {
    write_bytes(buffer, &(uint32_t){0}, CHECKSUM_BYTES);
    return buffer->count - CHECKSUM_BYTES;
}

void write_checksum(ByteBuffer* buffer, size_t start_offset) {
    uint32_t checksum =
        compute_checksum(buffer->items + start_offset + CHECKSUM_BYTES, buffer->count - start_offset - CHECKSUM_BYTES);
    memcpy(buffer->items + start_offset, &checksum, sizeof checksum);
}

void write_bytes(ByteBuffer* buffer, const void* source, size_t length) {
    if (length == 0)
        return;
    ARRAY_RESERVE(*buffer, buffer->count + length);
    memcpy(buffer->items + buffer->count, source, length);
    buffer->count += length;
}

void write_varint(ByteBuffer* buffer, uint32_t value) {
    for (; value >= 0x80; value >>= 7)
        ARRAY_PUSH(*buffer, (uint8_t)(value | 0x80));
    ARRAY_PUSH(*buffer, (uint8_t)value);
}

void write_signed_varint(ByteBuffer* buffer, int32_t value) {
    write_varint(buffer, ((uint32_t)value << 1) ^ (value < 0 ? UINT32_MAX : 0));
}

uint64_t hash_file_content(const uint8_t* bytes, size_t length) {
    return XXH64(bytes, length, 0);
}
