#include "instancing/records.h"

// A batch is given 1.5 times its current count, plus this many records.
constexpr uint32_t BATCH_SLACK_RECORDS = 256;

// The free range at the end of the buffer has up to this many additional records, enough for a few dozen small batches.
constexpr uint32_t MAX_SPARE_RECORDS = 8192;

// The buffer is reallocated when its capacity exceeds `SHRINK_RATIO * required + SHRINK_SLACK_RECORDS`.
constexpr size_t SHRINK_RATIO = 4;
constexpr size_t SHRINK_SLACK_RECORDS = 65536;

static size_t get_batch_count(const InstanceSet* set) {
    return set->views.count * INSTANCE_BATCH_COUNT;
}

// `index` counts the batches of all views.
static InstanceBatch* get_batch(const InstanceSet* set, size_t index) {
    return &set->views.items[index / INSTANCE_BATCH_COUNT]->batches[index % INSTANCE_BATCH_COUNT];
}

// An empty batch that has been used before keeps a range, because the batches near the camera empty and refill often.
static uint32_t get_target_capacity(const InstanceSet* set, const InstanceBatch* batch) {
    uint32_t count = (uint32_t)batch->instance_ids.count;
    if (count == 0 && batch->record_capacity == 0)
        return 0;
    return MIN(count + count / 2 + BATCH_SLACK_RECORDS, set->bvh.instance_count);
}

static void mark_dirty_from(InstanceBatch* batch, uint32_t first_slot) {
    for (uint32_t slot = first_slot; slot < batch->instance_ids.count; slot++)
        batch_mark_dirty(batch, slot);
}

static void allocate_range(InstanceSet* set, InstanceBatch* batch) {
    batch->first_record = set->buffer.allocated_record_count;
    batch->record_capacity = get_target_capacity(set, batch);
    set->buffer.allocated_record_count += batch->record_capacity;
}

// Moves each batch that has outgrown its range to the free end of the buffer, which avoids copying the entire buffer.
// Returns false if the buffer must be reallocated, because a batch does not fit or the buffer is mostly unused.
static bool try_grow_batches(InstanceSet* set) {
    size_t required_count = 0;
    for (size_t i = 0; i < get_batch_count(set); i++) {
        InstanceBatch* batch = get_batch(set, i);
        uint32_t target_capacity = get_target_capacity(set, batch);
        required_count += target_capacity;
        if (batch->instance_ids.count <= batch->record_capacity)
            continue;
        if (target_capacity > set->buffer.record_capacity - set->buffer.allocated_record_count)
            return false;
        allocate_range(set, batch);
        mark_dirty_from(batch, 0);
    }
    return set->buffer.record_capacity <= SHRINK_RATIO * required_count + SHRINK_SLACK_RECORDS;
}

// Gives every batch a new range. If `is_buffer_valid`, the records in the old ranges are copied instead of uploaded.
static void reallocate_buffer(InstanceSet* set, bool is_buffer_valid, CopyRegions* retained_regions) {
    set->buffer.allocated_record_count = 0;
    for (size_t i = 0; i < get_batch_count(set); i++) {
        InstanceBatch* batch = get_batch(set, i);
        uint32_t old_first_record = batch->first_record;
        uint32_t retained_count =
            is_buffer_valid ? MIN((uint32_t)batch->instance_ids.count, batch->record_capacity) : 0;
        allocate_range(set, batch);
        if (retained_count > 0)
            ARRAY_PUSH(*retained_regions, (CopyRegion){old_first_record, batch->first_record, retained_count});
        mark_dirty_from(batch, retained_count);
    }
    uint32_t allocated_count = set->buffer.allocated_record_count;
    uint32_t spare_count = allocated_count / 32 + MIN(4 * set->bvh.instance_count, MAX_SPARE_RECORDS);
    set->buffer.record_capacity = allocated_count + spare_count;
}

static void stage_range(const InstanceSet* set, const InstanceBatch* batch, SlotRange range, RecordUpload* upload) {
    size_t stride = set->buffer.record_floats;
    size_t first_float = upload->floats.count;
    uint32_t first_staged_record = (uint32_t)(first_float / stride);
    ARRAY_PUSH(upload->uploaded_regions,
               (CopyRegion){first_staged_record, batch->first_record + range.first, range.count});
    ARRAY_RESIZE(upload->floats, first_float + range.count * stride);

    f32x4 row_signs = {set->is_mirrored[batch->instance_ids.items[0]] ? -1 : 1, 1, 1, 1};
    float* record = upload->floats.items + first_float;
    for (uint32_t slot = range.first; slot < range.first + range.count; slot++) {
        size_t instance_id = batch->instance_ids.items[slot];
        const float* matrix = set->matrices + instance_id * INSTANCE_MATRIX_FLOATS;
        for (size_t i = 0; i < INSTANCE_MATRIX_FLOATS; i += 4)
            f32x4_store(record + i, f32x4_load(matrix + i) * row_signs);
        if (set->colors)
            memcpy(record + INSTANCE_MATRIX_FLOATS, set->colors + instance_id * INSTANCE_COLOR_FLOATS,
                   INSTANCE_COLOR_FLOATS * sizeof(float));
        record += stride;
    }
}

void records_invalidate_buffer(InstanceSet* set) {
    set->buffer.record_floats = 0;
}

bool records_stage_upload(InstanceSet* set, RecordUpload* upload) {
    uint32_t record_floats = INSTANCE_MATRIX_FLOATS + (set->colors ? INSTANCE_COLOR_FLOATS : 0);
    bool is_buffer_valid = record_floats == set->buffer.record_floats;
    set->buffer.record_floats = record_floats;
    upload->retained_regions.count = 0;
    upload->uploaded_regions.count = 0;
    upload->floats.count = 0;
    upload->is_reallocated = !is_buffer_valid || !try_grow_batches(set);
    if (upload->is_reallocated)
        reallocate_buffer(set, is_buffer_valid, &upload->retained_regions);
    upload->record_floats = record_floats;
    upload->record_capacity = set->buffer.record_capacity;

    for (size_t i = 0; i < get_batch_count(set); i++) {
        InstanceBatch* batch = get_batch(set, i);
        SlotRange range = {};
        while (batch->is_dirty) {
            range = batch_take_dirty_range(batch, range.first + range.count);
            if (range.count > 0)
                stage_range(set, batch, range, upload);
        }
    }
    return upload->is_reallocated || upload->uploaded_regions.count > 0;
}

void record_upload_destroy(RecordUpload* upload) {
    free(upload->retained_regions.items);
    free(upload->uploaded_regions.items);
    free(upload->floats.items);
}
