// The loaded part of a build's group directory, as a directed acyclic graph, with the load state of each page and each
// directory block.
#pragma once

#include "format/directory.h"
#include "runtime/directory/decoded_page.h"

constexpr uint32_t ROOT_NODE = 0;
constexpr uint32_t NO_NODE = UINT32_MAX;

/// A page passes through the states from absent to resident in order. A block goes from fetching to resident.
typedef enum ResourceState : uint8_t {
    RESOURCE_UNKNOWN, ///< a block whose file range no loaded block has given
    RESOURCE_ABSENT,
    RESOURCE_FETCHING,
    RESOURCE_DECODING,
    RESOURCE_DECODED, ///< in the upload queue
    RESOURCE_RESIDENT,
    RESOURCE_FAILED, ///< it has reached the retry limit
} ResourceState;

/// The load state of a page or a directory block.
typedef struct Resource {
    FileRange range;
    double last_used_ms; ///< when it was last admitted
    double retry_ms;     ///< it is not requested before this time
    float priority;      ///< its screen-space error divided by the allowed error, or zero if it is not admitted
    uint32_t view_count; ///< the number of views that select it
    ResourceState state;
    uint8_t failure_count; ///< consecutive failures of any kind, which determine the retry delay
    uint8_t error_score;   ///< a weighted count of the failures that a retry is unlikely to fix
} Resource;

/// A group. Lengths are in model space.
typedef struct Node {
    float center[3], radius; ///< a sphere that contains the spheres of all descendants
    Box box;
    float error;          ///< the error of the group's simplified output, which is at least that of any descendant
    float deviation;      ///< the maximum distance of that output from the source surface; at most twice `error`
    uint32_t first_child; ///< an index into `Graph.child_ids`
    uint16_t child_count, parent_count;
    uint8_t level;
    bool is_baked;
    uint16_t vertex_count, triangle_count;
    bool has_source_clusters; ///< whether some of its clusters were not produced by a child group
    bool is_clipped;          ///< whether it is outside all of the graph's clip boxes
    bool has_range_indices;   ///< whether its indices are in the GPU buffer of the draw mode "ranges"
    uint32_t open_cut_count;  ///< the number of cuts in which it is open
    uint32_t first_vertex;    ///< its position in the arena, while it is resident
    DecodedPage* page;        ///< null unless it is decoded or resident
    Resource resource;
} Node;

typedef struct BlockSlot {
    uint32_t first_node, node_count; ///< both zero until the block is resident
    float max_error;                 ///< the largest error of its groups
    Resource resource;
} BlockSlot;

typedef struct Graph {
    BuildHeader header;
    BlockSlot* blocks;         ///< indexed by block index
    ARRAY(Node) nodes;         ///< in the order in which their blocks were loaded
    ARRAY(uint32_t) child_ids; ///< group ids
    ARRAY(Box) clip_boxes;     ///< if there are any, only geometry that intersects one is refined or drawn
} Graph;

Graph graph_create(const BuildHeader* header);
void graph_destroy(Graph* graph);

/// Adds the groups of a block. Returns false, and changes nothing, if `bytes` is not a valid block with that index.
bool graph_add_block(Graph* graph, uint32_t block_index, const uint8_t* bytes, size_t length);

void graph_add_clip_box(Graph* graph, Box clip_box);

/// Returns true if the graph has clip boxes and `box` intersects none of them.
bool graph_is_clipped(const Graph* graph, Box box);

/// Returns the node index of a group, or `NO_NODE` if its block is not loaded.
ALWAYS_INLINE uint32_t graph_find_node(const Graph* graph, uint32_t id) {
    const BlockSlot* block = &graph->blocks[group_id_get_block_index(id)];
    return group_id_get_local_index(id) < block->node_count ? block->first_node + group_id_get_local_index(id)
                                                            : NO_NODE;
}

/// Returns the node index of one of a node's children, or `NO_NODE` if the child's block is not loaded.
static inline uint32_t graph_find_child(const Graph* graph, const Node* node, uint32_t child_index) {
    return graph_find_node(graph, graph->child_ids.items[node->first_child + child_index]);
}

/// Returns the node that produced a cluster of `node`, or `NO_NODE` if it is a source cluster or that node is not
/// loaded.
static inline uint32_t graph_find_producer(const Graph* graph, const Node* node, PageCluster cluster) {
    return cluster.child_index < node->child_count ? graph_find_child(graph, node, cluster.child_index) : NO_NODE;
}

/// Identifies a resource. A page's key is its node index, and a block's key is the bitwise complement of its index.
typedef int32_t ResourceKey;

ALWAYS_INLINE ResourceKey resource_key_from_node(uint32_t node_index) {
    return (ResourceKey)node_index;
}

ALWAYS_INLINE ResourceKey resource_key_from_block(uint32_t block_index) {
    return ~(ResourceKey)block_index;
}

ALWAYS_INLINE bool resource_key_is_page(ResourceKey key) {
    return key >= 0;
}

ALWAYS_INLINE uint32_t resource_key_get_block_index(ResourceKey key) {
    return (uint32_t)~key;
}

static inline Resource* graph_get_resource(const Graph* graph, ResourceKey key) {
    if (resource_key_is_page(key))
        return &graph->nodes.items[key].resource;
    return &graph->blocks[resource_key_get_block_index(key)].resource;
}
