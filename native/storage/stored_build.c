#include "storage/stored_build.h"

#include "base/parallel_try.h"
#include "base/sort.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define FILE_NAME "theia-%016" PRIx64 ".bin"

// The byte ranges of all pages and blocks, sorted by file and offset.
typedef struct RangeList {
    const StoredBuild* build;
    FileRange* ranges;
    ARRAY(size_t) file_starts;
    size_t* file_lengths;
} RangeList;

static bool load_file(const StoredBuild* build, uint64_t hash, LoadedFile* file, Error* error) {
    if (file->bytes && file->hash == hash)
        return true;
    free(file->bytes);
    *file = (LoadedFile){.hash = hash};
    return build->store->read(build->store->user_data, hash, FILE_MAX_BYTES, &file->bytes, &file->length, error);
}

static bool check_hash(const LoadedFile* file, Error* error) {
    uint64_t actual_hash = hash_file_content(file->bytes, file->length);
    if (actual_hash == file->hash)
        return true;
    return set_error(error, FILE_NAME " is corrupt: expected the XXH64 in its name, got %016" PRIx64 CORRUPT_BUILD_HINT,
                     file->hash, actual_hash);
}

const uint8_t* stored_build_read_range(const StoredBuild* build, FileRange range, LoadedFile* file, Error* error) {
    if (!load_file(build, range.file_hash, file, error))
        return nullptr;
    if ((size_t)range.offset + range.length <= file->length)
        return file->bytes + range.offset;
    if (check_hash(file, error))
        set_error(error,
                  FILE_NAME
                  " has %zu bytes, but the directory refers to a range that ends at byte %u" CORRUPT_BUILD_HINT,
                  range.file_hash, file->length, range.offset + range.length);
    return nullptr;
}

static FileRange resolve_head_file(const StoredBuild* build, FileRange range) {
    range.file_hash = range.file_hash == HEAD_FILE ? build->head_hash : range.file_hash;
    return range;
}

static bool are_links_equal(const BlockLink* a, const BlockLink* b) {
    return a->max_error == b->max_error && a->range.file_hash == b->range.file_hash &&
           a->range.offset == b->range.offset && a->range.length == b->range.length;
}

static bool add_block(StoredBuild* build, const DirectoryBlock* block, Error* error) {
    StoredBlock* stored = &build->blocks[block->index];
    stored->first_group_index = (uint32_t)build->groups.count;
    stored->group_count = (uint32_t)block->groups.count;
    stored->first_link_index = (uint32_t)build->linked_block_indices.count;
    stored->link_count = (uint32_t)block->links.count;
    for (uint32_t i = 0; i < block->groups.count; i++) {
        StoredGroup group = {.record = block->groups.items[i], .id = group_id_pack(block->index, i)};
        group.record.first_child_index += (uint32_t)build->child_indices.count;
        group.record.page_range = resolve_head_file(build, group.record.page_range);
        ARRAY_PUSH(build->groups, group);
    }
    for (size_t i = 0; i < block->child_ids.count; i++)
        ARRAY_PUSH(build->child_indices, block->child_ids.items[i]);
    for (size_t i = 0; i < block->links.count; i++) {
        BlockLink link = block->links.items[i];
        BlockLink* known_link = &build->blocks[link.block_index].link;
        link.range = resolve_head_file(build, link.range);
        if (link.block_index <= block->index)
            return set_error(error, "block %u links to block %u: expected a higher block index" CORRUPT_BUILD_HINT,
                             block->index, link.block_index);
        if (known_link->range.length > 0 && !are_links_equal(known_link, &link))
            return set_error(
                error,
                "block %u has a link to block %u (%u bytes at byte %u, maxError %g) that differs from an earlier link "
                "(%u bytes at byte %u, maxError %g) or refers to another file" CORRUPT_BUILD_HINT,
                block->index, link.block_index, link.range.length, link.range.offset, link.max_error,
                known_link->range.length, known_link->range.offset, known_link->max_error);
        *known_link = link;
        ARRAY_PUSH(build->linked_block_indices, link.block_index);
    }
    return true;
}

static bool read_block(StoredBuild* build, uint32_t block_index, LoadedFile* file, DirectoryBlock* block,
                       Error* error) {
    FileRange range = build->blocks[block_index].link.range;
    if (range.length == 0)
        return set_error(error, "no block links to block %u, although the header declares %u blocks" CORRUPT_BUILD_HINT,
                         block_index, build->header.block_count);
    const uint8_t* bytes = stored_build_read_range(build, range, file, error);
    if (!bytes)
        return false;
    bool is_parsed = directory_block_read(block, bytes, range.length, build->header.block_count);
    if (is_parsed && block->index == block_index)
        return add_block(build, block, error);
    if (!check_hash(file, error))
        return false;
    if (is_parsed)
        return set_error(error,
                         "the block at byte %u of " FILE_NAME " has the index %u, expected %u" CORRUPT_BUILD_HINT,
                         range.offset, range.file_hash, block->index, block_index);
    bool has_wrong_checksum = reader_open_checksummed(bytes, range.length).has_failed;
    return set_error(error, "block %u, at byte %u of " FILE_NAME ", %s" CORRUPT_BUILD_HINT, block_index, range.offset,
                     range.file_hash, has_wrong_checksum ? "has the wrong checksum" : "is malformed");
}

static bool read_directory(StoredBuild* build, LoadedFile* file, Error* error) {
    BuildHeader* header = &build->header;
    if (!load_file(build, build->head_hash, file, error) || !check_hash(file, error))
        return false;
    if (!header_read(header, file->bytes, file->length))
        return set_error(error, FILE_NAME " does not start with a valid format 5 header" CORRUPT_BUILD_HINT,
                         build->head_hash);
    build->blocks = ALLOCATE_ZEROED(StoredBlock, header->block_count);
    FileRange top = {build->head_hash, header->top_block_offset, (uint32_t)file->length - header->top_block_offset};
    build->blocks[0].link = (BlockLink){.max_error = INFINITY, .range = top};
    DirectoryBlock block = {};
    bool is_valid = true;
    for (uint32_t block_index = 0; is_valid && block_index < header->block_count; block_index++)
        is_valid = read_block(build, block_index, file, &block, error);
    directory_block_destroy(&block);
    return is_valid;
}

// Replaces the group ids in `child_indices` with indices into `groups`.
static bool resolve_children(StoredBuild* build, Error* error) {
    for (uint32_t group = 0; group < build->groups.count; group++) {
        const GroupRecord* record = &build->groups.items[group].record;
        for (uint32_t k = 0; k < record->child_count; k++) {
            uint32_t* child = &build->child_indices.items[record->first_child_index + k];
            const StoredBlock* block = &build->blocks[group_id_get_block_index(*child)];
            if (group_id_get_local_index(*child) >= block->group_count)
                return set_group_error(
                    build, group, error, "has the child %u of block %u, but that block has only %u groups",
                    group_id_get_local_index(*child), group_id_get_block_index(*child), block->group_count);
            *child = block->first_group_index + group_id_get_local_index(*child);
        }
    }
    return true;
}

// Indices below the group count refer to pages, and the others to blocks.
static FileRange get_range(const StoredBuild* build, size_t range_index) {
    size_t group_count = build->groups.count;
    return range_index < group_count ? build->groups.items[range_index].record.page_range
                                     : build->blocks[range_index - group_count].link.range;
}

static RangeList list_ranges(StoredBuild* build) {
    size_t count = build->groups.count + build->header.block_count;
    SortEntry* order = ALLOCATE(SortEntry, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (SortEntry){get_range(build, i).offset, i};
    sort_entries(order, count);
    for (size_t i = 0; i < count; i++)
        order[i].key = get_range(build, order[i].value).file_hash;
    sort_entries(order, count);

    RangeList range_list = {.build = build, .ranges = ALLOCATE(FileRange, count)};
    for (uint32_t i = 0; i < count; i++) {
        range_list.ranges[i] = get_range(build, order[i].value);
        if (order[i].value < build->groups.count)
            build->groups.items[order[i].value].disk_order = i;
        if (i == 0 || order[i].key != order[i - 1].key)
            ARRAY_PUSH(range_list.file_starts, i);
    }
    range_list.file_lengths = ALLOCATE_ZEROED(size_t, range_list.file_starts.count);
    ARRAY_PUSH(range_list.file_starts, count);
    free(order);
    return range_list;
}

static bool check_file(void* user_data, size_t file_index, [[maybe_unused]] int thread_index, Error* error) {
    RangeList* range_list = user_data;
    const FileRange* range = range_list->ranges + range_list->file_starts.items[file_index];
    const FileRange* end = range_list->ranges + range_list->file_starts.items[file_index + 1];
    LoadedFile file = {};
    bool is_valid = load_file(range_list->build, range->file_hash, &file, error) && check_hash(&file, error);
    uint32_t previous_end = range->file_hash == range_list->build->head_hash ? HEADER_BYTES : 0;
    for (; is_valid && range < end; range++) {
        if (range->offset < previous_end)
            is_valid =
                set_error(error,
                          "two ranges of " FILE_NAME
                          " overlap: one starts at byte %u, but the previous one ends at byte %u" CORRUPT_BUILD_HINT,
                          range->file_hash, range->offset, previous_end);
        else
            is_valid = stored_build_read_range(range_list->build, *range, &file, error);
        previous_end = range->offset + range->length;
    }
    range_list->file_lengths[file_index] = file.length;
    free(file.bytes);
    return is_valid;
}

static bool check_files(StoredBuild* build, int thread_count, Error* error) {
    RangeList range_list = list_ranges(build);
    size_t count = range_list.file_starts.count - 1;
    bool is_valid = parallel_try_for(thread_count, count, check_file, &range_list, error);
    for (size_t i = 0; i < count; i++)
        build->total_bytes += range_list.file_lengths[i];
    free(range_list.ranges);
    free(range_list.file_starts.items);
    free(range_list.file_lengths);
    return is_valid;
}

bool stored_build_open(StoredBuild* build, const Store* store, uint64_t head_hash, int thread_count, Error* error) {
    *build = (StoredBuild){.store = store, .head_hash = head_hash};
    LoadedFile file = {};
    bool has_directory = read_directory(build, &file, error);
    free(file.bytes);
    return has_directory && resolve_children(build, error) && check_files(build, thread_count, error);
}

void stored_build_close(StoredBuild* build) {
    free(build->blocks);
    free(build->groups.items);
    free(build->child_indices.items);
    free(build->linked_block_indices.items);
}

bool set_group_error(const StoredBuild* build, uint32_t group, Error* error, const char* format, ...) {
    char error_message[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model the va_start of C23
    (void)vsnprintf(error_message, sizeof error_message, format, arguments);
    va_end(arguments);
    const StoredGroup* stored = &build->groups.items[group];
    return set_error(error, "group %u of block %u (level %d, page at byte %u of " FILE_NAME ") %s" CORRUPT_BUILD_HINT,
                     group_id_get_local_index(stored->id), group_id_get_block_index(stored->id), stored->record.level,
                     stored->record.page_range.offset, stored->record.page_range.file_hash, error_message);
}
