// The color maps of one `LodMesh`, from which its atlases are baked.
#pragma once

#include "lod/lod_mesh.h"
#include "lod/ray.h"
#include "texture/sampler.h"
#include "texture/textures.h"

/// Provides color maps on demand.
typedef struct TextureProvider {
    const Textures* textures; ///< The sizes of the maps, and how each material uses them.
    /// Decodes mip level 0 of a map into the file `MESH-MAP.v` in the output directory. It is called from any thread.
    bool (*decode_map)(void* user_data, size_t mesh_index, size_t map_index, Error* error);
    void* user_data;
} TextureProvider;

typedef struct SourceTextures {
    const LodMesh* mesh;
    /// The material that all of the mesh's materials become when they are baked. It is `NOT_BAKED` if they have none in
    /// common, or if a UV lies outside its map.
    uint16_t baked_material;
    float texel_size; ///< The typical side of a texel of the maps, in source units.
    /// The size of the finest detail. It is below `texel_size` if the triangles are so small that each may have a flat
    /// color of its own.
    float detail_size;
    Textures textures; ///< A map that the mesh does not use has a null path.
} SourceTextures;

/// Analyzes how `mesh` uses `textures`, without reading any texels.
SourceTextures source_textures_create(const LodMesh* mesh, const Textures* textures);

/// Requests the maps that the mesh uses, and builds their mipmaps in files that `source_textures_destroy` deletes.
bool source_textures_load(SourceTextures* source, const TextureProvider* provider, const char* directory,
                          size_t mesh_index, int thread_count, Error* error);

/// Samples the map at `point`, like `sampler_read_bilinear`. The maps must be loaded.
void source_textures_sample_color(const SourceTextures* source, Sampler* sampler, SurfacePoint point, int mip_level,
                                  float color[3]);

void source_textures_destroy(SourceTextures* source);
