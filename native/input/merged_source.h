// Concatenates several sources into one, with a common set of material indices.
#pragma once

#include "input/mesh_source.h"

/// Returns an empty source. If `is_z_up` is true, its parts are rotated about the x axis so that (x, y, z) becomes
/// (x, z, -y). Closing the merged source does not close its parts.
MeshSource merged_source_create(bool is_z_up);

/// Appends `part`, whose material i becomes material `material_remap[i]` of `merged`. Fails if the total vertex or
/// triangle count overflows 32 bits.
bool merged_source_add(MeshSource* merged, const MeshSource* part, const uint16_t* material_remap, Error* error);
