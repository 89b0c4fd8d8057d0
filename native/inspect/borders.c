#include "inspect/borders.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "inspect/border_changes.h"
#include "storage/page_walk.h"

#include <math.h>
#include <stdatomic.h>

constexpr uint32_t NO_GROUP = UINT32_MAX;

// Edges are partitioned by key into this many shards, which are compared in parallel.
constexpr int SHARD_COUNT = 64;

typedef struct EdgeVertex {
    uint32_t normal_hash : 16;   // A hash of the vertex's normal.
    uint32_t uv_color_hash : 15; // A hash of its UV and color.
    uint32_t is_seam : 1;        // Whether the page has other vertices at this position.
} EdgeVertex;

// A half-edge that has no opposite among the page's clusters from the same producer.
typedef struct BorderHalfEdge {
    uint64_t key; // A hash of the undirected edge.
    uint32_t position_hashes[2];
    uint32_t producer_index;   // The group that produced its cluster, or NO_GROUP for a source cluster.
    uint32_t group_index : 30; // The group whose page contains it.
    int32_t direction : 2;     // 1 or -1.
    EdgeVertex ends[2];
} BorderHalfEdge;

typedef ARRAY(BorderHalfEdge) HalfEdgeList;

// The occurrences of one edge in one group. Each count is the sum of the directions of its half-edges.
typedef struct EdgeCounts {
    int32_t member_count, output_count;
    EdgeVertex ends[2]; // The attributes in the members.
} EdgeCounts;

typedef struct GroupChange {
    uint32_t group_index;
    BorderChange change;
} GroupChange;

typedef struct GroupResult {
    BorderChangeList changes; // After the group's last cell, these are kept only if it appears to have a crack.
    unsigned violations;      // A combination of `BorderChangeKind` flags.
    atomic_bool changes_shared_vertex;
} GroupResult;

typedef struct Worker {
    HalfEdgeList shards[SHARD_COUNT];
    ARRAY(uint32_t) producers; // One for each triangle of the current page.
    HalfEdgeList gathered;     // The current shard, gathered from all workers.
    HalfEdgeList current_edge; // The half-edges of the edge being compared.
    ARRAY(SortEntry) order;
    ARRAY(GroupChange) changes;
    EdgeCounts* edge_counts; // One for each group. They are zero between edges.
    uint64_t open_edge_count;
} Worker;

struct BorderChecker {
    const StoredBuild* build;
    int thread_count;
    Worker* workers;
    GroupResult* results; // One for each group.
};

static EdgeVertex get_edge_vertex(const Page* page, const PageEdges* edges, uint32_t index) {
    const Vertex* vertex = &page->vertices[index];
    uint32_t normal, color;
    memcpy(&normal, vertex->normal, sizeof normal);
    memcpy(&color, vertex->color, sizeof color);
    uint64_t uv = (uint64_t)(uint32_t)vertex->uv[0] << 32 | (uint32_t)vertex->uv[1];
    return (EdgeVertex){hash_mix(normal) & 0xffff, hash_mix(hash_mix(uv) + color) & 0x7fff,
                        edges->is_seam.items[edges->position_remap.items[index]]};
}

static void list_producers(const StoredBuild* build, uint32_t group_index, const Page* page, Worker* worker) {
    ARRAY_RESIZE(worker->producers, page->triangle_count);
    for (uint32_t i = 0, triangle = 0; i < page->cluster_count; i++) {
        uint32_t child = page->clusters[i].child_index;
        uint32_t producer_index =
            child == NO_CHILD ? NO_GROUP
                              : stored_build_get_child_index(build, &build->groups.items[group_index].record, child);
        for (uint32_t k = 0; k < page->clusters[i].triangle_count; k++)
            worker->producers.items[triangle++] = producer_index;
    }
}

void border_checker_add_page(BorderChecker* checker, const KdTree* cells, uint32_t cell_index, uint32_t group_index,
                             const Page* page, const PageEdges* edges, int thread_index) {
    Worker* worker = &checker->workers[thread_index];
    list_producers(checker->build, group_index, page, worker);
    for (uint32_t edge = 0; edge < page->triangle_count * 3; edge++) {
        uint32_t opposite = edges->opposites.items[edge];
        uint32_t producer_index = worker->producers.items[edge / 3];
        if (opposite != NO_OPPOSITE && worker->producers.items[opposite / 3] == producer_index)
            continue;
        uint32_t ends[2] = {page->indices[edge], page->indices[get_edge_end_corner(edge)]};
        uint64_t hashes[2] = {hash_position(page->vertices[ends[0]].position),
                              hash_position(page->vertices[ends[1]].position)};
        // An edge is oriented from its end with the smaller hash, and belongs to the cell that contains that end.
        int first = hashes[1] < hashes[0];
        const int32_t* position = page->vertices[ends[first]].position;
        if (hashes[0] == hashes[1] || kd_tree_find_cell(cells, (float[]){(float)position[0], (float)position[1],
                                                                         (float)position[2]}) != cell_index)
            continue;
        BorderHalfEdge half_edge = {
            .key = hash_mix(hashes[first]) + hashes[!first],
            .position_hashes = {(uint32_t)hashes[0], (uint32_t)hashes[1]},
            .group_index = group_index,
            .producer_index = producer_index,
            .ends = {get_edge_vertex(page, edges, ends[first]), get_edge_vertex(page, edges, ends[!first])},
            .direction = first ? -1 : 1};
        ARRAY_PUSH(worker->shards[half_edge.key % SHARD_COUNT], half_edge);
    }
}

// Returns whether `after` has more half-edges than `before` in either direction.
static bool has_more_half_edges(int32_t before, int32_t after) {
    return after > MAX(before, 0) || after < MIN(before, 0);
}

static bool is_edge_added(const EdgeCounts* counts) {
    return has_more_half_edges(counts->member_count, counts->output_count);
}

static bool is_edge_removed(const EdgeCounts* counts) {
    return has_more_half_edges(counts->output_count, counts->member_count);
}

// Fills `edge_counts`, and returns the lowest level at which the edge is an open edge of the mesh.
static int count_edge(const StoredBuild* build, Worker* worker) {
    const BorderHalfEdge* first = worker->current_edge.items;
    const BorderHalfEdge* end = first + worker->current_edge.count;
    int32_t source_count = 0;
    for (const BorderHalfEdge* half_edge = first; half_edge < end; half_edge++) {
        EdgeCounts* own = &worker->edge_counts[half_edge->group_index];
        own->member_count += half_edge->direction;
        memcpy(own->ends, half_edge->ends, sizeof own->ends);
        if (half_edge->producer_index == NO_GROUP)
            source_count += half_edge->direction;
        else
            worker->edge_counts[half_edge->producer_index].output_count += half_edge->direction;
    }
    worker->open_edge_count += (uint64_t)abs(source_count);
    int first_open_level = source_count != 0 ? 0 : MAX_LEVELS;
    // The edge is also open above any group that has added it, or that has removed the triangle on one side of it.
    for (const BorderHalfEdge* half_edge = first; half_edge < end; half_edge++) {
        int level = build->groups.items[half_edge->group_index].record.level;
        if (half_edge->producer_index != NO_GROUP && is_edge_added(&worker->edge_counts[half_edge->producer_index]))
            first_open_level = MIN(first_open_level, level);
        if (is_edge_removed(&worker->edge_counts[half_edge->group_index]))
            first_open_level = MIN(first_open_level, level + 1);
    }
    return first_open_level;
}

// Baking moves the texture's color into the vertices, including shared ones, so it may change their UVs and colors.
static bool have_different_attributes(EdgeVertex before, EdgeVertex after, bool is_baked) {
    return !before.is_seam &&
           (before.normal_hash != after.normal_hash || (!is_baked && before.uv_color_hash != after.uv_color_hash));
}

static void record_change(Worker* worker, uint32_t group_index, const BorderHalfEdge* half_edge,
                          BorderChangeKind kind) {
    ARRAY_PUSH(worker->changes,
               (GroupChange){group_index, {{half_edge->position_hashes[0], half_edge->position_hashes[1]}, kind}});
}

static void check_half_edge(const BorderChecker* checker, Worker* worker, const BorderHalfEdge* half_edge,
                            int first_open_level) {
    const StoredGroup* groups = checker->build->groups.items;
    int level = groups[half_edge->group_index].record.level;
    const EdgeCounts* own_counts = &worker->edge_counts[half_edge->group_index];
    if (!isinf(groups[half_edge->group_index].record.error) && is_edge_removed(own_counts) &&
        half_edge->direction * own_counts->member_count > 0)
        record_change(worker, half_edge->group_index, half_edge,
                      level >= first_open_level ? CHANGE_REMOVES_OPEN_EDGE : CHANGE_REMOVES_SHARED_EDGE);
    if (half_edge->producer_index == NO_GROUP)
        return;
    const EdgeCounts* producer_counts = &worker->edge_counts[half_edge->producer_index];
    bool is_baked = groups[half_edge->producer_index].record.is_baked;
    if (is_edge_added(producer_counts))
        record_change(worker, half_edge->producer_index, half_edge, CHANGE_ADDS_EDGE);
    else if (groups[half_edge->producer_index].record.level < first_open_level && producer_counts->member_count != 0 &&
             (have_different_attributes(producer_counts->ends[0], half_edge->ends[0], is_baked) ||
              have_different_attributes(producer_counts->ends[1], half_edge->ends[1], is_baked)))
        checker->results[half_edge->producer_index].changes_shared_vertex = true;
}

static void compare_edge(const BorderChecker* checker, Worker* worker) {
    const BorderHalfEdge* first = worker->current_edge.items;
    const BorderHalfEdge* end = first + worker->current_edge.count;
    int first_open_level = count_edge(checker->build, worker);
    for (const BorderHalfEdge* half_edge = first; half_edge < end; half_edge++)
        check_half_edge(checker, worker, half_edge, first_open_level);
    for (const BorderHalfEdge* half_edge = first; half_edge < end; half_edge++) {
        worker->edge_counts[half_edge->group_index] = (EdgeCounts){};
        if (half_edge->producer_index != NO_GROUP)
            worker->edge_counts[half_edge->producer_index] = (EdgeCounts){};
    }
    worker->current_edge.count = 0;
}

static void compare_shard(void* user_data, size_t shard, int thread_index) {
    const BorderChecker* checker = user_data;
    Worker* worker = &checker->workers[thread_index];
    worker->gathered.count = worker->order.count = 0;
    for (int worker_index = 0; worker_index < checker->thread_count; worker_index++) {
        HalfEdgeList* half_edges = &checker->workers[worker_index].shards[shard];
        for (size_t i = 0; i < half_edges->count; i++) {
            ARRAY_PUSH(worker->order, (SortEntry){half_edges->items[i].key, (uint32_t)worker->gathered.count});
            ARRAY_PUSH(worker->gathered, half_edges->items[i]);
        }
        half_edges->count = 0;
    }
    const SortEntry* order = worker->order.items;
    sort_entries(worker->order.items, worker->order.count);
    for (size_t i = 0; i < worker->order.count; i++) {
        ARRAY_PUSH(worker->current_edge, worker->gathered.items[order[i].value]);
        if (i + 1 == worker->order.count || order[i + 1].key != order[i].key)
            compare_edge(checker, worker);
    }
}

void border_checker_finish_cell(BorderChecker* checker) {
    parallel_for(checker->thread_count, SHARD_COUNT, compare_shard, checker);
    for (Worker* worker = checker->workers; worker < checker->workers + checker->thread_count; worker++) {
        for (size_t i = 0; i < worker->changes.count; i++) {
            const GroupChange* group_change = &worker->changes.items[i];
            ARRAY_PUSH(checker->results[group_change->group_index].changes, group_change->change);
        }
        worker->changes.count = 0;
    }
}

static void clear_changes(GroupResult* result) {
    free(result->changes.items);
    result->changes = (BorderChangeList){};
}

void border_checker_finish_group(BorderChecker* checker, uint32_t group_index) {
    GroupResult* result = &checker->results[group_index];
    result->violations = border_changes_find_violations(&result->changes);
    if (result->violations & CHANGE_REMOVES_SHARED_EDGE)
        border_changes_sort(&result->changes);
    else
        clear_changes(result);
}

static bool has_child_with_changes(const BorderChecker* checker, const GroupRecord* record) {
    for (uint32_t child = 0; child < record->child_count; child++)
        if (checker->results[stored_build_get_child_index(checker->build, record, child)].changes.count > 0)
            return true;
    return false;
}

static bool mark_retained_edges(void* user_data, uint32_t group_index, const VisitedPage* visited,
                                [[maybe_unused]] int thread_index, [[maybe_unused]] Error* error) {
    const BorderChecker* checker = user_data;
    const Page* page = &visited->page;
    Worker* worker = checker->workers;
    list_producers(checker->build, group_index, page, worker);
    for (uint32_t edge = 0; edge < page->triangle_count * 3; edge++) {
        uint32_t producer_index = worker->producers.items[edge / 3];
        if (producer_index == NO_GROUP || checker->results[producer_index].changes.count == 0)
            continue;
        const Vertex* start = &page->vertices[page->indices[edge]];
        const Vertex* end = &page->vertices[page->indices[get_edge_end_corner(edge)]];
        border_changes_mark_retained_edge(&checker->results[producer_index].changes,
                                          (uint32_t)hash_position(start->position),
                                          (uint32_t)hash_position(end->position));
    }
    return true;
}

// The cells omit half-edges that have an opposite, so the outputs of the few groups in question are read again. That
// takes one thread, because the pages of several parents modify the changes of one group.
bool border_checker_confirm_cracks(BorderChecker* checker, Error* error) {
    const StoredBuild* build = checker->build;
    ARRAY(uint32_t) parents = {};
    for (uint32_t group_index = 0; group_index < build->groups.count; group_index++)
        if (has_child_with_changes(checker, &build->groups.items[group_index].record))
            ARRAY_PUSH(parents, group_index);
    bool is_read = parents.count == 0 ||
                   stored_build_walk_pages(build, parents.items, parents.count, 1, mark_retained_edges, checker, error);
    free(parents.items);
    for (GroupResult* result = checker->results; result < checker->results + build->groups.count; result++) {
        if (result->changes.count > 0)
            result->violations = border_changes_find_violations(&result->changes);
        clear_changes(result);
    }
    return is_read;
}

static const char* describe_violation(const GroupResult* result) {
    if (result->violations & CHANGE_REMOVES_SHARED_EDGE)
        return "leaves a crack: its members share an edge with a neighboring group, but its output lacks that edge";
    if (result->violations & CHANGE_ADDS_EDGE)
        return "leaves a hole: its output has open edges where its members have none";
    if (result->changes_shared_vertex)
        return "leaves a seam: its output changes the normal, UV or color of a vertex that it shares with a "
               "neighboring group";
    return nullptr;
}

uint64_t border_checker_count_open_edges(const BorderChecker* checker) {
    uint64_t count = 0;
    for (int thread_index = 0; thread_index < checker->thread_count; thread_index++)
        count += checker->workers[thread_index].open_edge_count;
    return count;
}

uint32_t border_checker_count_cracked_groups(const BorderChecker* checker) {
    uint32_t count = 0;
    for (size_t group_index = 0; group_index < checker->build->groups.count; group_index++)
        count += checker->results[group_index].violations != 0;
    return count;
}

bool border_checker_check(const BorderChecker* checker, Error* error) {
    const StoredGroup* groups = checker->build->groups.items;
    uint32_t finest_index = NO_GROUP;
    for (uint32_t group_index = 0; group_index < checker->build->groups.count; group_index++)
        if (describe_violation(&checker->results[group_index]) &&
            (finest_index == NO_GROUP || groups[group_index].record.level < groups[finest_index].record.level))
            finest_index = group_index;
    if (finest_index == NO_GROUP)
        return true;
    return set_group_error(checker->build, finest_index, error, "%s",
                           describe_violation(&checker->results[finest_index]));
}

BorderChecker* border_checker_create(const StoredBuild* build, int thread_count) {
    BorderChecker* checker = ALLOCATE(BorderChecker, 1);
    *checker = (BorderChecker){build, thread_count, ALLOCATE_ZEROED(Worker, (size_t)thread_count),
                               ALLOCATE_ZEROED(GroupResult, build->groups.count)};
    for (int thread_index = 0; thread_index < thread_count; thread_index++)
        checker->workers[thread_index].edge_counts = ALLOCATE_ZEROED(EdgeCounts, build->groups.count);
    return checker;
}

void border_checker_destroy(BorderChecker* checker) {
    for (Worker* worker = checker->workers; worker < checker->workers + checker->thread_count; worker++) {
        for (int shard = 0; shard < SHARD_COUNT; shard++)
            free(worker->shards[shard].items);
        free(worker->producers.items);
        free(worker->gathered.items);
        free(worker->current_edge.items);
        free(worker->order.items);
        free(worker->changes.items);
        free(worker->edge_counts);
    }
    free(checker->workers);
    for (size_t group_index = 0; group_index < checker->build->groups.count; group_index++)
        free(checker->results[group_index].changes.items);
    free(checker->results);
    free(checker);
}
