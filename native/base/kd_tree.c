#include "base/kd_tree.h"

#include "base/hash.h"

#include <float.h>

typedef struct KdTreeBuilder {
    KdTree* tree;
    KdPoint* points;
    size_t max_cell_point_count;
    float split_fraction;
} KdTreeBuilder;

static uint32_t find_longest_axis(const KdPoint* points, size_t count) {
    float min[3] = {FLT_MAX, FLT_MAX, FLT_MAX}, max[3] = {-FLT_MAX, -FLT_MAX, -FLT_MAX};
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++) {
            min[axis] = MIN(min[axis], points[i].position[axis]);
            max[axis] = MAX(max[axis], points[i].position[axis]);
        }
    uint32_t longest = max[1] - min[1] > max[0] - min[0] ? 1 : 0;
    return max[2] - min[2] > max[longest] - min[longest] ? 2 : longest;
}

// Hoare's quickselect. Afterward no point before index `rank` has a larger coordinate on `axis` than `points[rank]`,
// and no point after it has a smaller one. Pivots are chosen by a hash, so the result is deterministic.
static void select_rank(KdPoint* points, ptrdiff_t count, ptrdiff_t rank, uint32_t axis) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        uint64_t pivot_offset = hash_mix((uint64_t)low + (uint64_t)high * (1 << 20)) % (uint64_t)(high - low + 1);
        float pivot = points[low + (ptrdiff_t)pivot_offset].position[axis];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (points[i].position[axis] < pivot)
                i++;
            while (points[j].position[axis] > pivot)
                j--;
            if (i <= j) {
                KdPoint swapped = points[i];
                points[i++] = points[j];
                points[j--] = swapped;
            }
        }
        if (j < rank)
            low = i;
        if (rank < i)
            high = j;
    }
}

// Returns a value for `KdNode.children`.
static int32_t build_subtree(const KdTreeBuilder* builder, size_t first, size_t count) {
    KdTree* tree = builder->tree;
    if (count <= builder->max_cell_point_count) {
        ARRAY_PUSH(tree->cell_offsets, (uint32_t)first);
        return ~(int32_t)(tree->cell_offsets.count - 1);
    }
    KdPoint* points = builder->points + first;
    uint32_t axis = find_longest_axis(points, count);
    size_t rank = MAX((size_t)((double)count * builder->split_fraction), 1);
    select_rank(points, (ptrdiff_t)count, (ptrdiff_t)rank, axis);

    size_t node_index = tree->nodes.count;
    ARRAY_PUSH(tree->nodes, (KdNode){.split_position = points[rank].position[axis], .axis = axis});
    int32_t lower_child = build_subtree(builder, first, rank);
    int32_t upper_child = build_subtree(builder, first + rank, count - rank);
    tree->nodes.items[node_index].children[0] = lower_child;
    tree->nodes.items[node_index].children[1] = upper_child;
    return (int32_t)node_index;
}

void kd_tree_build(KdTree* tree, KdPoint* points, size_t point_count, size_t max_cell_point_count,
                   float split_fraction) {
    tree->nodes.count = 0;
    tree->cell_offsets.count = 0;
    KdTreeBuilder builder = {tree, points, max_cell_point_count, split_fraction};
    build_subtree(&builder, 0, point_count);
    ARRAY_PUSH(tree->cell_offsets, (uint32_t)point_count);
}

void kd_tree_sort_points(KdPoint* points, size_t point_count) {
    KdTree tree = {};
    kd_tree_build(&tree, points, point_count, 1, 0.5f);
    kd_tree_destroy(&tree);
}

uint32_t kd_tree_find_cell(const KdTree* tree, const float position[3]) {
    int32_t child = tree->nodes.count ? 0 : ~0;
    while (child >= 0) {
        const KdNode* node = &tree->nodes.items[child];
        if (position[node->axis] < node->split_position)
            child = node->children[0];
        else
            child = node->children[1];
    }
    return (uint32_t)~child;
}

void kd_tree_destroy(KdTree* tree) {
    free(tree->nodes.items);
    free(tree->cell_offsets.items);
}
