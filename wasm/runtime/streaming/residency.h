// Tracks which of an asset's pages are in its GPU buffers, and where.
#pragma once

#include "base/copy_region.h"
#include "runtime/streaming/asset.h"

/// Allocates a decoded page's range in the arena, and makes it resident. Returns false if no free range is long enough.
bool residency_add_page(Asset* asset, uint32_t node_index);

/// Frees a resident page and its range. The page must not be open in any cut.
void residency_remove_page(Asset* asset, uint32_t node_index);

/// Moves all resident pages to the start of a new arena of `capacity` vertices, and appends the required GPU copies to
/// `regions`.
void residency_compact_arena(Asset* asset, uint32_t capacity, CopyRegions* regions);

/// Appends `region`, or extends the last region if it is contiguous with it in both buffers.
void copy_regions_append(CopyRegions* regions, CopyRegion region);
