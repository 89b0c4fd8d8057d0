// A copy of the first level that consists of a single group. The smallest levels are measured directly against it,
// because the sum of their distances from level to level overestimates that distance several times.
#pragma once

#include "mesh/patch.h"

/// A zero-initialized `ReferenceLevel` is empty.
typedef struct ReferenceLevel {
    ARRAY(Vec3) positions; ///< In grid steps from `origin`.
    IndexArray indices;
    int32_t origin[3];
    float source_distance; ///< The bound on its distance from the source, in grid steps.
} ReferenceLevel;

/// Copies `level`, a patch that holds an entire level, unless `reference` already has triangles.
void reference_level_capture(ReferenceLevel* reference, const Patch* level, float source_distance);

/// Estimates the distance from the source to `level`, an entire coarser level, in grid steps. The result is infinite if
/// `reference` or `level` is empty.
float reference_level_measure_distance(const ReferenceLevel* reference, const Patch* level);

void reference_level_destroy(ReferenceLevel* reference);
