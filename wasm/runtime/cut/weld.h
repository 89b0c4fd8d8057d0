// Converts an entire cut to one indexed mesh, merging the vertices that are duplicated along page boundaries.
#pragma once

#include "runtime/cut/draw_list.h"

/// A zero-initialized mesh is empty.
typedef struct WeldedMesh {
    ARRAY(FloatVertex) vertices;
    Uint32Buffer words; ///< the end of each material's indices, followed by the indices
} WeldedMesh;

/// Which vertices are merged.
typedef enum WeldMode {
    WELD_ALL_ATTRIBUTES, ///< vertices that are equal in every attribute
    WELD_POSITIONS_ONLY, ///< vertices with equal positions, which also closes attribute seams
} WeldMode;

/// Welds the cut of a selection whose pages are all resident.
WeldedMesh weld_selection(Graph* graph, const Selection* selection, uint32_t material_count, WeldMode mode);

/// Leaves the mesh empty.
void welded_mesh_destroy(WeldedMesh* mesh);
