// Triangle adjacency of a patch. Half-edge `3 * t + k` runs from corner `k` of triangle `t` to the next corner.
#pragma once

#include "mesh/patch.h"

typedef enum AdjacencyMode : uint8_t {
    ADJACENCY_BY_POSITION, ///< Half-edges are matched by position, so triangles are adjacent across attribute seams.
    ADJACENCY_BY_VERTEX,   ///< Half-edges are matched by vertex index, so attribute seams are boundaries.
} AdjacencyMode;

/// A zero-initialized `Adjacency` is ready for use.
typedef struct Adjacency {
    IndexArray neighbors; ///< For each half-edge, the triangle on its other side, or `NO_INDEX`.

    // Scratch: each vertex has a linked list of the unpaired half-edges that start at it.
    IndexArray end_vertices, first_unpaired, next_unpaired;
} Adjacency;

/// Pairs opposite half-edges. At a non-manifold edge, they are paired in the order of the index buffer.
void adjacency_build(Adjacency* adjacency, const Patch* patch, AdjacencyMode mode);

void adjacency_destroy(Adjacency* adjacency);
