#include "runtime/streaming/update.h"

#include "runtime/streaming/admission.h"
#include "runtime/streaming/decode_queue.h"

// A header is rejected if its block table would exceed this part of the budget, so that a corrupt block count cannot
// exhaust memory.
constexpr double MAX_BLOCK_TABLE_FRACTION = 1.0 / 8;
constexpr double MIN_BLOCK_TABLE_LIMIT_BYTES = 1 << 20;

static void invalidate_views(Asset* asset, ViewDirtyFlags flags) {
    for (size_t i = 0; i < asset->views.count; i++)
        view_invalidate(asset->views.items[i], flags);
}

// Admits the union of the selections of the asset's views and queries.
static void update_admission(Asset* asset) {
    // The estimate for each node already covers the first view.
    double extra_view_bytes = 0;
    for (size_t i = 1; i < asset->views.count; i++)
        extra_view_bytes += (double)view_get_overhead_bytes(asset->views.items[i]);
    asset_set_extra_view_bytes(asset, extra_view_bytes);

    bool was_limited = admission_is_limited(asset);
    admission_begin_update(asset);
    for (size_t i = 0; i < asset->views.count; i++)
        view_add_candidates(asset->views.items[i]);
    for (size_t i = 0; i < asset->queries.count; i++) {
        const Query* query = asset->queries.items[i];
        for (size_t k = 0; k < query->keys.count; k++)
            admission_add_candidate(asset, (LoadCandidate){query->keys.items[k], INFINITY});
    }
    admission_end_update(asset);
    // While every candidate is admitted, one view's selection cannot affect another view's cut.
    if (was_limited || admission_is_limited(asset))
        invalidate_views(asset, VIEW_DIRTY_CUT);
}

// Extends all selections into the directory blocks that have been loaded since they were built.
static void extend_selections(Asset* asset) {
    for (size_t i = 0; i < asset->views.count; i++)
        view_extend_selection(asset->views.items[i]);
    for (size_t i = 0; i < asset->queries.count; i++)
        query_select_resources(asset->queries.items[i]);
    asset->selected_block_count = asset->decode_queue.received_block_count;
    update_admission(asset);
}

// Decodes the pages in the head file, as far as the budget allows, and returns whether they are valid. Their ranges
// must be ascending and disjoint, so that a corrupt file cannot make the core decode more bytes than it contains.
static bool decode_head_pages(Asset* asset, const uint8_t* head) {
    double available_bytes = context_get_page_budget(asset->context);
    uint32_t end_offset = 0;
    for (uint32_t node_index = 0; node_index < asset->graph.nodes.count; node_index++) {
        ResourceKey key = resource_key_from_node(node_index);
        FileRange range = graph_get_resource(&asset->graph, key)->range;
        available_bytes -= asset_get_page_bytes(asset, key);
        bool fits_budget = node_index == ROOT_NODE || available_bytes >= 0;
        if (range.file_hash != HEAD_FILE || range.offset < end_offset || !fits_budget)
            break;
        end_offset = range.offset + range.length;
        if (end_offset <= asset->graph.header.top_block_offset &&
            !decode_queue_receive_resource(asset, key, head + range.offset))
            return false;
    }
    decode_queue_flush(asset);
    return asset->decode_queue.undecodable_count == 0 && asset->graph.nodes.items[ROOT_NODE].page;
}

Asset* streaming_load_asset(Context* context, const AssetSettings* settings, const uint8_t* head, size_t length) {
    BuildHeader header;
    if (!header_read(&header, head, length))
        return nullptr;
    double max_table_bytes = MAX(context->budget_bytes * MAX_BLOCK_TABLE_FRACTION, MIN_BLOCK_TABLE_LIMIT_BYTES);
    if ((double)header.block_count * sizeof(BlockSlot) > max_table_bytes)
        return nullptr;
    Asset* asset = asset_create(context, settings, &header);
    if (asset_add_block(asset, 0, head + header.top_block_offset, length - header.top_block_offset) &&
        decode_head_pages(asset, head))
        return asset;
    asset_destroy(asset);
    return nullptr;
}

void streaming_unload_asset(Asset* asset) {
    while (asset->views.count > 0)
        view_destroy(asset->views.items[0]);
    while (asset->queries.count > 0)
        query_destroy(asset->queries.items[0]);
    // This removes the asset's candidates from the context's histogram.
    update_admission(asset);
    scheduler_cancel_requests(asset);
    asset_destroy(asset);
}

void streaming_configure_asset(Asset* asset, bool is_uniform_lod_reduction, double protect_ms) {
    asset->settings.protect_ms = protect_ms;
    if (asset->settings.is_uniform_lod_reduction == is_uniform_lod_reduction)
        return;
    asset->settings.is_uniform_lod_reduction = is_uniform_lod_reduction;
    update_admission(asset);
}

bool streaming_update_view(View* view, const ViewDef* def) {
    Asset* asset = view->asset;
    bool was_frozen = view->is_frozen;
    ViewChange change = view_set_def(view, def);
    if (was_frozen)
        update_admission(asset);
    if (asset_has_new_blocks(asset) && !change.is_reset)
        extend_selections(asset);
    bool has_new_selection = view_update_selection(view, change);
    if (has_new_selection || admission_is_outdated(asset))
        update_admission(asset);
    return view_update_cut(view, change);
}

bool streaming_freeze_view(View* view) {
    if (!view_freeze(view))
        return false;
    update_admission(view->asset);
    return true;
}

void streaming_destroy_view(View* view) {
    Asset* asset = view->asset;
    view_destroy(view);
    update_admission(asset);
}

Query* streaming_create_query(Asset* asset, const QueryDef* def) {
    Query* query = query_create(asset, def);
    update_admission(asset);
    return query;
}

void streaming_destroy_query(Query* query) {
    Asset* asset = query->asset;
    query_destroy(query);
    update_admission(asset);
}

const PendingRequest* streaming_start_next_request(Context* context) {
    // Extending the selections now, instead of in the next frame, saves part of a frame in each round trip.
    for (size_t i = 0; i < context->assets.count; i++) {
        Asset* asset = context->assets.items[i];
        if (asset_has_new_blocks(asset) && scheduler_can_start_request(asset))
            extend_selections(asset);
    }
    return scheduler_start_next_request(context);
}

bool streaming_stage_upload(Asset* asset, size_t max_bytes, UploadBatch* batch) {
    if (!upload_stage_queued_pages(asset, max_bytes, batch))
        return false;
    if (batch->has_admitted_pages)
        invalidate_views(asset, VIEW_DIRTY_NEW_PAGES | VIEW_DIRTY_OCCLUSION);
    if (batch->is_reallocated)
        invalidate_views(asset, VIEW_DIRTY_VERTEX_OFFSETS);
    return true;
}
