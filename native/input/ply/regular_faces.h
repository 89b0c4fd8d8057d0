// The fast path for binary faces that are all triangles or all quads and have no attributes of their own. They are read
// in place from the mapped file, and take no heap memory.
#pragma once

#include "input/ply/header.h"

/// Returns whether `ply_read_regular_faces` supports `element`.
bool ply_has_regular_faces(const Ply* ply, const PlyElement* element);

/// Sets `file->source` as a `MeshReader` must. Indices are validated when the source's triangles are read.
bool ply_read_regular_faces(const Ply* ply, const PlyElement* element, const VertexTable* table, MeshFile* file,
                            Error* error);
