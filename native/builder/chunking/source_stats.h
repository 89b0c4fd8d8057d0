// The first pass over a source. It validates the indices, computes the bounds of the attributes, and samples triangles.
#pragma once

#include "base/spill_store.h"
#include "input/mesh_source.h"

#include <math.h>

/// The bounds of the attributes of the usable vertices.
typedef struct AttributeBounds {
    double min[3], max[3];
    float min_uv, max_uv;
    uint8_t min_color, min_alpha;
    bool has_missing_normals; ///< At least one vertex has no normal.
    bool has_normals;         ///< At least one vertex has a normal.
} AttributeBounds;

/// The largest magnitude of a UV coordinate that a build can store.
constexpr int MAX_UV_MAGNITUDE = 30000;

/// Counts of usable vertices.
typedef struct UvCounts {
    uint64_t total;
    uint64_t repaired;     ///< `sanitize_uv` changes one of their coordinates.
    uint64_t out_of_range; ///< The repaired vertices whose coordinates are finite.
} UvCounts;

typedef struct TriangleSample {
    double corners[3][3]; ///< The coordinates may be infinite or NaN.
} TriangleSample;

typedef struct SourceStats {
    AttributeBounds bounds;
    UvCounts uv_counts;
    atomic_bool* is_usable; ///< For each vertex, whether its position is finite and a triangle references it.
    bool is_unindexed;      ///< Triangle `t` uses vertices `3 * t` to `3 * t + 2`, as in STL.
    TriangleSample* samples;
    size_t sample_count;
    uint32_t triangles_per_sample;
} SourceStats;

/// Replaces a UV coordinate that is NaN or exceeds MAX_UV_MAGNITUDE with zero.
static inline float sanitize_uv(float value) {
    return fabsf(value) <= MAX_UV_MAGNITUDE ? value : 0;
}

/// The caller must destroy `stats` even if this function fails.
bool source_stats_compute(SourceStats* stats, const MeshSource* source, int thread_count, SpillContext* spill,
                          Error* error);

void source_stats_destroy(SourceStats* stats);
