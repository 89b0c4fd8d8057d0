// Bakes the texture of a level's atlas, by casting rays at the source mesh from just outside the level.
#pragma once

#include "lod/atlas.h"
#include "lod/source_textures.h"

/// Returns the image in row-major order, which the caller frees. `texel_size` is that of the atlas, and `max_distance`
/// is the largest distance between the level and the source, both in source units. The maps of `source` must be loaded.
/// Afterward, `textures_check_reads` reports whether they could be read.
Texel* atlas_bake_image(const Atlas* atlas, SourceTextures* source, float texel_size, float max_distance,
                        int thread_count);
