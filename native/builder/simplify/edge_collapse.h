// Reduces the triangles of a patch with meshoptimizer's edge collapses, which also optimize the remaining vertices.
#pragma once

#include "builder/common/build_def.h"
#include "builder/simplify/vertex_remap.h"
#include "mesh/vertex_attributes.h"

/// A zero-initialized `CollapseResult` is ready for use.
typedef struct CollapseResult {
    IndexArray indices;    ///< The remaining triangles, as indices of the patch's vertices.
    ARRAY(Vec3) positions; ///< The optimized position of each vertex.
    /// The optimized attributes of each vertex. UVs are in UV steps relative to vertex 0, and colors are from 0 to 255.
    ARRAY(VertexAttributes) attributes;
    float estimated_error;        ///< meshoptimizer's estimate, in grid steps.
    bool crosses_seams;           ///< A triangle's corners may be wedges from different sides of a seam.
    bool crosses_attribute_seams; ///< That seam may be a UV or color seam.
    ARRAY(uint8_t) vertex_locks;  ///< meshoptimizer's per-vertex flags. The array is also reused as scratch.
    VertexRemap remap;
} CollapseResult;

/// Reduces `patch` toward `ratio` of its triangles, relaxing the seam constraints until it is close enough. It moves no
/// locked position and opens no edge.
void edge_collapse_simplify(CollapseResult* result, const Patch* patch, const PatchAnalysis* analysis, float ratio,
                            AttributeFlags attributes, const BuildDef* def);

/// Restores the connected components that were removed entirely, unless that would add more than an eighth to the
/// triangles. Returns whether it restored any.
bool edge_collapse_restore_small_components(CollapseResult* result, const Patch* patch, const PatchAnalysis* analysis);

void collapse_result_destroy(CollapseResult* result);
