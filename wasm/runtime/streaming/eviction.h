// Frees memory by evicting the least recently used pages of any asset in the context. A page that is admitted, open in
// a cut or the root is never evicted.
#pragma once

#include "base/sort.h"
#include "runtime/streaming/asset.h"

/// The evictable pages in eviction order. It is built on first use, and may serve several consecutive calls.
/// Zero-initialize it, and release it with `eviction_list_destroy`.
typedef struct EvictionList {
    SortEntry* entries;
    size_t count;
    size_t next_index;     ///< the next entry to evict to free bytes, from any asset
    size_t next_own_index; ///< the next entry to examine to free a page slot, which only the asset's own pages can do
} EvictionList;

/// Returns whether `page_count` more pages fit the asset's page limit, and `size_bytes` more fit the memory budget.
bool eviction_has_capacity(const Asset* asset, uint32_t page_count, double size_bytes);

/// Evicts pages until `eviction_has_capacity` is true. Returns false if too few pages are evictable.
bool eviction_free_capacity(Asset* asset, uint32_t page_count, double size_bytes, EvictionList* list);

void eviction_list_destroy(EvictionList* list);
