// Reads every block and page of a build, and checks the invariants in docs/format.md.
#pragma once

#include "base/store.h"
#include "inspect/triangle_defects.h"
#include "storage/report.h"

typedef struct InspectDef {
    int thread_count;    ///< 0 uses one thread for each core.
    bool counts_defects; ///< Whether to count `TriangleDefects`.
    /// If set, groups whose output changes their border are counted instead of reported as an error. Builds in formats
    /// 2 to 4 have a few.
    bool allows_cracks;
    /// Borders are compared in spatial cells of about this many vertices, which bounds the memory use.
    uint32_t cell_vertex_count;
} InspectDef;

typedef struct InspectionResult {
    BuildReport report;       ///< The fields that can be derived from the files.
    uint32_t material_count;  ///< The highest material index of any cluster, plus one.
    uint64_t open_edge_count; ///< The half-edges of the finest level that have no opposite.
    uint32_t cracked_group_count;
    TriangleDefects defects[MAX_LEVELS];
} InspectionResult;

InspectDef inspect_get_default_def();

/// Checks the build whose head file has `head_hash`. On failure, `error` describes the first violation found, which
/// does not depend on the thread count.
bool inspect_build(const Store* store, uint64_t head_hash, const InspectDef* def, InspectionResult* result,
                   Error* error);
