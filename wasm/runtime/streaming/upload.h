// Stages decoded pages for upload to the GPU, and reallocates the arena when they do not fit or it is underused.
#pragma once

#include "base/copy_region.h"
#include "runtime/streaming/asset.h"

/// The steps that the caller must apply to its vertex buffers, in this order. Zero-initialize it before its first use.
typedef struct UploadBatch {
    bool is_reallocated;          ///< whether the buffers must be replaced with new ones
    uint32_t capacity;            ///< the size of the buffers in vertices
    CopyRegions retained_regions; ///< copies from the old buffers to the new ones
    uint32_t vertex_count;
    ByteBuffer vertex_bytes;      ///< `vertex_count` new vertices, one stream after another
    CopyRegions uploaded_regions; ///< copies from `vertex_bytes` to the buffers
    uint32_t next_page_index;     ///< see `upload_stage_resident_pages`
    bool has_admitted_pages;      ///< whether an admitted page became resident, so that cuts can be refined
} UploadBatch;

/// Adds a node whose page has just been decoded to the upload queue.
void upload_enqueue_page(Asset* asset, uint32_t node_index);

/// Makes queued pages resident, highest priority first, until their vertices exceed `max_bytes`. Returns false if
/// nothing can be done now. `streaming_stage_upload` calls this, and also invalidates the asset's views.
bool upload_stage_queued_pages(Asset* asset, size_t max_bytes, UploadBatch* batch);

/// Stages resident pages again, for a caller whose buffers were lost. Pass 0 as `first_page_index`, and then
/// `batch->next_page_index` until that is 0.
void upload_stage_resident_pages(Asset* asset, uint32_t first_page_index, size_t max_bytes, UploadBatch* batch);

/// Returns whether pages are queued or the arena should shrink.
bool upload_is_pending(const Asset* asset);

void upload_batch_destroy(UploadBatch* batch);
