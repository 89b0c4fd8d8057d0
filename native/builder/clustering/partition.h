// Partitions a batch of clusters into groups of adjacent clusters.
#pragma once

#include "builder/clustering/cluster.h"

/// Returns the most clusters that a group can have. `meshopt_partitionClusters` exceeds its target by up to a third.
static inline uint32_t partition_get_max_group_size(uint32_t target_group_size) {
    return target_group_size + target_group_size / 3;
}

/// Sorts `cluster_indices` by group, and sets `is_group_start` for the first element of each group. The indices refer
/// to elements of `buffers`, which must be on the heap.
void partition_clusters(const SpillBuffer* buffers, uint32_t* cluster_indices, size_t cluster_count,
                        uint32_t target_group_size, bool* is_group_start);
