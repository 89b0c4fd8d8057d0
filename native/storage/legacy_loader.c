// Pages are discovered only through the records of their parents, so one thread first reads all records. The geometry
// is then converted in parallel.
#include "storage/legacy_loader.h"

#include "base/parallel_try.h"
#include "base/sort.h"
#include "legacy/page_index.h"
#include "storage/stored_build.h"

#include <math.h>
#include <stdio.h>

// The resident memory of the mapped files is released each time this many pages have been read.
constexpr size_t PAGES_PER_MEMORY_RELEASE = 256;

typedef struct Worker {
    PageReader reader;
    PageEncoder* encoder;
} Worker;

typedef struct Loader {
    const LegacyBuild* build;
    PageIndex page_index;
    LegacyTotals* totals;
    NestingViolations* violations;
    Hierarchy* hierarchy;
    ARRAY(SortEntry) cluster_ids;
    Worker* workers;
} Loader;

void legacy_totals_add_page(LegacyTotals* totals, PageRange range, const LegacyPageHeader* header,
                            const LegacyRecord* records) {
    LevelTotals* level = &totals->levels[range.level];
    level->page_count++;
    level->cluster_count += header->cluster_count;
    level->triangle_count += header->index_count / 3;
    level->bytes += range.length;
    totals->max_page_vertex_count = MAX(totals->max_page_vertex_count, header->vertex_count);
    totals->max_page_index_count = MAX(totals->max_page_index_count, header->index_count);
    totals->max_page_cluster_count = MAX(totals->max_page_cluster_count, header->cluster_count);
    for (uint32_t i = 0; i < header->cluster_count; i++) {
        totals->source_triangle_count += records[i].child.id == NO_PAGE ? records[i].index_count / 3 : 0;
        totals->root_triangle_count += records[i].parent.error >= ROOT_ERROR ? records[i].index_count / 3 : 0;
        totals->max_cluster_vertex_count = MAX(totals->max_cluster_vertex_count, records[i].vertex_count);
    }
}

static void process_record(Loader* loader, PageEntry* entry, const LegacyRecord* record) {
    ARRAY_PUSH(loader->cluster_ids, (SortEntry){record->id, 0});
    if (record->parent.error < ROOT_ERROR)
        entry->lod_bounds.error = MAX(entry->lod_bounds.error, record->parent.error);
    if (record->child.id == NO_PAGE)
        return;
    PageEntry* child = page_index_find_entry(&loader->page_index, record->child.id);
    child->lod_bounds.error = MAX(child->lod_bounds.error, record->own.error);
    const Sphere *own = &record->own.sphere, *parent = &record->parent.sphere;
    bool is_saturated = isinf(own->radius) || isinf(parent->radius);
    loader->violations->saturated_sphere_count += is_saturated;
    // This tolerance exceeds the rounding error of float32 coordinates.
    double tolerance = sphere_get_protrusion(&(Sphere){}, parent) * 0x1p-21;
    loader->violations->unnested_sphere_count += !is_saturated && sphere_get_protrusion(parent, own) > tolerance;
    loader->violations->unnested_error_count += record->own.error > record->parent.error;
}

static bool set_page_error(const LegacyBuild* build, PageRange range, const char* error_message, Error* error) {
    return set_error(error, "page %u, at byte %u of %s, %s" CORRUPT_BUILD_HINT, range.id, range.offset,
                     build->levels[range.level].name, error_message);
}

static void release_memory_periodically(const LegacyBuild* build, size_t entry_index) {
    if (!build->is_mapped || entry_index % PAGES_PER_MEMORY_RELEASE != 0)
        return;
    for (int level = 0; level < LEGACY_MAX_LEVELS; level++)
        mapped_file_release_pages(&build->levels[level].content);
}

static bool check_page_range(const Loader* loader, PageRange range, Error* error) {
    size_t file_bytes = loader->build->levels[range.level].content.length;
    uint64_t total_bytes = loader->totals->levels[range.level].bytes + range.length;
    char message[160];
    if (range.length == 0 || (uint64_t)range.offset + range.length > file_bytes)
        (void)snprintf(message, sizeof message,
                       "is empty or extends past the end of the file: the page has %u bytes, and the file has %zu",
                       range.length, file_bytes);
    else if (total_bytes > file_bytes)
        (void)snprintf(message, sizeof message,
                       "overlaps another page: the pages of its level total more than the file's %zu bytes",
                       file_bytes);
    else
        return true;
    return set_page_error(loader->build, range, message, error);
}

static bool read_entry(Loader* loader, uint32_t entry_index, Error* error) {
    PageIndex* page_index = &loader->page_index;
    PageRange range = page_index->entries.items[entry_index].range;
    const LevelFile* file = &loader->build->levels[range.level];
    if (!check_page_range(loader, range, error))
        return false;
    const char* error_message = page_index_read_page(page_index, entry_index, file->content.bytes + range.offset);
    if (error_message)
        return set_page_error(loader->build, range, error_message, error);

    LegacyPageHeader header = legacy_page_header_read(&page_index->format, file->content.bytes + range.offset);
    release_memory_periodically(loader->build, entry_index);
    size_t first_record_index = page_index->reader.records.count - header.cluster_count;
    legacy_totals_add_page(loader->totals, range, &header,
                           header.cluster_count ? page_index->reader.records.items + first_record_index : nullptr);
    for (size_t i = first_record_index; i < page_index->reader.records.count; i++)
        process_record(loader, &page_index->entries.items[entry_index], &page_index->reader.records.items[i]);
    return true;
}

static bool read_records(Loader* loader, Error* error) {
    const LegacyBuild* build = loader->build;
    for (size_t i = 0; i < build->roots.count; i++)
        if (!page_index_add_root(&loader->page_index, build->roots.items[i]))
            return set_error(error,
                             "the manifest's root page %u on level %u is listed twice, or exceeds the manifest's %.0f "
                             "levels or %.0f pages" CORRUPT_BUILD_HINT,
                             build->roots.items[i].id, build->roots.items[i].level, build->format.level_count,
                             build->format.page_count);
    for (uint32_t i = 0; i < loader->page_index.entries.count; i++)
        if (!read_entry(loader, i, error))
            return false;
    sort_entries(loader->cluster_ids.items, loader->cluster_ids.count);
    for (size_t i = 1; i < loader->cluster_ids.count; i++)
        if (loader->cluster_ids.items[i].key == loader->cluster_ids.items[i - 1].key)
            return set_error(error, "two clusters have the id %u" CORRUPT_BUILD_HINT,
                             (uint32_t)loader->cluster_ids.items[i].key);
    if (loader->totals->source_triangle_count == 0)
        return set_error(
            error, "the build has no source triangles: every nonempty cluster has a child page" CORRUPT_BUILD_HINT);
    return true;
}

static bool convert_entry(void* user_data, size_t entry_index, int thread_index, Error* error) {
    const Loader* loader = user_data;
    const PageIndex* page_index = &loader->page_index;
    PageEntry* entry = &page_index->entries.items[entry_index];
    if (entry->is_root)
        return true;
    Worker* worker = &loader->workers[thread_index];
    const uint8_t* bytes = loader->build->levels[entry->range.level].content.bytes + entry->range.offset;
    page_reader_clear(&worker->reader);
    const char* error_message = page_reader_add_page(&worker->reader, &page_index->format, entry->range, bytes);
    if (error_message)
        return set_page_error(loader->build, entry->range, error_message, error);
    release_memory_periodically(loader->build, entry_index);
    if (!worker->encoder)
        worker->encoder = page_encoder_create();
    page_index_fill_group(page_index, &entry->group, &worker->reader, worker->encoder);
    hierarchy_spill_page(loader->hierarchy, &entry->group);
    return true;
}

static bool read_geometry(Loader* loader, int thread_count, Error* error) {
    PageIndex* page_index = &loader->page_index;
    loader->workers = ALLOCATE_ZEROED(Worker, (size_t)thread_count);
    bool is_valid = parallel_try_for(thread_count, page_index->entries.count, convert_entry, loader, error);
    for (Worker* worker = loader->workers; worker < loader->workers + thread_count; worker++) {
        page_index->reader.has_tiling_uvs |= worker->reader.has_tiling_uvs;
        page_reader_destroy(&worker->reader);
        page_encoder_destroy(worker->encoder);
    }
    free(loader->workers);
    return is_valid;
}

// Moves `group` into the hierarchy, and raises its error to that of its children. `group_remap` maps its children's
// entry indices to hierarchy indices.
static void move_group(Hierarchy* hierarchy, Group* group, const uint32_t* group_remap) {
    for (uint32_t k = 0; k < group->record.child_count; k++) {
        group->child_indices[k] = group_remap[group->child_indices[k]];
        group->record.error = MAX(group->record.error, hierarchy->groups.items[group->child_indices[k]].record.error);
    }
    group->record.distance = group->record.error;
    ARRAY_PUSH(hierarchy->groups, *group);
    *group = (Group){};
}

// The root groups come last, all on the highest level of any page.
static void build_hierarchy(PageIndex* page_index, Hierarchy* hierarchy) {
    size_t count = page_index->entries.count;
    SortEntry* order = ALLOCATE(SortEntry, count);
    uint32_t* group_remap = ALLOCATE(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (SortEntry){page_index->entries.items[i].range.level, i};
    sort_entries(order, count);
    uint8_t top_level = 0;
    for (size_t i = 0; i < count; i++) {
        PageEntry* entry = &page_index->entries.items[order[i].value];
        top_level = (uint8_t)MAX(top_level, entry->range.level);
        if (entry->is_root)
            continue;
        group_remap[order[i].value] = (uint32_t)hierarchy->groups.count;
        entry->group.record.error = (float)MIN(entry->lod_bounds.error / page_index->grid.step, POSITION_MAX);
        move_group(hierarchy, &entry->group, group_remap);
    }
    for (size_t i = 0; i < page_index->root_groups.count; i++)
        page_index->root_groups.items[i].record.level = top_level;
    Group root = page_index->root_groups.count > 1
                     ? page_index_create_root(page_index, (uint32_t)hierarchy->groups.count)
                     : (Group){};
    for (size_t i = 0; i < page_index->root_groups.count; i++)
        move_group(hierarchy, &page_index->root_groups.items[i], group_remap);
    if (root.page_bytes)
        ARRAY_PUSH(hierarchy->groups, root);
    hierarchy->header.grid = page_index->grid;
    hierarchy->header.grid.has_tiling_uvs = page_index->reader.has_tiling_uvs;
    free(order);
    free(group_remap);
}

bool legacy_load_hierarchy(const LegacyBuild* build, int thread_count, SpillContext* spill, Hierarchy* hierarchy,
                           LegacyTotals* totals, NestingViolations* violations, Error* error) {
    *hierarchy = (Hierarchy){.spill_store = spill ? spill_store_create(spill) : nullptr};
    *totals = (LegacyTotals){};
    *violations = (NestingViolations){};
    if (!legacy_format_is_valid(&build->format))
        return set_error(error, "the manifest has a grid, bounds or a count that is out of range" CORRUPT_BUILD_HINT);
    Loader loader = {.build = build,
                     .page_index = page_index_create(&build->format),
                     .totals = totals,
                     .violations = violations,
                     .hierarchy = hierarchy};
    loader.page_index.skips_geometry = true;
    bool is_valid = read_records(&loader, error) && read_geometry(&loader, thread_count, error) &&
                    (!spill || spill_context_check(spill, error));
    if (is_valid)
        build_hierarchy(&loader.page_index, hierarchy);
    page_index_destroy(&loader.page_index);
    free(loader.cluster_ids.items);
    return is_valid;
}
