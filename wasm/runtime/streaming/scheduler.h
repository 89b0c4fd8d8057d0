// Decides which byte ranges to request and which requests to abort. It passes each page or block to the decode queue as
// soon as its bytes have arrived.
#pragma once

#include "runtime/streaming/asset.h"

/// A request that is in flight.
struct PendingRequest {
    FileRange range;
    uint32_t id;
    Asset* asset;
    ByteBuffer received;
    ARRAY(ResourceKey) keys; ///< the resources in `range`, in file order
    size_t finished_count;   ///< how many of `keys` have arrived completely
    bool has_corrupt_resource;
};

/// How a request ended.
typedef enum Outcome {
    OUTCOME_COMPLETE,
    OUTCOME_INTERRUPTED,  ///< a network or server error, which may affect any request
    OUTCOME_CORRUPT,      ///< the response was too short or had wrong bytes
    OUTCOME_CLIENT_ERROR, ///< the file is missing or forbidden
    OUTCOME_CANCELED,     ///< the request was never sent
    OUTCOME_COUNT,
} Outcome;

/// Returns whether the concurrency limit and the retry delays allow `asset` to start a request now.
bool scheduler_can_start_request(const Asset* asset);

/// Starts the request of highest priority among all assets. Returns null if there is none, or if the concurrency limit
/// or the memory budget does not allow it. `streaming_start_next_request` calls this after updating the selections.
const PendingRequest* scheduler_start_next_request(Context* context);

/// Drops a request whose resources are no longer admitted, and returns its id for the caller to abort. Returns zero if
/// there is none.
uint32_t scheduler_abort_next_request(Context* context);

/// Takes the next bytes of a request's range. Bytes past its end, or for a dropped request, are ignored.
void scheduler_receive_bytes(Context* context, uint32_t request_id, const uint8_t* bytes, size_t length);

/// Ends a request with the `outcome` that the caller observed, and returns the outcome as corrected by the received
/// bytes. Resources that did not arrive are retried later. The asset starts no request for `retry_after_ms`.
Outcome scheduler_finish_request(Context* context, uint32_t request_id, Outcome outcome, double retry_after_ms);

typedef struct RequestPriority {
    float max;      ///< the highest priority of its resources
    float per_byte; ///< the sum of their priorities, divided by its length
} RequestPriority;

/// Both values are zero if the request is unknown or none of its resources is admitted.
RequestPriority scheduler_get_request_priority(const Context* context, uint32_t request_id);

/// Drops all requests of an asset that is about to be destroyed.
void scheduler_cancel_requests(Asset* asset);
