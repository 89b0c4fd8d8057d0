// Builds a chain of discrete levels of detail for each of several meshes. Every level is simplified from the source.
#pragma once

#include "input/mesh_source.h"
#include "lod/chain.h"

/// `sources`, `names` and `chains` have `mesh_count` elements. The names appear in error messages. The results do not
/// depend on the number of threads.
bool lod_build_chains(const MeshSource* sources, const char* const* names, size_t mesh_count, const LodDef* def,
                      LodChain* chains, Error* error);
