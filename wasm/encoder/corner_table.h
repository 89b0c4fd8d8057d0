// A corner table of the page being encoded. It answers the traversal's queries about connectivity, and records the
// order in which the traversal visits triangles and vertices.
#pragma once

#include "codec/connectivity.h"

typedef struct EdgeSlot {
    uint32_t key;      ///< The edge's two vertex indices, with the smaller in the high 16 bits.
    uint32_t unpaired; ///< An unpaired half-edge as `start_vertex << 16 | opposite_corner`, or UINT32_MAX.
} EdgeSlot;

/// The two ways to rotate around a vertex from one of its corners.
typedef enum SwingDirection {
    SWING_INCOMING, ///< Across the edge that ends at the vertex.
    SWING_OUTGOING, ///< Across the edge that starts at the vertex.
} SwingDirection;

/// A corner is an index into the page's `indices`, unless it is called a traversal corner. A zero-initialized table is
/// ready for use.
typedef struct CornerTable {
    EncoderCallbacks callbacks;
    const Page* page;
    const Traversal* traversal;
    ARRAY(EdgeSlot) edges;     ///< An open-addressing hash table.
    ARRAY(uint32_t) opposites; ///< For each corner, the corner on the other side of its opposite edge.
    /// For each `SwingDirection` and corner, the corner at the same vertex in the adjacent triangle.
    ARRAY(uint32_t) swings[2];
    /// For each corner whose opposite edge is on the front, the wedge at which that edge starts.
    ARRAY(uint32_t) gate_wedges;
    ARRAY(uint8_t) is_reached; ///< For each corner, whether the front has reached its fan.
    /// For each traversal corner, the corner on the other side of its opposite edge.
    ARRAY(uint32_t) input_corners;
    ARRAY(uint32_t) triangle_remap;        ///< For each triangle, its index in the traversal, or 0 if it has none yet.
    ARRAY(uint32_t) vertex_remap;          ///< For each vertex, its index in the traversal.
    uint32_t vertex_count, triangle_count; ///< The numbers of vertices and triangles that are remapped so far.
    uint32_t seed_cursor;
} CornerTable;

/// Encodes the connectivity of `page`, which must have triangles. Fills `traversal`, `triangle_remap` and
/// `vertex_remap`.
void corner_table_encode(CornerTable* table, const Page* page, RansCoder* coder, Traversal* traversal);

void corner_table_destroy(CornerTable* table);
