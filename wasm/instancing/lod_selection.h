// Culls the instances for one view and assigns an LOD index to each.
//
// The `MAX_DEDICATED_CUTS` instances with the largest projected sizes get a dedicated cut, and all others share the cut
// of their LOD class. There is no hysteresis: the result depends only on the current camera. The work is incremental,
// however. A view records the subtrees of the BVH whose instances all have one LOD index, so a selection descends only
// along the boundaries between classes, and moves only the instances that have crossed one.
#pragma once

#include "instancing/instance_view.h"

/// The read-only inputs of a selection.
typedef struct SelectionInput {
    const InstanceBvh* bvh;
    const LodTable* lod_table;
    const bool* is_mirrored;    ///< indexed by instance ID
    InstanceView* const* views; ///< all views of the mesh, which are searched for shadow casters
    size_t view_count;
} SelectionInput;

/// Updates the LOD indices and batches of `view` for its current def. The BVH must have been refitted.
void lod_selection_update_view(InstanceView* view, const SelectionInput* input);

/// Returns the LOD index of an instance, even if it is below `min_projected_size` and therefore in no batch.
LodIndex lod_selection_get_lod_index(const InstanceView* view, const SelectionInput* input, uint32_t instance_id);
