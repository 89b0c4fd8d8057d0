// Locates the records of each element in the body of a PLY file, and checks the header's counts against the file.
#pragma once

#include "input/ply/header.h"

/// Sets the `blocks` and `stride_bytes` of each element, and the `offset` of each property. If a text file has more
/// lines than records, changes the encoding to ENCODING_TEXT_TOKENS.
bool ply_locate_records(Ply* ply, MeshFile* file, Error* error);
