// The general path for the faces and triangle strips of a PLY file, which parses them into memory.
#pragma once

#include "input/ply/header.h"

/// Sets `file->source` as a `MeshReader` must. One of `faces` and `strips` may be an empty element.
bool ply_parse_faces(const Ply* ply, const PlyElement* faces, const PlyElement* strips, const VertexTable* table,
                     MeshFile* file, Error* error);
