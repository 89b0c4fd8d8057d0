// Self-contained clusters, which carry geometry from the patch that produced them to the group that they join.
#pragma once

#include "base/kd_tree.h"
#include "base/spill_store.h"
#include "builder/common/build_def.h"
#include "mesh/patch.h"

/// A contiguous block without pointers, so that it can be spilled to a file. It may have unused vertices, which only
/// carry a lock token. It has no triangles if its producer's output is empty.
typedef struct Cluster {
    uint32_t producer_group; ///< The group that was simplified into this cluster, or `NO_INDEX` at level 0.
    uint32_t vertex_count;
    uint32_t used_vertex_count; ///< The vertices that triangles use come first.
    uint16_t triangle_count, material;
    int32_t center[3]; ///< The mean of the vertices.
    uint32_t has_accumulated_errors;
    uint64_t lock_tokens[]; ///< A lock token for each vertex. The vertices, indices and any accumulated errors follow.
} Cluster;

static inline Vertex* cluster_get_vertices(const Cluster* cluster) {
    return (Vertex*)(cluster->lock_tokens + cluster->vertex_count);
}

static inline uint16_t* cluster_get_indices(const Cluster* cluster) {
    return (uint16_t*)(cluster_get_vertices(cluster) + cluster->vertex_count);
}

/// Returns one value for each used vertex; see builder/bake/accumulated_error.h.
static inline uint8_t* cluster_get_accumulated_errors(const Cluster* cluster) {
    return (uint8_t*)(cluster_get_indices(cluster) + (size_t)cluster->triangle_count * 3);
}

/// A zero-initialized list is empty.
typedef struct ClusterList {
    ARRAY(SpillBuffer) buffers; ///< Each holds one `Cluster`.
    ARRAY(KdPoint) centers;     ///< The id of a center is the index of its cluster in `buffers`.
    uint64_t triangle_count;
} ClusterList;

/// Moves the clusters of `other` to the end of `list`, and leaves `other` empty.
void cluster_list_append(ClusterList* list, ClusterList* other);

/// Frees the remaining clusters, which belong to `store`, and leaves `list` empty.
void cluster_list_destroy(ClusterList* list, SpillStore* store);

/// Scratch memory for one thread.
typedef struct ClusterBuilder ClusterBuilder;

ClusterBuilder* cluster_builder_create(const BuildDef* def);
void cluster_builder_destroy(ClusterBuilder* builder);

/// Splits `patch` into clusters, and writes them to `store`. A patch with any vertex gives at least one cluster. `seed`
/// generates the lock tokens, and must differ for every patch of a build.
ClusterList cluster_builder_split_patch(ClusterBuilder* builder, const Patch* patch, uint32_t producer_group,
                                        uint64_t seed, SpillStore* store);
