// Reads a source into a `LodMesh`: generates missing normals, welds the vertices, and computes the derived data.
#pragma once

#include "input/mesh_source.h"
#include "lod/lod_mesh.h"

/// `name` appears in error messages. The caller must destroy `mesh` even if this function fails.
bool lod_mesh_load(LodMesh* mesh, const MeshSource* source, const char* name, Error* error);
