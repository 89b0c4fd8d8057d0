// Simplifies a `LodMesh` to a target error, and measures the result.
#pragma once

#include "lod/lod_mesh.h"
#include "mesh/surface_distance.h"

typedef struct LodLevelDef {
    float normal_weight;
    float uv_weight; ///< A weight of 0 also allows collapses across UV seams.
    bool lock_border;
    bool crosses_materials; ///< Allows collapses across material seams.
} LodLevelDef;

/// Errors are in source units.
typedef struct LodLevelReport {
    float target_error;
    float reported_error; ///< meshoptimizer's estimate.
    SurfaceDistances measured;
    uint64_t triangle_count;
    uint64_t position_count;        ///< The distinct positions that the level uses.
    uint64_t seam_position_count;   ///< How many of them are on a protected UV or material seam.
    uint64_t border_position_count; ///< How many of them are on the outer border.
} LodLevelReport;

/// The state that all levels of a mesh have in common. Several threads may use it at once.
typedef struct LodSimplifier {
    const LodMesh* mesh;
    bool lock_border;
    bool has_seams;        ///< UVs or materials must be preserved, even if they differ only between components.
    uint8_t* vertex_locks; ///< meshoptimizer's per-vertex flags.
    float attribute_weights[VERTEX_ATTRIBUTE_FLOAT_COUNT];
} LodSimplifier;

LodSimplifier lod_simplifier_create(const LodMesh* mesh, const LodLevelDef* def);
void lod_simplifier_destroy(LodSimplifier* simplifier);

/// Returns an index buffer with at least one triangle, which the caller frees. A `target_error` of 0 keeps all
/// triangles. If `input` is null, it simplifies the entire mesh. Otherwise it simplifies `input`, and locks its open
/// edges so that no gap widens. In both cases it measures against the entire mesh.
IndexArray lod_simplifier_build_level(const LodSimplifier* simplifier, const IndexArray* input, float target_error,
                                      LodLevelReport* report);
