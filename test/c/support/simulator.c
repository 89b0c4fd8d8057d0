#include "support/simulator.h"

#include "runtime/streaming/admission.h"
#include "runtime/streaming/decode_queue.h"
#include "runtime/streaming/update.h"
#include "runtime/streaming/validate.h"
#include "support/check.h"

constexpr double FRAME_MS = 16;
// The limits of the random batch sizes. They are small, so that the work is spread over many steps.
constexpr uint32_t MAX_JOB_BATCH_BYTES = 4000;
constexpr uint32_t MAX_UPLOAD_BATCH_BYTES = 60000;
constexpr int MAX_SETTLE_FRAME_COUNT = 3000;
constexpr int SETTLED_IDLE_FRAME_COUNT = 8;
constexpr uint32_t NO_OFFSET = UINT32_MAX;

// A response that is being delivered.
typedef struct Transfer {
    uint32_t request_id;
    FileRange range;
    ByteBuffer body;
    uint32_t sent_bytes;
    uint32_t truncation_offset, bit_flip_offset; // `NO_OFFSET` unless that error is injected
} Transfer;

typedef struct ViewSlot {
    View* view;
    Uint32Buffer index_words; // the last output of `draw_list_write_indices`
} ViewSlot;

struct Simulator {
    BuildResult build;
    SimulatorDef def;
    Random random;
    Context* context;
    Context* worker_context;
    Asset* asset;
    ViewSlot views[SIMULATOR_MAX_VIEW_COUNT];
    ARRAY(Transfer) transfers;
    ARRAY(ByteBuffer) worker_results; // decoded batches that the core has not accepted yet
    UploadBatch upload_batch;
    float* gpu_positions;
    uint32_t index_upload_count;
};

static void check_invariants(const Simulator* simulator) {
    const char* violation = asset_validate(simulator->asset);
    CHECK_THAT(!violation, "%s", violation);
}

// A range of length zero means the entire file. Like a server, this truncates a range at the end of the file.
static ByteBuffer fetch_range(const Simulator* simulator, FileRange range) {
    ByteBuffer body = {};
    if (simulator->def.serve_range) {
        const ByteBuffer* response = simulator->def.serve_range(simulator->def.user_data, range);
        if (response)
            write_bytes(&body, response->items, response->count);
        return body;
    }
    uint64_t hash = range.file_hash == HEAD_FILE ? simulator->build.report.head_hash : range.file_hash;
    const MemoryFile* file = memory_store_find_file(simulator->build.files, hash);
    size_t max_length = range.length ? range.length : SIZE_MAX;
    if (file && range.offset < file->length)
        write_bytes(&body, file->bytes + range.offset, MIN(max_length, file->length - range.offset));
    return body;
}

static void remove_transfer(Simulator* simulator, Transfer* transfer) {
    free(transfer->body.items);
    simulator->transfers.count--;
    *transfer = simulator->transfers.items[simulator->transfers.count];
}

static void abort_transfer(Simulator* simulator, uint32_t request_id) {
    size_t index = 0;
    while (index < simulator->transfers.count && simulator->transfers.items[index].request_id != request_id)
        index++;
    CHECK_LT(index, simulator->transfers.count);
    remove_transfer(simulator, &simulator->transfers.items[index]);
}

static void start_transfer(Simulator* simulator, const PendingRequest* request) {
    Transfer transfer = {.request_id = request->id,
                         .range = request->range,
                         .body = fetch_range(simulator, request->range),
                         .truncation_offset = NO_OFFSET,
                         .bit_flip_offset = NO_OFFSET};
    if (random_next_float(&simulator->random, 0, 1) < simulator->def.error_rate) {
        uint32_t offset = random_next_below(&simulator->random, request->range.length);
        if (random_next_below(&simulator->random, 2))
            transfer.truncation_offset = offset;
        else
            transfer.bit_flip_offset = offset;
    }
    ARRAY_PUSH(simulator->transfers, transfer);
}

static void dispatch_requests(Simulator* simulator) {
    Context* context = simulator->context;
    for (uint32_t id = scheduler_abort_next_request(context); id; id = scheduler_abort_next_request(context))
        abort_transfer(simulator, id);
    for (const PendingRequest* request = streaming_start_next_request(context); request;
         request = streaming_start_next_request(context))
        start_transfer(simulator, request);
    if (simulator->def.max_request_count > 0)
        CHECK_LE(simulator->transfers.count, simulator->def.max_request_count);
    check_invariants(simulator);
}

// Delivers a random number of bytes, and returns whether the transfer has ended.
static bool deliver_chunk(Simulator* simulator, Transfer* transfer) {
    uint32_t end_offset = (uint32_t)MIN(transfer->body.count, transfer->truncation_offset);
    uint32_t length = 1 + random_next_below(&simulator->random, 2 * transfer->range.length);
    length = MIN(length, end_offset - transfer->sent_bytes);
    if (length > 0) {
        // The chunk has its own allocation, so that AddressSanitizer detects a read past its end.
        uint8_t* chunk = ALLOCATE(uint8_t, length);
        memcpy(chunk, transfer->body.items + transfer->sent_bytes, length);
        uint32_t flip_offset = transfer->bit_flip_offset - transfer->sent_bytes;
        if (flip_offset < length)
            chunk[flip_offset] ^= 16;
        scheduler_receive_bytes(simulator->context, transfer->request_id, chunk, length);
        free(chunk);
        check_invariants(simulator);
    }
    transfer->sent_bytes += length;
    return transfer->sent_bytes == end_offset;
}

static void run_network(Simulator* simulator) {
    uint32_t chunk_count = random_next_below(&simulator->random, 3 + (uint32_t)simulator->transfers.count / 2);
    for (; chunk_count > 0 && simulator->transfers.count > 0; chunk_count--) {
        uint32_t index = random_next_below(&simulator->random, (uint32_t)simulator->transfers.count);
        Transfer* transfer = &simulator->transfers.items[index];
        if (!deliver_chunk(simulator, transfer))
            continue;
        Outcome outcome = transfer->truncation_offset == NO_OFFSET ? OUTCOME_COMPLETE : OUTCOME_INTERRUPTED;
        scheduler_finish_request(simulator->context, transfer->request_id, outcome, 0);
        remove_transfer(simulator, transfer);
        dispatch_requests(simulator);
    }
}

static void run_workers(Simulator* simulator) {
    while (true) {
        const uint8_t* jobs = nullptr;
        size_t max_bytes = random_next_below(&simulator->random, MAX_JOB_BATCH_BYTES);
        size_t length = decode_queue_take_jobs(simulator->asset, max_bytes, &jobs);
        if (length == 0)
            break;
        const ByteBuffer* pages = context_decode_jobs(simulator->worker_context, jobs, length);
        ByteBuffer copy = {};
        write_bytes(&copy, pages->items, pages->count);
        ARRAY_PUSH(simulator->worker_results, copy);
    }
    uint32_t batch_count = random_next_below(&simulator->random, 2 + (uint32_t)simulator->worker_results.count);
    for (; batch_count > 0 && simulator->worker_results.count > 0; batch_count--) {
        uint32_t index = random_next_below(&simulator->random, (uint32_t)simulator->worker_results.count);
        ByteBuffer* pages = &simulator->worker_results.items[index];
        decode_queue_accept_pages(simulator->context, pages->items, pages->count);
        free(pages->items);
        simulator->worker_results.count--;
        *pages = simulator->worker_results.items[simulator->worker_results.count];
        check_invariants(simulator);
    }
}

static void copy_positions(const CopyRegions* regions, const float* source, float* destination, uint32_t capacity) {
    for (size_t i = 0; i < regions->count; i++) {
        CopyRegion region = regions->items[i];
        CHECK_LE(region.destination_index + region.count, capacity);
        memcpy(destination + (size_t)region.destination_index * 3, source + (size_t)region.source_index * 3,
               (size_t)region.count * POSITION_BYTES);
    }
}

// Applies one upload batch to `gpu_positions`, and returns whether there was any work.
static bool upload_pages(Simulator* simulator) {
    UploadBatch* batch = &simulator->upload_batch;
    size_t max_bytes = random_next_below(&simulator->random, MAX_UPLOAD_BATCH_BYTES);
    bool has_work = streaming_stage_upload(simulator->asset, max_bytes, batch);
    if (batch->is_reallocated) {
        float* positions = ALLOCATE_ZEROED(float, (size_t)batch->capacity * 3);
        copy_positions(&batch->retained_regions, simulator->gpu_positions, positions, batch->capacity);
        free(simulator->gpu_positions);
        simulator->gpu_positions = positions;
    }
    copy_positions(&batch->uploaded_regions, (const float*)batch->vertex_bytes.items, simulator->gpu_positions,
                   batch->capacity);
    check_invariants(simulator);
    return has_work;
}

// Returns whether the view's draw list changed.
static bool update_view(Simulator* simulator, ViewSlot* slot, const SimulatedView* test_view) {
    Asset* asset = simulator->asset;
    const TestCamera* camera = &test_view->camera;
    ViewDef def = {.camera = {.width_px = camera->width_px, .height_px = camera->height_px, .near = camera->near},
                   .settings = {.pixel_error = (float)test_view->pixel_error,
                                .min_level = test_view->min_level,
                                .occlusion_interval = 4,
                                .occlusion = {.tile_cells = 4},
                                .draws_outside_frustum = test_view->draws_outside_frustum,
                                .culls_backfaces = test_view->culls_backfaces,
                                .culls_occluded_groups = test_view->culls_occluded_groups,
                                .culls_occluded_clusters = test_view->culls_occluded_clusters}};
    camera_get_matrices(camera, def.camera.model_view, def.camera.projection);
    if (!slot->view)
        slot->view = view_create(asset);
    bool has_changed = streaming_update_view(slot->view, &def);
    check_invariants(simulator);
    if (!has_changed)
        return false;
    draw_list_write_indices(&slot->view->draw_list, &asset->graph, asset->settings.material_count, &slot->index_words);
    for (size_t i = asset->settings.material_count; i < slot->index_words.count; i++)
        CHECK_LT(slot->index_words.items[i], asset->residency.arena.capacity);
    simulator->index_upload_count++;
    return true;
}

bool simulator_run_frame(Simulator* simulator, const SimulatedView* views, size_t view_count) {
    simulator->context->now_ms += FRAME_MS;
    if (!simulator->def.is_network_stalled)
        run_network(simulator);
    run_workers(simulator);
    bool is_busy = upload_pages(simulator);
    for (ViewSlot* slot = simulator->views + view_count; slot < simulator->views + SIMULATOR_MAX_VIEW_COUNT; slot++)
        if (slot->view) {
            streaming_destroy_view(slot->view);
            slot->view = nullptr;
            check_invariants(simulator);
        }
    for (size_t i = 0; i < view_count; i++) {
        ViewSlot* slot = &simulator->views[i];
        is_busy |= update_view(simulator, slot, &views[i]) || view_needs_update(slot->view);
    }
    dispatch_requests(simulator);
    return is_busy || simulator->transfers.count > 0 || simulator->worker_results.count > 0 ||
           simulator->asset->upload_queue.count > 0 || admission_count_resources(simulator->asset, RESOURCE_ABSENT) > 0;
}

void simulator_run_until_settled(Simulator* simulator, const SimulatedView* views, size_t view_count) {
    for (int frame_count = 0, idle_count = 0; idle_count < SETTLED_IDLE_FRAME_COUNT; frame_count++) {
        CHECK_LT(frame_count, MAX_SETTLE_FRAME_COUNT);
        idle_count = simulator_run_frame(simulator, views, view_count) ? 0 : idle_count + 1;
    }
}

bool simulator_is_group_resident(const Simulator* simulator, uint32_t id) {
    const Graph* graph = &simulator->asset->graph;
    uint32_t node_index = graph_find_node(graph, id);
    return node_index != NO_NODE && graph->nodes.items[node_index].resource.state == RESOURCE_RESIDENT;
}

bool simulator_is_group_open(const Simulator* simulator, size_t view_index, uint32_t id) {
    return cut_is_open(&simulator->views[view_index].view->cut, graph_find_node(&simulator->asset->graph, id));
}

void simulator_set_budget(Simulator* simulator, double budget_bytes) {
    simulator->context->budget_bytes = budget_bytes;
}

Asset* simulator_get_asset(const Simulator* simulator) {
    return simulator->asset;
}

View* simulator_get_view(const Simulator* simulator, size_t view_index) {
    return simulator->views[view_index].view;
}

DrawnTriangles simulator_get_drawn_triangles(const Simulator* simulator, size_t view_index) {
    const ViewSlot* slot = &simulator->views[view_index];
    return (DrawnTriangles){.indices = slot->index_words.items + simulator->asset->settings.material_count,
                            .triangle_count = slot->view->draw_list.triangle_count,
                            .positions = simulator->gpu_positions};
}

SimulatorTotals simulator_get_totals(const Simulator* simulator) {
    const Asset* asset = simulator->asset;
    const Context* context = simulator->context;
    double reserved_bytes = 0;
    for (uint32_t i = 0; i < asset->graph.nodes.count; i++) {
        ResourceState state = asset->graph.nodes.items[i].resource.state;
        if (state > RESOURCE_ABSENT && state <= RESOURCE_RESIDENT)
            reserved_bytes += asset_get_page_bytes(asset, resource_key_from_node(i));
    }
    CHECK_EQ(reserved_bytes + asset->admission.extra_index_bytes, context->in_flight_bytes + context->resident_bytes);
    return (SimulatorTotals){.resident_page_count = (uint32_t)asset->residency.nodes.count,
                             .request_count = asset->request_queue.totals.request_count,
                             .aborted_count = asset->request_queue.totals.aborted_count,
                             .index_upload_count = simulator->index_upload_count,
                             .resident_vertex_count = asset->residency.vertex_count,
                             .arena_capacity = asset->residency.arena.capacity,
                             .resident_bytes = context->resident_bytes,
                             .page_budget_bytes = context_get_page_budget(context),
                             .reserved_bytes = reserved_bytes};
}

static AssetSettings create_asset_settings(const SimulatorDef* def) {
    AssetSettings settings = asset_get_default_settings();
    settings.material_count = MAX_MATERIALS;
    settings.draws_ranges = def->draws_ranges;
    if (def->max_request_count > 0)
        settings.max_request_count = def->max_request_count;
    if (def->max_page_count > 0)
        settings.max_page_count = def->max_page_count;
    // The transcoder of formats 2 to 4 serves only ranges without gaps.
    if (def->serve_range)
        settings.coalesce_gap_bytes = 0;
    return settings;
}

Simulator* simulator_create(BuildResult built, SimulatorDef def) {
    Simulator* simulator = ALLOCATE(Simulator, 1);
    *simulator = (Simulator){.build = built,
                             .def = def,
                             .random = {def.seed},
                             .context = context_create(),
                             .worker_context = context_create()};
    if (def.budget_bytes > 0)
        simulator->context->budget_bytes = def.budget_bytes;
    AssetSettings settings = create_asset_settings(&def);
    ByteBuffer head = fetch_range(simulator, (FileRange){HEAD_FILE, 0, 0});
    if (head.items)
        simulator->asset = streaming_load_asset(simulator->context, &settings, head.items, head.count);
    free(head.items);
    if (!simulator->asset) {
        simulator_destroy(simulator);
        return nullptr;
    }
    check_invariants(simulator);
    return simulator;
}

void simulator_destroy(Simulator* simulator) {
    if (simulator->asset)
        streaming_unload_asset(simulator->asset);
    const Context* context = simulator->context;
    CHECK_EQ(context->in_flight_bytes, 0);
    CHECK_EQ(context->resident_bytes, 0);
    CHECK_EQ(context->candidate_bytes, 0);
    CHECK_EQ(context->directory_bytes, 0);
    context_destroy(simulator->context);
    context_destroy(simulator->worker_context);
    for (size_t i = 0; i < SIMULATOR_MAX_VIEW_COUNT; i++)
        free(simulator->views[i].index_words.items);
    for (size_t i = 0; i < simulator->worker_results.count; i++)
        free(simulator->worker_results.items[i].items);
    free(simulator->worker_results.items);
    for (size_t i = 0; i < simulator->transfers.count; i++)
        free(simulator->transfers.items[i].body.items);
    free(simulator->transfers.items);
    free(simulator->gpu_positions);
    upload_batch_destroy(&simulator->upload_batch);
    free(simulator);
}
