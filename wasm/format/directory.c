#include "format/directory.h"

#include "format/page.h"

#include <stdckdint.h>
#include <string.h>

constexpr int MAX_BOUNDS_SHIFT = 24;

// These flags share a record's first byte with its level.
constexpr int FLAG_MIXED_MEMBERS = 64;
constexpr int FLAG_HAS_LOCATION = 128; // The page does not directly follow the previous record's page.

constexpr uint16_t ENCODED_INFINITY = 0x7f80;

// An error is stored as a bfloat16 (the upper half of a float32, with 8 significant bits), rounded up.
static uint16_t encode_error(float error) {
    uint32_t bits;
    memcpy(&bits, &error, sizeof bits);
    return (uint16_t)((bits + 0xffff) >> 16);
}

static float decode_error(uint16_t encoded) {
    uint32_t bits = (uint32_t)encoded << 16;
    float error;
    memcpy(&error, &bits, sizeof error);
    return error;
}

float round_up_stored_error(float error) {
    return decode_error(encode_error(error));
}

static void write_error(ByteBuffer* buffer, float error) {
    write_bytes(buffer, &(uint16_t){encode_error(error)}, sizeof(uint16_t));
}

static float read_error(ByteReader* reader) {
    uint16_t encoded;
    read_bytes(reader, &encoded, sizeof encoded);
    reader->has_failed |= encoded > ENCODED_INFINITY; // Larger values are negative or NaN.
    return decode_error(encoded);
}

static void write_location(ByteBuffer* buffer, FileRange range) {
    write_bytes(buffer, &range.file_hash, sizeof range.file_hash);
    write_varint(buffer, range.offset);
}

static void read_location(ByteReader* reader, FileRange* range) {
    read_bytes(reader, &range->file_hash, sizeof range->file_hash);
    range->offset = read_varint(reader, FILE_MAX_BYTES);
}

static void read_length(ByteReader* reader, FileRange* range) {
    range->length = read_varint(reader, FILE_MAX_BYTES - range->offset);
    reader->has_failed |= range->length < CHECKSUM_BYTES;
}

static void write_bounds(ByteBuffer* buffer, const GroupBounds* bounds, const GroupBounds* previous) {
    int shift = bounds->shift;
    write_varint(buffer, bounds->shift);
    for (int axis = 0; axis < 3; axis++) {
        write_signed_varint(buffer, (bounds->min[axis] >> shift) - (previous->min[axis] >> shift));
        write_varint(buffer, (uint32_t)((bounds->max[axis] - bounds->min[axis]) >> shift));
        write_signed_varint(buffer, (bounds->center[axis] - bounds->min[axis]) >> shift);
    }
    write_varint(buffer, (uint32_t)(bounds->radius >> shift));
}

// Returns `units * 2^shift`. A result that overflows an int32 fails the reader.
static int32_t convert_to_steps(ByteReader* reader, int64_t units, int shift) {
    int32_t steps;
    reader->has_failed |= ckd_mul(&steps, units, (int64_t)1 << shift);
    return reader->has_failed ? 0 : steps;
}

static void read_bounds(ByteReader* reader, GroupBounds* bounds, const GroupBounds* previous) {
    bounds->shift = (uint8_t)read_varint(reader, MAX_BOUNDS_SHIFT);
    int shift = bounds->shift;
    for (int axis = 0; axis < 3; axis++) {
        int64_t min = (int64_t)(previous->min[axis] >> shift) + read_signed_varint(reader);
        bounds->min[axis] = convert_to_steps(reader, min, shift);
        bounds->max[axis] = convert_to_steps(reader, min + read_varint(reader, INT32_MAX), shift);
        bounds->center[axis] = convert_to_steps(reader, min + read_signed_varint(reader), shift);
    }
    bounds->radius = convert_to_steps(reader, read_varint(reader, INT32_MAX), shift);
}

static void write_group(ByteBuffer* buffer, const GroupRecord* group, const GroupRecord* previous) {
    bool has_location = group->page_range.file_hash != previous->page_range.file_hash ||
                        group->page_range.offset != previous->page_range.offset + previous->page_range.length;
    ARRAY_PUSH(*buffer, (uint8_t)(group->level | (group->has_mixed_members ? FLAG_MIXED_MEMBERS : 0) |
                                  (has_location ? FLAG_HAS_LOCATION : 0)));
    if (has_location)
        write_location(buffer, group->page_range);
    write_varint(buffer, group->page_range.length);
    write_varint(buffer, group->vertex_count);
    write_varint(buffer, group->triangle_count);
    write_error(buffer, group->error);
    write_error(buffer, group->distance);
    write_bounds(buffer, &group->bounds, &previous->bounds);
    write_varint(buffer, 2u * group->parent_count + group->is_baked);
    write_varint(buffer, group->child_count);
}

static void read_group(ByteReader* reader, GroupRecord* group, const GroupRecord* previous) {
    uint8_t level_and_flags;
    read_bytes(reader, &level_and_flags, 1);
    group->level = level_and_flags % MAX_LEVELS;
    group->has_mixed_members = level_and_flags & FLAG_MIXED_MEMBERS;
    group->page_range =
        (FileRange){previous->page_range.file_hash, previous->page_range.offset + previous->page_range.length, 0};
    if (level_and_flags & FLAG_HAS_LOCATION)
        read_location(reader, &group->page_range);
    read_length(reader, &group->page_range);
    group->vertex_count = (uint16_t)read_varint(reader, PAGE_MAX_VERTICES);
    group->triangle_count = (uint16_t)read_varint(reader, PAGE_MAX_TRIANGLES);
    group->error = read_error(reader);
    group->distance = read_error(reader);
    read_bounds(reader, &group->bounds, &previous->bounds);
    uint32_t parents_and_baked = read_varint(reader, 2 * PAGE_MAX_CLUSTERS + 1);
    group->parent_count = (uint16_t)(parents_and_baked / 2);
    group->is_baked = parents_and_baked % 2;
    group->child_count = (uint16_t)read_varint(reader, PAGE_MAX_CLUSTERS);
    group->first_child_index = previous->first_child_index + previous->child_count;
}

void directory_block_write(const DirectoryBlock* block, ByteBuffer* buffer) {
    size_t start_offset = write_begin_checksummed(buffer);
    write_varint(buffer, block->index);
    write_varint(buffer, (uint32_t)block->groups.count);
    write_varint(buffer, (uint32_t)block->links.count);
    const GroupRecord* previous = &(GroupRecord){};
    for (size_t i = 0; i < block->groups.count; i++) {
        write_group(buffer, &block->groups.items[i], previous);
        previous = &block->groups.items[i];
    }
    uint32_t previous_id = 0;
    for (size_t i = 0; i < block->child_ids.count; i++) {
        write_signed_varint(buffer, (int32_t)(block->child_ids.items[i] - previous_id));
        previous_id = block->child_ids.items[i];
    }
    for (size_t i = 0; i < block->links.count; i++) {
        const BlockLink* link = &block->links.items[i];
        write_varint(buffer, link->block_index);
        write_error(buffer, link->max_error);
        write_location(buffer, link->range);
        write_varint(buffer, link->range.length);
    }
    write_checksum(buffer, start_offset);
}

bool directory_block_read(DirectoryBlock* block, const uint8_t* bytes, size_t length, uint32_t block_count) {
    ByteReader reader = reader_open_checksummed(bytes, length);
    block->groups.count = block->child_ids.count = block->links.count = 0;
    block->index = read_varint(&reader, block_count - 1);
    uint32_t group_count = read_varint(&reader, BLOCK_MAX_GROUPS);
    uint32_t link_count = read_varint(&reader, block_count - 1);

    // The arrays grow only as input is consumed, so a corrupt count cannot cause a large allocation.
    GroupRecord group = {};
    while (block->groups.count < group_count && !reader.has_failed) {
        GroupRecord previous = group;
        read_group(&reader, &group, &previous);
        ARRAY_PUSH(block->groups, group);
    }
    uint32_t child_id = 0;
    while (block->child_ids.count < group.first_child_index + group.child_count && !reader.has_failed) {
        child_id += (uint32_t)read_signed_varint(&reader);
        reader.has_failed |= group_id_get_block_index(child_id) >= block_count;
        ARRAY_PUSH(block->child_ids, child_id);
    }
    while (block->links.count < link_count && !reader.has_failed) {
        BlockLink link = {.block_index = read_varint(&reader, block_count - 1)};
        link.max_error = read_error(&reader);
        read_location(&reader, &link.range);
        read_length(&reader, &link.range);
        ARRAY_PUSH(block->links, link);
    }
    // Only zero padding may follow the links.
    while (reader.cursor < reader.end)
        reader.has_failed |= *reader.cursor++ != 0;
    return !reader.has_failed && group_count > 0;
}

void directory_block_destroy(DirectoryBlock* block) {
    free(block->groups.items);
    free(block->child_ids.items);
    free(block->links.items);
}
