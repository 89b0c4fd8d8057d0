// The instances of one draw call. Their records are contiguous in the GPU instance buffer, and a batch tracks which of
// those records are out of date.
#pragma once

#include "base/memory.h"

#include <stdint.h>

/// A slot is the index of an instance within its batch. A zero-initialized batch is empty.
typedef struct InstanceBatch {
    ARRAY(uint32_t) instance_ids; ///< indexed by slot
    ARRAY(uint64_t) dirty_bits;   ///< one bit for each slot, set if the slot's record must be uploaded
    bool is_dirty;                ///< whether any of `dirty_bits` may be set
    uint32_t first_record;        ///< the start of the batch's range in the instance buffer
    uint32_t record_capacity;     ///< the length of that range
} InstanceBatch;

typedef struct SlotRange {
    uint32_t first, count;
} SlotRange;

static inline void batch_mark_dirty(InstanceBatch* batch, uint32_t slot) {
    batch->dirty_bits.items[slot / 64] |= (uint64_t)1 << slot % 64;
    batch->is_dirty = true;
}

/// Appends an instance. `slots` maps each instance ID to its slot in the batch that contains it, and is updated.
void batch_add_instance(InstanceBatch* batch, uint32_t instance_id, uint32_t* slots);

/// Removes an instance by moving the last instance into its slot, so that only one record changes.
void batch_remove_instance(InstanceBatch* batch, uint32_t instance_id, uint32_t* slots);

/// Returns the first range of dirty slots at or after `first_slot` and marks it clean. Dirty slots that are separated
/// by a short gap are returned as one range. The range is empty if no dirty slot remains.
SlotRange batch_take_dirty_range(InstanceBatch* batch, uint32_t first_slot);

void batch_destroy(InstanceBatch* batch);
