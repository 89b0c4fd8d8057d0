#include "legacy/page_index.h"

#include "base/hash.h"

#include <math.h>
#include <string.h>

static bool is_valid_point(const double point[3]) {
    return fabs(point[0]) + fabs(point[1]) + fabs(point[2]) < 1e30;
}

static bool is_valid_length(double length) {
    return length > 1e-30 && length < 1e30;
}

static bool is_valid_count(double count, double max_count) {
    return count >= 1 && count <= max_count;
}

bool legacy_format_is_valid(const LegacyFormat* format) {
    return (format->version == 2 || format->version == 3 || format->version == 4) && is_valid_point(format->origin) &&
           is_valid_point(format->record_origin) && is_valid_point(format->bounds.center) &&
           is_valid_length(format->step) && is_valid_length(format->record_step) &&
           is_valid_length(format->bounds.radius) && is_valid_count(format->level_count, LEGACY_MAX_LEVELS) &&
           is_valid_count(format->page_count, LEGACY_MAX_PAGES) &&
           is_valid_count(format->max_page_cluster_count, PAGE_MAX_CLUSTERS);
}

PageIndex page_index_create(const LegacyFormat* format) {
    PageIndex page_index = {.format = *format,
                            .grid = {.step = format->step, .uv_step = 1.0 / LEGACY_UV_ONE, .attributes = ATTRIBUTE_UV},
                            .encoder = page_encoder_create()};
    memcpy(page_index.grid.offset, format->origin, sizeof format->origin);
    page_index.hash_table.count = 2 * (size_t)format->page_count;
    page_index.hash_table.items = ALLOCATE_ZEROED(uint32_t, page_index.hash_table.count);
    return page_index;
}

static void free_group(Group* group) {
    free(group->child_indices);
    free(group->page_bytes);
}

void page_index_destroy(PageIndex* page_index) {
    for (size_t i = 0; i < page_index->entries.count; i++)
        free_group(&page_index->entries.items[i].group);
    for (size_t i = 0; i < page_index->root_groups.count; i++)
        free_group(&page_index->root_groups.items[i]);
    free(page_index->entries.items);
    free(page_index->root_groups.items);
    free(page_index->hash_table.items);
    page_reader_destroy(&page_index->reader);
    page_encoder_destroy(page_index->encoder);
}

static uint32_t* find_slot(const PageIndex* page_index, uint32_t id) {
    uint32_t* hash_table = page_index->hash_table.items;
    size_t slot = hash_mix(id) % page_index->hash_table.count;
    while (hash_table[slot] && page_index->entries.items[hash_table[slot] - 1].range.id != id)
        slot = (slot + 1) % page_index->hash_table.count;
    return &hash_table[slot];
}

PageEntry* page_index_find_entry(const PageIndex* page_index, uint32_t id) {
    return &page_index->entries.items[*find_slot(page_index, id) - 1];
}

static bool add_entry(PageIndex* page_index, PageEntry entry) {
    if (page_index->entries.count >= (size_t)page_index->format.page_count ||
        entry.range.level >= page_index->format.level_count)
        return false;
    ARRAY_PUSH(page_index->entries, entry);
    *find_slot(page_index, entry.range.id) = (uint32_t)page_index->entries.count;
    return true;
}

bool page_index_add_root(PageIndex* page_index, PageRange range) {
    page_index->unread_root_count++;
    return !*find_slot(page_index, range.id) && add_entry(page_index, (PageEntry){.range = range, .is_root = true});
}

static const char* register_children(PageIndex* page_index) {
    const PageReader* reader = &page_index->reader;
    for (size_t i = 0; i < reader->child_records.count; i++) {
        const LegacyRecord* record = &reader->records.items[reader->child_records.items[i]];
        if (!*find_slot(page_index, record->child.id) &&
            !add_entry(page_index, (PageEntry){.range = record->child, .lod_bounds = record->own}))
            return "refers to more pages than the manifest counts in \"pageCount\", or to a level that it does not "
                   "list";
        const PageEntry* child = page_index_find_entry(page_index, record->child.id);
        if (child->is_root || memcmp(&child->range, &record->child, sizeof child->range) != 0)
            return "refers to a child page that is a root, or that has a different byte range in another record";
        if (child->group.record.parent_count == PAGE_MAX_CLUSTERS)
            return "has a child page that exceeds the limit of 4,096 parents";
    }
    return nullptr;
}

// Returns a group with the children and level that the reader's records give, and increments the children's parent
// counts.
static Group create_linked_group(PageIndex* page_index) {
    const PageReader* reader = &page_index->reader;
    Group group = {.record.child_count = (uint16_t)reader->child_records.count,
                   .child_indices = ALLOCATE(uint32_t, reader->child_records.count)};
    for (size_t i = 0; i < reader->child_records.count; i++) {
        PageEntry* child =
            page_index_find_entry(page_index, reader->records.items[reader->child_records.items[i]].child.id);
        group.child_indices[i] = (uint32_t)(child - page_index->entries.items);
        child->group.record.parent_count++;
    }
    for (size_t i = 0; i < reader->records.count; i++)
        group.record.level = (uint8_t)MAX(group.record.level, reader->records.items[i].level);
    return group;
}

void page_index_fill_group(const PageIndex* page_index, Group* group, const PageReader* reader, PageEncoder* encoder) {
    Page page = page_reader_get_page(reader);
    group_encode_page(group, encoder, &page, page_index->grid.attributes);
    for (uint32_t i = 0; i < page.cluster_count; i++)
        group->record.has_mixed_members |= page.clusters[i].child_index == NO_CHILD && group->record.child_count > 0;
    GroupBounds* box = &group->record.bounds;
    for (uint32_t v = 0; v < page.vertex_count; v++)
        for (int axis = 0; axis < 3; axis++) {
            int32_t coordinate = page.vertices[v].position[axis];
            box->min[axis] = v == 0 ? coordinate : MIN(box->min[axis], coordinate);
            box->max[axis] = MAX(box->max[axis], coordinate);
        }
}

static void add_root_group(PageIndex* page_index) {
    Group root_group = create_linked_group(page_index);
    page_index_fill_group(page_index, &root_group, &page_index->reader, page_index->encoder);
    root_group.record.error = root_group.record.distance = INFINITY;
    ARRAY_PUSH(page_index->root_groups, root_group);
}

// Merges a root page into the current root group. A failure leaves that group corrupt, which is harmless because a
// build cannot be drawn without all of its roots.
static const char* read_root(PageIndex* page_index, PageRange range, const uint8_t* bytes) {
    if (page_index->reader.records.count > 0 && !page_reader_has_capacity(&page_index->reader, bytes, range.length)) {
        add_root_group(page_index);
        page_reader_clear(&page_index->reader);
    }
    if (page_index->root_groups.count == BLOCK_MAX_GROUPS - 1)
        return "is a root that exceeds the limit of about 22 million triangles in root pages";
    const char* error_message = page_reader_add_page(&page_index->reader, &page_index->format, range, bytes);
    if (!error_message)
        error_message = register_children(page_index);
    if (!error_message && --page_index->unread_root_count == 0)
        add_root_group(page_index);
    return error_message;
}

static const char* restore_page(PageIndex* page_index, Group* group) {
    Page page = page_reader_get_page(&page_index->reader);
    Group restored = {};
    group_encode_page(&restored, page_index->encoder, &page, page_index->grid.attributes);
    if (restored.record.page_range.length != group->record.page_range.length) {
        free(restored.page_bytes);
        return "has changed since it was first read";
    }
    free(group->page_bytes);
    group->page_bytes = restored.page_bytes;
    return nullptr;
}

static const char* read_group(PageIndex* page_index, uint32_t entry_index, const uint8_t* bytes) {
    PageEntry* entry = &page_index->entries.items[entry_index];
    page_reader_clear(&page_index->reader);
    const char* error_message =
        page_index->skips_geometry
            ? page_reader_add_records(&page_index->reader, &page_index->format, entry->range, bytes)
            : page_reader_add_page(&page_index->reader, &page_index->format, entry->range, bytes);
    if (error_message)
        return error_message;
    if (entry->is_read)
        return restore_page(page_index, &entry->group);
    error_message = register_children(page_index);
    if (error_message)
        return error_message;

    // Registering the children may have reallocated the entries.
    entry = &page_index->entries.items[entry_index];
    Group group = create_linked_group(page_index);
    if (!page_index->skips_geometry)
        page_index_fill_group(page_index, &group, &page_index->reader, page_index->encoder);
    group.record.level = (uint8_t)entry->range.level;
    group.record.parent_count = entry->group.record.parent_count;
    entry->group = group;
    return nullptr;
}

const char* page_index_read_page(PageIndex* page_index, uint32_t entry_index, const uint8_t* bytes) {
    const PageEntry* entry = &page_index->entries.items[entry_index];
    const char* error_message =
        entry->is_root ? read_root(page_index, entry->range, bytes) : read_group(page_index, entry_index, bytes);
    page_index->entries.items[entry_index].is_read |= !error_message;
    return error_message;
}

Group page_index_create_root(const PageIndex* page_index, uint32_t first_child_index) {
    Group root = {
        .record = {.error = INFINITY, .distance = INFINITY, .child_count = (uint16_t)page_index->root_groups.count},
        .child_indices = ALLOCATE(uint32_t, page_index->root_groups.count)};
    for (uint32_t i = 0; i < page_index->root_groups.count; i++) {
        root.child_indices[i] = first_child_index + i;
        root.record.level = (uint8_t)MAX(root.record.level, page_index->root_groups.items[i].record.level + 1);
    }
    group_encode_page(&root, page_index->encoder, &(Page){}, page_index->grid.attributes);
    return root;
}
