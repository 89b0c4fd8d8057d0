#include "runtime/cut/cut.h"

#include <assert.h>

constexpr size_t CACHE_LINE_BYTES = 64;

// The masks of `cull_page` use this flag as a bit.
static_assert(MATERIAL_SINGLE_SIDED == 1);

void cut_clear(Cut* cut, Graph* graph) {
    for (size_t i = 0; i < cut->open_nodes.count; i++) {
        uint32_t node_index = cut->open_nodes.items[i];
        assert(graph->nodes.items[node_index].open_cut_count > 0);
        graph->nodes.items[node_index].open_cut_count--;
        cut->states.items[node_index].is_open = false;
    }
    cut->open_nodes.count = 0;
    cut->quads.count = 0;
}

// One pass suffices, because the selection lists each node after its parents.
static void open_groups(Cut* cut, Graph* graph, const Selection* selection, CutPagePolicy policy) {
    CutNodeState* states = cut->states.items;
    for (size_t i = 0; i < selection->nodes.count; i++)
        states[selection->nodes.items[i]].open_parent_count = 0;
    for (size_t i = 0; i < selection->nodes.count; i++) {
        uint32_t node_index = selection->nodes.items[i];
        Node* node = &graph->nodes.items[node_index];
        bool is_usable = node->resource.state == RESOURCE_RESIDENT &&
                         (policy == CUT_USE_ALL_RESIDENT_PAGES || node->resource.priority != 0);
        if (!is_usable || states[node_index].open_parent_count != node->parent_count)
            continue;
        states[node_index].is_open = true;
        node->open_cut_count++;
        ARRAY_PUSH(cut->open_nodes, node_index);
        for (uint32_t k = 0; k < node->child_count; k++) {
            uint32_t child = graph_find_child(graph, node, k);
            if (child != NO_NODE)
                states[child].open_parent_count++;
        }
    }
}

void cut_build(Cut* cut, Graph* graph, const Selection* selection, CutPagePolicy policy) {
    cut_clear(cut, graph);
    size_t old_node_count = cut->states.count;
    ARRAY_RESIZE(cut->states, graph->nodes.count);
    memset(cut->states.items + old_node_count, 0, (cut->states.count - old_node_count) * sizeof(CutNodeState));
    open_groups(cut, graph, selection, policy);
}

// Fills in `cut->is_child_closed`, with one extra entry for source clusters, which have no producer. Returns whether
// the node has any cluster in the cut.
static bool find_closed_children(Cut* cut, const Graph* graph, const Node* node) {
    ARRAY_RESIZE(cut->is_child_closed, node->child_count + 1u);
    uint8_t* is_closed = cut->is_child_closed.items;
    uint8_t has_cluster_in_cut = node->has_source_clusters;
    for (uint32_t k = 0, child_count = node->child_count; k < child_count; k++) {
        is_closed[k] = !cut_is_open(cut, graph_find_child(graph, node, k));
        has_cluster_in_cut |= is_closed[k];
    }
    is_closed[node->child_count] = true;
    return has_cluster_in_cut;
}

// Returns the next free lane of the last quad in `culled_bounds`. Free lanes have a huge negative size, which is
// outside every frustum, and a cone that never culls.
static uint32_t allocate_culled_lane(Cut* cut) {
    if (cut->culled_bounds_lane_count % 4 == 0) {
        f32x4 huge = f32x4_splat(1e30f);
        ARRAY_PUSH(cut->culled_bounds, (ClusterQuad){.half_size = {-huge, -huge, -huge}, .cone_cutoff = huge});
    }
    return cut->culled_bounds_lane_count++ % 4;
}

static void record_culled_box(Cut* cut, const Box* box) {
    uint32_t lane = allocate_culled_lane(cut);
    ClusterQuad* quad = &cut->culled_bounds.items[cut->culled_bounds.count - 1];
    for (int axis = 0; axis < 3; axis++) {
        quad->center[axis][lane] = box->center[axis];
        quad->half_size[axis][lane] = box->half_size[axis];
    }
}

// Copies one lane of every field of `quad`. A double-sided cluster omits the last field, `cone_cutoff`.
static void record_culled_cluster(Cut* cut, const ClusterQuad* quad, uint32_t source_lane, bool is_single_sided) {
    uint32_t lane = allocate_culled_lane(cut);
    float* destination = (float*)&cut->culled_bounds.items[cut->culled_bounds.count - 1];
    const float* source = (const float*)quad;
    size_t float_count = (is_single_sided ? sizeof *quad : offsetof(ClusterQuad, cone_cutoff)) / sizeof(float);
    for (size_t field = 0; field < float_count; field += 4)
        destination[field + lane] = source[field + source_lane];
}

static uint32_t get_clipped_mask(const Graph* graph, const ClusterQuad* quad) {
    uint32_t mask = 0;
    for (uint32_t lane = 0; lane < 4; lane++)
        mask |= graph_is_clipped(graph, cluster_quad_get_box(quad, lane)) << lane;
    return mask;
}

// Wasm has no prefetch instruction. Consecutive independent loads have a similar effect, because their cache misses
// overlap.
static void prefetch_range(const void* start, const void* end) {
    for (const volatile char* cursor = start; cursor < (const char*)end; cursor += CACHE_LINE_BYTES)
        (void)*cursor;
}

// Requires `find_closed_children` of the same node.
static void cull_page(Cut* cut, const Graph* graph, uint32_t node_index, const CullDef* def) {
    const Node* node = &graph->nodes.items[node_index];
    const DecodedPage* page = node->page;
    const PageCluster* clusters = decoded_page_get_clusters(page);
    const uint8_t* is_child_closed = cut->is_child_closed.items;
    const MaterialFlags* material_flags = def->material_flags;
    uint32_t child_count = node->child_count, cluster_count = page->cluster_count;
    prefetch_range(page, clusters + cluster_count);
    bool is_page_inside = frustum_contains_box(def->frustum, &node->box);
    ARRAY_RESERVE(cut->quads, cut->quads.count + cluster_count);
    for (uint32_t first_cluster = 0, first_triangle = 0; first_cluster < cluster_count; first_cluster += 4) {
        const ClusterQuad* bounds = &page->quads[first_cluster / 4];
        uint32_t lane_count = MIN(4, cluster_count - first_cluster);
        uint32_t material_index = clusters[first_cluster].material_index;
        uint32_t cut_mask = 0, single_sided_mask = 0, triangle_count = 0, material_differences = 0;
        for (uint32_t lane = lane_count; lane-- > 0;) {
            const PageCluster* cluster = &clusters[first_cluster + lane];
            uint32_t is_single_sided =
                material_flags ? material_flags[cluster->material_index] & MATERIAL_SINGLE_SIDED : 0;
            cut_mask = 2 * cut_mask + is_child_closed[MIN(cluster->child_index, child_count)];
            single_sided_mask = 2 * single_sided_mask + is_single_sided;
            triangle_count += cluster->triangle_count;
            material_differences |= cluster->material_index ^ material_index;
        }

        if (graph->clip_boxes.count > 0)
            cut_mask &= ~get_clipped_mask(graph, bounds);
        uint32_t inside_mask = is_page_inside ? cut_mask : cut_mask & ~frustum_cull_clusters(def->frustum, bounds);
        uint32_t drawn_mask = inside_mask & ~(single_sided_mask & frustum_cull_backfaces(def->frustum, bounds));
        cut->culled_counts.frustum_count += (uint32_t)__builtin_popcount(cut_mask ^ inside_mask);
        cut->culled_counts.backface_count += (uint32_t)__builtin_popcount(inside_mask ^ drawn_mask);
        for (uint32_t mask = def->records_culled_bounds ? cut_mask ^ drawn_mask : 0; mask; mask &= mask - 1) {
            uint32_t lane = (uint32_t)__builtin_ctz(mask);
            record_culled_cluster(cut, bounds, lane, single_sided_mask >> lane & 1);
        }

        // The quad is always written, and the count advances only if it is drawn, which avoids a branch.
        bool are_all_drawn = (drawn_mask + 1) >> lane_count;
        bool is_single_range = are_all_drawn && !material_differences;
        cut->quads.items[cut->quads.count] =
            (CutQuad){.node_index = node_index,
                      .first_cluster = (uint16_t)first_cluster,
                      .first_triangle = (uint16_t)first_triangle,
                      .range_triangle_count = is_single_range ? (uint16_t)triangle_count : 0,
                      .range_material_index = (uint16_t)material_index,
                      .drawn_mask = (uint8_t)drawn_mask};
        cut->quads.count += drawn_mask != 0;
        first_triangle += triangle_count;
    }
}

void cut_cull(Cut* cut, const Graph* graph, const CullDef* def) {
    cut->quads.count = 0;
    cut->culled_nodes.count = 0;
    cut->culled_bounds.count = 0;
    cut->culled_bounds_lane_count = 0;
    cut->culled_counts = (CulledCounts){};
    for (size_t i = 0; i < cut->open_nodes.count; i++) {
        uint32_t node_index = cut->open_nodes.items[i];
        const Node* node = &graph->nodes.items[node_index];
        if (!find_closed_children(cut, graph, node))
            continue;
        if (frustum_get_box_scale(def->frustum, &node->box) > 0) {
            cull_page(cut, graph, node_index, def);
        } else if (def->records_culled_bounds) {
            ARRAY_PUSH(cut->culled_nodes, node_index);
            record_culled_box(cut, &node->box);
        }
    }
}

void cut_cull_occluded(Cut* cut, const Graph* graph, const OcclusionBuffer* buffer) {
    for (size_t i = 0; i < cut->quads.count; i++) {
        CutQuad* quad = &cut->quads.items[i];
        for (uint32_t lane = 0; lane < 4; lane++) {
            Box box = cluster_quad_get_box(cut_quad_get_bounds(graph, quad), lane);
            if ((quad->drawn_mask >> lane & 1) && occlusion_buffer_is_occluded(buffer, &box)) {
                quad->drawn_mask ^= 1 << lane;
                quad->range_triangle_count = 0;
                cut->culled_counts.occlusion_count++;
            }
        }
    }
}

bool cut_has_newly_visible_clusters(const Cut* cut, const ViewFrustum* frustum) {
    for (size_t i = 0; i < cut->culled_bounds.count; i++) {
        const ClusterQuad* quad = &cut->culled_bounds.items[i];
        if ((frustum_cull_clusters(frustum, quad) | frustum_cull_backfaces(frustum, quad)) != CLUSTER_QUAD_ALL_LANES)
            return true;
    }
    return false;
}

void cut_destroy(Cut* cut, Graph* graph) {
    cut_clear(cut, graph);
    free(cut->open_nodes.items);
    free(cut->quads.items);
    free(cut->states.items);
    free(cut->is_child_closed.items);
    free(cut->culled_nodes.items);
    free(cut->culled_bounds.items);
}
