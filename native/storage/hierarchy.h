// A complete cluster hierarchy, before it is laid out in files.
#pragma once

#include "base/spill_store.h"
#include "codec/page_decoder.h"
#include "encoder/group_page.h"
#include "format/header.h"

typedef struct Hierarchy {
    BuildHeader header;
    ARRAY(Group) groups;     ///< Sorted by level, finest first, so the root is last.
    SpillStore* spill_store; ///< Null if all pages stay on the heap.
} Hierarchy;

/// Moves a group's newly encoded page to the spill file if it exceeds the heap limit. It is thread-safe.
void hierarchy_spill_page(const Hierarchy* hierarchy, Group* group);

/// Decodes a group's page from memory or from the spill file. The decoder owns the resulting arrays. The page is empty
/// if the spill file cannot be read.
Page hierarchy_decode_page(const Hierarchy* hierarchy, const Group* group, PageDecoder* decoder);

void hierarchy_destroy(Hierarchy* hierarchy);
