// The half-edge adjacency of a page, determined by position only. A half-edge has the index of its start corner. This
// is independent of the builder's adjacency code, which it serves to check.
#pragma once

#include "base/memory.h"
#include "format/page.h"

constexpr uint32_t NO_OPPOSITE = UINT32_MAX;

/// The arrays are reused between pages. A zero-initialized value is ready for use.
typedef struct PageEdges {
    ARRAY(uint16_t) position_remap; ///< For each vertex, the first vertex with the same position.
    ARRAY(bool) is_seam;            ///< For each such first vertex, whether others share its position.
    ARRAY(uint32_t) opposites;      ///< For each half-edge, its opposite, or NO_OPPOSITE. Each is paired at most once.
    ARRAY(uint32_t) hash_table;
    ARRAY(uint32_t) edge_keys, unpaired_stacks;
} PageEdges;

/// Returns the corner at which the half-edge `edge` ends.
static inline uint32_t get_edge_end_corner(uint32_t edge) {
    return edge % 3 == 2 ? edge - 2 : edge + 1;
}

void page_edges_build(PageEdges* edges, const Page* page);
void page_edges_destroy(PageEdges* edges);
