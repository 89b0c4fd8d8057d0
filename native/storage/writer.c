// A file's name is the hash of its content, so a file must be written before anything that refers to it: first the
// pages, then the directory tiers from finest to coarsest, and then the head file.
#include "storage/writer.h"

#include "base/parallel_try.h"
#include "storage/layout.h"
#include "storage/report.h"

#include <stdatomic.h>

// With this many bytes of pages, the head file and the manifest total less than 64 KB, which suffices for a first
// frame.
constexpr size_t HEAD_PAGE_BYTES = 40000;

// A page or a directory block that is waiting to be written.
typedef struct Segment {
    uint8_t* bytes; // Null if the bytes are in the spill file.
    uint64_t spill_offset;
    FileRange* range; // The length is set; the file and offset are filled in when it is written.
} Segment;

typedef struct Writer {
    Group* groups;
    SpillStore* spill_store;
    Layout layout;
    BlockLink* links; // The link to each block.
    const Store* store;
    int thread_count;
    ARRAY(Segment) segments;
    ARRAY(size_t) file_starts; // Indices into `segments`.
    atomic_uint_fast64_t bytes_written;
} Writer;

static bool write_file(Writer* writer, const ByteBuffer* file, uint64_t* hash, Error* error) {
    *hash = hash_file_content(file->items, file->count);
    atomic_fetch_add(&writer->bytes_written, file->count);
    return writer->store->write(writer->store->user_data, *hash, file->items, file->count, error);
}

static void append_segment(const Writer* writer, ByteBuffer* file, Segment segment) {
    size_t start = file->count;
    size_t end = start + segment.range->length;
    segment.range->offset = (uint32_t)start;
    ARRAY_RESIZE(*file, end);
    spill_store_read(
        writer->spill_store,
        &(SpillBuffer){.bytes = segment.bytes, .offset = segment.spill_offset, .length = segment.range->length},
        file->items + start);
}

static bool write_segment_file(void* user_data, size_t file_index, [[maybe_unused]] int thread_index, Error* error) {
    Writer* writer = user_data;
    const Segment* first = writer->segments.items + writer->file_starts.items[file_index];
    const Segment* end = writer->segments.items + writer->file_starts.items[file_index + 1];
    ByteBuffer file = {};
    ARRAY_RESERVE(file, (size_t)FILE_MAX_BYTES);
    for (const Segment* segment = first; segment < end; segment++)
        append_segment(writer, &file, *segment);
    uint64_t hash;
    bool is_written = write_file(writer, &file, &hash, error);
    for (const Segment* segment = first; segment < end; segment++)
        segment->range->file_hash = hash;
    free(file.items);
    return is_written;
}

// Packs the pending segments into files of at most FILE_MAX_BYTES, and writes those in parallel.
static bool write_segments(Writer* writer, Error* error) {
    writer->file_starts.count = 0;
    for (size_t i = 0, file_bytes = FILE_MAX_BYTES; i < writer->segments.count; i++) {
        file_bytes += writer->segments.items[i].range->length;
        if (file_bytes > FILE_MAX_BYTES) {
            ARRAY_PUSH(writer->file_starts, i);
            file_bytes = writer->segments.items[i].range->length;
        }
    }
    ARRAY_PUSH(writer->file_starts, writer->segments.count);
    bool is_written =
        parallel_try_for(writer->thread_count, writer->file_starts.count - 1, write_segment_file, writer, error);
    writer->segments.count = 0;
    return is_written;
}

// Returns the start of the head file: a placeholder header and the coarsest pages. The other pages are added to
// `segments`.
static ByteBuffer distribute_pages(Writer* writer, size_t group_count) {
    ByteBuffer head = {};
    header_write(&(BuildHeader){}, &head);
    for (size_t i = 0; i < group_count; i++) {
        Group* group = &writer->groups[writer->layout.order[i]];
        Segment page = {group->page_bytes, group->spill_offset, &group->record.page_range};
        bool fits_head = i < writer->layout.block_starts.items[1] && head.count + page.range->length <= HEAD_PAGE_BYTES;
        if (i == 0 || (fits_head && writer->segments.count == 0)) {
            page.range->file_hash = HEAD_FILE;
            append_segment(writer, &head, page);
        } else {
            ARRAY_PUSH(writer->segments, page);
        }
    }
    return head;
}

static void add_unique_link(DirectoryBlock* block, const BlockLink* link) {
    for (size_t i = block->links.count; i-- > 0;)
        if (block->links.items[i].block_index == link->block_index)
            return;
    ARRAY_PUSH(block->links, *link);
}

// Appends a block to `bytes`. The blocks from `first_finer_block` on belong to finer tiers, and have already been
// written.
static void encode_block(Writer* writer, uint32_t block_index, uint32_t first_finer_block, ByteBuffer* bytes) {
    const Layout* layout = &writer->layout;
    DirectoryBlock block = {.index = block_index};
    BlockLink* own_link = &writer->links[block_index];
    *own_link = (BlockLink){.block_index = block_index};
    for (uint32_t i = layout->block_starts.items[block_index]; i < layout->block_starts.items[block_index + 1]; i++) {
        Group* group = &writer->groups[layout->order[i]];
        group->record.parent_count = layout->parent_counts[layout->order[i]];
        group->record.first_child_index = (uint32_t)block.child_ids.count;
        ARRAY_PUSH(block.groups, group->record);
        own_link->max_error = MAX(own_link->max_error, group->record.error);
        for (size_t k = 0; k < group->record.child_count; k++) {
            uint32_t child_id = layout->ids[group->child_indices[k]];
            ARRAY_PUSH(block.child_ids, child_id);
            if (group_id_get_block_index(child_id) >= first_finer_block)
                add_unique_link(&block, &writer->links[group_id_get_block_index(child_id)]);
        }
    }
    size_t start = bytes->count;
    directory_block_write(&block, bytes);
    own_link->range.length = (uint32_t)(bytes->count - start);
    directory_block_destroy(&block);
}

static bool write_tier(Writer* writer, uint32_t first, uint32_t end, Error* error) {
    ByteBuffer blocks = {};
    for (uint32_t block_index = first; block_index < end; block_index++)
        encode_block(writer, block_index, end, &blocks);
    uint8_t* cursor = blocks.items;
    for (uint32_t block_index = first; block_index < end; block_index++) {
        ARRAY_PUSH(writer->segments, (Segment){cursor, 0, &writer->links[block_index].range});
        cursor += writer->links[block_index].range.length;
    }
    bool is_written = write_segments(writer, error);
    free(blocks.items);
    return is_written;
}

static bool write_head(Writer* writer, BuildHeader* header, ByteBuffer* head, uint64_t* hash, Error* error) {
    header->top_block_offset = (uint32_t)head->count;
    encode_block(writer, 0, 1, head);
    // This overwrites the placeholder header.
    header_write(header, &(ByteBuffer){head->items, 0, head->capacity});
    return write_file(writer, head, hash, error);
}

bool hierarchy_write(Hierarchy* hierarchy, const Store* store, int thread_count, BuildReport* report, Error* error) {
    Writer writer = {.groups = hierarchy->groups.items,
                     .spill_store = hierarchy->spill_store,
                     .store = store,
                     .thread_count = thread_count};
    writer.layout = layout_create(hierarchy);
    hierarchy->header.block_count = (uint32_t)writer.layout.block_starts.count - 1;
    writer.links = ALLOCATE(BlockLink, hierarchy->header.block_count);
    *report = report_create(&hierarchy->header);

    ByteBuffer head = distribute_pages(&writer, hierarchy->groups.count);
    bool is_written = write_segments(&writer, error);
    const uint32_t* tier_starts = writer.layout.tier_starts.items;
    for (size_t tier = writer.layout.tier_starts.count - 2; is_written && tier > 0; tier--)
        is_written = write_tier(&writer, tier_starts[tier], tier_starts[tier + 1], error);
    is_written = is_written && write_head(&writer, &hierarchy->header, &head, &report->head_hash, error);

    report->total_bytes = atomic_load(&writer.bytes_written);
    for (size_t i = 0; i < hierarchy->groups.count; i++)
        report_add_group(report, &writer.groups[i].record, writer.groups[i].cluster_count);

    free(head.items);
    free(writer.links);
    free(writer.segments.items);
    free(writer.file_starts.items);
    layout_destroy(&writer.layout);
    return is_written && (!writer.spill_store || spill_context_check(writer.spill_store->context, error));
}
