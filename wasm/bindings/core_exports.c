// The exports of the core module. js/bindings/core.ts wraps and documents them, and export.h describes the convention.
#include "bindings/core_exports.h"

#include "bindings/export.h"
#include "runtime/streaming/debug_mesh.h"
#include "runtime/streaming/decode_queue.h"
#include "runtime/streaming/stats.h"
#include "runtime/streaming/update.h"

static_assert(sizeof(ViewArguments) <= ARGUMENT_BLOCK_BYTES);

static Context* context;
// `defineView` sets this for the next `updateView`.
static ViewDef next_view_def;

// Results that several exports share. Their allocations are reused from call to call.
static Uint32Buffer output_words;
static UploadBatch upload_batch;
static Hits hits;
static WeldedMesh welded_mesh;

void EXPORT(createContext)(uint32_t random_seed) {
    context = context_create();
    context->jitter_state = random_seed;
}

void EXPORT(setTime)(double now_ms, double budget_bytes, double external_bytes) {
    context->now_ms = now_ms;
    context->budget_bytes = budget_bytes;
    context->external_bytes = external_bytes;
}

void EXPORT(writeDefaultAssetSettings)(AssetSettings* settings) {
    *settings = asset_get_default_settings();
}

Asset* EXPORT(createAsset)(const AssetSettings* settings, const uint8_t* head, size_t length) {
    return streaming_load_asset(context, settings, head, length);
}

void EXPORT(destroyAsset)(Asset* asset) {
    streaming_unload_asset(asset);
}

uint32_t EXPORT(getAssetId)(const Asset* asset) {
    return asset->id;
}

const VertexStreamFormat* EXPORT(getVertexStreamFormat)(const Asset* asset, VertexStream stream) {
    return vertex_stream_get_format(&asset->graph.header.grid, stream);
}

void EXPORT(configureAsset)(Asset* asset, bool is_uniform_lod_reduction, double protect_ms) {
    streaming_configure_asset(asset, is_uniform_lod_reduction, protect_ms);
}

void EXPORT(addClipBox)(Asset* asset, const Box* box) {
    graph_add_clip_box(&asset->graph, *box);
}

/// The words are floats.
const Uint32Buffer* EXPORT(getGroupErrors)(const Asset* asset) {
    ARRAY_RESIZE(output_words, asset->graph.nodes.count);
    for (size_t i = 0; i < output_words.count; i++)
        memcpy(&output_words.items[i], &asset->graph.nodes.items[i].error, sizeof(float));
    return &output_words;
}

const LoadProgress* EXPORT(getProgress)(const Asset* asset) {
    static LoadProgress progress;
    progress = stats_get_progress(asset);
    return &progress;
}

const Stats* EXPORT(getStats)(const Asset* asset, const View* view) {
    static Stats stats;
    stats_collect(asset, view, &stats);
    return &stats;
}

View* EXPORT(createView)(Asset* asset) {
    return view_create(asset);
}

void EXPORT(destroyView)(View* view) {
    streaming_destroy_view(view);
}

MaterialFlags* EXPORT(getMaterialFlags)(const View* view) {
    return view->material_flags;
}

bool EXPORT(defineView)(const View* view, const ViewArguments* arguments) {
    next_view_def = arguments->def;
    view_def_apply_view_matrix(&next_view_def, arguments->view_matrix);
    return bytes_differ(&view->def, &next_view_def, sizeof next_view_def);
}

bool EXPORT(updateView)(View* view) {
    return streaming_update_view(view, &next_view_def);
}

bool EXPORT(updateIdleView)(View* view) {
    ViewDef def = view->def;
    return streaming_update_view(view, &def);
}

bool EXPORT(refreshDrawList)(View* view) {
    return view_refresh_draw_list(view);
}

bool EXPORT(freezeView)(View* view) {
    return streaming_freeze_view(view);
}

bool EXPORT(needsViewUpdate)(const View* view) {
    return view_needs_update(view);
}

const Uint32Buffer* EXPORT(getDrawIndices)(const View* view) {
    const Asset* asset = view->asset;
    draw_list_write_indices(&view->draw_list, &asset->graph, asset->settings.material_count, &output_words);
    return &output_words;
}

const Uint32Buffer* EXPORT(getDrawRanges)(const View* view) {
    draw_list_write_ranges(&view->draw_list, view->asset->settings.material_count, &output_words);
    return &output_words;
}

const Uint32Buffer* EXPORT(getClusterRecords)(const View* view) {
    const Asset* asset = view->asset;
    draw_list_write_cluster_records(&view->draw_list, &view->cut, &asset->graph, asset->settings.material_count,
                                    &output_words);
    return &output_words;
}

const PageIndices* EXPORT(takePageIndices)(const View* view, uint32_t first_range_index) {
    static PageIndices page;
    bool is_found = draw_list_take_page_indices(&view->draw_list, &view->asset->graph, first_range_index, &page);
    return is_found ? &page : nullptr;
}

const ByteBuffer* EXPORT(buildDebugMesh)(const View* view, DebugColor color) {
    static ByteBuffer bytes;
    debug_mesh_build(view, color, &bytes);
    return &bytes;
}

const UploadBatch* EXPORT(stageUpload)(Asset* asset, size_t max_bytes) {
    return streaming_stage_upload(asset, max_bytes, &upload_batch) ? &upload_batch : nullptr;
}

const UploadBatch* EXPORT(stageResidentPages)(Asset* asset, uint32_t first_page_index, size_t max_bytes) {
    upload_stage_resident_pages(asset, first_page_index, max_bytes, &upload_batch);
    return &upload_batch;
}

bool EXPORT(isUploadPending)(const Asset* asset) {
    return upload_is_pending(asset);
}

const RequestResult* EXPORT(startNextRequest)() {
    static RequestResult result;
    const PendingRequest* request = streaming_start_next_request(context);
    if (!request)
        return nullptr;
    result = (RequestResult){.id = request->id,
                             .asset_id = request->asset->id,
                             .file_hash_high = (uint32_t)(request->range.file_hash >> 32),
                             .file_hash_low = (uint32_t)request->range.file_hash,
                             .offset = request->range.offset,
                             .length = request->range.length};
    return &result;
}

uint32_t EXPORT(abortNextRequest)() {
    return scheduler_abort_next_request(context);
}

void EXPORT(receiveBytes)(uint32_t request_id, const uint8_t* bytes, size_t length) {
    scheduler_receive_bytes(context, request_id, bytes, length);
}

Outcome EXPORT(finishRequest)(uint32_t request_id, Outcome outcome, double retry_after_ms) {
    return scheduler_finish_request(context, request_id, outcome, retry_after_ms);
}

float EXPORT(getRequestPriority)(uint32_t request_id) {
    return scheduler_get_request_priority(context, request_id).max;
}

float EXPORT(getRequestPriorityPerByte)(uint32_t request_id) {
    return scheduler_get_request_priority(context, request_id).per_byte;
}

const ByteBuffer* EXPORT(takeDecodeJobs)(Asset* asset, size_t max_bytes) {
    static ByteBuffer result; // It points into the decode queue, and owns nothing.
    const uint8_t* jobs = nullptr;
    result.count = decode_queue_take_jobs(asset, max_bytes, &jobs);
    result.items = (uint8_t*)jobs;
    return result.count > 0 ? &result : nullptr;
}

const ByteBuffer* EXPORT(decodeJobs)(const uint8_t* jobs, size_t length) {
    return context_decode_jobs(context, jobs, length);
}

void EXPORT(acceptDecodedPages)(const uint8_t* pages, size_t length) {
    decode_queue_accept_pages(context, pages, length);
}

const Hits* EXPORT(raycast)(Asset* asset, const View* view, const Ray* ray) {
    hits.count = 0;
    if (view)
        raycast_cut(&asset->graph, &view->cut, ray, &hits);
    else
        raycast_resident_pages(&asset->graph, ray, &hits);
    return &hits;
}

Query* EXPORT(createRayQuery)(Asset* asset, const Ray* ray) {
    return streaming_create_query(asset, &(QueryDef){.type = QUERY_TYPE_RAY, .ray = *ray});
}

Query* EXPORT(createSurfaceQuery)(Asset* asset, float max_deviation) {
    return streaming_create_query(asset, &(QueryDef){.type = QUERY_TYPE_SURFACE, .max_deviation = max_deviation});
}

QueryState EXPORT(getQueryState)(const Query* query) {
    return query_get_state(query);
}

const Hits* EXPORT(getQueryHits)(const Query* query) {
    hits.count = 0;
    query_get_hits(query, &hits);
    return &hits;
}

const WeldedMesh* EXPORT(weldQuery)(const Query* query, WeldMode mode) {
    welded_mesh = query_weld_surface(query, mode);
    return &welded_mesh;
}

void EXPORT(destroyQuery)(Query* query) {
    welded_mesh_destroy(&welded_mesh);
    streaming_destroy_query(query);
}
