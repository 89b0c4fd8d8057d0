// Codes the assignment of triangles to clusters, and the fields of each cluster.
#pragma once

#include "codec/rans_coder.h"
#include "codec/traversal.h"

/// Codes the cluster index of each triangle, and returns the cluster count. When encoding, clusters must be indexed in
/// the order of their first triangles.
uint32_t code_membership(RansCoder* coder, Traversal* traversal);

/// Codes the child index and the material index of each cluster.
void code_clusters(RansCoder* coder, PageCluster* clusters, uint32_t cluster_count);
