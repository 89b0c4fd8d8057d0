// Measures the two-sided distance between two surfaces by sampling, after Cignoni, Rocchini and Scopigno, "Metro:
// Measuring Error on Simplified Surfaces", 1998.
#pragma once

#include "mesh/triangle_bvh.h"

/// The number of samples on each surface. They are distributed uniformly by area.
constexpr int SURFACE_SAMPLE_COUNT = 1 << 14;

typedef struct SurfaceDistances {
    float mean, p50, p95;  ///< Statistics of the samples.
    float max;             ///< The maximum over the samples, the source's vertices and the coarse triangles' centroids.
    float within_fraction; ///< The fraction of the samples within the error that their coarse triangle declares.
    float max_error_ratio; ///< The maximum of distance / declared error, over the same points as `max`.
} SurfaceDistances;

/// The errors that a coarse surface declares.
typedef struct DeclaredErrors {
    const float* triangle_errors; ///< A positive error for each coarse triangle.
    /// Returns the error declared at a source point that exceeds the error of its nearest coarse triangle. The point
    /// may belong to a component that was removed under a larger error. This callback may be null.
    float (*get_point_error)(const void* user_data, Vec3 point);
    const void* user_data;
} DeclaredErrors;

/// Neither surface may be empty. `declared` may be null.
SurfaceDistances surface_distance_measure(const TriangleBvh* source, const TriangleBvh* coarse,
                                          const DeclaredErrors* declared);

/// Returns only `max`, from fewer samples, which suffice for a coarse surface of a few hundred triangles.
float surface_distance_estimate_hausdorff(const TriangleBvh* source, const TriangleBvh* coarse);
