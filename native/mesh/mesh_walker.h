// Finds approximate closest points on a patch by walking across adjacent triangles toward each query point. The result
// is a local minimum of the distance, and usually the global one.
#pragma once

#include "mesh/adjacency.h"
#include "mesh/closest_point.h"

constexpr int MAX_WALK_STEPS = 12;

typedef struct Walk {
    Vec3 point;
    uint32_t result_index; ///< The index at which the result is stored.
    uint32_t step_count;
    uint32_t path[MAX_WALK_STEPS + 1]; ///< The visited triangles. The caller sets `path[0]`.
} Walk;

/// A zero-initialized `MeshWalker` is ready for use.
typedef struct MeshWalker {
    const Patch* patch;
    ARRAY(TriangleFrame) frames; ///< The frame of each triangle.
    float area;                  ///< The area of the patch, in squared grid steps.
    IndexArray active_walks, blocked_walks, pending_triangles;
} MeshWalker;

/// Selects the patch to walk on, and computes `frames` and `area`.
void mesh_walker_prepare(MeshWalker* walker, const Patch* patch);

/// Runs `walks`, and stores the result of each in `results[walk.result_index]`.
void mesh_walker_run_walks(MeshWalker* walker, const Adjacency* adjacency, Walk* walks, uint32_t walk_count,
                           ClosestPoint* results);

/// `start_triangles` holds, for each vertex of `fine`, a triangle from which to walk, or `NO_INDEX`. Replaces each
/// `NO_INDEX` with the value of a neighboring vertex, preferring one on the same side of any seam. A connected
/// component without any start triangle keeps `NO_INDEX`.
void mesh_walker_propagate_starts(MeshWalker* walker, const Patch* fine, uint32_t* start_triangles);

void mesh_walker_destroy(MeshWalker* walker);
