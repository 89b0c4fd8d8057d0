// Measures the distance between each level of a build and its source, and compares it with the build's declared errors.
#pragma once

#include "input/mesh_source.h"
#include "mesh/surface_distance.h"
#include "storage/stored_build.h"

/// All values are in source units. A triangle's declared error is the error of the group that produced it, plus the
/// grid's maximum rounding error.
typedef struct LevelDistances {
    float min_declared_error, max_declared_error;
    SurfaceDistances measured;
} LevelDistances;

/// Fills `levels`, finest first, which must have MAX_LEVELS elements. `builder_build_hierarchy` must have passed
/// `inspect_build`. The source, and one level for each thread, are held in memory.
bool measure_level_distances(const StoredBuild* build, const MeshSource* source, int thread_count,
                             LevelDistances* levels, int* level_count, Error* error);
