// Takes downloaded resources. A directory block is added to the graph at once. A page becomes a decode job, and its
// result goes to the upload queue.
#pragma once

#include "runtime/streaming/asset.h"

/// Takes the stored bytes of a page or a block. Returns false, and changes nothing, if their checksum is wrong.
bool decode_queue_receive_resource(Asset* asset, ResourceKey key, const uint8_t* bytes);

/// Removes about `max_bytes` of complete jobs from the queue, and returns their length, which is zero if the queue is
/// empty. `*jobs` is valid until the next call of a function in this module.
size_t decode_queue_take_jobs(Asset* asset, size_t max_bytes, const uint8_t** jobs);

/// Copies each page in the output of `context_decode_jobs` to its asset. Pages of a destroyed asset are ignored.
void decode_queue_accept_pages(Context* context, const uint8_t* pages, size_t length);

/// Decodes all queued jobs on this thread, and accepts the pages.
void decode_queue_flush(Asset* asset);
