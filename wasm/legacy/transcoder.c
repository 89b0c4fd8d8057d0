#include "legacy/transcoder.h"

#include <math.h>
#include <string.h>

// A link must give a block's length before its page has been read, so all blocks are padded to the largest possible
// size.
constexpr int BLOCK_BASE_BYTES = 96;
constexpr int BLOCK_BYTES_PER_CHILD = 25;

// Virtual files have sequential numbers instead of hashes: HEAD_FILE, block files from 1, and page files from this
// value.
constexpr int FIRST_PAGE_FILE = 1 << 24;

// Bounds and errors are clamped to this many grid steps.
constexpr int BOUND_MAX = 1 << 29;

struct Transcoder {
    PageIndex page_index;
    uint32_t block_bytes, blocks_per_file;
    double sphere_tolerance; // An upper bound on the rounding error of a stored sphere.
    ARRAY(uint32_t) unread_entries;
    size_t listed_entry_count;      // The number of entries that have been added to `unread_entries`.
    ARRAY(uint32_t) mapped_entries; // The entries that have been read, in the order of their virtual byte ranges.
    FileRange last_mapped_range;
    ARRAY(uint32_t) cached_entries; // The entries whose converted page is in memory, oldest first.
    size_t cached_bytes, max_cache_bytes;
    ByteBuffer head, output;
    PageRequestList requests;
};

Transcoder* transcoder_create(const LegacyFormat* format, const PageRange* roots, size_t root_count,
                              size_t max_cache_bytes) {
    if (!legacy_format_is_valid(format) || root_count == 0)
        return nullptr;
    Transcoder* transcoder = ALLOCATE_ZEROED(Transcoder, 1);
    transcoder->page_index = page_index_create(format);
    transcoder->block_bytes = BLOCK_BASE_BYTES + BLOCK_BYTES_PER_CHILD * (uint32_t)format->max_page_cluster_count;
    transcoder->blocks_per_file = FILE_MAX_BYTES / transcoder->block_bytes;
    transcoder->max_cache_bytes = max_cache_bytes;
    transcoder->last_mapped_range.file_hash = FIRST_PAGE_FILE;
    double max_distance = sphere_get_protrusion(&(Sphere){}, &format->bounds);
    transcoder->sphere_tolerance =
        4 * (format->step + (format->version == 4 ? format->record_step : max_distance * 0x1p-20));
    for (size_t i = 0; i < root_count; i++)
        if (!page_index_add_root(&transcoder->page_index, roots[i])) {
            transcoder_destroy(transcoder);
            return nullptr;
        }
    return transcoder;
}

void transcoder_destroy(Transcoder* transcoder) {
    page_index_destroy(&transcoder->page_index);
    free(transcoder->unread_entries.items);
    free(transcoder->mapped_entries.items);
    free(transcoder->cached_entries.items);
    free(transcoder->head.items);
    free(transcoder->output.items);
    free(transcoder->requests.items);
    free(transcoder);
}

// Returns the entry's sphere, enlarged in proportion to its level so that spheres nest as they did before rounding. A
// saturated sphere is replaced by one that contains the entire record grid.
static Sphere get_entry_sphere(const Transcoder* transcoder, const PageEntry* entry) {
    const LegacyFormat* format = &transcoder->page_index.format;
    Sphere sphere = entry->lod_bounds.sphere;
    if (isinf(sphere.radius))
        sphere = (Sphere){{format->record_origin[0], format->record_origin[1], format->record_origin[2]},
                          3 * UINT16_MAX * format->record_step};
    sphere.radius += transcoder->sphere_tolerance * (entry->range.level + 1);
    return sphere;
}

static void request_page(Transcoder* transcoder, uint32_t entry_index) {
    ARRAY_PUSH(transcoder->requests,
               (PageRequest){entry_index, transcoder->page_index.entries.items[entry_index].range});
}

static void update_unread_entries(Transcoder* transcoder) {
    const PageIndex* page_index = &transcoder->page_index;
    for (; transcoder->listed_entry_count < page_index->entries.count; transcoder->listed_entry_count++)
        ARRAY_PUSH(transcoder->unread_entries, (uint32_t)transcoder->listed_entry_count);
    size_t count = 0;
    for (size_t i = 0; i < transcoder->unread_entries.count; i++)
        if (!page_index->entries.items[transcoder->unread_entries.items[i]].is_read)
            transcoder->unread_entries.items[count++] = transcoder->unread_entries.items[i];
    transcoder->unread_entries.count = count;
}

static bool may_be_ancestor(const Transcoder* transcoder, const PageEntry* ancestor, const PageEntry* descendant) {
    if (ancestor->range.level <= descendant->range.level || ancestor->lod_bounds.error < descendant->lod_bounds.error)
        return false;
    Sphere outer = get_entry_sphere(transcoder, ancestor), inner = get_entry_sphere(transcoder, descendant);
    return sphere_get_protrusion(&outer, &inner) <= 0;
}

// Requests the unread pages among entries [`first`, `end`), and every unread page that may be an ancestor of one.
static void request_pages_for_blocks(Transcoder* transcoder, uint32_t first, uint32_t end) {
    const PageEntry* entries = transcoder->page_index.entries.items;
    update_unread_entries(transcoder);
    for (size_t i = 0; i < transcoder->unread_entries.count; i++) {
        uint32_t unread_index = transcoder->unread_entries.items[i];
        uint32_t entry_index = first;
        while (entry_index < end && entry_index != unread_index &&
               !may_be_ancestor(transcoder, &entries[unread_index], &entries[entry_index]))
            entry_index++;
        if (entry_index < end)
            request_page(transcoder, unread_index);
    }
}

// Block 0 holds the root groups.
static uint32_t get_block_index(uint32_t entry_index) {
    return entry_index + 1;
}

static BlockLink get_block_link(const Transcoder* transcoder, uint32_t entry_index) {
    const PageIndex* page_index = &transcoder->page_index;
    double error = page_index->entries.items[entry_index].lod_bounds.error / page_index->grid.step;
    FileRange range = {1 + entry_index / transcoder->blocks_per_file,
                       entry_index % transcoder->blocks_per_file * transcoder->block_bytes, transcoder->block_bytes};
    return (BlockLink){get_block_index(entry_index), (float)MIN(error, BOUND_MAX), range};
}

static uint32_t get_first_entry_index(const Transcoder* transcoder, FileRange range) {
    return (uint32_t)(range.file_hash - 1) * transcoder->blocks_per_file + range.offset / transcoder->block_bytes;
}

static Group* get_mapped_group(const Transcoder* transcoder, size_t mapped_index) {
    return &transcoder->page_index.entries.items[transcoder->mapped_entries.items[mapped_index]].group;
}

// Returns the index in `mapped_entries` of the first page that starts at or after `offset` in `file`.
static size_t find_mapped_index(const Transcoder* transcoder, uint64_t file, uint32_t offset) {
    size_t low = 0;
    for (size_t high = transcoder->mapped_entries.count; low < high;) {
        size_t middle = (low + high) / 2;
        FileRange range = get_mapped_group(transcoder, middle)->record.page_range;
        if (range.file_hash < file || (range.file_hash == file && range.offset < offset))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const PageRequestList* transcoder_get_page_requests(Transcoder* transcoder, FileRange range) {
    const PageIndex* page_index = &transcoder->page_index;
    transcoder->requests.count = 0;
    if (range.file_hash == HEAD_FILE) {
        for (uint32_t i = 0; i < page_index->entries.count && page_index->entries.items[i].is_root; i++)
            if (!page_index->entries.items[i].is_read)
                request_page(transcoder, i);
    } else if (range.file_hash < FIRST_PAGE_FILE) {
        uint32_t first = get_first_entry_index(transcoder, range);
        request_pages_for_blocks(transcoder, first, first + range.length / transcoder->block_bytes);
    } else {
        size_t end = find_mapped_index(transcoder, range.file_hash, range.offset + range.length);
        for (size_t mapped_index = find_mapped_index(transcoder, range.file_hash, range.offset); mapped_index < end;
             mapped_index++)
            if (!get_mapped_group(transcoder, mapped_index)->page_bytes)
                request_page(transcoder, transcoder->mapped_entries.items[mapped_index]);
    }
    return &transcoder->requests;
}

// Assigns the next free virtual byte range to an entry's page.
static void map_page(Transcoder* transcoder, uint32_t entry_index) {
    FileRange* last = &transcoder->last_mapped_range;
    FileRange* page = &transcoder->page_index.entries.items[entry_index].group.record.page_range;
    *last = (FileRange){last->file_hash, last->offset + last->length, page->length};
    if (last->offset + last->length > FILE_MAX_BYTES)
        *last = (FileRange){last->file_hash + 1, 0, page->length};
    *page = *last;
    ARRAY_PUSH(transcoder->mapped_entries, entry_index);
}

const char* transcoder_add_page(Transcoder* transcoder, uint32_t entry_index, const uint8_t* bytes) {
    PageEntry previous_entry = transcoder->page_index.entries.items[entry_index];
    if (previous_entry.is_read && (previous_entry.is_root || previous_entry.group.page_bytes))
        return nullptr;
    const char* error_message = page_index_read_page(&transcoder->page_index, entry_index, bytes);
    if (error_message || previous_entry.is_root)
        return error_message;
    if (!previous_entry.is_read)
        map_page(transcoder, entry_index);
    ARRAY_PUSH(transcoder->cached_entries, entry_index);
    transcoder->cached_bytes += transcoder->page_index.entries.items[entry_index].group.record.page_range.length;
    return nullptr;
}

static int32_t clamp_bound(double steps) {
    return (int32_t)MIN(MAX(steps, -BOUND_MAX), BOUND_MAX);
}

static void set_sphere(GroupBounds* bounds, const QuantizationGrid* grid, Sphere sphere) {
    for (int axis = 0; axis < 3; axis++)
        bounds->center[axis] = clamp_bound(rint((sphere.center[axis] - grid->offset[axis]) / grid->step));
    bounds->radius = clamp_bound(ceil(sphere.radius / grid->step));
}

static void add_to_block(const Transcoder* transcoder, const Group* group, GroupRecord record, DirectoryBlock* block) {
    ARRAY_PUSH(block->groups, record);
    for (uint32_t k = 0; k < record.child_count; k++) {
        ARRAY_PUSH(block->child_ids, group_id_pack(get_block_index(group->child_indices[k]), 0));
        ARRAY_PUSH(block->links, get_block_link(transcoder, group->child_indices[k]));
    }
}

static void write_block(Transcoder* transcoder, uint32_t entry_index) {
    const PageEntry* entry = &transcoder->page_index.entries.items[entry_index];
    GroupRecord record = entry->group.record;
    record.error = record.distance = get_block_link(transcoder, entry_index).max_error;
    set_sphere(&record.bounds, &transcoder->page_index.grid, get_entry_sphere(transcoder, entry));
    for (int axis = 0; axis < 3; axis++) {
        double margin = record.triangle_count > 0 ? ceilf(record.error) : BOUND_MAX;
        record.bounds.min[axis] = clamp_bound(record.bounds.min[axis] - margin);
        record.bounds.max[axis] = clamp_bound(record.bounds.max[axis] + margin);
    }
    DirectoryBlock block = {.index = get_block_index(entry_index)};
    add_to_block(transcoder, &entry->group, record, &block);
    ByteBuffer* bytes = &transcoder->output;
    size_t start = bytes->count;
    directory_block_write(&block, bytes);
    while (bytes->count < start + transcoder->block_bytes)
        ARRAY_PUSH(*bytes, 0);
    write_checksum(bytes, start);
    directory_block_destroy(&block);
}

// All root groups share these bounds, so that they are always selected together.
static GroupBounds get_root_bounds(const Transcoder* transcoder) {
    const PageIndex* page_index = &transcoder->page_index;
    Sphere enclosing = page_index->format.bounds;
    for (const PageEntry* entry = page_index->entries.items;
         entry < page_index->entries.items + page_index->entries.count; entry++) {
        Sphere sphere = get_entry_sphere(transcoder, entry);
        if (!entry->is_root)
            enclosing.radius += fmax(sphere_get_protrusion(&enclosing, &sphere) + transcoder->sphere_tolerance, 0);
    }
    GroupBounds bounds = {.min = {-BOUND_MAX, -BOUND_MAX, -BOUND_MAX}, .max = {BOUND_MAX, BOUND_MAX, BOUND_MAX}};
    set_sphere(&bounds, &page_index->grid, enclosing);
    return bounds;
}

// Appends a group's page to the head file. Returns false if the file then exceeds FILE_MAX_BYTES.
static bool add_head_page(ByteBuffer* head, const Group* group, GroupRecord* record) {
    record->page_range = (FileRange){HEAD_FILE, (uint32_t)head->count, group->record.page_range.length};
    write_bytes(head, group->page_bytes, record->page_range.length);
    return head->count <= FILE_MAX_BYTES;
}

// Builds the head file, or leaves it empty if the root groups do not fit.
static void build_head(Transcoder* transcoder) {
    const PageIndex* page_index = &transcoder->page_index;
    ByteBuffer* head = &transcoder->head;
    BuildHeader header = {.grid = page_index->grid,
                          .block_count = get_block_index((uint32_t)page_index->format.page_count)};
    header.grid.has_tiling_uvs = page_index->format.version == 2;
    header_write(&header, head);
    DirectoryBlock block = {};
    GroupBounds bounds = get_root_bounds(transcoder);
    bool fits = true;
    bool has_empty_root = page_index->root_groups.count > 1;
    if (has_empty_root) {
        Group root = page_index_create_root(page_index, 1);
        root.record.bounds = bounds;
        add_head_page(head, &root, &root.record);
        ARRAY_PUSH(block.groups, root.record);
        for (uint32_t k = 0; k < root.record.child_count; k++)
            ARRAY_PUSH(block.child_ids, group_id_pack(0, root.child_indices[k]));
        free(root.child_indices);
        free(root.page_bytes);
    }
    for (const Group* root_group = page_index->root_groups.items;
         root_group < page_index->root_groups.items + page_index->root_groups.count; root_group++) {
        GroupRecord record = root_group->record;
        record.bounds = bounds;
        record.parent_count = has_empty_root;
        record.level = LEGACY_MAX_LEVELS; // No `detailCap` closes a group on this level.
        fits &= add_head_page(head, root_group, &record);
        add_to_block(transcoder, root_group, record, &block);
    }
    header.top_block_offset = (uint32_t)head->count;
    directory_block_write(&block, head);
    // This overwrites the header, now that `top_block_offset` is known.
    header_write(&header, &(ByteBuffer){head->items, 0, head->capacity});
    head->count = fits ? head->count : 0;
    directory_block_destroy(&block);
}

static void evict_oldest_pages(Transcoder* transcoder) {
    size_t evicted_count = 0;
    for (; transcoder->cached_bytes > transcoder->max_cache_bytes; evicted_count++) {
        Group* group = &transcoder->page_index.entries.items[transcoder->cached_entries.items[evicted_count]].group;
        transcoder->cached_bytes -= group->record.page_range.length;
        free(group->page_bytes);
        group->page_bytes = nullptr;
    }
    transcoder->cached_entries.count -= evicted_count;
    if (evicted_count > 0)
        memmove(transcoder->cached_entries.items, transcoder->cached_entries.items + evicted_count,
                transcoder->cached_entries.count * sizeof(uint32_t));
}

const ByteBuffer* transcoder_read_range(Transcoder* transcoder, FileRange range) {
    transcoder->output.count = 0;
    if (range.file_hash == HEAD_FILE && range.length == 0) {
        if (!transcoder->head.items)
            build_head(transcoder);
        return &transcoder->head;
    }
    if (range.file_hash == HEAD_FILE) {
        write_bytes(&transcoder->output, transcoder->head.items + range.offset, range.length);
    } else if (range.file_hash < FIRST_PAGE_FILE) {
        for (uint32_t i = 0; i < range.length / transcoder->block_bytes; i++)
            write_block(transcoder, get_first_entry_index(transcoder, range) + i);
    } else {
        size_t end = find_mapped_index(transcoder, range.file_hash, range.offset + range.length);
        for (size_t mapped_index = find_mapped_index(transcoder, range.file_hash, range.offset); mapped_index < end;
             mapped_index++)
            write_bytes(&transcoder->output, get_mapped_group(transcoder, mapped_index)->page_bytes,
                        get_mapped_group(transcoder, mapped_index)->record.page_range.length);
    }
    evict_oldest_pages(transcoder);
    return &transcoder->output;
}
