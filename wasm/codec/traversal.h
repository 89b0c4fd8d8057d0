// A page in traversal order: the output of the connectivity pass, and the input of all later passes.
//
// The traversal grows a region of triangles, whose boundary is the front. The gate is the edge of the front at which
// the next triangle is attached, and the tip is that triangle's third vertex.
#pragma once

#include "base/memory.h"
#include "format/page.h"

/// Triangle indices start at 1. Index 0 is a placeholder for the triangle behind a seed edge, and for no triangle.
/// Corner `k` of triangle `t` has the index `4 * t + k`, which also identifies the opposite edge.
typedef struct TraversalTriangle {
    uint16_t vertices[3]; ///< The start and end of its gate, then its tip.
    uint16_t cluster;
} TraversalTriangle;

/// Classifies one end of a gate: either it is next to a border, or this many triangles remain around it.
typedef enum GateSide {
    SIDE_BORDER,
    SIDE_TWO, ///< The tip is then also adjacent to the next vertex along the front.
    SIDE_THREE,
    SIDE_MORE,
    SIDE_COUNT,
} GateSide;

/// Classifies the gate that produced a triangle. Values below GATE_SEED are `SIDE_COUNT * start_side + end_side`.
typedef enum GateKind {
    GATE_SEED = SIDE_COUNT * SIDE_COUNT, ///< The gate has no triangle behind it.
    GATE_CLOSING,                        ///< Two of the triangle's edges were already on the front.
} GateKind;

/// The previously coded triangles near a triangle, as corner indices: those behind its gate, and behind the front edges
/// before and after the gate.
typedef struct TriangleNeighbors {
    uint32_t gate, before, after;
    uint32_t kind; ///< A `GateKind`.
} TriangleNeighbors;

typedef enum StencilPoint {
    POINT_START,  ///< The start of the gate.
    POINT_BEFORE, ///< The vertex before the gate along the front.
    POINT_BEHIND_BEFORE,
    POINT_BEHIND, ///< The third vertex of the triangle behind the gate.
    POINT_END,
    POINT_AFTER,
    POINT_BEHIND_AFTER,
    STENCIL_POINT_COUNT,
} StencilPoint;

/// Classifies a stencil by which of its points, besides the gate's ends, are adjacent to the tip. A stencil is mirrored
/// if necessary, so that its start is the end with fewer remaining triangles.
typedef enum StencilShape {
    STENCIL_NOTCH,    ///< POINT_BEFORE and POINT_AFTER.
    STENCIL_CORNER,   ///< POINT_BEFORE, and three triangles remain at the gate's end.
    STENCIL_STEP,     ///< POINT_BEFORE, in every other case.
    STENCIL_OPEN,     ///< Neither.
    STENCIL_SEED,     ///< There is no gate, or no triangle behind it.
    STENCIL_ISOLATED, ///< The first vertex of a seed edge, which has no decoded neighbor.
} StencilShape;

/// The previously coded vertices from which a vertex is predicted.
typedef union Stencil {
    struct {
        uint16_t points[STENCIL_POINT_COUNT];
        uint8_t shape;
        uint8_t valence; ///< Zero on a border, otherwise clamped to [MIN_VALENCE, MAX_VALENCE].
    };
    uint64_t words[2];
} Stencil;

constexpr int MIN_VALENCE = 3;
constexpr int MAX_VALENCE = 9;

static inline bool stencil_is_on_border(const Stencil* stencil) {
    return stencil->valence == 0;
}

/// The uncoded triangles around a vertex between two edges of the front, or between one such edge and a border.
typedef struct Wedge {
    uint32_t previous, next; ///< The adjacent wedges along the front. Wedge 0 represents a border.
    uint32_t behind;         ///< The corner opposite the edge to `next`, on the coded side.
    int16_t remaining_count; ///< The number of uncoded triangles.
    uint16_t vertex;
} Wedge;

/// Links a border vertex to its neighbors along the border, and to its duplicates.
typedef union BoundaryLink {
    uint64_t sum; ///< The accumulator from which `neighbors` is derived.
    struct {
        uint16_t neighbors[2];   ///< The previous and the next vertex along the border.
        uint16_t next_duplicate; ///< The next vertex in the circular list of those at this position.
    };
} BoundaryLink;

/// The counts are inputs, and the arrays are reused between pages. A zero-initialized value is ready for use.
typedef struct Traversal {
    uint32_t vertex_count, triangle_count;
    ARRAY(TraversalTriangle) triangles;
    ARRAY(TriangleNeighbors) neighbors; ///< One for each triangle.
    ARRAY(Stencil) stencils;            ///< One for each vertex.
    ARRAY(BoundaryLink) boundary_links; ///< One for each vertex.
    ARRAY(Wedge) wedges;
    ARRAY(uint32_t) narrow_queue; ///< Wedges that had two triangles left when they were queued.
} Traversal;
