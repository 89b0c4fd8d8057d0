#include "runtime/streaming/scheduler.h"

#include "runtime/streaming/decode_queue.h"
#include "runtime/streaming/eviction.h"

#include <assert.h>

// After this many consecutive failures, the asset sends one request at a time until the server responds.
constexpr uint32_t CIRCUIT_BREAKER_FAILURE_COUNT = 4;

// Listing evictable pages requires a sort, so an eviction frees this additional fraction of the page budget for the
// next few requests.
constexpr double EVICTION_HEADROOM_FRACTION = 1.0 / 32;

// What each outcome adds to the error score of the resources that did not arrive.
static const uint8_t OUTCOME_ERROR_SCORES[OUTCOME_COUNT] = {
    [OUTCOME_CORRUPT] = 1,
    [OUTCOME_CLIENT_ERROR] = FAILED_ERROR_SCORE / 2,
};

// Lists the admitted resources that may be requested now, sorted by file and offset.
static void rebuild_keys(Asset* asset) {
    RequestQueue* queue = &asset->request_queue;
    double now_ms = asset->context->now_ms;
    SortEntry* order = ALLOCATE(SortEntry, asset->admission.candidates.count);
    size_t count = 0;
    queue->rebuild_ms = INFINITY;
    for (size_t i = 0; i < asset->admission.candidates.count; i++) {
        ResourceKey key = asset->admission.candidates.items[i].key;
        Resource* resource = graph_get_resource(&asset->graph, key);
        bool is_due = resource->retry_ms <= now_ms;
        if (resource->state == RESOURCE_FAILED && resource->error_score < MAX_ERROR_SCORE && is_due)
            asset_set_resource_state(asset, key, RESOURCE_ABSENT);
        if (resource->state != RESOURCE_ABSENT || resource->priority == 0)
            continue;
        // The sort key drops the high bits of the file hash. That is safe, because `can_coalesce` compares all of it.
        uint64_t sort_key = resource->range.file_hash * (2 * FILE_MAX_BYTES) + resource->range.offset;
        if (is_due)
            order[count++] = (SortEntry){sort_key, (uint32_t)key};
        else
            queue->rebuild_ms = MIN(queue->rebuild_ms, resource->retry_ms);
    }
    sort_entries(order, count);
    ARRAY_RESIZE(queue->keys, count);
    for (size_t i = 0; i < count; i++)
        queue->keys.items[i] = (ResourceKey)order[i].value;
    free(order);
}

static FileRange get_queued_range(const Asset* asset, size_t queue_index) {
    return graph_get_resource(&asset->graph, asset->request_queue.keys.items[queue_index])->range;
}

// Returns whether the queued resource that follows `batch` can be added to it.
static bool can_coalesce(const Asset* asset, const RequestBatch* batch) {
    FileRange first = get_queued_range(asset, batch->first);
    FileRange last = get_queued_range(asset, batch->first + batch->count - 1);
    FileRange next = get_queued_range(asset, batch->first + batch->count);
    uint32_t batch_end = last.offset + last.length;
    return next.file_hash == last.file_hash && next.offset >= batch_end &&
           next.offset - batch_end <= asset->settings.coalesce_gap_bytes &&
           next.offset + next.length - first.offset <= asset->settings.max_batch_bytes;
}

static void rebuild_queue(Asset* asset) {
    RequestQueue* queue = &asset->request_queue;
    rebuild_keys(asset);
    queue->admission_version = asset->admission.version;
    queue->batches.count = 0;
    for (uint32_t i = 0; i < queue->keys.count; i++) {
        // Blocks precede all pages, because their pages cannot be requested until a round trip later.
        ResourceKey key = queue->keys.items[i];
        float priority = resource_key_is_page(key) ? graph_get_resource(&asset->graph, key)->priority : INFINITY;
        RequestBatch* batch = i > 0 ? &queue->batches.items[queue->batches.count - 1] : nullptr;
        if (batch && can_coalesce(asset, batch)) {
            batch->count++;
            batch->priority = MAX(batch->priority, priority);
        } else {
            ARRAY_PUSH(queue->batches, (RequestBatch){i, 1, priority});
        }
    }
}

static bool is_queue_outdated(const Asset* asset) {
    const RequestQueue* queue = &asset->request_queue;
    return queue->admission_version != asset->admission.version || queue->rebuild_ms <= asset->context->now_ms;
}

// Counts the requests that share the concurrency limit.
static uint32_t count_limited_requests(const Context* context) {
    uint32_t count = 0;
    for (size_t i = 0; i < context->requests.count; i++)
        count += context->requests.items[i]->asset->settings.max_request_count != UNLIMITED;
    return count;
}

static bool can_start_request(const Asset* asset, uint32_t limited_request_count) {
    const RequestQueue* queue = &asset->request_queue;
    return limited_request_count < asset->settings.max_request_count && queue->resume_ms <= asset->context->now_ms &&
           (queue->consecutive_failure_count < CIRCUIT_BREAKER_FAILURE_COUNT || queue->totals.in_flight_count == 0);
}

bool scheduler_can_start_request(const Asset* asset) {
    return can_start_request(asset, count_limited_requests(asset->context));
}

// Evicts pages until the batch fits the budget, and returns whether it may start. A page's memory is reserved when it
// is requested, or a camera that jumps would hold the pages of two views at once. One request may always be in flight,
// and the budget never delays blocks or queries.
static bool reserve_memory(Asset* asset, RequestBatch batch) {
    const Context* context = asset->context;
    double required_bytes = context->in_flight_bytes;
    for (uint32_t i = batch.first; i < batch.first + batch.count; i++)
        required_bytes += asset_get_page_bytes(asset, asset->request_queue.keys.items[i]);
    if (!eviction_has_capacity(asset, 0, required_bytes)) {
        EvictionList list = {};
        double headroom_bytes = context_get_page_budget(context) * EVICTION_HEADROOM_FRACTION;
        eviction_free_capacity(asset, 0, required_bytes + headroom_bytes, &list);
        eviction_list_destroy(&list);
    }
    return eviction_has_capacity(asset, 0, required_bytes) || context->in_flight_bytes == 0 ||
           batch.priority > MAX_VIEW_PRIORITY;
}

static PendingRequest* create_request(Asset* asset, RequestBatch batch) {
    RequestQueue* queue = &asset->request_queue;
    FileRange last = get_queued_range(asset, batch.first + batch.count - 1);
    PendingRequest* request = ALLOCATE_ZEROED(PendingRequest, 1);
    request->range = get_queued_range(asset, batch.first);
    request->range.length = last.offset + last.length - request->range.offset;
    request->id = ++asset->context->last_id;
    request->asset = asset;
    for (uint32_t i = batch.first; i < batch.first + batch.count; i++) {
        ResourceKey key = queue->keys.items[i];
        assert(graph_get_resource(&asset->graph, key)->state == RESOURCE_ABSENT);
        ARRAY_PUSH(request->keys, key);
        asset_set_resource_state(asset, key, RESOURCE_FETCHING);
    }
    ARRAY_PUSH(asset->context->requests, request);
    queue->totals.request_count++;
    queue->totals.in_flight_count++;
    return request;
}

const PendingRequest* scheduler_start_next_request(Context* context) {
    uint32_t limited_request_count = count_limited_requests(context);
    Asset* best_asset = nullptr;
    RequestBatch* best_batch = nullptr;
    for (size_t asset_index = 0; asset_index < context->assets.count; asset_index++) {
        Asset* asset = context->assets.items[asset_index];
        if (!can_start_request(asset, limited_request_count))
            continue;
        if (is_queue_outdated(asset))
            rebuild_queue(asset);
        for (size_t i = 0; i < asset->request_queue.batches.count; i++) {
            RequestBatch* batch = &asset->request_queue.batches.items[i];
            if (!best_batch || batch->priority > best_batch->priority) {
                best_asset = asset;
                best_batch = batch;
            }
        }
    }
    if (!best_batch || !reserve_memory(best_asset, *best_batch))
        return nullptr;
    RequestQueue* queue = &best_asset->request_queue;
    RequestBatch batch = *best_batch;
    queue->batches.count--;
    *best_batch = queue->batches.items[queue->batches.count];
    return create_request(best_asset, batch);
}

static void destroy_request(PendingRequest* request) {
    Asset* asset = request->asset;
    asset->request_queue.totals.in_flight_count--;
    ARRAY_REMOVE_UNORDERED(asset->context->requests, request);
    free(request->received.items);
    free(request->keys.items);
    free(request);
}

// Destroys a request without counting a failure, so that its remaining resources can be requested again at once.
static void withdraw_request(PendingRequest* request) {
    for (size_t i = request->finished_count; i < request->keys.count; i++)
        asset_set_resource_state(request->asset, request->keys.items[i], RESOURCE_ABSENT);
    request->asset->request_queue.rebuild_ms = -INFINITY;
    destroy_request(request);
}

static bool should_abort(const PendingRequest* request) {
    const Asset* asset = request->asset;
    if ((double)request->received.count >= request->range.length * asset->settings.abort_below_fraction)
        return false;
    for (size_t i = request->finished_count; i < request->keys.count; i++) {
        const Resource* resource = graph_get_resource(&asset->graph, request->keys.items[i]);
        if (resource->priority > 0 || asset->context->now_ms - resource->last_used_ms < asset->settings.abort_grace_ms)
            return false;
    }
    return true;
}

uint32_t scheduler_abort_next_request(Context* context) {
    for (size_t i = 0; i < context->requests.count; i++) {
        PendingRequest* request = context->requests.items[i];
        if (!should_abort(request))
            continue;
        request->asset->request_queue.totals.aborted_count++;
        uint32_t request_id = request->id;
        withdraw_request(request);
        return request_id;
    }
    return 0;
}

static PendingRequest* find_request(const Context* context, uint32_t request_id) {
    for (size_t i = 0; i < context->requests.count; i++)
        if (context->requests.items[i]->id == request_id)
            return context->requests.items[i];
    return nullptr;
}

// Records a failure, and schedules a rebuild of the queue for the time of the retry.
static void fail_resource(Asset* asset, ResourceKey key, Outcome outcome) {
    asset_record_failure(asset, key, OUTCOME_ERROR_SCORES[outcome]);
    const Resource* resource = graph_get_resource(&asset->graph, key);
    if (resource->state == RESOURCE_ABSENT)
        asset->request_queue.rebuild_ms = MIN(asset->request_queue.rebuild_ms, resource->retry_ms);
}

void scheduler_receive_bytes(Context* context, uint32_t request_id, const uint8_t* bytes, size_t length) {
    PendingRequest* request = find_request(context, request_id);
    if (!request)
        return;
    Asset* asset = request->asset;
    asset->request_queue.totals.received_bytes += (double)length;
    ARRAY_RESERVE(request->received, request->range.length);
    write_bytes(&request->received, bytes, MIN(length, request->range.length - request->received.count));
    for (; request->finished_count < request->keys.count; request->finished_count++) {
        ResourceKey key = request->keys.items[request->finished_count];
        FileRange range = graph_get_resource(&asset->graph, key)->range;
        size_t offset = range.offset - request->range.offset;
        if (offset + range.length > request->received.count)
            break;
        if (!decode_queue_receive_resource(asset, key, request->received.items + offset)) {
            request->has_corrupt_resource = true;
            fail_resource(asset, key, OUTCOME_CORRUPT);
        }
    }
}

static Outcome correct_outcome(const PendingRequest* request, Outcome observed) {
    if (request->finished_count == request->keys.count)
        return request->has_corrupt_resource ? OUTCOME_CORRUPT : OUTCOME_COMPLETE;
    return observed == OUTCOME_COMPLETE ? OUTCOME_CORRUPT : observed;
}

static void update_circuit_breaker(const PendingRequest* request, Outcome outcome) {
    Context* context = request->asset->context;
    RequestQueue* queue = &request->asset->request_queue;
    if (outcome != OUTCOME_INTERRUPTED || request->finished_count > 0) {
        queue->consecutive_failure_count = 0;
        return;
    }
    // A request that was already in flight when the current delay began gives no new information.
    if (queue->resume_ms > context->now_ms)
        return;
    queue->consecutive_failure_count++;
    if (queue->consecutive_failure_count >= CIRCUIT_BREAKER_FAILURE_COUNT)
        queue->resume_ms =
            context_draw_retry_time(context, queue->consecutive_failure_count - CIRCUIT_BREAKER_FAILURE_COUNT);
}

Outcome scheduler_finish_request(Context* context, uint32_t request_id, Outcome outcome, double retry_after_ms) {
    assert(outcome < OUTCOME_COUNT);
    PendingRequest* request = find_request(context, request_id);
    if (!request)
        return OUTCOME_COMPLETE;
    RequestQueue* queue = &request->asset->request_queue;
    if (outcome == OUTCOME_CANCELED) {
        queue->totals.request_count--;
        withdraw_request(request);
        return outcome;
    }
    outcome = correct_outcome(request, outcome);
    if (outcome == OUTCOME_COMPLETE)
        queue->totals.completed_count++;
    else
        queue->totals.failure_count++;
    for (size_t i = request->finished_count; i < request->keys.count; i++)
        fail_resource(request->asset, request->keys.items[i], outcome);
    update_circuit_breaker(request, outcome);
    queue->resume_ms = MAX(queue->resume_ms, context->now_ms + retry_after_ms);
    destroy_request(request);
    return outcome;
}

RequestPriority scheduler_get_request_priority(const Context* context, uint32_t request_id) {
    const PendingRequest* request = find_request(context, request_id);
    RequestPriority result = {};
    for (size_t i = 0; request && i < request->keys.count; i++) {
        const Resource* resource = graph_get_resource(&request->asset->graph, request->keys.items[i]);
        float priority = MIN(resource->priority, MAX_VIEW_PRIORITY);
        result.max = MAX(result.max, priority);
        result.per_byte += priority / (float)request->range.length;
    }
    return result;
}

void scheduler_cancel_requests(Asset* asset) {
    Context* context = asset->context;
    for (size_t i = context->requests.count; i-- > 0;)
        if (context->requests.items[i]->asset == asset)
            destroy_request(context->requests.items[i]);
}
