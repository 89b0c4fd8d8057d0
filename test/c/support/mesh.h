// An in-memory mesh that tests fill or modify directly, and pass to the builder as a source.
#pragma once

#include "base/memory.h"
#include "base/vec3.h"
#include "builder/build.h"
#include "support/memory_store.h"

/// A zero-initialized mesh is empty.
typedef struct Mesh {
    ARRAY(SourceVertex) vertices;
    ARRAY(uint32_t) indices;   ///< Three for each triangle.
    ARRAY(uint16_t) materials; ///< One for each triangle, or none.
    uint32_t attributes;       ///< The `AttributeFlags` that the mesh has.
} Mesh;

/// The files and report of a build in memory.
typedef struct BuildResult {
    MemoryStore* files;
    BuildReport report;
} BuildResult;

static inline uint32_t mesh_get_triangle_count(const Mesh* mesh) {
    return (uint32_t)(mesh->indices.count / 3);
}

static inline Vec3 mesh_get_position(const Mesh* mesh, size_t vertex) {
    const double* position = mesh->vertices.items[vertex].position;
    return (Vec3){(float)position[0], (float)position[1], (float)position[2]};
}

/// Adds an opaque white vertex without a normal, and returns its index.
uint32_t mesh_add_vertex(Mesh* mesh, double x, double y, double z);
void mesh_add_triangle(Mesh* mesh, uint32_t a, uint32_t b, uint32_t c);

/// Adds a grid of `resolution` by `resolution` quads that spans `u_side` and `v_side` from `origin`, with their cross
/// product as its normal. Returns the index of its first vertex. The vertices are in row-major order.
uint32_t mesh_add_grid(Mesh* mesh, Vec3 origin, Vec3 u_side, Vec3 v_side, uint32_t resolution);

/// `mesh` must outlive the source. Closing the source does nothing.
MeshSource mesh_create_source(const Mesh* mesh);

/// Fails the test with the builder's message if the build fails. Free the result with `memory_store_destroy(files)`.
BuildResult mesh_build(const Mesh* mesh, const BuildDef* def);

void mesh_destroy(Mesh* mesh);
