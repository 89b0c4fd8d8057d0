// Statistics of an asset and one of its views. js/bindings/core-stats.ts converts them to the public `mesh.stats`.
#pragma once

#include "runtime/streaming/view.h"

/// Counts of an asset's admitted pages and blocks. The first three add up to the total.
typedef struct LoadProgress {
    uint32_t resident_count;
    uint32_t pending_count;     ///< from queued for a request to queued for upload
    uint32_t failed_count;      ///< at the retry limit, or with an unknown file range
    uint32_t undecodable_count; ///< see `DecodeQueue`. This is a running total, and includes resources not admitted
} LoadProgress;

typedef struct Stats {
    // The view's statistics.
    uint32_t drawn_cluster_count, drawn_triangle_count;
    uint32_t frustum_culled_count, backface_culled_count; ///< clusters of the cut
    uint32_t occlusion_culled_count;                      ///< groups that stay closed, plus clusters that are not drawn
    uint32_t index_rebuild_count, occlusion_rebuild_count, draw_range_count;

    // The asset's pages.
    uint32_t resident_page_count, candidate_page_count, rejected_page_count, decoding_page_count, upload_queue_length;
    float error_scale; ///< the factor by which rejected pages increase the error, at least 1

    // The asset's requests.
    uint32_t queued_count; ///< admitted pages and blocks that have not been requested
    uint32_t in_flight_count, completed_count, request_count, aborted_count;
    uint32_t failure_count; ///< failed requests plus undecodable resources
    double received_bytes;

    uint32_t level_cluster_counts[MAX_LEVELS]; ///< the view's drawn clusters, by level
} Stats;

LoadProgress stats_get_progress(const Asset* asset);

/// If `view` is null, the view's statistics are zero.
void stats_collect(const Asset* asset, const View* view, Stats* stats);
