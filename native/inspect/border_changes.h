// Classifies the differences between the border of a group's members and that of its output.
//
// The removed and added edges form loops. A loop that replaces an open edge of the mesh only moves the boundary of the
// surface, even if it trims the surface back to a neighbor's edge. Any other loop is a crack or a hole.
//
// Borders are sums of directed edges, so a duplicate or opposite face has a loop of open edges too. Simplification can
// move that loop onto an edge that is shared with a neighbor. The edge's sum then changes, but there is no crack while
// the output still has a triangle on it, so that change counts as an added edge of the loop.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef enum BorderChangeKind {
    CHANGE_REMOVES_OPEN_EDGE = 1,
    CHANGE_REMOVES_SHARED_EDGE = 2,
    CHANGE_ADDS_EDGE = 4,
} BorderChangeKind;

typedef struct BorderChange {
    uint32_t position_hashes[2]; ///< The position hashes of the edge's start and end.
    BorderChangeKind kind;
} BorderChange;

typedef ARRAY(BorderChange) BorderChangeList;

/// Prepares the list for `border_changes_mark_retained_edge`.
void border_changes_sort(BorderChangeList* changes);

/// Records that the group's output has a half-edge between two positions, in that direction.
void border_changes_mark_retained_edge(BorderChangeList* sorted_changes, uint32_t start_hash, uint32_t end_hash);

/// Takes all changes of one group, and returns the union of the kinds of those that do not merely move the boundary.
unsigned border_changes_find_violations(const BorderChangeList* changes);
