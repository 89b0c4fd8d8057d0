// The state of one loaded build, and the accounting of its memory.
//
// A page passes through the parts of an asset in this order: admission, request queue, decode queue, upload queue,
// residency. Any module may read a part, but only the module named in its comment writes it.
#pragma once

#include "runtime/cut/selection.h"
#include "runtime/streaming/arena.h"
#include "runtime/streaming/context.h"

typedef struct View View;
typedef struct Query Query;

constexpr uint32_t UNLIMITED = UINT32_MAX;

/// Only `is_uniform_lod_reduction` and `protect_ms` may change after the asset is created.
typedef struct AssetSettings {
    uint32_t max_page_count; ///< the limit on resident pages, or `UNLIMITED`
    uint32_t material_count;
    /// No request starts while the context has this many in flight. It is `UNLIMITED` if the caller queues the asset's
    /// requests itself, and those do not count toward the limits of other assets.
    uint32_t max_request_count;
    uint32_t coalesce_gap_bytes; ///< the longest gap between two resources in one request
    uint32_t max_batch_bytes;    ///< the longest request that has more than one resource
    /// If true, `max_page_count` coarsens the entire view evenly. Otherwise pages are admitted in order of arrival.
    bool is_uniform_lod_reduction;
    bool draws_ranges; ///< whether the draw mode is "ranges"
    double protect_ms; ///< how long a page is protected from eviction after it was last admitted
    /// A request is aborted if none of its resources has been admitted for `abort_grace_ms` and less than
    /// `abort_below_fraction` of it has arrived.
    double abort_grace_ms, abort_below_fraction;
    double cooldown_ms; ///< the delay before a page that was discarded for lack of memory is requested again
} AssetSettings;

/// The resources that the views and queries select, and the limits that the budget imposes. admission.c writes it.
typedef struct Admission {
    /// A candidate is admitted if its `Resource.priority` is not zero. Parents precede their children.
    ARRAY(LoadCandidate) candidates;
    uint32_t candidate_page_count;
    uint32_t min_bucket_by_page_count; ///< the lowest priority bucket that fits `max_page_count`
    uint32_t min_bucket;               ///< the lowest priority bucket that also fits the memory budget
    float max_rejected_priority;       ///< zero if all candidates are admitted
    double extra_index_bytes;          ///< the index buffers of admitted pages in each view after their first
    uint32_t version;                  ///< incremented by every update
} Admission;

/// Resources that are close together in one file, and are therefore fetched with one request.
typedef struct RequestBatch {
    uint32_t first, count; ///< a range of `RequestQueue.keys`
    float priority;
} RequestBatch;

typedef struct NetworkTotals {
    uint32_t in_flight_count, completed_count, request_count, aborted_count, failure_count;
    double received_bytes;
} NetworkTotals;

/// The admitted resources that are waiting to be requested. scheduler.c writes it.
typedef struct RequestQueue {
    ARRAY(ResourceKey) keys;            ///< sorted by file and offset
    ARRAY(RequestBatch) batches;        ///< those that have not been requested
    uint32_t admission_version;         ///< the `Admission.version` for which the queue was built
    double rebuild_ms;                  ///< when the queue must be rebuilt even if that version is unchanged
    double resume_ms;                   ///< no request starts before this time
    uint32_t consecutive_failure_count; ///< requests that were interrupted before any resource arrived
    NetworkTotals totals;
} RequestQueue;

/// The pages that have been downloaded but not yet decoded. decode_queue.c writes it.
typedef struct DecodeQueue {
    ByteBuffer jobs;               ///< see unpack.h
    size_t taken_bytes;            ///< the prefix of `jobs` that has been handed out
    uint32_t page_count;           ///< including the pages that have been handed out
    uint32_t undecodable_count;    ///< pages and blocks that had a valid checksum but invalid contents
    uint32_t received_block_count; ///< not including the top block
} DecodeQueue;

/// The pages that are in the GPU buffers. residency.c writes it.
typedef struct Residency {
    ARRAY(uint32_t) nodes;
    uint32_t vertex_count; ///< the total length of their ranges in the arena
    Arena arena;
} Residency;

struct Asset {
    Context* context;
    uint32_t id;
    AssetSettings settings;
    Graph graph;
    double directory_bytes;  ///< an estimate for the graph, plus `extra_view_bytes`
    double extra_view_bytes; ///< the per-node state of each view after the first

    ARRAY(View*) views;            ///< view.c writes it
    ARRAY(Query*) queries;         ///< query.c writes it
    uint32_t selected_block_count; ///< `received_block_count` when all of them last selected. update.c writes it

    Admission admission;
    RequestQueue request_queue;
    DecodeQueue decode_queue;
    ARRAY(uint32_t) upload_queue; ///< the nodes whose state is `RESOURCE_DECODED`. upload.c writes it
    Residency residency;
};

/// A resource fails when its `error_score` reaches this.
constexpr uint32_t FAILED_ERROR_SCORE = 6;
/// Below this score, a failed resource is tried again if the selection changes after a long delay, because a signed URL
/// may have been renewed or an upload to the server may have finished.
constexpr uint32_t MAX_ERROR_SCORE = 18;

AssetSettings asset_get_default_settings();

/// Adds an asset with an empty graph to the context. `streaming_load_asset` also loads its head file.
Asset* asset_create(Context* context, const AssetSettings* settings, const BuildHeader* header);

/// The asset must have no views, queries or requests. `streaming_unload_asset` removes those first.
void asset_destroy(Asset* asset);

/// Calls `graph_add_block`, and accounts for the memory of the new nodes.
bool asset_add_block(Asset* asset, uint32_t block_index, const uint8_t* bytes, size_t length);

/// Returns whether blocks have been loaded since the asset's views and queries last selected.
static inline bool asset_has_new_blocks(const Asset* asset) {
    return asset->selected_block_count != asset->decode_queue.received_block_count;
}

void asset_set_extra_view_bytes(Asset* asset, double size_bytes);

/// Sets a resource's state, and updates the context's `in_flight_bytes` and `resident_bytes`.
void asset_set_resource_state(Asset* asset, ResourceKey key, ResourceState state);

/// Frees a decoded page, whose state becomes `RESOURCE_ABSENT`.
void asset_discard_page(Asset* asset, uint32_t node_index);

/// Records a failed attempt to load a resource, and sets its retry time. Its state becomes `RESOURCE_FAILED` if adding
/// `error_score` takes it to `FAILED_ERROR_SCORE`, and otherwise `RESOURCE_ABSENT`.
void asset_record_failure(Asset* asset, ResourceKey key, uint32_t error_score);

/// Returns the length of a page's range in the arena.
uint32_t asset_get_page_vertex_count(const Asset* asset, const Node* node);

/// Returns the GPU memory and main memory of a resident page that one view draws, or zero for a block.
double asset_get_page_bytes(const Asset* asset, ResourceKey key);

/// Returns the additional memory for the other views that select a page, or zero for a block.
double asset_get_extra_index_bytes(const Asset* asset, ResourceKey key);
