#include "instancing/instance_view.h"

static size_t get_lane_count(const InstanceBvh* bvh) {
    return (size_t)instance_bvh_get_node_count(bvh) * 4;
}

InstanceView* instance_view_create(const InstanceBvh* bvh) {
    InstanceView* view = ALLOCATE_ZEROED(InstanceView, 1);
    view->lod_indices = ALLOCATE_ZEROED(LodIndex, get_lane_count(bvh));
    view->slots = ALLOCATE(uint32_t, bvh->instance_count);
    return view;
}

void instance_view_destroy(InstanceView* view) {
    for (uint32_t batch_index = 0; batch_index < INSTANCE_BATCH_COUNT; batch_index++)
        batch_destroy(&view->batches[batch_index]);
    free(view->lod_indices);
    free(view->slots);
    free(view);
}

bool instance_view_set_def(InstanceView* view, const InstanceViewDef* def) {
    if (!bytes_differ(&view->def, def, sizeof *def))
        return false;
    // An assignment need not copy the padding, which the comparison includes.
    memcpy(&view->def, def, sizeof *def);

    Camera camera = def->camera;
    camera_apply_view_matrix(&camera, def->world_to_view);
    view->frustum = frustum_create(&camera, (FrustumMargins){});

    Camera viewer = def->camera;
    camera_apply_view_matrix(&viewer, def->world_to_viewer);
    for (int axis = 0; axis < 3; axis++) {
        view->viewer_axes.x[axis] = (float)viewer.model_view[axis];
        view->viewer_axes.y[axis] = (float)viewer.model_view[4 + axis];
        view->viewer_axes.z[axis] = (float)viewer.model_view[8 + axis];
        view->viewer_axes.offset[axis] = (float)viewer.model_view[12 + axis];
    }
    return true;
}

void instance_view_invalidate_record(InstanceView* view, const InstanceBvh* bvh, uint32_t instance_id,
                                     bool was_mirrored, bool is_mirrored) {
    LodIndex lod_index = view->lod_indices[bvh->leaf_indices[instance_id]];
    if (lod_index == LOD_CULLED)
        return;
    InstanceBatch* old_batch = &view->batches[instance_view_get_batch_index(lod_index, was_mirrored)];
    InstanceBatch* new_batch = &view->batches[instance_view_get_batch_index(lod_index, is_mirrored)];
    if (new_batch == old_batch) {
        batch_mark_dirty(new_batch, view->slots[instance_id]);
    } else {
        batch_remove_instance(old_batch, instance_id, view->slots);
        batch_add_instance(new_batch, instance_id, view->slots);
    }
}

void instance_view_remap_leaves(InstanceView* view, const InstanceBvh* bvh) {
    memset(view->lod_indices, LOD_CULLED, get_lane_count(bvh));
    for (uint32_t batch_index = 0; batch_index < INSTANCE_BATCH_COUNT; batch_index++) {
        const InstanceBatch* batch = &view->batches[batch_index];
        for (size_t slot = 0; slot < batch->instance_ids.count; slot++) {
            uint32_t leaf_index = bvh->leaf_indices[batch->instance_ids.items[slot]];
            view->lod_indices[leaf_index] = (LodIndex)(batch_index / 2);
            for (uint32_t level = 1; level < bvh->level_count; level++)
                view->lod_indices[4 * bvh->first_nodes[level] + (leaf_index >> 2 * level)] = LOD_MIXED;
        }
    }
}

void instance_view_list_draws(const InstanceView* view, InstanceDraws* draws) {
    draws->count = 0;
    for (uint32_t batch_index = INSTANCE_BATCH_COUNT; batch_index-- > 0;) {
        const InstanceBatch* batch = &view->batches[batch_index];
        if (batch->instance_ids.count == 0)
            continue;
        InstanceDraw draw = {
            .lod_index = batch_index / 2,
            .is_mirrored = batch_index % 2,
            .first_record = batch->first_record,
            .instance_count = (uint32_t)batch->instance_ids.count,
            .first_instance_id = batch->instance_ids.items[0],
        };
        ARRAY_PUSH(*draws, draw);
    }
}
