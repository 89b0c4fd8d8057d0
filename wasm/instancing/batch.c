#include "instancing/batch.h"

// One GPU buffer copy costs about as much as uploading this many records, so shorter gaps are uploaded too.
constexpr uint32_t MAX_GAP_SLOTS = 16;

void batch_add_instance(InstanceBatch* batch, uint32_t instance_id, uint32_t* slots) {
    slots[instance_id] = (uint32_t)batch->instance_ids.count;
    ARRAY_PUSH(batch->instance_ids, instance_id);
    if (batch->instance_ids.count > batch->dirty_bits.count * 64)
        ARRAY_PUSH(batch->dirty_bits, 0);
    batch_mark_dirty(batch, slots[instance_id]);
}

void batch_remove_instance(InstanceBatch* batch, uint32_t instance_id, uint32_t* slots) {
    batch->instance_ids.count--;
    uint32_t last_id = batch->instance_ids.items[batch->instance_ids.count];
    uint32_t slot = slots[instance_id];
    batch->instance_ids.items[slot] = last_id;
    slots[last_id] = slot;
    batch_mark_dirty(batch, slot);
}

SlotRange batch_take_dirty_range(InstanceBatch* batch, uint32_t first_slot) {
    SlotRange range = {};
    for (uint32_t word_index = first_slot / 64; word_index < batch->dirty_bits.count; word_index++) {
        for (uint64_t* bits = &batch->dirty_bits.items[word_index]; *bits; *bits &= *bits - 1) {
            uint32_t slot = word_index * 64 + (uint32_t)__builtin_ctzll(*bits);
            if (slot >= batch->instance_ids.count)
                continue;
            if (range.count == 0)
                range.first = slot;
            else if (slot > range.first + range.count + MAX_GAP_SLOTS)
                return range;
            range.count = slot + 1 - range.first;
        }
    }
    batch->is_dirty = false;
    return range;
}

void batch_destroy(InstanceBatch* batch) {
    free(batch->instance_ids.items);
    free(batch->dirty_bits.items);
}
