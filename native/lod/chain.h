// Builds and writes the LOD chain of one mesh.
#pragma once

#include "lod/lod_simplifier.h"
#include "lod/source_textures.h"

constexpr int LOD_MAX_LEVELS = 32;

typedef struct LodDef {
    LodLevelDef level;
    int level_count;
    double target_errors[LOD_MAX_LEVELS]; ///< The target error of each level, finest first.
    bool are_errors_relative;             ///< The errors are fractions of each mesh's extent, and not in source units.
    float texels_per_error;               ///< The error of a baked level divided by its texel size.
    TextureProvider texture_provider;
    int thread_count; ///< 0 selects one thread for each core.
    /// Receives a file `MESH-LEVEL` for each level, in the layout of lod/primitives.h, and for each baked level also a
    /// file `MESH-LEVEL.rgb` with the rows of its texture.
    const char* output_directory;
    /// Receives the completed fraction, like the callback in `BuildDef`. May be null.
    void (*on_progress)(void* user_data, double fraction);
    void* user_data;
} LodDef;

/// Whether a level was baked, and if not, why.
typedef enum BakeStatus : uint8_t {
    BAKE_STATUS_UNNECESSARY,     ///< Seams do not limit its simplification.
    BAKE_STATUS_BAKED,           ///< It has its own UVs and texture.
    BAKE_STATUS_UNSUPPORTED,     ///< The mesh's materials or UVs do not allow baking.
    BAKE_STATUS_FINEST_LEVEL,    ///< It is the finest level, which is seen from any distance and needs the source's
                                 ///< texels.
    BAKE_STATUS_INEFFECTIVE,     ///< It would keep over half of its triangles, or deviate too far from the source.
    BAKE_STATUS_ATLAS_TOO_LARGE, ///< Its texture would exceed `ATLAS_MAX_SIZE`.
} BakeStatus;

typedef struct LodLevel {
    LodLevelReport report;
    BakeStatus bake_status;
    int texture_width, texture_height; ///< 0 unless the level is baked.
} LodLevel;

typedef struct LodChain {
    double origin[3];
    Aabb box;            ///< Relative to `origin`.
    uint32_t attributes; ///< The `AttributeFlags` that the mesh has.
    uint64_t triangle_count, dropped_triangle_count, border_position_count;
    LodLevel levels[LOD_MAX_LEVELS];
} LodChain;

typedef struct ChainTask {
    const LodMesh* mesh;
    size_t mesh_index;
    const LodDef* def;
    int thread_count;
    void (*on_level_simplified)(void* user_data, size_t mesh_index); ///< This is called from any thread.
    void* user_data;
} ChainTask;

/// Writes the files of all levels, and describes them in `levels`.
bool chain_build_levels(const ChainTask* task, LodLevel* levels, Error* error);
