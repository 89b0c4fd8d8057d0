// Opens a format 5 build and loads its entire directory. Pages stay in the store; stored_build_walk_pages.h decodes
// them.
#pragma once

#include "base/store.h"
#include "format/directory.h"
#include "format/header.h"

/// This text ends every message about a corrupt build.
#define CORRUPT_BUILD_HINT ". Copy or build it again."

typedef struct StoredGroup {
    /// `first_child_index` indexes the build's `child_indices`, and the page's file is never HEAD_FILE.
    GroupRecord record;
    uint32_t id;
    uint32_t disk_order; ///< The rank of the page when sorted by file and offset.
} StoredGroup;

typedef struct StoredBlock {
    BlockLink link;             ///< The link to this block. All links to a block are equal.
    uint32_t first_group_index; ///< An index into the build's `groups`.
    uint32_t group_count;
    uint32_t first_link_index, link_count; ///< A range of the build's `linked_block_indices`.
} StoredBlock;

typedef struct StoredBuild {
    const Store* store;
    uint64_t head_hash;   ///< The hash of the head file.
    uint64_t total_bytes; ///< The total size of all binary files.
    BuildHeader header;
    StoredBlock* blocks;                  ///< Indexed by block index.
    ARRAY(StoredGroup) groups;            ///< In block order, so the root is first.
    ARRAY(uint32_t) child_indices;        ///< Indices into `groups`.
    ARRAY(uint32_t) linked_block_indices; ///< The link targets of each block, concatenated.
} StoredBuild;

/// The most recently read file, cached for further reads. A zero-initialized value holds no file.
typedef struct LoadedFile {
    uint64_t hash;
    uint8_t* bytes;
    size_t length;
} LoadedFile;

/// Loads the directory, and verifies that every file matches its hash, every block is valid, every child exists, and
/// all pages and blocks are within their files and do not overlap. Call `stored_build_close` afterward, even on
/// failure.
bool stored_build_open(StoredBuild* build, const Store* store, uint64_t head_hash, int thread_count, Error* error);

void stored_build_close(StoredBuild* build);

/// Returns the bytes of `range`, or null on failure. Loads the range's file into `file` unless it is already there. The
/// caller frees `file->bytes`.
const uint8_t* stored_build_read_range(const StoredBuild* build, FileRange range, LoadedFile* file, Error* error);

/// Returns the index in `builder_build_hierarchy->groups` of child number `child_index` of `record`.
static inline uint32_t stored_build_get_child_index(const StoredBuild* build, const GroupRecord* record,
                                                    uint32_t child_index) {
    return build->child_indices.items[record->first_child_index + child_index];
}

/// Works like `set_error`, but prefixes the message with the group's location and appends the remedy. `format`
/// continues a sentence whose subject is the group.
bool set_group_error(const StoredBuild* build, uint32_t group_index, Error* error, const char* format, ...)
    __attribute__((format(printf, 4, 5)));
