#include "storage/stored_hierarchy.h"

#include "base/sort.h"
#include "storage/page_walk.h"

typedef struct Loader {
    const Hierarchy* hierarchy;
    Group* groups;
    uint32_t* group_remap; // Maps a group's index in the stored build to its index in the hierarchy.
} Loader;

static bool copy_page(void* user_data, uint32_t group_index, const VisitedPage* visited,
                      [[maybe_unused]] int thread_index, [[maybe_unused]] Error* error) {
    const Loader* loader = user_data;
    Group* group = &loader->groups[loader->group_remap[group_index]];
    group->page_bytes = memcpy(ALLOCATE(uint8_t, group->record.page_range.length), visited->stored_bytes,
                               group->record.page_range.length);
    hierarchy_spill_page(loader->hierarchy, group);
    group->cluster_count = visited->page.cluster_count;
    return true;
}

bool stored_hierarchy_load(const StoredBuild* build, int thread_count, SpillContext* spill, Hierarchy* hierarchy,
                           Error* error) {
    size_t count = build->groups.count;
    *hierarchy = (Hierarchy){.header = build->header, .spill_store = spill ? spill_store_create(spill) : nullptr};
    ARRAY_RESIZE(hierarchy->groups, count);
    SortEntry* order = ALLOCATE(SortEntry, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (SortEntry){build->groups.items[i].record.level, i};
    sort_entries(order, count);

    Loader loader = {hierarchy, hierarchy->groups.items, ALLOCATE(uint32_t, count)};
    for (uint32_t new_index = 0; new_index < count; new_index++) {
        const GroupRecord* record = &build->groups.items[order[new_index].value].record;
        loader.group_remap[order[new_index].value] = new_index;
        loader.groups[new_index] = (Group){.record = *record, .child_indices = ALLOCATE(uint32_t, record->child_count)};
        for (uint32_t k = 0; k < record->child_count; k++)
            loader.groups[new_index].child_indices[k] =
                loader.group_remap[stored_build_get_child_index(build, record, k)];
    }
    bool is_loaded = stored_build_walk_pages(build, nullptr, 0, thread_count, copy_page, &loader, error);
    free(order);
    free(loader.group_remap);
    return is_loaded && (!spill || spill_context_check(spill, error));
}
