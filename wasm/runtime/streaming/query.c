#include "runtime/streaming/query.h"

#include <assert.h>

// This counts all levels, which together have about twice the triangles of the finest. The pages and their welded copy
// then take about a gigabyte.
constexpr uint64_t MAX_QUERY_TRIANGLE_COUNT = 24'000'000;

Query* query_create(Asset* asset, const QueryDef* def) {
    Query* query = ALLOCATE_ZEROED(Query, 1);
    query->asset = asset;
    query->def = *def;
    ARRAY_PUSH(asset->queries, query);
    query_select_resources(query);
    return query;
}

void query_destroy(Query* query) {
    ARRAY_REMOVE_UNORDERED(query->asset->queries, query);
    selection_destroy(&query->selection);
    free(query->keys.items);
    free(query);
}

// A breadth-first traversal that is pruned by the bounding spheres. Nothing is drawn, so it requires only the pages
// that have source clusters, and not their ancestors.
static void select_along_ray(Query* query, const Graph* graph) {
    const Ray* ray = &query->def.ray;
    bool* is_queued = ALLOCATE_ZEROED(bool, graph->nodes.count);
    uint32_t* queue = ALLOCATE(uint32_t, graph->nodes.count);
    queue[0] = ROOT_NODE;
    is_queued[ROOT_NODE] = true;
    for (size_t i = 0, queue_length = 1; i < queue_length; i++) {
        const Node* node = &graph->nodes.items[queue[i]];
        if (!ray_intersects_sphere(ray, node->center, node->radius))
            continue;
        if (node->has_source_clusters && !node->is_clipped && ray_intersects_box(ray, &node->box)) {
            ARRAY_PUSH(query->keys, resource_key_from_node(queue[i]));
            query->triangle_count += node->triangle_count;
        }
        for (uint32_t k = 0; k < node->child_count; k++) {
            uint32_t child_id = graph->child_ids.items[node->first_child + k];
            uint32_t child = graph_find_node(graph, child_id);
            if (child == NO_NODE) {
                ARRAY_PUSH(query->keys, resource_key_from_block(group_id_get_block_index(child_id)));
            } else if (!is_queued[child]) {
                is_queued[child] = true;
                queue[queue_length++] = child;
            }
        }
    }
    free(queue);
    free(is_queued);
}

static void select_surface(Query* query, const Graph* graph) {
    Selection* selection = &query->selection;
    SelectionDef def = {.frustum = &FRUSTUM_UNBOUNDED,
                        .pixel_error = query->def.max_deviation,
                        .threshold = 1,
                        .metric = METRIC_DEVIATION};
    selection_build(selection, graph, &def);
    query->triangle_count = selection->triangle_count;
    for (size_t i = 0; i < selection->missing_blocks.count; i++)
        ARRAY_PUSH(query->keys, selection->missing_blocks.items[i].key);
    // No page is requested until all blocks are loaded, because they may reveal that the query is too large.
    if (selection->missing_blocks.count > 0)
        return;
    for (size_t i = 0; i < selection->nodes.count; i++)
        ARRAY_PUSH(query->keys, resource_key_from_node(selection->nodes.items[i]));
}

void query_select_resources(Query* query) {
    query->keys.count = 0;
    query->triangle_count = 0;
    if (query->def.type == QUERY_TYPE_RAY)
        select_along_ray(query, &query->asset->graph);
    else
        select_surface(query, &query->asset->graph);
    if (query->triangle_count > MAX_QUERY_TRIANGLE_COUNT)
        query->keys.count = 0;
}

QueryState query_get_state(const Query* query) {
    if (query->triangle_count > MAX_QUERY_TRIANGLE_COUNT)
        return QUERY_TOO_LARGE;
    QueryState query_state = QUERY_READY;
    for (size_t i = 0; i < query->keys.count; i++) {
        ResourceKey key = query->keys.items[i];
        ResourceState state = graph_get_resource(&query->asset->graph, key)->state;
        if (state == RESOURCE_FAILED || state == RESOURCE_UNKNOWN)
            return QUERY_FAILED;
        // A block that is resident but still listed has not been traversed yet.
        if (state != RESOURCE_RESIDENT || !resource_key_is_page(key))
            query_state = QUERY_PENDING;
    }
    return query_state;
}

void query_get_hits(const Query* query, Hits* hits) {
    assert(query->def.type == QUERY_TYPE_RAY && query_get_state(query) == QUERY_READY);
    const Graph* graph = &query->asset->graph;
    for (size_t i = 0; i < query->keys.count; i++) {
        ResourceKey key = query->keys.items[i];
        if (resource_key_is_page(key))
            raycast_source_clusters(graph, &graph->nodes.items[key], &query->def.ray, hits);
    }
}

WeldedMesh query_weld_surface(const Query* query, WeldMode mode) {
    assert(query->def.type == QUERY_TYPE_SURFACE && query_get_state(query) == QUERY_READY);
    Asset* asset = query->asset;
    return weld_selection(&asset->graph, &query->selection, asset->settings.material_count, mode);
}
