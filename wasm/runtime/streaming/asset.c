#include "runtime/streaming/asset.h"

#include "runtime/cut/draw_list.h"

#include <assert.h>

// An estimate for a node, its child ids and its state in the selections and cuts of one view, including the unused
// capacity of those arrays.
constexpr double NODE_BYTES = 320;

// Estimates for each resident triangle. Its 16-bit indices and its cluster's bounds are in main memory. About half of
// all resident triangles are drawn, and those also have 32-bit indices in main memory and on the GPU.
constexpr uint32_t TRIANGLE_BYTES = 22;
constexpr uint32_t RANGES_TRIANGLE_BYTES = 26;
constexpr double EXTRA_VIEW_TRIANGLE_BYTES = 8;

// A failed resource waits this long, and four times as long for each further `ERROR_SCORE_PER_BACKOFF_STEP`.
constexpr uint32_t FAILED_RETRY_DELAY_MS = 2000;
constexpr uint32_t ERROR_SCORE_PER_BACKOFF_STEP = 3;
constexpr uint32_t MAX_BACKOFF_STEPS = 4;

AssetSettings asset_get_default_settings() {
    return (AssetSettings){
        .max_page_count = UNLIMITED,
        .material_count = 1,
        // A close view of a large mesh needs about a hundred requests, which this limit completes in a few round trips.
        .max_request_count = 48,
        // This gap takes a millisecond at 50 Mbit/s, which is about a browser's overhead for one more request.
        .coalesce_gap_bytes = 5120,
        .max_batch_bytes = 512 << 10,
        .is_uniform_lod_reduction = true,
        // A camera that has turned away often turns back.
        .abort_grace_ms = 250,
        .abort_below_fraction = 0.5,
    };
}

Asset* asset_create(Context* context, const AssetSettings* settings, const BuildHeader* header) {
    Asset* asset = ALLOCATE_ZEROED(Asset, 1);
    asset->context = context;
    asset->id = ++context->last_id;
    asset->settings = *settings;
    asset->graph = graph_create(header);
    ARRAY_PUSH(context->assets, asset);
    return asset;
}

void asset_destroy(Asset* asset) {
    assert(asset->views.count == 0 && asset->queries.count == 0 && asset->admission.candidates.count == 0);
    assert(asset->request_queue.totals.in_flight_count == 0);
    Context* context = asset->context;
    for (uint32_t i = 0; i < asset->graph.nodes.count; i++)
        asset_set_resource_state(asset, resource_key_from_node(i), RESOURCE_ABSENT);
    ARRAY_REMOVE_UNORDERED(context->assets, asset);
    context->directory_bytes -= asset->directory_bytes;
    graph_destroy(&asset->graph);
    free(asset->views.items);
    free(asset->queries.items);
    free(asset->admission.candidates.items);
    free(asset->request_queue.keys.items);
    free(asset->request_queue.batches.items);
    free(asset->decode_queue.jobs.items);
    free(asset->upload_queue.items);
    free(asset->residency.nodes.items);
    free(asset->residency.arena.free_ranges.items);
    free(asset);
}

static void update_directory_bytes(Asset* asset) {
    double directory_bytes = (double)asset->graph.nodes.count * NODE_BYTES + asset->extra_view_bytes;
    asset->context->directory_bytes += directory_bytes - asset->directory_bytes;
    asset->directory_bytes = directory_bytes;
}

bool asset_add_block(Asset* asset, uint32_t block_index, const uint8_t* bytes, size_t length) {
    bool is_valid = graph_add_block(&asset->graph, block_index, bytes, length);
    update_directory_bytes(asset);
    return is_valid;
}

void asset_set_extra_view_bytes(Asset* asset, double size_bytes) {
    asset->extra_view_bytes = size_bytes;
    update_directory_bytes(asset);
}

static bool is_in_flight(ResourceState state) {
    return state > RESOURCE_ABSENT && state < RESOURCE_RESIDENT;
}

void asset_set_resource_state(Asset* asset, ResourceKey key, ResourceState state) {
    Resource* resource = graph_get_resource(&asset->graph, key);
    double page_bytes = asset_get_page_bytes(asset, key);
    int in_flight_change = is_in_flight(state) - is_in_flight(resource->state);
    int resident_change = (state == RESOURCE_RESIDENT) - (resource->state == RESOURCE_RESIDENT);
    asset->context->in_flight_bytes += page_bytes * in_flight_change;
    asset->context->resident_bytes += page_bytes * resident_change;
    resource->state = state;
}

void asset_discard_page(Asset* asset, uint32_t node_index) {
    Node* node = &asset->graph.nodes.items[node_index];
    assert(node->page && node->open_cut_count == 0);
    free(node->page);
    node->page = nullptr;
    asset_set_resource_state(asset, resource_key_from_node(node_index), RESOURCE_ABSENT);
}

void asset_record_failure(Asset* asset, ResourceKey key, uint32_t error_score) {
    Resource* resource = graph_get_resource(&asset->graph, key);
    resource->retry_ms = context_draw_retry_time(asset->context, resource->failure_count);
    if (resource->failure_count < UINT8_MAX)
        resource->failure_count++;
    resource->error_score += error_score;
    if (resource->error_score < FAILED_ERROR_SCORE) {
        asset_set_resource_state(asset, key, RESOURCE_ABSENT);
        return;
    }
    asset_set_resource_state(asset, key, RESOURCE_FAILED);
    uint32_t step_count = (resource->error_score - FAILED_ERROR_SCORE) / ERROR_SCORE_PER_BACKOFF_STEP;
    resource->retry_ms = asset->context->now_ms + (FAILED_RETRY_DELAY_MS << 2 * MIN(step_count, MAX_BACKOFF_STEPS));
}

uint32_t asset_get_page_vertex_count(const Asset* asset, const Node* node) {
    if (!asset->settings.draws_ranges)
        return node->vertex_count;
    // The page's range also reserves its part of the index buffer, so it must be long enough for the indices.
    uint32_t min_count = (3u * node->triangle_count + RANGE_INDICES_PER_VERTEX - 1) / RANGE_INDICES_PER_VERTEX;
    return MAX(node->vertex_count, min_count);
}

double asset_get_page_bytes(const Asset* asset, ResourceKey key) {
    if (!resource_key_is_page(key))
        return 0;
    const Node* node = &asset->graph.nodes.items[key];
    // Vertices count 2.25 times: once in main memory, and once in an arena that has up to 25% of free space.
    uint32_t vertex_bytes =
        asset_get_page_vertex_count(asset, node) * vertex_get_bytes(&asset->graph.header.grid) * 9 / 4;
    uint32_t bytes_per_triangle = asset->settings.draws_ranges ? RANGES_TRIANGLE_BYTES : TRIANGLE_BYTES;
    return vertex_bytes + node->triangle_count * bytes_per_triangle;
}

// Each view has its own index buffer, except in the draw mode "ranges".
double asset_get_extra_index_bytes(const Asset* asset, ResourceKey key) {
    if (!resource_key_is_page(key) || asset->settings.draws_ranges)
        return 0;
    const Node* node = &asset->graph.nodes.items[key];
    uint32_t extra_view_count = MAX(node->resource.view_count, 1) - 1;
    return EXTRA_VIEW_TRIANGLE_BYTES * node->triangle_count * extra_view_count;
}
