#include "runtime/cut/selection.h"

static bool is_occluded(const SelectionDef* def, const Node* node, float pixels_per_unit) {
    const OcclusionBuffer* buffer = def->occlusion_buffer;
    // Groups that are too coarse to be occluders must open even if they are occluded, or the buffer never converges.
    return buffer && node->deviation * pixels_per_unit <= buffer->tolerance_px &&
           occlusion_buffer_is_occluded(buffer, &node->box);
}

// Returns 1 at the center of the screen, decreasing linearly to 0 at its edges.
static float get_centrality(const ViewFrustum* frustum, const float point[3]) {
    f32x4 clip = frustum_project_point(frustum, point);
    float center_distance = sqrtf(clip[0] * clip[0] + clip[1] * clip[1]);
    return center_distance < clip[3] ? 1 - center_distance / clip[3] : 0;
}

// Sets the node's priority if it is selected for its own error. Returns whether the traversal continues below it.
static bool visit_node(Selection* selection, const Graph* graph, const SelectionDef* def, uint32_t node_index) {
    const Node* node = &graph->nodes.items[node_index];
    float sphere_scale = frustum_get_sphere_scale(def->frustum, node->center, node->radius);
    float min_priority = node->is_baked ? def->min_baked_priority : 0;
    if (node->level < def->min_level || sphere_scale == 0)
        return false;
    for (size_t i = 0; i < def->caster_count; i++)
        min_priority = MAX(min_priority, selection_get_priority(def->caster_selections[i], node_index));
    float relative_error = (def->metric == METRIC_DEVIATION ? node->deviation : node->error) / def->pixel_error;
    float lowest_threshold = def->previous ? def->hysteresis_threshold : def->threshold;
    if (!(relative_error * sphere_scale > lowest_threshold) && min_priority == 0)
        return false;

    // The box is tighter than the sphere, but it does not bound the descendants, so it cannot prune the traversal.
    float scale = MIN(sphere_scale, frustum_get_box_scale(def->frustum, &node->box));
    float priority = relative_error * scale;
    bool is_selected = priority > def->threshold || (min_priority > 0 && scale > 0) ||
                       (def->previous && priority > def->hysteresis_threshold &&
                        selection_get_priority(def->previous, node_index) > 0);
    if (!is_selected || node->is_clipped)
        return true;
    if (is_occluded(def, node, scale)) {
        selection->occluded_count++;
        return true;
    }
    if (def->center_bias > 0)
        priority *= 1 + def->center_bias * get_centrality(def->frustum, node->box.center);
    selection->states.items[node_index].priority = MIN(MAX(priority, min_priority), MAX_VIEW_PRIORITY);
    return true;
}

// Lists the block of one of `parent`'s children, if an upper bound on the priority of its groups passes the threshold.
static void visit_missing_block(Selection* selection, const Graph* graph, const SelectionDef* def, const Node* parent,
                                uint32_t block_index) {
    const BlockSlot* block = &graph->blocks[block_index];
    float scale = frustum_get_sphere_scale(def->frustum, parent->center, parent->radius);
    float max_error = block->max_error * (def->metric == METRIC_DEVIATION ? MAX_DEVIATION_PER_ERROR : 1);
    float priority = max_error / def->pixel_error * scale;
    priority += parent->is_baked ? def->min_baked_priority : 0;
    if (block->resource.state != RESOURCE_RESIDENT && priority > def->threshold && parent->level > def->min_level)
        ARRAY_PUSH(selection->missing_blocks,
                   (LoadCandidate){resource_key_from_block(block_index), MIN(priority, MAX_VIEW_PRIORITY)});
}

// Kahn's algorithm: a node is queued when the traversal has continued through all of its parents, so it is listed once,
// after them. `selection->nodes` is both the queue and, at its front, the output. Whether a parent is a child's last is
// unpredictable, so no branch depends on it.
static void traverse_graph(Selection* selection, const Graph* graph, const SelectionDef* def) {
    TraversalState* states = selection->states.items;
    const Node* nodes = graph->nodes.items;
    uint32_t* queue = selection->nodes.items;
    uint32_t generation = selection->generation;
    size_t output_count = 0;
    queue[0] = ROOT_NODE;
    states[ROOT_NODE] = (TraversalState){.generation = generation, .priority = INFINITY};
    for (size_t i = 0, queue_length = 1; i < queue_length; i++) {
        uint32_t node_index = queue[i];
        if (i > 0 && !visit_node(selection, graph, def, node_index))
            continue;
        queue[output_count++] = node_index;
        const uint32_t* child_ids = graph->child_ids.items + nodes[node_index].first_child;
        for (uint32_t k = 0, child_count = nodes[node_index].child_count; k < child_count; k++) {
            uint32_t child = graph_find_node(graph, child_ids[k]);
            if (child == NO_NODE) {
                visit_missing_block(selection, graph, def, &nodes[node_index], group_id_get_block_index(child_ids[k]));
                continue;
            }
            TraversalState* state = &states[child];
            uint32_t is_current_mask = -(uint32_t)(state->generation == generation);
            uint32_t visited_parent_count = (state->visited_parent_count & is_current_mask) + 1;
            // In a corrupt directory, a group may have more parents than its record states.
            if (visited_parent_count > nodes[child].parent_count)
                continue;
            *state = (TraversalState){.generation = generation, .visited_parent_count = visited_parent_count};
            queue[queue_length] = child;
            queue_length += visited_parent_count == nodes[child].parent_count;
        }
    }
    selection->nodes.count = output_count;
}

// Raises each node's priority to the maximum of its descendants'.
static void propagate_priorities(Selection* selection, const Graph* graph) {
    TraversalState* states = selection->states.items;
    const uint32_t* node_indices = selection->nodes.items;
    for (size_t i = selection->nodes.count; i-- > 0;) {
        const Node* parent = &graph->nodes.items[node_indices[i]];
        // Non-negative floats are ordered like their bits, and an integer maximum needs no branch in wasm.
        uint32_t max_bits = states[node_indices[i]].priority_bits;
        for (uint32_t k = 0, child_count = parent->child_count; k < child_count; k++) {
            uint32_t child = graph_find_child(graph, parent, k);
            if (child != NO_NODE)
                max_bits = MAX(max_bits, states[child].priority_bits);
        }
        states[node_indices[i]].priority_bits = max_bits;
    }
}

// Keeps the nodes that have a priority, and counts their triangles. Both steps are branchless.
static void remove_unselected_nodes(Selection* selection, const Graph* graph) {
    const TraversalState* states = selection->states.items;
    uint32_t* node_indices = selection->nodes.items;
    size_t selected_count = 0;
    for (size_t i = 0; i < selection->nodes.count; i++) {
        uint32_t node_index = node_indices[i];
        float priority = states[node_index].priority;
        node_indices[selected_count] = node_index;
        selected_count += priority > 0;
        selection->triangle_count += graph->nodes.items[node_index].triangle_count & -(uint32_t)(priority > 1);
    }
    selection->nodes.count = selected_count;
}

void selection_build(Selection* selection, const Graph* graph, const SelectionDef* def) {
    size_t old_node_count = selection->states.count, node_count = graph->nodes.count;
    ARRAY_RESIZE(selection->states, node_count);
    memset(selection->states.items + old_node_count, 0, (node_count - old_node_count) * sizeof(TraversalState));
    // The branchless push writes one element past the end of the queue.
    ARRAY_RESERVE(selection->nodes, node_count + 1);
    selection->generation++;
    selection->missing_blocks.count = 0;
    selection->triangle_count = 0;
    selection->occluded_count = 0;
    traverse_graph(selection, graph, def);
    propagate_priorities(selection, graph);
    remove_unselected_nodes(selection, graph);
}

void selection_destroy(Selection* selection) {
    free(selection->nodes.items);
    free(selection->missing_blocks.items);
    free(selection->states.items);
}
