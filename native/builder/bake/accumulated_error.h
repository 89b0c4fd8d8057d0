// Tracks, for each vertex position, an upper estimate of the distance between the source and the simplified surface
// near it, and propagates that from level to level.
//
// A group's largest distance is an outlier, and on a rough scan the outlier of the next level is somewhere else. The
// sum of the per-level maxima is therefore far larger than the maximum of the per-position sums, which this module
// computes.
#pragma once

#include "builder/clustering/cluster.h"
#include "builder/simplify/error_estimator.h"
#include "mesh/brute_force_search.h"

/// Working memory for one thread. A zero-initialized value is ready for use.
typedef struct ErrorAccumulator {
    /// Indexed by the first vertex at each position. Distances are encoded logarithmically, and rounded up.
    ARRAY(uint8_t) fine_errors, coarse_errors;
    BruteForceSearch search;
} ErrorAccumulator;

/// Both distances are in grid steps.
typedef struct AccumulatedError {
    float max_distance; ///< from the source to the coarse patch
    float rms_distance; ///< from the vertices of the fine patch to the coarse patch
} AccumulatedError;

/// Adds the distance from each vertex of `fine` to `coarse` to the error that the vertex has in `members`, the clusters
/// that `fine` was assembled from. `coarse` must have triangles. Its per-position errors then point into `accumulator`,
/// and are valid until the next call.
AccumulatedError error_accumulator_propagate(ErrorAccumulator* accumulator, const Cluster* const* members,
                                             size_t member_count, const Patch* fine,
                                             const SimplificationError* deviation, Patch* coarse);

void error_accumulator_destroy(ErrorAccumulator* accumulator);
