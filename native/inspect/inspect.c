// Space is partitioned into cells, which are processed one at a time, each with every page whose box overlaps it. All
// occurrences of an edge are then available together, while only one cell's edges are in memory.
#include "inspect/inspect.h"

#include "base/parallel.h"
#include "inspect/borders.h"
#include "inspect/directory_check.h"
#include "inspect/page_check.h"
#include "storage/page_walk.h"
#include "storage/report.h"

constexpr int MAX_THREAD_COUNT = 1024;
typedef ARRAY(uint32_t) GroupList;

typedef struct PageSummary {
    bool is_checked;
    uint32_t remaining_cell_count;
    uint32_t cluster_count, material_count, source_triangle_count;
    TriangleDefects defects;
} PageSummary;

typedef struct Worker {
    PageEdges edges;
    DefectCounter defect_counter;
} Worker;

typedef struct Inspector {
    const StoredBuild* build;
    InspectDef def;
    KdTree cells;
    uint32_t cell_index;
    GroupList* cell_groups; // The groups that overlap each cell.
    BorderChecker* checker;
    PageSummary* summaries; // One for each group.
    Worker* workers;
} Inspector;

static KdTree build_cells(const StoredBuild* build, uint32_t cell_vertex_count) {
    size_t count = build->groups.count;
    KdPoint* centers = ALLOCATE(KdPoint, count);
    uint64_t total_vertex_count = 1;
    for (uint32_t group_index = 0; group_index < count; group_index++) {
        const GroupRecord* record = &build->groups.items[group_index].record;
        for (int axis = 0; axis < 3; axis++)
            centers[group_index].position[axis] =
                ((float)record->bounds.min[axis] + (float)record->bounds.max[axis]) / 2;
        centers[group_index].id = group_index;
        total_vertex_count += record->vertex_count;
    }
    KdTree cells = {};
    kd_tree_build(&cells, centers, count, MAX(count * cell_vertex_count / total_vertex_count, 1), 0.5f);
    free(centers);
    return cells;
}

// Adds a group to the list of every cell under `subtree` that its box overlaps, and returns the number of those cells.
// `subtree` is a node index, or the bitwise complement of a cell index.
static uint32_t add_to_cells(const KdTree* cells, int32_t subtree, const GroupBounds* box, uint32_t group_index,
                             GroupList* cell_groups) {
    if (subtree < 0) {
        ARRAY_PUSH(cell_groups[~subtree], group_index);
        return 1;
    }
    const KdNode* node = &cells->nodes.items[subtree];
    uint32_t count = 0;
    if ((float)box->min[node->axis] <= node->split_position)
        count += add_to_cells(cells, node->children[0], box, group_index, cell_groups);
    if ((float)box->max[node->axis] >= node->split_position)
        count += add_to_cells(cells, node->children[1], box, group_index, cell_groups);
    return count;
}

static bool visit_page(void* user_data, uint32_t group_index, const VisitedPage* visited, int thread_index,
                       Error* error) {
    const Page* page = &visited->page;
    const Inspector* inspector = user_data;
    Worker* worker = &inspector->workers[thread_index];
    PageSummary* summary = &inspector->summaries[group_index];
    page_edges_build(&worker->edges, page);
    if (!summary->is_checked) {
        if (!page_check(inspector->build, group_index, page, error))
            return false;
        summary->is_checked = true;
        summary->cluster_count = page->cluster_count;
        for (uint32_t i = 0; i < page->cluster_count; i++) {
            summary->material_count = MAX(summary->material_count, page->clusters[i].material_index + 1u);
            summary->source_triangle_count +=
                page->clusters[i].child_index == NO_CHILD ? page->clusters[i].triangle_count : 0;
        }
        if (inspector->def.counts_defects)
            defect_counter_add_page(&worker->defect_counter, page, &worker->edges, &summary->defects);
    }
    border_checker_add_page(inspector->checker, &inspector->cells, inspector->cell_index, group_index, page,
                            &worker->edges, thread_index);
    return true;
}

static void finish_group_in_cell(void* user_data, size_t index, [[maybe_unused]] int thread_index) {
    const Inspector* inspector = user_data;
    uint32_t group_index = inspector->cell_groups[inspector->cell_index].items[index];
    inspector->summaries[group_index].remaining_cell_count--;
    if (inspector->summaries[group_index].remaining_cell_count == 0)
        border_checker_finish_group(inspector->checker, group_index);
}

static bool visit_cells(Inspector* inspector, Error* error) {
    const StoredBuild* build = inspector->build;
    uint32_t count = kd_tree_get_cell_count(&inspector->cells);
    GroupList* cell_groups = ALLOCATE_ZEROED(GroupList, count);
    inspector->cell_groups = cell_groups;
    int32_t root = count > 1 ? 0 : ~0;
    for (uint32_t group_index = 0; group_index < build->groups.count; group_index++)
        inspector->summaries[group_index].remaining_cell_count = add_to_cells(
            &inspector->cells, root, &build->groups.items[group_index].record.bounds, group_index, cell_groups);
    bool is_valid = true;
    for (inspector->cell_index = 0; inspector->cell_index < count; inspector->cell_index++) {
        GroupList* list = &cell_groups[inspector->cell_index];
        if (is_valid && list->count > 0) {
            is_valid = stored_build_walk_pages(build, list->items, list->count, inspector->def.thread_count, visit_page,
                                               inspector, error);
            border_checker_finish_cell(inspector->checker);
            parallel_for(inspector->def.thread_count, list->count, finish_group_in_cell, inspector);
        }
        free(list->items);
    }
    free(cell_groups);
    return is_valid;
}

static void sum_totals(const StoredBuild* build, const PageSummary* summaries, InspectionResult* result) {
    result->report = report_create(&build->header);
    result->report.head_hash = build->head_hash;
    result->report.total_bytes = build->total_bytes;
    for (size_t group_index = 0; group_index < build->groups.count; group_index++) {
        const GroupRecord* record = &build->groups.items[group_index].record;
        const PageSummary* summary = &summaries[group_index];
        report_add_group(&result->report, record, summary->cluster_count);
        result->report.carried_triangle_count += record->level > 0 ? summary->source_triangle_count : 0;
        result->material_count = MAX(result->material_count, summary->material_count);
        TriangleDefects* level = &result->defects[record->level];
        level->degenerate_count += summary->defects.degenerate_count;
        level->inverted_count += summary->defects.inverted_count;
        level->folded_count += summary->defects.folded_count;
    }
}

static bool check_pages(const StoredBuild* build, InspectDef def, InspectionResult* result, Error* error) {
    Inspector inspector = {.build = build,
                           .def = def,
                           .cells = build_cells(build, def.cell_vertex_count),
                           .checker = border_checker_create(build, def.thread_count),
                           .summaries = ALLOCATE_ZEROED(PageSummary, build->groups.count),
                           .workers = ALLOCATE_ZEROED(Worker, (size_t)def.thread_count)};
    bool is_valid = visit_cells(&inspector, error) && border_checker_confirm_cracks(inspector.checker, error) &&
                    (def.allows_cracks || border_checker_check(inspector.checker, error));
    result->open_edge_count = border_checker_count_open_edges(inspector.checker);
    result->cracked_group_count = border_checker_count_cracked_groups(inspector.checker);
    sum_totals(build, inspector.summaries, result);
    for (Worker* worker = inspector.workers; worker < inspector.workers + def.thread_count; worker++) {
        page_edges_destroy(&worker->edges);
        defect_counter_destroy(&worker->defect_counter);
    }
    free(inspector.workers);
    free(inspector.summaries);
    border_checker_destroy(inspector.checker);
    kd_tree_destroy(&inspector.cells);
    return is_valid;
}

InspectDef inspect_get_default_def() {
    // A border vertex takes 32 bytes. Typically a third of the vertices are on borders, and at worst all are.
    return (InspectDef){.counts_defects = true, .cell_vertex_count = 4 << 20};
}

bool inspect_build(const Store* store, uint64_t head_hash, const InspectDef* def, InspectionResult* result,
                   Error* error) {
    if (def->thread_count > MAX_THREAD_COUNT)
        return set_error(error, "--threads must be at most %d, got %d", MAX_THREAD_COUNT, def->thread_count);
    InspectDef resolved_def = *def;
    resolved_def.thread_count = parallel_resolve_thread_count(def->thread_count);
    *result = (InspectionResult){};
    StoredBuild build;
    bool is_valid = stored_build_open(&build, store, head_hash, resolved_def.thread_count, error) &&
                    directory_check(&build, error) && check_pages(&build, resolved_def, result, error);
    stored_build_close(&build);
    return is_valid;
}
