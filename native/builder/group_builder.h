// Builds one group: encodes its member clusters as a page, simplifies them, and splits the result into clusters of the
// next level.
#pragma once

#include "builder/clustering/cluster.h"
#include "builder/reference_level.h"
#include "storage/hierarchy.h"

/// Scratch memory for one thread.
typedef struct GroupBuilder GroupBuilder;

typedef struct GroupTask {
    const Cluster* const* members;
    size_t member_count;
    bool is_entire_level; ///< The group is the only one in its level.
    uint64_t seed;        ///< This must differ for every task of a build.
    SpillStore* output_store;
    ReferenceLevel* reference; ///< The build's reference level, which is only accessed if `is_entire_level`.
} GroupTask;

/// `header` and `def` must outlive the builder.
GroupBuilder* group_builder_create(const BuildHeader* header, const BuildDef* def);
void group_builder_destroy(GroupBuilder* builder);

/// Fills in group `group_index` of `hierarchy`, whose level is already set, and returns its output clusters. A group
/// that is an entire level becomes the root, and has no output, once it is small enough or cannot be simplified
/// further.
ClusterList group_builder_build(GroupBuilder* builder, const GroupTask* task, Hierarchy* hierarchy,
                                uint32_t group_index);

/// Simplifies the members toward `ratio` of their triangles, and returns them as clusters of level 0. It stores no
/// page.
ClusterList group_builder_decimate(GroupBuilder* builder, const GroupTask* task, float ratio);
