// The totals of a build. The writer and the inspector compute them with the same functions.
#pragma once

#include "format/directory.h"
#include "format/header.h"

typedef struct LevelTotals {
    uint64_t page_count, cluster_count, triangle_count, bytes;
} LevelTotals;

typedef enum BuildStage {
    BUILD_STAGE_READING,    ///< Quantizing the source and splitting it into chunks.
    BUILD_STAGE_CLUSTERING, ///< Clustering the finest level.
    BUILD_STAGE_LEVELS,     ///< Grouping, encoding and simplifying each level.
    BUILD_STAGE_WRITING,
    BUILD_STAGE_COUNT,
} BuildStage;

typedef struct BuildReport {
    uint64_t head_hash;              ///< The hash of the head file.
    uint64_t total_bytes;            ///< The total size of all binary files.
    uint64_t dropped_triangle_count; ///< Source triangles with a non-finite coordinate or zero area.
    uint64_t repaired_uv_count;      ///< Source vertices with a NaN or out-of-range UV coordinate, which became zero.
    uint64_t carried_triangle_count; ///< Source triangles above level 0. Only a repacked build has any.
    double max_displacement;         ///< The largest distance that quantization moved a vertex, in source units.
    double origin[3];                ///< Stored positions are relative to this point.
    double min[3], max[3];           ///< The bounding box, in source coordinates.
    double grid_step;                ///< In source units.
    uint32_t attributes;             ///< The stored `AttributeFlags`.
    uint64_t spilled_bytes;          ///< The bytes written to temporary files.
    double stage_seconds[BUILD_STAGE_COUNT];
    int seam_level; ///< The finest level that was simplified across UV or color seams, or 0 if there is none.
    int level_count;
    LevelTotals levels[MAX_LEVELS]; ///< Finest first. The last level holds the root.
} BuildReport;

/// Returns a report with the grid and bounds of `header`, and zero totals.
BuildReport report_create(const BuildHeader* header);

void report_add_group(BuildReport* report, const GroupRecord* group, uint32_t cluster_count);
