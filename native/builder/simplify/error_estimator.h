// Measures how far a simplified patch deviates from its original. A quadric error is a mean of distances to planes and
// can be many times too small, so it cannot bound the error in pixels.
#pragma once

#include "mesh/closest_point.h"
#include "mesh/vertex_flags.h"

/// All values are in grid steps. RMS is the root mean square, weighted by area.
typedef struct SimplificationError {
    /// The maximum distance between the surfaces in either direction, or from a fine open boundary to the coarse one.
    float distance;
    float shading_error;      ///< The RMS change of the normal in radians and of the color, times `edge_length`.
    float color_error;        ///< The part of `shading_error` that is due to color.
    float uv_error;           ///< The RMS distance by which a texture moves on the surface, clamped for each vertex.
    float unclamped_uv_error; ///< The same without the clamp, so that a jump to another UV island counts in full.
    float material_error;     ///< The maximum distance by which one material extends into another.
    float edge_length;        ///< The typical edge length of the coarse patch.
    /// For each fine vertex, its closest point on the coarse patch. The array is valid until the next measurement, and
    /// is null if the coarse patch is empty.
    const ClosestPoint* closest_points;
} SimplificationError;

/// Scratch memory for one thread.
typedef struct ErrorEstimator ErrorEstimator;

ErrorEstimator* error_estimator_create(AttributeFlags attributes);
void error_estimator_destroy(ErrorEstimator* estimator);

/// `coarse_vertices` holds, for each vertex of `fine`, the vertex of `coarse` that it became, or `NO_INDEX`.
SimplificationError error_estimator_measure(ErrorEstimator* estimator, const Patch* fine, const PatchAnalysis* analysis,
                                            const Patch* coarse, const uint32_t* coarse_vertices);
