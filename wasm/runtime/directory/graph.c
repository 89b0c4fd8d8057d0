#include "runtime/directory/graph.h"

Graph graph_create(const BuildHeader* header) {
    return (Graph){.header = *header, .blocks = ALLOCATE_ZEROED(BlockSlot, header->block_count)};
}

void graph_destroy(Graph* graph) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        free(graph->nodes.items[i].page);
    free(graph->blocks);
    free(graph->nodes.items);
    free(graph->child_ids.items);
    free(graph->clip_boxes.items);
}

bool graph_is_clipped(const Graph* graph, Box box) {
    for (size_t i = 0; i < graph->clip_boxes.count; i++)
        if (box_intersects_box(&graph->clip_boxes.items[i], &box))
            return false;
    return graph->clip_boxes.count > 0;
}

static void clip_nodes(Graph* graph, size_t first_node) {
    for (Node* node = graph->nodes.items + first_node; node < graph->nodes.items + graph->nodes.count; node++)
        node->is_clipped = graph_is_clipped(graph, node->box);
}

void graph_add_clip_box(Graph* graph, Box clip_box) {
    ARRAY_PUSH(graph->clip_boxes, clip_box);
    clip_nodes(graph, 0);
}

// Converts a record from grid steps to model space. `block_first_child` is where its block starts in `child_ids`.
static Node build_node(const GroupRecord* group, const QuantizationGrid* grid, uint32_t block_first_child) {
    const GroupBounds* bounds = &group->bounds;
    Node node = {.radius = (float)(grid->step * bounds->radius),
                 .error = (float)(grid->step * group->error),
                 .deviation = (float)(grid->step * group->distance),
                 .first_child = block_first_child + group->first_child_index,
                 .child_count = group->child_count,
                 .parent_count = group->parent_count,
                 .level = group->level,
                 .is_baked = group->is_baked,
                 .has_source_clusters = group->has_mixed_members || group->child_count == 0,
                 .vertex_count = group->vertex_count,
                 .triangle_count = group->triangle_count,
                 .resource = {.range = group->page_range, .state = RESOURCE_ABSENT}};
    for (int axis = 0; axis < 3; axis++) {
        double min = bounds->min[axis], max = bounds->max[axis];
        node.center[axis] = (float)(grid->offset[axis] + grid->step * bounds->center[axis]);
        node.box.center[axis] = (float)(grid->offset[axis] + grid->step * (min + max) / 2);
        node.box.half_size[axis] = (float)(grid->step * (max - min) / 2);
    }
    return node;
}

static void add_nodes(Graph* graph, const DirectoryBlock* block) {
    BlockSlot* slot = &graph->blocks[block->index];
    slot->first_node = (uint32_t)graph->nodes.count;
    slot->node_count = (uint32_t)block->groups.count;
    slot->resource.state = RESOURCE_RESIDENT;
    uint32_t first_child = (uint32_t)graph->child_ids.count;
    for (size_t i = 0; i < block->groups.count; i++)
        ARRAY_PUSH(graph->nodes, build_node(&block->groups.items[i], &graph->header.grid, first_child));
    clip_nodes(graph, slot->first_node);
    for (size_t i = 0; i < block->child_ids.count; i++)
        ARRAY_PUSH(graph->child_ids, block->child_ids.items[i]);
}

static void add_linked_blocks(Graph* graph, const DirectoryBlock* block) {
    for (size_t i = 0; i < block->links.count; i++) {
        const BlockLink* link = &block->links.items[i];
        BlockSlot* slot = &graph->blocks[link->block_index];
        if (slot->resource.state == RESOURCE_UNKNOWN)
            *slot = (BlockSlot){.max_error = (float)(graph->header.grid.step * link->max_error),
                                .resource = {.range = link->range, .state = RESOURCE_ABSENT}};
    }
}

bool graph_add_block(Graph* graph, uint32_t block_index, const uint8_t* bytes, size_t length) {
    DirectoryBlock block = {};
    bool is_valid =
        directory_block_read(&block, bytes, length, graph->header.block_count) && block.index == block_index;
    // A traversal starts at the root, and would visit it twice if it had a parent.
    if (is_valid && block_index == 0)
        is_valid = block.groups.items[0].parent_count == 0;
    if (is_valid) {
        add_nodes(graph, &block);
        add_linked_blocks(graph, &block);
    }
    directory_block_destroy(&block);
    return is_valid;
}
