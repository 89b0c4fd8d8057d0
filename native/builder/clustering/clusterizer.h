// Divides the triangles of a patch into regions, each of which becomes a cluster. Regions are compact and mostly
// connected, and their triangles have similar normals.
#pragma once

#include "mesh/patch.h"

/// Scratch memory for one thread.
typedef struct Clusterizer Clusterizer;

typedef struct RegionLimits {
    uint32_t max_triangles;
    uint32_t max_vertices; ///< 0 means no limit.
} RegionLimits;

/// The arrays belong to the clusterizer, and are valid until its next call.
typedef struct Regions {
    uint32_t count;
    const uint32_t* offsets;   ///< `count + 1` offsets into `triangles`.
    const uint32_t* triangles; ///< Triangle indices, sorted by region.
} Regions;

Clusterizer* clusterizer_create();
void clusterizer_destroy(Clusterizer* clusterizer);

/// Every region is nonempty, is within `limits`, and has one material.
Regions clusterizer_split_patch(Clusterizer* clusterizer, const Patch* patch, RegionLimits limits);
