// An entire build, decoded without the runtime, against which the runtime's results are checked by brute force.
#pragma once

#include "geometry/ray.h"
#include "runtime/cut/raycast.h"
#include "support/simulator.h"

typedef struct Oracle Oracle;

typedef struct OracleTriangle {
    Point corners[3];
    Point normals[3];
    double uvs[3][2];
    uint32_t material_index;
    uint32_t producer_index; ///< the group whose simplification produced it, or `UINT32_MAX` for a source triangle
    uint64_t hash;           ///< depends on the positions and the winding, but not on which corner is first
    uint64_t boundary_hash;  ///< sums to zero over any closed surface
} OracleTriangle;

/// Release a list with `free(list.items)`.
typedef ARRAY(OracleTriangle) OracleTriangles;

/// `is_closed` states that the source mesh has no boundary edge.
Oracle* oracle_create(BuildResult built, bool is_closed);
void oracle_destroy(Oracle* oracle);

/// Returns the triangle whose corners are `positions[indices[i] * stride_floats]`. It has no normals, UVs or material.
OracleTriangle oracle_create_triangle(const float* positions, size_t stride_floats, const uint32_t indices[3]);

/// Returns the triangles of the finest level.
OracleTriangles oracle_list_source_triangles(const Oracle* oracle);

/// Returns the triangles of a view's cut, including those that are culled.
OracleTriangles oracle_list_cut_triangles(const Oracle* oracle, const Simulator* simulator, size_t view_index);

/// Returns the triangles of the finest cut of the resident pages.
OracleTriangles oracle_list_resident_triangles(const Oracle* oracle, const Simulator* simulator);

/// Returns the triangles of the coarsest cut whose groups are all within `max_deviation` of the source.
OracleTriangles oracle_list_surface_triangles(const Oracle* oracle, float max_deviation);

/// Returns a hash of the triangles and their materials that does not depend on their order.
uint64_t oracle_hash_triangles(OracleTriangles triangles);

/// Checks that `hits` are exactly the intersections of `ray` with `triangles`, with the correct attributes.
void oracle_check_hits(OracleTriangles triangles, const Ray* ray, const Hits* hits);

/// Checks the invariants of every frame: open groups are resident and have open parents, the cut is watertight, each
/// drawn triangle is in the cut and is drawn once, and no other triangle of the cut is visible.
void oracle_check_frame(const Oracle* oracle, const Simulator* simulator, size_t view_index, const SimulatedView* view);

/// Checks that no closed group's output exceeds the pixel error at a vertex in the frustum. This holds once a view that
/// fits the budget has settled.
void oracle_check_fine_enough(const Oracle* oracle, const Simulator* simulator, size_t view_index,
                              const SimulatedView* view);

/// Checks that the bounding sphere of every open group comes close to exceeding the pixel error.
void oracle_check_coarse_enough(const Oracle* oracle, const Simulator* simulator, size_t view_index,
                                const SimulatedView* view);

/// Returns a hash of the set of open groups.
uint64_t oracle_hash_cut(const Oracle* oracle, const Simulator* simulator, size_t view_index);

/// Returns whether each edge has as many triangles in one direction as in the other. Vertices are compared by position.
bool drawn_triangles_are_closed(DrawnTriangles drawn);
