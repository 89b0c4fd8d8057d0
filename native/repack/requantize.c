#include "repack/requantize.h"

#include "base/parallel.h"
#include "builder/group_bounds.h"
#include "encoder/group_page.h"

// Maps a position to `floor((position - corner) * scale + bias)`.
typedef struct GridTransform {
    int32_t corner[3];
    double scale, bias;
    int dropped_bit_count; // Each vertex's position shift decreases by this amount.
} GridTransform;

typedef ARRAY(Vertex) VertexArray;
typedef struct Worker {
    PageDecoder* decoder;
    PageEncoder* encoder;
    VertexArray member_corners, output_corners; // Unindexed triangle lists.
    IndexArray identity_indices;                // The sequence 0, 1, 2, ...
} Worker;

typedef struct Requantizer {
    Hierarchy* hierarchy;
    GridTransform transform;
    Worker* workers;
    IndexArray* parents; // The parents of each group.
    size_t level_start;  // The first group of the level being processed.
} Requantizer;

static int32_t transform_position(const GridTransform* transform, int32_t position, int axis) {
    return (int32_t)((position - transform->corner[axis]) * transform->scale + transform->bias);
}

static void requantize_group(void* user_data, size_t group_index, int thread_index) {
    const Requantizer* requantizer = user_data;
    const GridTransform* transform = &requantizer->transform;
    Worker* worker = &requantizer->workers[thread_index];
    Group* group = &requantizer->hierarchy->groups.items[group_index];
    AttributeFlags attributes = requantizer->hierarchy->header.grid.attributes;
    Page page = hierarchy_decode_page(requantizer->hierarchy, group, worker->decoder);
    for (uint32_t v = 0; v < page.vertex_count; v++) {
        Vertex* vertex = &page.vertices[v];
        for (int axis = 0; axis < 3; axis++)
            vertex->position[axis] = transform_position(transform, vertex->position[axis], axis);
        vertex->shifts.position = (uint8_t)MAX(vertex->shifts.position - transform->dropped_bit_count, 0);
    }
    if (!worker->encoder)
        worker->encoder = page_encoder_create();
    group_encode_page(group, worker->encoder, &page, attributes);
    hierarchy_spill_page(requantizer->hierarchy, group);
    group->record.error *= (float)transform->scale;
    group->record.distance *= (float)transform->scale;
}

// Appends the triangle corners of the clusters in `group` that the group `producer_index` produced, or of all its
// clusters if that is NO_INDEX.
static void append_corners(const Hierarchy* hierarchy, PageDecoder* decoder, const Group* group,
                           uint32_t producer_index, VertexArray* corners) {
    Page page = hierarchy_decode_page(hierarchy, group, decoder);
    const uint16_t* indices = page.indices;
    for (uint32_t i = 0; i < page.cluster_count; i++) {
        PageCluster cluster = page.clusters[i];
        size_t index_count = (size_t)cluster.triangle_count * 3;
        if (producer_index == NO_INDEX ||
            (cluster.child_index != NO_CHILD && group->child_indices[cluster.child_index] == producer_index))
            for (size_t k = 0; k < index_count; k++)
                ARRAY_PUSH(*corners, page.vertices[indices[k]]);
        indices += index_count;
    }
}

// Returns a patch that borrows `corners` and the worker's identity indices.
static Patch wrap_as_patch(const Worker* worker, const VertexArray* corners) {
    return (Patch){.vertex_count = (uint32_t)corners->count,
                   .vertices = corners->items,
                   .indices = {worker->identity_indices.items, corners->count, 0}};
}

static void compute_group_bounds(void* user_data, size_t index_in_level, int thread_index) {
    const Requantizer* requantizer = user_data;
    Worker* worker = &requantizer->workers[thread_index];
    uint32_t group_index = (uint32_t)(requantizer->level_start + index_in_level);
    Group* groups = requantizer->hierarchy->groups.items;
    Group* group = &groups[group_index];
    const IndexArray* parents = &requantizer->parents[group_index];
    worker->member_corners.count = worker->output_corners.count = 0;
    append_corners(requantizer->hierarchy, worker->decoder, group, NO_INDEX, &worker->member_corners);
    for (size_t i = 0; i < parents->count; i++)
        append_corners(requantizer->hierarchy, worker->decoder, &groups[parents->items[i]], group_index,
                       &worker->output_corners);

    while (worker->identity_indices.count < MAX(worker->member_corners.count, worker->output_corners.count))
        ARRAY_PUSH(worker->identity_indices, (uint32_t)worker->identity_indices.count);
    Patch members = wrap_as_patch(worker, &worker->member_corners);
    Patch output = wrap_as_patch(worker, &worker->output_corners);
    const int32_t* fallback_position =
        group->record.child_count ? groups[group->child_indices[0]].record.bounds.center : (int32_t[3]){};
    group->record.bounds = group_bounds_compute(group, groups, &members, &output, fallback_position);
}

// Computes bounds one level at a time from the finest, because a group's bounds depend on its children's.
static void compute_bounds(Requantizer* requantizer, int thread_count) {
    Group* groups = requantizer->hierarchy->groups.items;
    size_t count = requantizer->hierarchy->groups.count;
    requantizer->parents = ALLOCATE_ZEROED(IndexArray, count);
    for (uint32_t group = 0; group < count; group++)
        for (uint32_t k = 0; k < groups[group].record.child_count; k++)
            ARRAY_PUSH(requantizer->parents[groups[group].child_indices[k]], group);
    for (size_t end = 1; end <= count; end++)
        if (end == count || groups[end].record.level != groups[end - 1].record.level) {
            parallel_for(thread_count, end - requantizer->level_start, compute_group_bounds, requantizer);
            requantizer->level_start = end;
        }
    // Groups without output share the root's bounds, so that they are always selected together.
    for (size_t group = 0; group < count; group++) {
        if (isinf(groups[group].record.error))
            groups[group].record.bounds = groups[count - 1].record.bounds;
        free(requantizer->parents[group].items);
    }
    free(requantizer->parents);
}

static void requantize(Hierarchy* hierarchy, GridTransform transform, int thread_count) {
    Requantizer requantizer = {
        .hierarchy = hierarchy, .transform = transform, .workers = ALLOCATE_ZEROED(Worker, (size_t)thread_count)};
    for (int thread_index = 0; thread_index < thread_count; thread_index++)
        requantizer.workers[thread_index].decoder = page_decoder_create();
    if (transform.scale < 1 || (transform.corner[0] | transform.corner[1] | transform.corner[2]) != 0)
        parallel_for(thread_count, hierarchy->groups.count, requantize_group, &requantizer);
    compute_bounds(&requantizer, thread_count);

    BuildHeader* header = &hierarchy->header;
    for (int axis = 0; axis < 3; axis++) {
        // Without a bias, positions are truncated, so a new grid point represents the center of the old ones that map
        // to it.
        double center_offset = transform.bias == 0 ? (1 / transform.scale - 1) / 2 : 0;
        header->grid.offset[axis] += (transform.corner[axis] + center_offset) * header->grid.step;
        header->size_steps[axis] =
            (uint32_t)transform_position(&transform, transform.corner[axis] + (int32_t)header->size_steps[axis], axis);
    }
    header->grid.step /= transform.scale;
    for (Worker* worker = requantizer.workers; worker < requantizer.workers + thread_count; worker++) {
        page_decoder_destroy(worker->decoder);
        page_encoder_destroy(worker->encoder);
        free(worker->member_corners.items);
        free(worker->output_corners.items);
        free(worker->identity_indices.items);
    }
    free(requantizer.workers);
}

static uint32_t get_longest_extent(const BuildHeader* header) {
    return MAX(header->size_steps[0], MAX(header->size_steps[1], header->size_steps[2]));
}

void requantize_hierarchy(Hierarchy* hierarchy, int position_bits, int thread_count) {
    int dropped_bit_count = 0;
    while (position_bits > 0 && get_longest_extent(&hierarchy->header) >> dropped_bit_count >> position_bits)
        dropped_bit_count++;
    if (dropped_bit_count > 0)
        requantize(hierarchy,
                   (GridTransform){.scale = ldexp(1, -dropped_bit_count), .dropped_bit_count = dropped_bit_count},
                   thread_count);
}

void requantize_legacy_hierarchy(Hierarchy* hierarchy, int position_bits, int thread_count) {
    GridTransform transform = {.corner = {INT32_MAX, INT32_MAX, INT32_MAX}, .scale = 1, .bias = 0.5};
    for (int axis = 0; axis < 3; axis++) {
        int32_t max = 0;
        for (const Group* group = hierarchy->groups.items; group < hierarchy->groups.items + hierarchy->groups.count;
             group++)
            if (group->record.triangle_count > 0) {
                transform.corner[axis] = MIN(transform.corner[axis], group->record.bounds.min[axis]);
                if (group->record.child_count == 0 || group->record.has_mixed_members)
                    max = MAX(max, group->record.bounds.max[axis]);
            }
        hierarchy->header.size_steps[axis] = (uint32_t)(max - transform.corner[axis]);
    }
    uint32_t longest_extent = get_longest_extent(&hierarchy->header);
    if (position_bits > 0 && longest_extent >> position_bits)
        transform.scale = (double)((1 << position_bits) - 1) / longest_extent;
    requantize(hierarchy, transform, thread_count);
}
