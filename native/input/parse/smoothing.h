// Generates the normals that the smoothing groups of a file define.
#pragma once

#include "input/parse/vertex_table.h"

/// The group of faces that are shaded flat.
constexpr uint32_t SMOOTHING_FLAT = 0;
/// The group of faces whose normals come from the file or from the builder.
constexpr uint32_t SMOOTHING_UNSPECIFIED = UINT32_MAX;

/// Vertices with equal keys have the same normal.
typedef struct SmoothingKey {
    uint32_t group;
    uint32_t owner; ///< identifies the face if `group` is SMOOTHING_FLAT, and otherwise the row of the vertex table
} SmoothingKey;

typedef struct SmoothingVertex {
    SmoothingKey key;
    uint32_t table_index; ///< the row of the vertex table that has its position
} SmoothingVertex;

/// Writes a normal for each of the `vertices` of `source`, whose `read_triangles` must not fail. The normal is zero if
/// the vertex's group is SMOOTHING_UNSPECIFIED or its triangles have no area.
void smoothing_generate_normals(const MeshSource* source, const VertexTable* table, const SmoothingVertex* vertices,
                                float (*normals)[3]);
