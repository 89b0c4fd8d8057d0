// An entire `MeshSource` in memory, with single-precision positions, for the commands that require random access.
#pragma once

#include "base/vec3.h"
#include "input/mesh_source.h"

typedef struct LoadedMesh {
    double origin[3];
    size_t vertex_count, triangle_count;
    Vec3* positions;          ///< relative to `origin`
    uint32_t* position_remap; ///< for each vertex, the index of the first vertex with the same position
    uint32_t* indices;        ///< includes only the triangles with three distinct, finite positions
    uint16_t* materials;      ///< one for each triangle in `indices`
} LoadedMesh;

/// Loads `source`, and preserves its vertex indices. If `origin` is null, the origin is zero, or a point near the mesh
/// if that is too far from zero for single precision. `name` appears in error messages. The caller must destroy `mesh`
/// even on failure.
bool loaded_mesh_read(LoadedMesh* mesh, const MeshSource* source, const double* origin, const char* name, Error* error);

void loaded_mesh_destroy(LoadedMesh* mesh);

typedef void SourceVertexVisitor(void* user_data, uint32_t vertex_index, const SourceVertex* vertex);

/// Calls `visit` for each vertex of `source`, in index order.
void mesh_source_for_each_vertex(const MeshSource* source, SourceVertexVisitor* visit, void* user_data);
