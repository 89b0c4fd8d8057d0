// Assigns groups to directory blocks and orders them. Pages are written in the same order.
//
// Consecutive levels form tiers, and a block holds the groups of one tier in one region of space. A group with a parent
// in its own tier goes in the block of such a parent, so every block that a view needs is linked from a higher tier.
#pragma once

#include "storage/hierarchy.h"

typedef struct Layout {
    /// Group indices, sorted by block, then from coarse to fine, then along a space-filling curve.
    uint32_t* order;
    uint32_t* ids;                ///< The group id of each group.
    uint16_t* parent_counts;      ///< The parent count of each group.
    ARRAY(uint32_t) block_starts; ///< The start of each block in `order`, followed by the end of the last.
    ARRAY(uint32_t) tier_starts;  ///< The first block of each tier, coarsest first, followed by the block count.
} Layout;

Layout layout_create(const Hierarchy* hierarchy);
void layout_destroy(Layout* layout);
