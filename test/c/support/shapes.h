// Procedural meshes with the topologies that 3D scans have. Each lies within about 1.5 units of the origin.
#pragma once

#include "support/mesh.h"

typedef enum Shape : uint8_t {
    SHAPE_SPHERE,     ///< A closed, displaced sphere.
    SHAPE_TORUS,      ///< A closed, displaced torus, which occludes parts of itself.
    SHAPE_TERRAIN,    ///< An open height field over a square, facing +y.
    SHAPE_TETRAHEDRA, ///< Small, disconnected, closed tetrahedra.
    SHAPE_FINS,       ///< A sphere with non-manifold fins, each of which is the third triangle on its edge.
    SHAPE_COUNT,
} Shape;

typedef struct ShapeDef {
    Shape shape;
    uint64_t seed;
    uint32_t triangle_count; ///< An approximate target.
    bool has_normals;        ///< Adds smooth normals. Without them, the builder generates its own.
    bool has_uvs;            ///< Adds UV islands, with seams between them.
    bool has_colors;         ///< Adds smooth, opaque colors.
    uint16_t material_count; ///< Materials are assigned in bands that share their boundary vertices. 0 means 1.
    bool is_soup;            ///< Gives each triangle its own vertices, and shuffles the triangles.
} ShapeDef;

Mesh shape_create(ShapeDef def);

/// Returns a shape with random attributes and from `max_triangles / 4` to `max_triangles` triangles.
ShapeDef shape_get_random_def(uint64_t seed, uint32_t max_triangles);

/// Returns whether every edge has exactly two triangles once the vertices are welded by position.
static inline bool shape_is_closed(Shape shape) {
    return shape != SHAPE_TERRAIN && shape != SHAPE_FINS;
}
