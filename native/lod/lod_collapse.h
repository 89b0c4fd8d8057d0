// Runs meshoptimizer's edge collapses on a level, in a time that does not depend on the valence of its positions.
#pragma once

#include "lod/lod_mesh.h"

/// Simplifies `indices` in place, and returns meshoptimizer's error. Both errors are absolute, not relative to the
/// extent. `vertex_locks`, `attribute_weights` and `options` are those of `meshopt_simplifyWithAttributes`.
float lod_collapse_edges(const LodMesh* mesh, const uint8_t* vertex_locks, const float* attribute_weights,
                         IndexArray* indices, float target_error, unsigned options);
