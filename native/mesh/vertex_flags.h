// Classifies the vertices of a patch, and computes the other properties that simplification and error estimation use.
#pragma once

#include "mesh/patch.h"

/// All wedges of a position have the same flags.
typedef enum VertexFlags : uint8_t {
    VERTEX_LOCKED = 1,          ///< The position is also used outside the patch.
    VERTEX_SEAM = 2,            ///< The position has several wedges.
    VERTEX_HARD_EDGE = 4,       ///< The wedges' normals differ by more than 25°.
    VERTEX_MATERIAL_SEAM = 8,   ///< The wedges' materials differ.
    VERTEX_ATTRIBUTE_SEAM = 16, ///< The wedges' UVs or colors differ.
    VERTEX_FLAT = 32,           ///< An incident triangle has the same full-precision normal at all three corners.
    VERTEX_BOUNDARY = 64,       ///< An incident edge has only one triangle in the patch.
} VertexFlags;

/// A zero-initialized `PatchAnalysis` is ready for use. Lengths are in grid steps.
typedef struct PatchAnalysis {
    ARRAY(uint8_t) flags;    ///< The `VertexFlags` of each vertex.
    ARRAY(Vec3) normals;     ///< The decoded normal of each vertex.
    ARRAY(float) areas;      ///< For each vertex, a third of the area of its triangles. It is zero for an unused one.
    uint32_t combined_flags; ///< The bitwise OR of `flags`.
    bool has_multiple_materials;
    float total_area;
    float edge_length;        ///< The typical edge length, sqrt(2 * total_area / triangle_count), and at least 1.
    float steps_per_uv;       ///< The length on the surface of one UV step, or zero if the UVs cover no area.
    IndexArray boundary_sums; ///< Scratch for detecting `VERTEX_BOUNDARY`.
} PatchAnalysis;

void patch_analysis_compute(PatchAnalysis* analysis, const Patch* patch);
void patch_analysis_destroy(PatchAnalysis* analysis);
