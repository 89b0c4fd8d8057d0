// The state that assets share: the clock, the memory budget and the requests in flight.
//
// The core performs no I/O and reads no clock. The caller sets the time, passes in bytes as they arrive, and executes
// the core's decisions, so a streaming run is deterministic.
#pragma once

#include "codec/page_decoder.h"
#include "format/bytes.h"

typedef struct Asset Asset;
typedef struct PendingRequest PendingRequest;

/// Priorities are quantized logarithmically, with 32 buckets for each factor of two.
constexpr uint32_t PRIORITY_BUCKET_COUNT = 768;

/// Byte totals are doubles because they may exceed 32 bits. The core's own are integers, so their sums are exact.
typedef struct Context {
    // The caller sets these.
    double now_ms;
    double budget_bytes;   ///< for GPU memory and main memory together
    double external_bytes; ///< the part of the budget that the caller uses for textures and cached files
    uint32_t jitter_state; ///< the state of the generator that randomizes retry delays

    ARRAY(Asset*) assets;
    ARRAY(PendingRequest*) requests;
    uint32_t last_id; ///< asset and request ids are never reused, so a late result cannot match a newer object

    double priority_histogram[PRIORITY_BUCKET_COUNT]; ///< the bytes of all candidate pages, by priority bucket
    double candidate_bytes;                           ///< the sum of the histogram
    double directory_bytes;                           ///< the sum of the assets' `directory_bytes`
    double in_flight_bytes;                           ///< pages that are being fetched, decoded or uploaded
    double resident_bytes; ///< resident pages, plus the assets' `Admission.extra_index_bytes`

    PageDecoder* decoder;     ///< for pages that are decoded on this thread
    ByteBuffer decoded_pages; ///< the result of `context_decode_jobs`
} Context;

Context* context_create();

/// The context must have no assets.
void context_destroy(Context* context);

/// Decodes a batch of jobs from any context. The result is a sequence of `DecodedPage`, valid until the next call.
const ByteBuffer* context_decode_jobs(Context* context, const uint8_t* jobs, size_t length);

/// Returns the number of bytes that the budget leaves for pages.
double context_get_page_budget(const Context* context);

/// Returns the time of the next attempt after `failure_count` earlier consecutive failures: exponential backoff with
/// jitter.
double context_draw_retry_time(Context* context, uint32_t failure_count);
