#include "builder/simplify/border_guard.h"

#include "base/sort.h"
#include "base/union_find.h"

// A half-edge's key is `lower node << 32 | higher node`, and its value is a combination of these flags. A node is a
// position id. An unlocked position of the simplified patch may move, so it gets another node: `vertex_count` + its id.
constexpr uint32_t HALF_EDGE_REVERSED = 1;
constexpr uint32_t HALF_EDGE_SIMPLIFIED = 2;
constexpr uint32_t HALF_EDGE_KIND_COUNT = 4;

typedef ARRAY(SortEntry) HalfEdgeList;

typedef enum EdgeFilter : uint8_t {
    EDGES_LOCKED,
    EDGES_ALL
} EdgeFilter;

static void collect_half_edges(HalfEdgeList* half_edges, const Patch* patch, const PatchAnalysis* analysis,
                               const IndexArray* indices, uint32_t flags, EdgeFilter filter) {
    uint32_t unlocked_offset = flags & HALF_EDGE_SIMPLIFIED ? patch->vertex_count : 0;
    for (const uint32_t* corners = indices->items; corners < indices->items + indices->count; corners += 3) {
        bool is_locked[3];
        for (int k = 0; k < 3; k++)
            is_locked[k] = analysis->flags.items[corners[k]] & VERTEX_LOCKED;
        if (filter == EDGES_LOCKED && is_locked[0] + is_locked[1] + is_locked[2] < 2)
            continue;
        for (int k = 0; k < 3; k++) {
            int next = (k + 1) % 3;
            if (filter == EDGES_LOCKED && !(is_locked[k] && is_locked[next]))
                continue;
            uint64_t start = patch->position_remap[corners[k]] + (is_locked[k] ? 0 : unlocked_offset);
            uint64_t end = patch->position_remap[corners[next]] + (is_locked[next] ? 0 : unlocked_offset);
            uint32_t direction = start > end ? HALF_EDGE_REVERSED : 0;
            ARRAY_PUSH(*half_edges, (SortEntry){MIN(start, end) << 32 | MAX(start, end), flags | direction});
        }
    }
}

// Joins the edges on which the two borders differ into loops. Returns whether a loop has a lost edge between locked
// positions, but no open edge of `patch` with an unlocked end.
static bool has_detached_lost_edge(const Patch* patch, const HalfEdgeList* sorted_half_edges) {
    size_t node_count = 2 * (size_t)patch->vertex_count;
    uint32_t* loops = ALLOCATE(uint32_t, node_count);
    union_find_reset(loops, node_count);
    IndexArray lost_nodes = {};
    IndexArray open_nodes = {};
    const SortEntry* end = sorted_half_edges->items + sorted_half_edges->count;
    for (const SortEntry* half_edge = sorted_half_edges->items; half_edge < end;) {
        uint64_t key = half_edge->key;
        int counts[HALF_EDGE_KIND_COUNT] = {};
        for (; half_edge < end && half_edge->key == key; half_edge++)
            counts[half_edge->value]++;
        int original_sum = counts[0] - counts[HALF_EDGE_REVERSED];
        int simplified_sum = counts[HALF_EDGE_SIMPLIFIED] - counts[HALF_EDGE_SIMPLIFIED | HALF_EDGE_REVERSED];
        if (original_sum == simplified_sum)
            continue;
        uint32_t lower_node = (uint32_t)(key >> 32);
        uint32_t higher_node = (uint32_t)key;
        union_find_merge(loops, lower_node, higher_node);
        if (original_sum == 0)
            continue;
        if (!patch_is_locked(patch, lower_node) || !patch_is_locked(patch, higher_node))
            ARRAY_PUSH(open_nodes, lower_node);
        else if (counts[HALF_EDGE_SIMPLIFIED | (original_sum < 0 ? HALF_EDGE_REVERSED : 0)] == 0)
            ARRAY_PUSH(lost_nodes, lower_node);
    }

    bool* has_open_edge = ALLOCATE_ZEROED(bool, node_count);
    for (size_t i = 0; i < open_nodes.count; i++)
        has_open_edge[union_find_get_root(loops, open_nodes.items[i])] = true;
    bool is_detached = false;
    for (size_t i = 0; i < lost_nodes.count; i++)
        is_detached |= !has_open_edge[union_find_get_root(loops, lost_nodes.items[i])];
    free(has_open_edge);
    free(open_nodes.items);
    free(lost_nodes.items);
    free(loops);
    return is_detached;
}

static bool compare_borders(const Patch* patch, const PatchAnalysis* analysis, const IndexArray* simplified_indices,
                            EdgeFilter filter) {
    HalfEdgeList half_edges = {};
    collect_half_edges(&half_edges, patch, analysis, &patch->indices, 0, filter);
    collect_half_edges(&half_edges, patch, analysis, simplified_indices, HALF_EDGE_SIMPLIFIED, filter);
    if (half_edges.count == 0)
        return false;
    sort_entries(half_edges.items, half_edges.count);
    bool has_crack = has_detached_lost_edge(patch, &half_edges);
    free(half_edges.items);
    return has_crack;
}

static bool has_unlocked_boundary(const Patch* patch, const PatchAnalysis* analysis) {
    bool is_found = false;
    for (uint32_t v = 0; v < patch->vertex_count; v++)
        is_found |= (analysis->flags.items[v] & (VERTEX_BOUNDARY | VERTEX_LOCKED)) == VERTEX_BOUNDARY;
    return is_found;
}

bool border_guard_detect_crack(const Patch* patch, const PatchAnalysis* analysis,
                               const IndexArray* simplified_indices) {
    // The first comparison is a cheap filter: with only the locked edges, every lost edge counts as detached.
    return has_unlocked_boundary(patch, analysis) &&
           compare_borders(patch, analysis, simplified_indices, EDGES_LOCKED) &&
           compare_borders(patch, analysis, simplified_indices, EDGES_ALL);
}
