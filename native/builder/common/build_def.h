// The settings of a build.
#pragma once

#include <stdint.h>

typedef struct Textures Textures;

typedef struct BuildDef {
    /// The bits of the position grid along the longest axis, from 4 to 24, which is the precision of the float32 that
    /// GPUs use. With 0, the grid is chosen from the edge lengths.
    int position_bits;
    double precision;               ///< The grid step in source units. Unless it is 0, it overrides `position_bits`.
    int max_cluster_triangles;      ///< The triangle limit of a cluster, from 8 to 512.
    int max_cluster_vertices;       ///< The vertex limit of a cluster, from 8 to 1536, or 0 for no limit.
    int group_cluster_count;        ///< The target number of clusters in a group, from 2 to 32.
    int max_group_cluster_count;    ///< The limit to which groups grow if simplification stalls, or 0 for a full page.
    uint32_t target_triangle_count; ///< The source is first simplified to this many triangles, unless it is 0.
    bool lock_border;               ///< Preserves open boundaries exactly, at every level.
    bool permissive;                ///< Collapses across UV seams in every group, not only in those that stall.
    bool regularize;                ///< Favors triangles of uniform size and shape.
    uint32_t texture_size;          ///< The most texels per UV unit of any map. Above 4096, the UV grid is finer.
    Textures* textures;         ///< The color maps to build mipmaps for and to bake into coarse levels. May be null.
    bool keeps_uvs;             ///< Counts UV error without a limit, however small that makes the drawn triangles.
    int thread_count;           ///< 0 selects one thread for each core.
    uint64_t max_memory_bytes;  ///< The limit on resident memory, above which data is spilled to files, or 0 for none.
    uint64_t used_memory_bytes; ///< The part of that limit that the caller already uses.
    const char* temp_directory; ///< The directory for spill files.
    /// Receives the completed fraction of the build, which never decreases. It is called from any thread, but never
    /// concurrently. May be null.
    void (*on_progress)(void* user_data, double fraction);
    void* user_data;
} BuildDef;
