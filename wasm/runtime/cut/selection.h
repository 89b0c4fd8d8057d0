// Selects the groups that a camera requires to be open, whether or not their pages are resident.
//
// A group is selected if its box is in the frustum and the screen-space error of its simplified output is too large.
// Its ancestors are then selected too, with at least its priority. The traversal is pruned by error and bounding
// sphere, which are both monotonic in the graph, so it reaches every such group.
#pragma once

#include "runtime/cut/occlusion_buffer.h"
#include "runtime/directory/graph.h"

/// The highest priority that a view assigns. Only the root and the pages of queries exceed it, and no budget rejects
/// those.
constexpr float MAX_VIEW_PRIORITY = 1 << 20;

/// The format guarantees that a group's deviation is at most this multiple of its error.
constexpr float MAX_DEVIATION_PER_ERROR = 2;

typedef enum ErrorMetric : uint8_t {
    METRIC_ERROR,     ///< `Node.error`
    METRIC_DEVIATION, ///< `Node.deviation`
} ErrorMetric;

/// A group's priority is its screen-space error divided by `pixel_error`.
typedef struct SelectionDef {
    const ViewFrustum* frustum;
    float pixel_error;
    float threshold;    ///< groups with a higher priority are selected
    uint32_t min_level; ///< groups below this level are never selected
    /// The minimum priority of a baked group in the frustum. If it is above `threshold`, baked groups are always
    /// refined, and are drawn only until the levels below them are resident.
    float min_baked_priority;
    ErrorMetric metric;
    /// May be null. Groups that it contains stay selected while their priority exceeds `hysteresis_threshold`.
    const struct Selection* previous;
    float hysteresis_threshold;
    const OcclusionBuffer* occlusion_buffer; ///< may be null
    float center_bias; ///< priorities are multiplied by up to `1 + center_bias`, at the center of the screen
    /// Any group in the frustum that one of these contains is selected too.
    const struct Selection* const* caster_selections;
    size_t caster_count;
} SelectionDef;

typedef struct TraversalState {
    uint32_t generation;           ///< the other fields are valid only if this equals the selection's
    uint32_t visited_parent_count; ///< parents that the traversal has continued through
    union {
        float priority;
        uint32_t priority_bits;
    };
} TraversalState;

/// A page or a block that should be loaded.
typedef struct LoadCandidate {
    ResourceKey key;
    float priority;
} LoadCandidate;

/// A zero-initialized selection is empty.
typedef struct Selection {
    ARRAY(uint32_t) nodes;               ///< in topological order: each follows all of its parents
    ARRAY(LoadCandidate) missing_blocks; ///< blocks that the traversal requires; there may be duplicates
    uint64_t triangle_count;             ///< the total of the pages whose priority is above 1
    uint32_t occluded_count;             ///< groups that would be selected if they were not occluded
    ARRAY(TraversalState) states;        ///< indexed by node
    uint32_t generation;
} Selection;

/// Replaces the contents of `selection`. The root is always selected, with infinite priority.
void selection_build(Selection* selection, const Graph* graph, const SelectionDef* def);

/// Returns zero if the node is not selected.
static inline float selection_get_priority(const Selection* selection, uint32_t node_index) {
    const TraversalState* states = selection->states.items;
    bool is_current = node_index < selection->states.count && states[node_index].generation == selection->generation;
    return is_current ? states[node_index].priority : 0;
}

void selection_destroy(Selection* selection);
