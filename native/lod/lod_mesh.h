// One input mesh of `theia lod`, with the derived data that all of its levels use. A level is an index buffer over its
// vertices. Wedges and position ids are defined in mesh/patch.h.
#pragma once

#include "format/page.h"
#include "mesh/index_array.h"
#include "mesh/triangle_bvh.h"
#include "mesh/vertex_attributes.h"

/// Triangles that are connected through common positions.
typedef struct ConnectedComponent {
    Aabb box;
    double area;
} ConnectedComponent;

/// No two vertices have the same position, attributes and material.
typedef struct LodMesh {
    double origin[3]; ///< The positions are relative to this.
    Aabb box;
    uint32_t attribute_flags; ///< The `AttributeFlags` that the mesh has.
    size_t vertex_count, triangle_count;
    Vec3* positions;
    VertexAttributes* attributes; ///< UVs are as in the source, and colors are from 0 to 1.
    uint16_t* materials;          ///< For each vertex.
    uint32_t* indices;
    uint32_t* position_remap;    ///< For each vertex, its position id.
    uint32_t* next_wedge;        ///< For each vertex, the next wedge of its position, or `NO_INDEX` after the last.
    uint32_t* component_indices; ///< For each vertex, an index into `components`.
    ConnectedComponent* components;
    size_t component_count;
    bool* is_on_border; ///< For each position id, whether it is on the outer border, as lod/border.h defines it.
    TriangleBvh bvh;
} LodMesh;

/// Merges equal vertices, and returns the new index of each old vertex in an array that the caller frees. It accesses
/// only `positions`, `attributes`, `materials` and `vertex_count`.
uint32_t* lod_mesh_weld_vertices(LodMesh* mesh);

/// Returns whether so many triangles share a vertex that algorithms which are quadratic in the valence must be avoided.
/// If `position_remap` is not null, the wedges of a position count as one vertex.
bool lod_has_high_valence(const IndexArray* indices, const uint32_t* position_remap, size_t vertex_count);

void lod_mesh_destroy(LodMesh* mesh);

/// Returns the longest side of the bounding box.
static inline float lod_mesh_get_extent(const LodMesh* mesh) {
    Vec3 size = vec3_sub(mesh->box.max, mesh->box.min);
    return MAX(size.x, MAX(size.y, size.z));
}

/// Returns the normal of a triangle, with a length of twice its area.
static inline Vec3 lod_mesh_get_triangle_normal(const LodMesh* mesh, const uint32_t corners[3]) {
    return triangle_get_area_normal(mesh->positions[corners[0]], mesh->positions[corners[1]],
                                    mesh->positions[corners[2]]);
}
