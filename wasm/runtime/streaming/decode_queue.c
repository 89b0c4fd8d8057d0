#include "runtime/streaming/decode_queue.h"

#include "runtime/directory/unpack.h"
#include "runtime/streaming/upload.h"

#include <assert.h>

// The checksum was valid, so fetching the resource again would give the same bytes.
static void reject_undecodable(Asset* asset, ResourceKey key) {
    asset->decode_queue.undecodable_count++;
    asset_record_failure(asset, key, MAX_ERROR_SCORE);
}

static void add_job(Asset* asset, uint32_t node_index, const uint8_t* bytes) {
    const Node* node = &asset->graph.nodes.items[node_index];
    PageJob job = {.grid = asset->graph.header.grid,
                   .page_id = {asset->id, node_index},
                   .length = node->resource.range.length,
                   .vertex_count = node->vertex_count,
                   .triangle_count = node->triangle_count};
    unpack_add_job(&asset->decode_queue.jobs, &job, bytes);
    asset_set_resource_state(asset, resource_key_from_node(node_index), RESOURCE_DECODING);
    asset->decode_queue.page_count++;
}

bool decode_queue_receive_resource(Asset* asset, ResourceKey key, const uint8_t* bytes) {
    Resource* resource = graph_get_resource(&asset->graph, key);
    if (reader_open_checksummed(bytes, resource->range.length).has_failed)
        return false;
    resource->failure_count = 0;
    resource->error_score = 0;
    if (resource_key_is_page(key))
        add_job(asset, (uint32_t)key, bytes);
    else if (asset_add_block(asset, resource_key_get_block_index(key), bytes, resource->range.length))
        asset->decode_queue.received_block_count++;
    else
        reject_undecodable(asset, key);
    return true;
}

size_t decode_queue_take_jobs(Asset* asset, size_t max_bytes, const uint8_t** jobs) {
    DecodeQueue* queue = &asset->decode_queue;
    if (queue->jobs.count == 0) {
        ARRAY_FREE(queue->jobs);
        return 0;
    }
    // The queue may never empty while the camera keeps moving, so the taken prefix is removed once it exceeds half.
    if (queue->taken_bytes > queue->jobs.count / 2) {
        queue->jobs.count -= queue->taken_bytes;
        memcpy(queue->jobs.items, queue->jobs.items + queue->taken_bytes, queue->jobs.count);
        queue->taken_bytes = 0;
    }
    *jobs = queue->jobs.items + queue->taken_bytes;
    size_t length = unpack_get_batch_length(*jobs, queue->jobs.count - queue->taken_bytes, max_bytes);
    queue->taken_bytes += length;
    if (queue->taken_bytes == queue->jobs.count) {
        queue->taken_bytes = 0;
        queue->jobs.count = 0;
    }
    return length;
}

static bool has_valid_material_indices(const Asset* asset, const DecodedPage* page) {
    const PageCluster* clusters = decoded_page_get_clusters(page);
    for (uint32_t i = 0; i < page->cluster_count; i++)
        if (clusters[i].material_index >= asset->settings.material_count)
            return false;
    return true;
}

static void accept_page(Asset* asset, const DecodedPage* page) {
    uint32_t node_index = page->id.node_index;
    Node* node = &asset->graph.nodes.items[node_index];
    assert(node->resource.state == RESOURCE_DECODING);
    asset->decode_queue.page_count--;
    if (page->is_corrupt || !has_valid_material_indices(asset, page)) {
        reject_undecodable(asset, resource_key_from_node(node_index));
        return;
    }
    node->page = memory_allocate(page->size_bytes, 1);
    memcpy(node->page, page, page->size_bytes);
    upload_enqueue_page(asset, node_index);
}

void decode_queue_accept_pages(Context* context, const uint8_t* pages, size_t length) {
    for (size_t offset = 0; offset < length;) {
        const DecodedPage* page = (const DecodedPage*)(pages + offset);
        for (size_t i = 0; i < context->assets.count; i++)
            if (context->assets.items[i]->id == page->id.asset_id)
                accept_page(context->assets.items[i], page);
        offset += page->size_bytes;
    }
}

void decode_queue_flush(Asset* asset) {
    const uint8_t* jobs = nullptr;
    size_t length = decode_queue_take_jobs(asset, SIZE_MAX, &jobs);
    const ByteBuffer* pages = context_decode_jobs(asset->context, jobs, length);
    decode_queue_accept_pages(asset->context, pages->items, pages->count);
    ARRAY_FREE(asset->decode_queue.jobs);
}
