// Reads and validates every page of a build in format 2, 3 or 4, and converts the build to a `Hierarchy`.
#pragma once

#include "base/mapped_file.h"
#include "base/store.h"
#include "legacy/records.h"
#include "storage/hierarchy.h"
#include "storage/report.h"

typedef struct LevelFile {
    const char* name; ///< The path to show in error messages.
    MappedFile content;
} LevelFile;

typedef struct LegacyBuild {
    LegacyFormat format;
    LevelFile levels[LEGACY_MAX_LEVELS];
    ARRAY(PageRange) roots;
    /// Whether the levels are memory-mapped files, whose resident memory can be released after reading.
    bool is_mapped;
} LegacyBuild;

/// Totals and maximums over the pages of a legacy build.
typedef struct LegacyTotals {
    LevelTotals levels[LEGACY_MAX_LEVELS];
    uint64_t source_triangle_count, root_triangle_count;
    uint32_t max_page_vertex_count, max_page_index_count, max_page_cluster_count, max_cluster_vertex_count;
} LegacyTotals;

/// The numbers of clusters whose records violate the nesting that LOD selection requires.
typedef struct NestingViolations {
    uint64_t unnested_sphere_count;  ///< The producing group's sphere is not contained in that of the cluster's group.
    uint64_t saturated_sphere_count; ///< One of those spheres has the largest radius that format 4 can store.
    uint64_t unnested_error_count;   ///< The producing group's error exceeds that of the cluster's group.
} NestingViolations;

void legacy_totals_add_page(LegacyTotals* totals, PageRange range, const LegacyPageHeader* header,
                            const LegacyRecord* records);

/// Loads `builder_build_hierarchy` into `hierarchy`, increasing errors where necessary so that they nest. A group's
/// bounds are only the box of its members, and the header's size is unset; `requantize_legacy_hierarchy` completes
/// both. If `spill` is null, all pages stay on the heap. Call `hierarchy_destroy` afterward, even on failure.
bool legacy_load_hierarchy(const LegacyBuild* build, int thread_count, SpillContext* spill, Hierarchy* hierarchy,
                           LegacyTotals* totals, NestingViolations* violations, Error* error);
