// Turns the clusters of one level into those of the next: partitions them into groups, and builds each group.
#pragma once

#include "builder/common/progress.h"
#include "builder/group_builder.h"

typedef struct LevelBuilder {
    ClusterList clusters;       ///< The clusters of the current level.
    SpillStore* store;          ///< The store that holds `clusters`.
    uint32_t target_group_size; ///< In clusters.
    uint32_t pass_count;        ///< The number of completed calls to `level_build` and `level_decimate`.
    size_t max_loaded_bytes;    ///< The approximate limit on the clusters loaded from the spill file at one time.
    int thread_count;
    GroupBuilder** group_builders; ///< One for each thread.
    Hierarchy* hierarchy;
    ReferenceLevel reference;
    Progress* progress;
} LevelBuilder;

/// Adds the groups of the current level to `hierarchy`, and replaces `clusters` with their output. The root has none.
void level_build(LevelBuilder* level);

/// Replaces `clusters` with about `ratio` of their triangles, and adds nothing to `hierarchy`.
void level_decimate(LevelBuilder* level, float ratio);
