// Writes a level as GPU-ready buffers, with one primitive for each material. cli/commands/lod/primitives.ts reads it.
//
// A primitive consists of:
// - three uint32 values: the material, the vertex count and the index count;
// - float32 positions, and then float32 normals;
// - float32 UVs, and then linear uint16 RGBA colors, each only if the mesh has that attribute;
// - indices, which are uint16 for up to 65,535 vertices and otherwise uint32, padded to a multiple of four bytes.
#pragma once

#include "base/error.h"
#include "lod/lod_mesh.h"
#include "texture/pyramid.h"

/// Optimizes `level` for the vertex cache, overdraw and vertex fetch, and writes it to `path`.
bool primitives_write_level(const LodMesh* mesh, const IndexArray* level, const char* path, Error* error);

/// Writes the texels of a baked level to `path`, without a header.
bool primitives_write_texture(const Texel* texels, size_t texel_count, const char* path, Error* error);
