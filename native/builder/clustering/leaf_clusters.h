// Builds level 0: welds each chunk of a source, generates its missing normals, and splits it into clusters.
#pragma once

#include "builder/chunking/chunk_set.h"
#include "builder/clustering/cluster.h"

/// Consumes the contents of `chunks`, and returns the clusters, which it writes to `store`. `def->thread_count` must
/// not be 0.
ClusterList leaf_clusters_build(const ChunkSet* chunks, const QuantizationGrid* grid, bool has_missing_normals,
                                const BuildDef* def, Progress* progress, SpillStore* store);

/// Adds to `border` the edges that `lock_border` locks. This consumes the contents of `chunks`.
void leaf_clusters_find_open_border(const ChunkSet* chunks, int thread_count, OpenBorder* border);
