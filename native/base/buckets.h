// Distributes records into buckets from many threads, and spills them to disk if necessary: the distribution step of an
// external sort. Records are written in numbered slices, and a bucket returns them in slice order, so the result does
// not depend on thread scheduling.
#pragma once

#include "base/spill_store.h"
#include "format/bytes.h"

#include <string.h>

typedef struct Buckets Buckets;

/// Buffers the records of one slice until `bucket_writer_flush`. It belongs to one thread.
typedef struct BucketWriter {
    Buckets* buckets;
    ByteBuffer* buffers; ///< one for each bucket
} BucketWriter;

Buckets* buckets_create(size_t bucket_count, SpillContext* spill_context);
void buckets_destroy(Buckets* buckets);

BucketWriter bucket_writer_create(Buckets* buckets);

static inline void bucket_writer_add(BucketWriter* writer, size_t bucket_index, const void* record,
                                     size_t record_bytes) {
    ByteBuffer* buffer = &writer->buffers[bucket_index];
    ARRAY_RESERVE(*buffer, buffer->count + record_bytes);
    memcpy(buffer->items + buffer->count, record, record_bytes);
    buffer->count += record_bytes;
}

/// Moves the buffered records into the buckets as slice `slice_index`, and destroys `writer`.
void bucket_writer_flush(BucketWriter* writer, size_t slice_index);

/// Replaces the contents of `records` with the records of a bucket, and empties the bucket. No writer may be flushing
/// to that bucket at the same time. After a spill file has failed, `records` is left empty.
void buckets_drain(Buckets* buckets, size_t bucket_index, ByteBuffer* records);
