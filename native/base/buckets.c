#include "base/buckets.h"

// The records that one slice added to one bucket.
typedef struct BucketSegment {
    SpillBuffer buffer;
    size_t slice_index;
} BucketSegment;

typedef ARRAY(BucketSegment) BucketSegments;

struct Buckets {
    size_t count;
    BucketSegments* segments; // one list for each bucket, sorted by slice index
    SpillStore* store;
    pthread_mutex_t mutex;
};

Buckets* buckets_create(size_t bucket_count, SpillContext* spill_context) {
    Buckets* buckets = ALLOCATE(Buckets, 1);
    *buckets = (Buckets){.count = bucket_count,
                         .segments = ALLOCATE_ZEROED(BucketSegments, bucket_count),
                         .store = spill_store_create(spill_context)};
    pthread_mutex_init(&buckets->mutex, nullptr);
    return buckets;
}

static void clear_bucket(Buckets* buckets, size_t bucket_index) {
    BucketSegments* segments = &buckets->segments[bucket_index];
    for (size_t i = 0; i < segments->count; i++)
        spill_store_free(buckets->store, &segments->items[i].buffer);
    ARRAY_FREE(*segments);
}

void buckets_destroy(Buckets* buckets) {
    for (size_t i = 0; i < buckets->count; i++)
        clear_bucket(buckets, i);
    spill_store_destroy(buckets->store);
    pthread_mutex_destroy(&buckets->mutex);
    free(buckets->segments);
    free(buckets);
}

BucketWriter bucket_writer_create(Buckets* buckets) {
    return (BucketWriter){buckets, ALLOCATE_ZEROED(ByteBuffer, buckets->count)};
}

// Insertion sort is sufficient, because slices are flushed nearly in order.
static void insert_segment(BucketSegments* segments, BucketSegment segment) {
    ARRAY_PUSH(*segments, segment);
    for (size_t i = segments->count - 1; i > 0 && segments->items[i - 1].slice_index > segment.slice_index; i--) {
        segments->items[i] = segments->items[i - 1];
        segments->items[i - 1] = segment;
    }
}

// The buffers are concatenated so that adjacent buckets, which are drained in order, share allocations. Otherwise a
// spatially incoherent source would fragment the heap into free blocks that are too small for later stages.
void bucket_writer_flush(BucketWriter* writer, size_t slice_index) {
    Buckets* buckets = writer->buckets;
    size_t total_bytes = 0;
    for (size_t i = 0; i < buckets->count; i++)
        total_bytes += writer->buffers[i].count;

    uint8_t* concatenated = ALLOCATE(uint8_t, total_bytes);
    SpillBuffer* stored = ALLOCATE(SpillBuffer, buckets->count);
    size_t stored_count = 0, offset = 0;
    for (size_t i = 0; i < buckets->count; i++) {
        const ByteBuffer* records = &writer->buffers[i];
        if (records->count == 0)
            continue;
        memcpy(concatenated + offset, records->items, records->count);
        offset += records->count;
        stored[stored_count++].length = records->count;
        free(records->items);
    }
    spill_store_write(buckets->store, concatenated, stored, stored_count);

    const SpillBuffer* next_stored = stored;
    pthread_mutex_lock(&buckets->mutex);
    for (size_t i = 0; i < buckets->count; i++)
        if (writer->buffers[i].count > 0)
            insert_segment(&buckets->segments[i], (BucketSegment){*next_stored++, slice_index});
    pthread_mutex_unlock(&buckets->mutex);
    free(concatenated);
    free(stored);
    free(writer->buffers);
}

void buckets_drain(Buckets* buckets, size_t bucket_index, ByteBuffer* records) {
    const BucketSegments* segments = &buckets->segments[bucket_index];
    size_t total_bytes = 0;
    for (size_t i = 0; i < segments->count; i++)
        total_bytes += segments->items[i].buffer.length;
    ARRAY_RESERVE(*records, total_bytes + 1); // so that `items` is not null even for an empty bucket
    size_t offset = 0;
    for (size_t i = 0; i < segments->count; i++) {
        spill_store_read(buckets->store, &segments->items[i].buffer, records->items + offset);
        offset += segments->items[i].buffer.length;
    }
    records->count = spill_context_has_failed(buckets->store->context) ? 0 : total_bytes;
    clear_bucket(buckets, bucket_index);
}
