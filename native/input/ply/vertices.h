// Reads the vertex element of a PLY file as a `VertexTable`.
#pragma once

#include "input/ply/header.h"

/// If the records are binary and have a fixed stride, `table` points into the file. Otherwise they are parsed into
/// compact records on the heap.
bool ply_read_vertices(const Ply* ply, const PlyElement* element, VertexTable* table, Error* error);
