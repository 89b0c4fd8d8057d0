#include "runtime/streaming/eviction.h"

#include "runtime/streaming/residency.h"

// From its highest bits down, a sort key holds the time of last use, the level, and the asset's index in the context.
constexpr int KEY_ASSET_BITS = 20;
constexpr int KEY_LEVEL_BITS = 6;

// A group that is open in no cut has no open descendants, so evicting it cannot invalidate a cut.
static bool is_evictable(const Asset* asset, uint32_t node_index) {
    const Node* node = &asset->graph.nodes.items[node_index];
    double last_used_ms = node->resource.last_used_ms;
    bool is_unprotected = last_used_ms == 0 || asset->context->now_ms - last_used_ms >= asset->settings.protect_ms;
    return node_index != ROOT_NODE && node->resource.priority == 0 && node->open_cut_count == 0 && is_unprotected;
}

// Among pages that were last used in the same millisecond, finer ones are evicted first.
static void build_list(const Context* context, EvictionList* list) {
    size_t resident_count = 0;
    for (size_t asset_index = 0; asset_index < context->assets.count; asset_index++)
        resident_count += context->assets.items[asset_index]->residency.nodes.count;
    list->entries = ALLOCATE(SortEntry, resident_count);
    for (size_t asset_index = 0; asset_index < context->assets.count; asset_index++) {
        const Asset* asset = context->assets.items[asset_index];
        for (size_t i = 0; i < asset->residency.nodes.count; i++) {
            uint32_t node_index = asset->residency.nodes.items[i];
            if (!is_evictable(asset, node_index))
                continue;
            const Node* node = &asset->graph.nodes.items[node_index];
            uint64_t time_and_level = (uint64_t)node->resource.last_used_ms << KEY_LEVEL_BITS | node->level;
            list->entries[list->count++] = (SortEntry){time_and_level << KEY_ASSET_BITS | asset_index, node_index};
        }
    }
    sort_entries(list->entries, list->count);
}

static bool has_page_slots(const Asset* asset, uint32_t page_count) {
    return asset->residency.nodes.count + page_count <= asset->settings.max_page_count;
}

bool eviction_has_capacity(const Asset* asset, uint32_t page_count, double size_bytes) {
    const Context* context = asset->context;
    return has_page_slots(asset, page_count) &&
           context->resident_bytes + size_bytes <= context_get_page_budget(context);
}

bool eviction_free_capacity(Asset* asset, uint32_t page_count, double size_bytes, EvictionList* list) {
    while (!eviction_has_capacity(asset, page_count, size_bytes)) {
        if (!list->entries)
            build_list(asset->context, list);
        bool needs_page_slot = !has_page_slots(asset, page_count);
        size_t* cursor = needs_page_slot ? &list->next_own_index : &list->next_index;
        if (*cursor == list->count)
            return false;
        SortEntry entry = list->entries[*cursor];
        *cursor += 1;
        Asset* owner = asset->context->assets.items[entry.key & ((1 << KEY_ASSET_BITS) - 1)];
        // The other cursor may have evicted this page already.
        bool is_resident = owner->graph.nodes.items[entry.value].resource.state == RESOURCE_RESIDENT;
        if (is_resident && (owner == asset || !needs_page_slot))
            residency_remove_page(owner, entry.value);
    }
    return true;
}

void eviction_list_destroy(EvictionList* list) {
    free(list->entries);
}
