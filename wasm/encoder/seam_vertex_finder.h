// Finds the border vertices of a page that duplicate an earlier position, for `code_seam_vertices`.
#pragma once

#include "codec/seam_vertices.h"

/// A zero-initialized finder is ready for use.
typedef struct SeamVertexFinder {
    ARRAY(uint16_t) position_remap;
    ARRAY(uint32_t) hash_table;
    ARRAY(uint16_t) border_vertices;
} SeamVertexFinder;

/// Fills `position_remap`, and returns the seam mode. If duplicates are too few to save bits, it returns SEAM_MODE_NONE
/// and the remap is the identity.
SeamMode seam_vertex_finder_find(SeamVertexFinder* finder, const Traversal* traversal, const Vertex* vertices);

void seam_vertex_finder_destroy(SeamVertexFinder* finder);
