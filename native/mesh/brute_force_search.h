// Finds the closest point on a patch by testing the bounding box of every triangle. A patch is searched too few times
// to amortize building a BVH.
#pragma once

#include "mesh/closest_point.h"

/// The bounding boxes of four consecutive triangles, with one vector for each axis.
typedef struct TriangleBoxQuad {
    f32x4 min[3], max[3];
} TriangleBoxQuad;

/// A zero-initialized `BruteForceSearch` is ready for use.
typedef struct BruteForceSearch {
    const Patch* patch;
    ARRAY(TriangleBoxQuad) quads; ///< Computed by the first query.
} BruteForceSearch;

constexpr int ANY_MATERIAL = -1;

/// Selects the patch to search, and discards the boxes of the previous one.
void brute_force_search_reset(BruteForceSearch* search, const Patch* patch);

/// Returns the closest point to `point` on the triangles with `material`, or `best` if that is closer. The search ends
/// early at the first point whose squared distance is at most `tolerance_squared`.
ClosestPoint brute_force_search_find(BruteForceSearch* search, ClosestPoint best, Vec3 point, float tolerance_squared,
                                     int material);

void brute_force_search_destroy(BruteForceSearch* search);
