#include "runtime/streaming/stats.h"

#include "runtime/streaming/admission.h"

LoadProgress stats_get_progress(const Asset* asset) {
    LoadProgress progress = {.undecodable_count = asset->decode_queue.undecodable_count};
    for (size_t i = 0; i < asset->admission.candidates.count; i++) {
        const Resource* resource = graph_get_resource(&asset->graph, asset->admission.candidates.items[i].key);
        if (resource->priority == 0)
            continue;
        if (resource->state == RESOURCE_RESIDENT)
            progress.resident_count++;
        else if (resource->state == RESOURCE_FAILED || resource->state == RESOURCE_UNKNOWN)
            progress.failed_count++;
        else
            progress.pending_count++;
    }
    return progress;
}

static uint32_t count_rejected_pages(const Asset* asset) {
    uint32_t count = 0;
    for (size_t i = 0; i < asset->admission.candidates.count; i++) {
        ResourceKey key = asset->admission.candidates.items[i].key;
        count += resource_key_is_page(key) && graph_get_resource(&asset->graph, key)->priority == 0;
    }
    return count;
}

static uint32_t count_clusters_in_cut(const Cut* cut, const Graph* graph, uint32_t node_index) {
    const Node* node = &graph->nodes.items[node_index];
    const PageCluster* clusters = decoded_page_get_clusters(node->page);
    uint32_t count = 0;
    for (uint32_t i = 0; i < node->page->cluster_count; i++)
        count += !cut_is_open(cut, graph_find_producer(graph, node, clusters[i]));
    return count;
}

static void collect_view_stats(const View* view, Stats* stats) {
    const Graph* graph = &view->asset->graph;
    const Cut* cut = &view->cut;
    stats->drawn_cluster_count = view->draw_list.cluster_count;
    stats->drawn_triangle_count = view->draw_list.triangle_count;
    stats->frustum_culled_count = cut->culled_counts.frustum_count;
    for (size_t i = 0; i < cut->culled_nodes.count; i++)
        stats->frustum_culled_count += count_clusters_in_cut(cut, graph, cut->culled_nodes.items[i]);
    stats->backface_culled_count = cut->culled_counts.backface_count;
    stats->occlusion_culled_count = view->selected.occluded_count + cut->culled_counts.occlusion_count;
    stats->index_rebuild_count = view->index_rebuild_count;
    stats->occlusion_rebuild_count = view->occlusion.render_count;
    stats->draw_range_count = (uint32_t)view->draw_list.ranges.count;
    for (size_t i = 0; i < cut->quads.count; i++) {
        const CutQuad* quad = &cut->quads.items[i];
        uint8_t level = graph->nodes.items[quad->node_index].level;
        stats->level_cluster_counts[level] += (uint32_t)__builtin_popcount(quad->drawn_mask);
    }
}

void stats_collect(const Asset* asset, const View* view, Stats* stats) {
    const NetworkTotals* totals = &asset->request_queue.totals;
    // A frozen view still draws the cut that it built under an earlier admission.
    float max_rejected_priority =
        view && view->is_frozen ? view->max_rejected_priority : asset->admission.max_rejected_priority;
    *stats = (Stats){
        .resident_page_count = (uint32_t)asset->residency.nodes.count,
        .candidate_page_count = asset->admission.candidate_page_count,
        .rejected_page_count = count_rejected_pages(asset),
        .decoding_page_count = asset->decode_queue.page_count,
        .upload_queue_length = (uint32_t)asset->upload_queue.count,
        .error_scale = MAX(max_rejected_priority, 1),
        .queued_count = admission_count_resources(asset, RESOURCE_ABSENT),
        .in_flight_count = totals->in_flight_count,
        .completed_count = totals->completed_count,
        .request_count = totals->request_count,
        .aborted_count = totals->aborted_count,
        .failure_count = totals->failure_count + asset->decode_queue.undecodable_count,
        .received_bytes = totals->received_bytes,
    };
    if (view)
        collect_view_stats(view, stats);
}
