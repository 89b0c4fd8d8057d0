// Covers a surface with compact, connected regions whose triangles have similar normals.
#pragma once

#include "base/vec3.h"
#include "mesh/index_array.h"

typedef struct RegionFace {
    Vec3 centroid;
    Vec3 normal; ///< A unit vector.
} RegionFace;

typedef struct RegionGrowingTask {
    const RegionFace* faces;
    const uint32_t* neighbors; ///< As in `Adjacency`.
    uint32_t face_count;       ///< At least 1.
    uint32_t max_region_size;  ///< In triangles, up to `CLUSTER_MAX_TRIANGLES`.
    uint32_t* region_ids;      ///< Receives the region of each face. It must be filled with `NO_INDEX`.
    IndexArray* region_sizes;  ///< Receives the triangle count of each region.
} RegionGrowingTask;

/// Scratch memory for one thread.
typedef struct RegionGrower RegionGrower;

RegionGrower* region_grower_create();
void region_grower_destroy(RegionGrower* grower);

void region_grower_run_task(RegionGrower* grower, const RegionGrowingTask* task);
