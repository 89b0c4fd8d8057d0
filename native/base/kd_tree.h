// A k-d tree that partitions points into spatially compact cells with similar point counts.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct KdPoint {
    float position[3];
    uint32_t id;
} KdPoint;

typedef struct KdNode {
    float split_position;
    uint32_t axis;
    int32_t children[2]; ///< below and above the split: a node index, or the bitwise complement of a cell index
} KdNode;

/// A zero-initialized tree is empty.
typedef struct KdTree {
    ARRAY(KdNode) nodes;
    ARRAY(uint32_t) cell_offsets; ///< the index of each cell's first point, followed by the point count
} KdTree;

/// Reorders `points` into cells of at most `max_cell_point_count` points. Consecutive cells are usually adjacent in
/// space. Each split puts `split_fraction` of its points on the lower side, so a different fraction moves every cell
/// boundary.
void kd_tree_build(KdTree* tree, KdPoint* points, size_t point_count, size_t max_cell_point_count,
                   float split_fraction);

/// Reorders `points` along a space-filling curve.
void kd_tree_sort_points(KdPoint* points, size_t point_count);

static inline uint32_t kd_tree_get_cell_count(const KdTree* tree) {
    return (uint32_t)tree->cell_offsets.count - 1;
}

/// Returns the index of the cell whose region of space contains `position`.
uint32_t kd_tree_find_cell(const KdTree* tree, const float position[3]);

void kd_tree_destroy(KdTree* tree);
