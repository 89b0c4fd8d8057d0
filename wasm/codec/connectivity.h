// Codes the connectivity of a page: the vertex indices of each triangle.
#pragma once

#include "codec/rans_coder.h"
#include "codec/traversal.h"

constexpr int NEW_VERTEX = 0xffff;

/// The third vertex of the triangle that is attached at a gate.
typedef struct Tip {
    uint32_t wedge;  ///< The wedge that the tip splits, or 0 if the front has not reached its fan.
    uint32_t vertex; ///< NEW_VERTEX, or the vertex index if an earlier fan has the same center.
    bool is_border;
    /// The number of uncoded triangles around the tip on the side of the gate's start, up to a border or the front.
    uint32_t before;
    /// The corresponding count on the side of the gate's end. It is 0 for a new fan without a border.
    uint32_t after;
} Tip;

/// The first edge of a connected component, which is a border edge if the component has any. For each end, `before` is
/// the triangle count of the entire fan.
typedef struct Seed {
    bool is_border;
    Tip ends[2];
} Seed;

/// Supplies the traversal with the connectivity of the page being encoded. `triangle_count` and `wedge_count` are the
/// numbers created so far.
typedef struct EncoderCallbacks EncoderCallbacks;
struct EncoderCallbacks {
    Seed (*find_seed)(EncoderCallbacks* callbacks, uint32_t triangle_count, uint32_t wedge_count);
    Tip (*find_tip)(EncoderCallbacks* callbacks, uint32_t triangle_count, uint32_t wedge_count, uint32_t gate);
};

/// Fills the arrays of `traversal`, whose counts must be set. `callbacks` is null when decoding. A decoded triangle may
/// repeat a vertex, so the caller must validate it.
void code_connectivity(RansCoder* coder, Traversal* traversal, EncoderCallbacks* callbacks);

void traversal_destroy(Traversal* traversal);
