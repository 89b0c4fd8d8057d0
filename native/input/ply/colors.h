// Chooses between the vertex colors and the face colors of a PLY file.
#pragma once

#include "input/ply/header.h"

/// Leaves the color roles on at most one of `vertices` and `faces`. If that is `faces`, it also removes the colors from
/// `table`, which holds the vertices.
bool ply_select_colors(const Ply* ply, const PlyElement* vertices, const PlyElement* faces, VertexTable* table,
                       Error* error);
