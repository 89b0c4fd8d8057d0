#include "builder/clustering/partition.h"

#include "base/hash.h"

#include <meshoptimizer.h>

// The partitioner's time is cubic in the number of clusters that share a position, such as the apex of a triangle fan.
constexpr uint32_t MAX_CLUSTERS_PER_POSITION = 64;
// A position above that limit gives no useful adjacency, so its duplicates have a lower one.
constexpr uint32_t MAX_CLUSTERS_PER_DUPLICATE = 16;

// The input of `meshopt_partitionClusters`: for each cluster, the indices of the positions on its boundary.
typedef struct BoundaryPositions {
    ARRAY(Vec3) positions; // Without duplicates, until `split_high_valence_positions` runs.
    IndexArray indices;
    IndexArray position_table;
    IndexArray locked_vertices; // Scratch for one cluster.
} BoundaryPositions;

// To avoid a branch, the position is first stored past the end, as a sentinel that an empty slot refers to.
static inline void add_position(BoundaryPositions* boundaries, const int32_t grid_position[3]) {
    uint32_t* table = boundaries->position_table.items;
    uint32_t sentinel = (uint32_t)boundaries->positions.count;
    Vec3 position = {(float)grid_position[0], (float)grid_position[1], (float)grid_position[2]};
    boundaries->positions.items[sentinel] = position;
    size_t mask = boundaries->position_table.count - 1;
    size_t slot = hash_position(grid_position) & mask;
    while (vec3_distance_squared(boundaries->positions.items[hash_slot_get_or(table[slot], sentinel)], position) > 0)
        slot = (slot + 1) & mask;
    uint32_t index = hash_slot_get_or(table[slot], sentinel);
    table[slot] = index;
    boundaries->indices.items[boundaries->indices.count++] = index;
    boundaries->positions.count += index == sentinel;
}

// Clusters are adjacent through their locked positions. The center is added to locate a cluster that has none.
static void add_cluster_boundary(BoundaryPositions* boundaries, const Cluster* cluster) {
    ARRAY_RESIZE(boundaries->locked_vertices, cluster->vertex_count);
    uint32_t* locked_vertices = boundaries->locked_vertices.items;
    uint32_t locked_count = 0;
    for (uint32_t v = 0; v < cluster->vertex_count; v++) {
        locked_vertices[locked_count] = v;
        locked_count += cluster->lock_tokens[v] != 0;
    }
    for (uint32_t i = 0; i < locked_count; i++)
        add_position(boundaries, cluster_get_vertices(cluster)[locked_vertices[i]].position);
    add_position(boundaries, cluster->center);
}

// Duplicates positions so that each is shared by at most MAX_CLUSTERS_PER_POSITION clusters.
static void split_high_valence_positions(BoundaryPositions* boundaries, const uint32_t* index_counts,
                                         size_t cluster_count) {
    struct PositionUsage {
        uint32_t cluster_count;
        uint32_t last_cluster_number; // 1 + the index of the last cluster that was counted.
        uint32_t duplicate_index;     // The latest duplicate, or 0 if there is none.
    }* usages = ALLOCATE_ZEROED(struct PositionUsage, boundaries->positions.count);
    uint32_t* index = boundaries->indices.items;
    for (uint32_t cluster = 0; cluster < cluster_count; cluster++)
        for (const uint32_t* end = index + index_counts[cluster]; index < end; index++) {
            struct PositionUsage* usage = &usages[*index];
            usage->cluster_count += usage->last_cluster_number != cluster + 1;
            usage->last_cluster_number = cluster + 1;
            uint32_t limit = usage->duplicate_index ? MAX_CLUSTERS_PER_DUPLICATE : MAX_CLUSTERS_PER_POSITION;
            if (usage->cluster_count > limit) {
                usage->cluster_count = 1;
                usage->duplicate_index = (uint32_t)boundaries->positions.count;
                Vec3 position = boundaries->positions.items[*index];
                ARRAY_PUSH(boundaries->positions, position);
            }
            if (usage->duplicate_index != 0)
                *index = usage->duplicate_index;
        }
    free(usages);
}

// Writes the group of each cluster to `group_ids`, and returns the number of groups.
static size_t assign_groups(const SpillBuffer* buffers, const uint32_t* cluster_indices, size_t cluster_count,
                            uint32_t target_group_size, uint32_t* group_ids) {
    size_t max_position_count = cluster_count;
    for (size_t i = 0; i < cluster_count; i++)
        max_position_count += ((const Cluster*)buffers[cluster_indices[i]].bytes)->vertex_count;
    BoundaryPositions boundaries = {};
    ARRAY_RESERVE(boundaries.positions, max_position_count);
    ARRAY_RESERVE(boundaries.indices, max_position_count);
    hash_table_clear(&boundaries.position_table, max_position_count / 2);
    uint32_t* index_counts = ALLOCATE(uint32_t, cluster_count);
    for (size_t i = 0; i < cluster_count; i++) {
        size_t first_index = boundaries.indices.count;
        spill_buffer_prefetch(&buffers[cluster_indices[MIN(i + 1, cluster_count - 1)]]);
        add_cluster_boundary(&boundaries, buffers[cluster_indices[i]].bytes);
        index_counts[i] = (uint32_t)(boundaries.indices.count - first_index);
    }
    split_high_valence_positions(&boundaries, index_counts, cluster_count);
    size_t group_count = meshopt_partitionClusters(group_ids, boundaries.indices.items, boundaries.indices.count,
                                                   index_counts, cluster_count, &boundaries.positions.items->x,
                                                   boundaries.positions.count, sizeof(Vec3), target_group_size);
    free(index_counts);
    free(boundaries.positions.items);
    free(boundaries.indices.items);
    free(boundaries.position_table.items);
    free(boundaries.locked_vertices.items);
    return group_count;
}

void partition_clusters(const SpillBuffer* buffers, uint32_t* cluster_indices, size_t cluster_count,
                        uint32_t target_group_size, bool* is_group_start) {
    is_group_start[0] = true;
    if (cluster_count <= partition_get_max_group_size(target_group_size))
        return;
    uint32_t* group_ids = ALLOCATE(uint32_t, cluster_count);
    size_t group_count = assign_groups(buffers, cluster_indices, cluster_count, target_group_size, group_ids);

    // Counting sort by group. `cursors` first holds the group sizes.
    uint32_t* cursors = ALLOCATE_ZEROED(uint32_t, group_count);
    for (size_t i = 0; i < cluster_count; i++)
        cursors[group_ids[i]]++;
    uint32_t offset = 0;
    for (uint32_t group = 0; group < group_count; group++) {
        uint32_t size = cursors[group];
        is_group_start[offset] = true;
        cursors[group] = offset;
        offset += size;
    }
    uint32_t* unsorted = ALLOCATE(uint32_t, cluster_count);
    memcpy(unsorted, cluster_indices, cluster_count * sizeof *cluster_indices);
    for (size_t i = 0; i < cluster_count; i++)
        cluster_indices[cursors[group_ids[i]]++] = unsorted[i];
    free(unsorted);
    free(cursors);
    free(group_ids);
}
