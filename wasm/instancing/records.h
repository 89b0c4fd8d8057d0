// Synchronizes the GPU instance buffer with the batches of all views, uploading only the records that have changed.
//
// A record is an instance's matrix, followed by its color if the set has colors. The first row of a mirrored instance's
// matrix is negated. Its batch is drawn with the mesh's x axis negated too, which restores the transform and makes the
// renderer reverse the winding order.
#pragma once

#include "base/copy_region.h"
#include "instancing/instance_set.h"

/// The changes to apply to the buffer, in the order of these fields. Regions are measured in records. A
/// zero-initialized upload is empty.
typedef struct RecordUpload {
    uint32_t record_floats;       ///< the length of a record
    bool is_reallocated;          ///< whether to replace the buffer
    uint32_t record_capacity;     ///< the capacity of the new buffer
    CopyRegions retained_regions; ///< from the old buffer to the new one
    ARRAY(float) floats;          ///< the records to upload
    CopyRegions uploaded_regions; ///< from `floats` to the buffer
} RecordUpload;

/// Makes the next upload start from an empty buffer. Call it when the GPU buffer has been replaced or lost.
void records_invalidate_buffer(InstanceSet* set);

/// Fills `upload` with the changes since the previous call, and returns false if there are none. It may change the
/// `first_record` of any batch.
bool records_stage_upload(InstanceSet* set, RecordUpload* upload);

void record_upload_destroy(RecordUpload* upload);
