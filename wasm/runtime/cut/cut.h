// A cut is a set of clusters that covers the entire surface exactly once, using only resident pages.
//
// A group is open if it is selected, admitted and resident, and all of its parents are open. A cluster is in the cut if
// its own group is open and the group that produced it is not. The cut is therefore watertight whichever pages are
// resident.
#pragma once

#include "runtime/cut/selection.h"

/// The culling that a material permits.
typedef enum MaterialFlags : uint8_t {
    MATERIAL_SINGLE_SIDED = 1, ///< back faces have no effect on the frame
    MATERIAL_OPAQUE = 2,       ///< front faces hide everything behind them
    /// The vertex shader does not move vertices. TypeScript derives the view settings from it, and the core ignores it.
    MATERIAL_NO_VERTEX_DISPLACEMENT = 4,
    /// The material reads no UVs. The core checks only the last material, which in a baked build is the baked one.
    MATERIAL_NO_UVS = 8,
    ALL_MATERIAL_FLAGS = 15,
} MaterialFlags;

/// The culling result of up to four consecutive clusters of a page, which share a `ClusterQuad`.
typedef struct CutQuad {
    uint32_t node_index;
    uint16_t first_cluster, first_triangle;
    /// If all of the clusters are drawn with one material, as is usual, these describe them as a single draw range.
    /// Otherwise `range_triangle_count` is zero.
    uint16_t range_triangle_count, range_material_index;
    uint8_t drawn_mask; ///< a bit for each cluster
} CutQuad;

typedef struct CutNodeState {
    uint16_t open_parent_count;
    bool is_open;
} CutNodeState;

/// Counts of clusters that are in the cut but are not drawn.
typedef struct CulledCounts {
    uint32_t frustum_count, backface_count, occlusion_count;
} CulledCounts;

/// A zero-initialized cut is empty.
typedef struct Cut {
    ARRAY(uint32_t) open_nodes;     ///< their pages cannot be evicted
    ARRAY(CutQuad) quads;           ///< the quads that have a drawn cluster
    ARRAY(CutNodeState) states;     ///< indexed by node
    ARRAY(uint8_t) is_child_closed; ///< scratch space for the node that is being culled
    /// Open nodes that are entirely outside the frustum. Their clusters are not included in `culled_counts`.
    ARRAY(uint32_t) culled_nodes;
    /// The bounds of all culled nodes and clusters, packed together because every moving frame tests them again.
    ARRAY(ClusterQuad) culled_bounds;
    uint32_t culled_bounds_lane_count;
    CulledCounts culled_counts;
} Cut;

/// Which resident pages a cut may use.
typedef enum CutPagePolicy {
    CUT_USE_ADMITTED_PAGES,
    CUT_USE_ALL_RESIDENT_PAGES,
} CutPagePolicy;

typedef struct CullDef {
    const ViewFrustum* frustum;
    const MaterialFlags* material_flags; ///< indexed by material, or null to disable backface culling
    bool records_culled_bounds;          ///< required for `cut_has_newly_visible_clusters` and `culled_nodes`
} CullDef;

/// Determines which groups are open. No cluster is drawn until `cut_cull` is called.
void cut_build(Cut* cut, Graph* graph, const Selection* selection, CutPagePolicy policy);

/// Applies clip boxes, frustum culling and backface culling, and lists the remaining clusters in `cut->quads`.
void cut_cull(Cut* cut, const Graph* graph, const CullDef* def);

/// Removes occluded clusters from the result of `cut_cull`.
void cut_cull_occluded(Cut* cut, const Graph* graph, const OcclusionBuffer* buffer);

/// Returns whether a cluster that `cut_cull` removed may be visible in `frustum`.
bool cut_has_newly_visible_clusters(const Cut* cut, const ViewFrustum* frustum);

/// Closes every group.
void cut_clear(Cut* cut, Graph* graph);

void cut_destroy(Cut* cut, Graph* graph);

/// Returns false for `NO_NODE`.
ALWAYS_INLINE bool cut_is_open(const Cut* cut, uint32_t node_index) {
    return node_index < cut->states.count && cut->states.items[node_index].is_open;
}

static inline const ClusterQuad* cut_quad_get_bounds(const Graph* graph, const CutQuad* quad) {
    return &graph->nodes.items[quad->node_index].page->quads[quad->first_cluster / 4];
}

/// An iterator over the drawn clusters of a quad. Zero-initialize it, then call `cut_quad_next_cluster`.
typedef struct DrawnCluster {
    const PageCluster* record;
    const uint16_t* indices;
    uint32_t index, first_triangle; ///< both relative to the page
    uint32_t next_lane;
    uint32_t next_triangle_offset; ///< relative to the quad's first triangle
} DrawnCluster;

/// Advances `cluster` to the next drawn cluster of `quad`. Returns false if there is none.
static inline bool cut_quad_next_cluster(const CutQuad* quad, const DecodedPage* page, DrawnCluster* cluster) {
    while (quad->drawn_mask >> cluster->next_lane) {
        uint32_t lane = cluster->next_lane++;
        cluster->index = quad->first_cluster + lane;
        cluster->record = &decoded_page_get_clusters(page)[cluster->index];
        cluster->first_triangle = quad->first_triangle + cluster->next_triangle_offset;
        cluster->indices = decoded_page_get_indices(page, cluster->first_triangle);
        cluster->next_triangle_offset += cluster->record->triangle_count;
        if (quad->drawn_mask >> lane & 1)
            return true;
    }
    return false;
}
