// The color maps that a command streams or bakes, and how each material uses them.
#pragma once

#include "base/error.h"
#include "mesh/patch.h"
#include "texture/coverage.h"

#include <stdatomic.h>

constexpr int NO_MAP = UINT16_MAX;
constexpr int NOT_BAKED = UINT16_MAX;

typedef struct ColorMap {
    Pyramid pyramid;
    Coverage coverage;        ///< freed by `textures_build_mipmaps`
    atomic_bool is_repeating; ///< some UV lies outside the image, so the map is neither streamed nor baked
} ColorMap;

/// Where a material gets its color from, and what replaces it after baking.
typedef struct MaterialBakeInfo {
    uint16_t map_index; ///< an index into `Textures.maps`, or NO_MAP
    /// The material that replaces this one after baking, or NOT_BAKED. A baked material refers to itself.
    uint16_t baked_material;
    bool ignores_vertex_colors; ///< whether the material ignores the source's vertex colors
    /// A row-major 2 x 3 matrix that maps (u, v, 1) to fractions of the map's width and height.
    double uv_transform[6];
} MaterialBakeInfo;

/// A zero-initialized value has no maps.
typedef struct Textures {
    size_t map_count, material_count;
    ColorMap* maps;
    MaterialBakeInfo* materials; ///< one for each material, including the baked materials
    /// Blocks until the owner of the callbacks has written level 0 of every map's file, and no longer accesses the
    /// files. Images can therefore be decoded while the mesh is read.
    bool (*wait_for_texels)(void* user_data, const struct Textures* textures, Error* error);
    /// Reports that the files are complete and may be read. Tiles can therefore be encoded while the mesh is
    /// simplified.
    bool (*notify_mipmaps_ready)(void* user_data, Error* error);
    void* user_data;
    atomic_int read_errno; ///< set by the samplers: see `sampler_create`
} Textures;

/// Returns the size of the coverage bitmaps.
uint64_t textures_get_heap_bytes(const Textures* textures);

/// Marks the texels that a level 0 patch covers, and sets the vertex colors that its materials ignore to white.
/// Thread-safe.
void textures_mark_coverage(const Textures* textures, Patch* patch, double uv_step);

/// Builds the mip levels of all maps that do not repeat, and disables baking for the materials of those that do. Call
/// it once, after `textures_mark_coverage` has been called for every patch.
bool textures_build_mipmaps(const Textures* textures, int thread_count, Error* error);

/// Converts a UV to a position in the map of `material`, which must have a map.
TexelPoint textures_transform_uv(const Textures* textures, const MaterialBakeInfo* material, double u, double v);

/// Applies `textures_transform_uv` to the three vertices `vertex_indices` of `patch`.
void textures_transform_triangle(const Textures* textures, const Patch* patch, const uint32_t vertex_indices[3],
                                 double uv_step, TexelPoint corners[3]);

/// Returns whether a triangle is inside the image, or close enough to be clamped to it.
bool color_map_contains_triangle(const ColorMap* map, const TexelPoint corners[3]);

/// Fails if any sampler could not read a map.
bool textures_check_reads(const Textures* textures, Error* error);

void textures_destroy(Textures* textures);
