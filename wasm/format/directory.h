// The group directory: one record for each group, stored in blocks that are fetched on demand as a view refines.
// docs/format.md specifies the encoding.
#pragma once

#include "format/bytes.h"

constexpr int FILE_MAX_BYTES = 4 << 20;
/// A group id is `block_index << BLOCK_INDEX_BITS | local_index`, where `local_index` is the group's index in its
/// block.
constexpr int BLOCK_INDEX_BITS = 10;
constexpr int BLOCK_MAX_GROUPS = 1 << BLOCK_INDEX_BITS;
constexpr int DIRECTORY_MAX_BLOCKS = 1 << 20;
constexpr int MAX_LEVELS = 64;
/// This file hash denotes the head file, which contains the top block and therefore cannot store its own hash.
constexpr int HEAD_FILE = 0;

/// A byte range of one binary file.
typedef struct FileRange {
    uint64_t file_hash;
    uint32_t offset, length;
} FileRange;

/// A group's bounding box and bounding sphere, in grid steps. Every value is a multiple of 2^`shift`.
typedef struct GroupBounds {
    /// The box contains the group's members, its output, and the source triangles that they approximate.
    int32_t min[3], max[3];
    /// The sphere contains the group's members, its output, and the spheres of its children.
    int32_t center[3];
    int32_t radius;
    uint8_t shift;
} GroupBounds;

typedef struct GroupRecord {
    /// The simplification error of the group's output in grid steps, rounded by `round_up_stored_error`. It is infinite
    /// for the root.
    float error;
    /// An upper bound on the distance from the source to the output in grid steps, rounded like `error`.
    float distance;
    GroupBounds bounds;
    uint8_t level;
    /// Whether the output of this group or of a descendant has baked vertex colors instead of the source's UVs.
    bool is_baked;
    bool has_mixed_members; ///< Whether the group has children and also has source clusters among its members.
    uint16_t parent_count, child_count;
    uint32_t first_child_index; ///< The start of this group's children in the block's `child_ids`.
    uint16_t vertex_count, triangle_count;
    FileRange page_range;
} GroupRecord;

/// The location of a directory block that holds finer groups.
typedef struct BlockLink {
    uint32_t block_index;
    float max_error; ///< No group in that block has a larger error.
    FileRange range;
} BlockLink;

/// A decoded directory block. A zero-initialized block is empty.
typedef struct DirectoryBlock {
    uint32_t index;
    ARRAY(GroupRecord) groups;
    ARRAY(uint32_t) child_ids; ///< The group ids of the children of each group, concatenated.
    ARRAY(BlockLink) links;
} DirectoryBlock;

static inline uint32_t group_id_pack(uint32_t block_index, uint32_t local_index) {
    return block_index << BLOCK_INDEX_BITS | local_index;
}

static inline uint32_t group_id_get_block_index(uint32_t id) {
    return id >> BLOCK_INDEX_BITS;
}

static inline uint32_t group_id_get_local_index(uint32_t id) {
    return id & (BLOCK_MAX_GROUPS - 1);
}

/// Rounds `error` up to the nearest value that a record can store.
float round_up_stored_error(float error);

/// Appends the encoded block, with its checksum, to `buffer`.
void directory_block_write(const DirectoryBlock* block, ByteBuffer* buffer);

/// Decodes `bytes` into `block`, replacing its content. Returns false if the bytes are corrupt or refer to a block
/// index of `block_count` or more.
bool directory_block_read(DirectoryBlock* block, const uint8_t* bytes, size_t length, uint32_t block_count);

void directory_block_destroy(DirectoryBlock* block);
