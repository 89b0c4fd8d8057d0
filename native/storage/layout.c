#include "storage/layout.h"

#include "base/kd_tree.h"

// The top block takes about 10 KB at this size, and the first frame waits for it.
constexpr int TOP_BLOCK_GROUP_COUNT = 320;
// Other blocks are filled up to this size.
constexpr int TARGET_BLOCK_GROUP_COUNT = 384;
// Each tier costs a view one network round trip.
constexpr int LEVELS_PER_TIER = 6;

constexpr uint32_t NO_GROUP = UINT32_MAX;

// Within a tier, the links to the nearest parents form a forest. Each of its subtrees goes into one block.
typedef struct LayoutBuilder {
    const Group* groups;
    Layout layout;
    uint32_t level_starts[MAX_LEVELS + 1];
    uint32_t* nearest_parents;
    uint32_t* subtree_roots;  // For each group, its highest ancestor in the tier.
    uint32_t* subtree_sizes;  // For each subtree root, its group count, including itself.
    uint32_t* subtree_blocks; // For each subtree root, its block index.
    KdPoint* curve;           // The groups of each level, sorted along the space-filling curve.
} LayoutBuilder;

// Returns twice the center of the group's box.
static KdPoint get_group_point(const Group* groups, uint32_t group_index) {
    const GroupBounds* bounds = &groups[group_index].record.bounds;
    KdPoint point = {.id = group_index};
    for (int axis = 0; axis < 3; axis++)
        point.position[axis] = (float)bounds->min[axis] + (float)bounds->max[axis];
    return point;
}

static float get_distance_squared(KdPoint a, KdPoint b) {
    float x = a.position[0] - b.position[0], y = a.position[1] - b.position[1], z = a.position[2] - b.position[2];
    return x * x + y * y + z * z;
}

static void find_nearest_parents(LayoutBuilder* builder, uint32_t group_count) {
    for (uint32_t group_index = 0; group_index < group_count; group_index++) {
        builder->curve[group_index] = get_group_point(builder->groups, group_index);
        builder->nearest_parents[group_index] = NO_GROUP;
        builder->level_starts[builder->groups[group_index].record.level + 1] = group_index + 1;
        for (size_t i = 0; i < builder->groups[group_index].record.child_count; i++) {
            uint32_t child_index = builder->groups[group_index].child_indices[i];
            uint32_t* nearest = &builder->nearest_parents[child_index];
            const KdPoint* centers = builder->curve;
            if (*nearest == NO_GROUP || get_distance_squared(centers[group_index], centers[child_index]) <
                                            get_distance_squared(centers[*nearest], centers[child_index]))
                *nearest = group_index;
            builder->layout.parent_counts[child_index]++;
        }
    }
}

// Finds the subtrees of the tier of levels [`bottom`, `top`). Returns whether each fits in a block.
static bool find_subtrees(LayoutBuilder* builder, int bottom, int top) {
    uint32_t first = builder->level_starts[bottom];
    uint32_t end = builder->level_starts[top];
    bool fits = true;
    for (uint32_t group_index = end; group_index-- > first;) {
        uint32_t parent_index = builder->nearest_parents[group_index];
        builder->subtree_sizes[group_index] = 0;
        builder->subtree_roots[group_index] = parent_index < end ? builder->subtree_roots[parent_index] : group_index;
        uint32_t size = ++builder->subtree_sizes[builder->subtree_roots[group_index]];
        fits &= size <= BLOCK_MAX_GROUPS;
    }
    return fits;
}

static void lay_out_tier(LayoutBuilder* builder, int bottom, int top) {
    Layout* layout = &builder->layout;
    uint32_t first_block = (uint32_t)layout->block_starts.count - 1;
    uint32_t block_group_count = 0;
    ARRAY_PUSH(layout->tier_starts, first_block);
    for (int level = top - 1; level >= bottom; level--)
        for (uint32_t i = builder->level_starts[level]; i < builder->level_starts[level + 1]; i++) {
            uint32_t root = builder->curve[i].id;
            uint32_t size = builder->subtree_sizes[root];
            if (builder->subtree_roots[root] != root)
                continue;
            if (block_group_count == 0 || block_group_count + size > TARGET_BLOCK_GROUP_COUNT) {
                ARRAY_PUSH(layout->block_starts, layout->block_starts.items[layout->block_starts.count - 1]);
                block_group_count = 0;
            }
            block_group_count += size;
            layout->block_starts.items[layout->block_starts.count - 1] += size;
            builder->subtree_blocks[root] = (uint32_t)layout->block_starts.count - 2;
        }

    uint32_t* counts = ALLOCATE_ZEROED(uint32_t, layout->block_starts.count - first_block);
    for (int level = top - 1; level >= bottom; level--)
        for (uint32_t i = builder->level_starts[level]; i < builder->level_starts[level + 1]; i++) {
            uint32_t group_index = builder->curve[i].id;
            uint32_t block_index = builder->subtree_blocks[builder->subtree_roots[group_index]];
            uint32_t local_index = counts[block_index - first_block]++;
            layout->ids[group_index] = group_id_pack(block_index, local_index);
            layout->order[layout->block_starts.items[block_index] + local_index] = group_index;
        }
    free(counts);
}

Layout layout_create(const Hierarchy* hierarchy) {
    uint32_t group_count = (uint32_t)hierarchy->groups.count;
    LayoutBuilder builder = {.groups = hierarchy->groups.items,
                             .layout = {.order = ALLOCATE(uint32_t, group_count),
                                        .ids = ALLOCATE(uint32_t, group_count),
                                        .parent_counts = ALLOCATE_ZEROED(uint16_t, group_count)},
                             .nearest_parents = ALLOCATE(uint32_t, group_count),
                             .subtree_roots = ALLOCATE(uint32_t, group_count),
                             .subtree_sizes = ALLOCATE(uint32_t, group_count),
                             .subtree_blocks = ALLOCATE(uint32_t, group_count),
                             .curve = ALLOCATE(KdPoint, group_count)};
    find_nearest_parents(&builder, group_count);
    int top = builder.groups[group_count - 1].record.level + 1;
    int bottom = top - 1;
    // A repacked hierarchy may have empty levels.
    for (int level = 0; level < top; level++)
        builder.level_starts[level + 1] = MAX(builder.level_starts[level + 1], builder.level_starts[level]);
    for (int level = 0; level < top; level++)
        kd_tree_sort_points(builder.curve + builder.level_starts[level],
                            builder.level_starts[level + 1] - builder.level_starts[level]);

    ARRAY_PUSH(builder.layout.block_starts, 0);
    while (bottom > 0 && group_count - builder.level_starts[bottom - 1] <= TOP_BLOCK_GROUP_COUNT)
        bottom--;
    while (top > 0) {
        while (!find_subtrees(&builder, bottom, top))
            bottom++;
        lay_out_tier(&builder, bottom, top);
        top = bottom;
        int remaining_tier_count = (top + LEVELS_PER_TIER - 1) / LEVELS_PER_TIER;
        bottom = remaining_tier_count ? top - (top + remaining_tier_count - 1) / remaining_tier_count : 0;
    }
    ARRAY_PUSH(builder.layout.tier_starts, (uint32_t)builder.layout.block_starts.count - 1);

    free(builder.nearest_parents);
    free(builder.subtree_roots);
    free(builder.subtree_sizes);
    free(builder.subtree_blocks);
    free(builder.curve);
    return builder.layout;
}

void layout_destroy(Layout* layout) {
    free(layout->order);
    free(layout->ids);
    free(layout->parent_counts);
    free(layout->block_starts.items);
    free(layout->tier_starts.items);
}
