// Checks that every cut is watertight, and that the pages on both sides of a border have the same vertex attributes
// there.
//
// Closing a group replaces its members with its output, which opens no crack if both have the same border. Only the
// mesh's open edges may change: those that are open at the finest level, and those that simplification has replaced
// them with.
#pragma once

#include "base/kd_tree.h"
#include "inspect/page_edges.h"
#include "storage/stored_build.h"

typedef struct BorderChecker BorderChecker;

/// `build` must have passed `directory_check`.
BorderChecker* border_checker_create(const StoredBuild* build, int thread_count);
void border_checker_destroy(BorderChecker* checker);

/// Collects the page's border edges that belong to cell `cell_index` of `cells`. The page must have passed
/// `page_check`.
void border_checker_add_page(BorderChecker* checker, const KdTree* cells, uint32_t cell_index, uint32_t group_index,
                             const Page* page, const PageEdges* edges, int thread_index);

/// Compares the collected edges and discards them. Call it after adding every page that overlaps the cell.
void border_checker_finish_cell(BorderChecker* checker);

/// Classifies the group's border changes. Call it after the last cell that the group's box overlaps. It is thread-safe
/// for different groups.
void border_checker_finish_group(BorderChecker* checker, uint32_t group_index);

/// Clears the cracks at which the output still has a triangle on every shared edge. Call it after finishing every
/// group. It fails only if a page cannot be read.
bool border_checker_confirm_cracks(BorderChecker* checker, Error* error);

/// Call these after `border_checker_confirm_cracks`. `border_checker_check` reports the finest group that has a
/// violation.
bool border_checker_check(const BorderChecker* checker, Error* error);
uint64_t border_checker_count_open_edges(const BorderChecker* checker);
uint32_t border_checker_count_cracked_groups(const BorderChecker* checker);
