// Converts a page's stored bytes to a `DecodedPage`. A job contains everything that this requires, so it can run in a
// worker that has no asset.
#pragma once

#include "codec/page_decoder.h"
#include "runtime/directory/decoded_page.h"

/// A batch of jobs is a sequence of these, each followed by its page's stored bytes.
typedef struct PageJob {
    QuantizationGrid grid;
    PageId page_id;
    uint32_t length; ///< the number of stored bytes, including the checksum
    uint16_t vertex_count, triangle_count;
} PageJob;

/// Appends `job` and the `job->length` bytes of its page to a batch.
void unpack_add_job(ByteBuffer* jobs, const PageJob* job, const uint8_t* page_bytes);

/// Returns the length of the longest prefix of complete jobs that fits `max_length`. It includes at least one job.
size_t unpack_get_batch_length(const uint8_t* jobs, size_t length, size_t max_length);

/// Appends a `DecodedPage` to `pages` for each job in a batch. A page that cannot be decoded is marked as corrupt.
void unpack_decode_batch(PageDecoder* decoder, const uint8_t* jobs, size_t length, ByteBuffer* pages);
