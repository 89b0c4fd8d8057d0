#include "runtime/streaming/upload.h"

#include "runtime/streaming/eviction.h"
#include "runtime/streaming/residency.h"

// This much unused capacity never justifies a compaction.
constexpr uint32_t IGNORED_FREE_VERTEX_COUNT = 1024;
// An arena shrinks only while pages use more than this fraction of the page budget.
constexpr double MEMORY_PRESSURE_FRACTION = 0.75;

void upload_enqueue_page(Asset* asset, uint32_t node_index) {
    asset_set_resource_state(asset, resource_key_from_node(node_index), RESOURCE_DECODED);
    ARRAY_PUSH(asset->upload_queue, node_index);
}

static uint32_t count_admitted_vertices(const Asset* asset) {
    uint32_t vertex_count = 0;
    for (size_t i = 0; i < asset->admission.candidates.count; i++) {
        ResourceKey key = asset->admission.candidates.items[i].key;
        if (resource_key_is_page(key) && asset->graph.nodes.items[key].resource.priority > 0)
            vertex_count += asset_get_page_vertex_count(asset, &asset->graph.nodes.items[key]);
    }
    return vertex_count;
}

// Compaction copies the buffers, so it reserves 25% more than is required now, or 12.5% more than all admitted pages.
static uint32_t get_target_capacity(const Asset* asset, uint32_t new_vertex_count) {
    uint32_t required_count = asset->residency.vertex_count + new_vertex_count;
    uint32_t admitted_count = count_admitted_vertices(asset);
    return MAX(required_count + required_count / 4, admitted_count + admitted_count / 8);
}

// The budget accounts for 25% of free space in an arena. Under memory pressure, an arena shrinks if it has more than
// 33%, and if it is more than 10% larger than its target capacity.
static bool is_arena_underused(const Asset* asset) {
    const Context* context = asset->context;
    const Residency* residency = &asset->residency;
    uint32_t capacity = residency->arena.capacity - MIN(residency->arena.capacity, IGNORED_FREE_VERTEX_COUNT);
    double used_bytes = context->resident_bytes + context->in_flight_bytes;
    return used_bytes > context_get_page_budget(context) * MEMORY_PRESSURE_FRACTION &&
           capacity > residency->vertex_count * 4 / 3 && capacity > get_target_capacity(asset, 0) * 11 / 10;
}

static void compact_arena(Asset* asset, uint32_t new_vertex_count, UploadBatch* batch) {
    residency_compact_arena(asset, get_target_capacity(asset, new_vertex_count), &batch->retained_regions);
    batch->is_reallocated = true;
}

static void clear_batch(UploadBatch* batch) {
    batch->is_reallocated = false;
    batch->retained_regions.count = 0;
    batch->vertex_count = 0;
    batch->vertex_bytes.count = 0;
    batch->uploaded_regions.count = 0;
    batch->next_page_index = 0;
    batch->has_admitted_pages = false;
}

static bool is_batch_full(const Asset* asset, const UploadBatch* batch, size_t max_bytes) {
    return (size_t)batch->vertex_count * vertex_get_bytes(&asset->graph.header.grid) > max_bytes;
}

static void add_page_region(Node* node, UploadBatch* batch) {
    copy_regions_append(&batch->uploaded_regions,
                        (CopyRegion){batch->vertex_count, node->first_vertex, node->vertex_count});
    batch->vertex_count += node->vertex_count;
    node->has_range_indices = false;
}

static void write_vertices(const Asset* asset, const uint32_t* node_indices, size_t page_count, UploadBatch* batch) {
    for (VertexStream stream = 0; stream < STREAM_COUNT; stream++) {
        size_t value_bytes = vertex_stream_get_bytes(&asset->graph.header.grid, stream);
        for (size_t i = 0; i < page_count; i++) {
            const DecodedPage* page = asset->graph.nodes.items[node_indices[i]].page;
            write_bytes(&batch->vertex_bytes, decoded_page_get_section(page, page->stream_offsets[stream]),
                        page->vertex_count * value_bytes);
        }
    }
}

// The state of one call of `upload_stage_queued_pages`.
typedef struct UploadPass {
    Asset* asset;
    UploadBatch* batch;
    size_t max_bytes;
    EvictionList eviction_list;
    uint32_t* staged_nodes;
    size_t staged_count;
} UploadPass;

// The root and the pages of queries are uploaded even if that exceeds the budget.
static bool is_mandatory(const Asset* asset, uint32_t node_index) {
    return node_index == ROOT_NODE || asset->graph.nodes.items[node_index].resource.priority > MAX_VIEW_PRIORITY;
}

// Returns false if the page must wait for a later batch.
static bool try_stage_page(UploadPass* pass, uint32_t node_index, double page_bytes) {
    Asset* asset = pass->asset;
    Node* node = &asset->graph.nodes.items[node_index];
    if (is_batch_full(asset, pass->batch, pass->max_bytes))
        return false;
    if (!eviction_free_capacity(asset, 1, page_bytes, &pass->eviction_list) && !is_mandatory(asset, node_index))
        return false;
    while (!residency_add_page(asset, node_index)) {
        // Compaction would move the pages that this batch has already placed.
        if (pass->staged_count > 0)
            return false;
        compact_arena(asset, asset_get_page_vertex_count(asset, node), pass->batch);
    }
    add_page_region(node, pass->batch);
    pass->batch->has_admitted_pages |= node->resource.priority > 0;
    pass->staged_nodes[pass->staged_count++] = node_index;
    return true;
}

static void stage_queue(UploadPass* pass) {
    Asset* asset = pass->asset;
    size_t queue_length = asset->upload_queue.count;
    SortEntry* order = ALLOCATE(SortEntry, queue_length);
    for (size_t i = 0; i < queue_length; i++) {
        uint32_t node_index = asset->upload_queue.items[i];
        order[i] =
            (SortEntry){~sort_key_from_double(asset->graph.nodes.items[node_index].resource.priority), node_index};
    }
    sort_entries(order, queue_length);
    pass->staged_nodes = ALLOCATE(uint32_t, queue_length);
    asset->upload_queue.count = 0;
    for (size_t i = 0; i < queue_length; i++) {
        uint32_t node_index = order[i].value;
        Resource* resource = &asset->graph.nodes.items[node_index].resource;
        double page_bytes = asset_get_page_bytes(asset, resource_key_from_node(node_index));
        // A page that is no longer admitted may be needed again soon, but does not justify an eviction.
        if (resource->priority == 0 && !is_mandatory(asset, node_index) &&
            !eviction_has_capacity(asset, 1, page_bytes)) {
            asset_discard_page(asset, node_index);
            resource->retry_ms = asset->context->now_ms + asset->settings.cooldown_ms;
        } else if (!try_stage_page(pass, node_index, page_bytes)) {
            ARRAY_PUSH(asset->upload_queue, node_index);
        }
    }
    write_vertices(asset, pass->staged_nodes, pass->staged_count, pass->batch);
    free(pass->staged_nodes);
    free(order);
}

bool upload_stage_queued_pages(Asset* asset, size_t max_bytes, UploadBatch* batch) {
    clear_batch(batch);
    UploadPass pass = {.asset = asset, .batch = batch, .max_bytes = max_bytes};
    size_t old_queue_length = asset->upload_queue.count;
    // The budget may have shrunk since the last call.
    eviction_free_capacity(asset, 0, 0, &pass.eviction_list);
    if (is_arena_underused(asset))
        compact_arena(asset, 0, batch);
    else if (old_queue_length > 0)
        stage_queue(&pass);
    eviction_list_destroy(&pass.eviction_list);
    batch->capacity = asset->residency.arena.capacity;
    return batch->is_reallocated || asset->upload_queue.count < old_queue_length;
}

void upload_stage_resident_pages(Asset* asset, uint32_t first_page_index, size_t max_bytes, UploadBatch* batch) {
    const Residency* residency = &asset->residency;
    clear_batch(batch);
    batch->is_reallocated = first_page_index == 0;
    batch->capacity = residency->arena.capacity;
    uint32_t end_index = first_page_index;
    for (; end_index < residency->nodes.count && !is_batch_full(asset, batch, max_bytes); end_index++)
        add_page_region(&asset->graph.nodes.items[residency->nodes.items[end_index]], batch);
    if (end_index > first_page_index)
        write_vertices(asset, residency->nodes.items + first_page_index, end_index - first_page_index, batch);
    if (end_index < residency->nodes.count)
        batch->next_page_index = end_index;
}

bool upload_is_pending(const Asset* asset) {
    return asset->upload_queue.count > 0 || is_arena_underused(asset);
}

void upload_batch_destroy(UploadBatch* batch) {
    free(batch->retained_regions.items);
    free(batch->vertex_bytes.items);
    free(batch->uploaded_regions.items);
}
