// Codes which vertices duplicate the position of an earlier vertex, as they do along a UV seam or a crease.
#pragma once

#include "codec/rans_coder.h"
#include "codec/traversal.h"

typedef enum SeamMode {
    SEAM_MODE_NONE,
    SEAM_MODE_CREASED, ///< Duplicates share a position.
    SEAM_MODE_SMOOTH,  ///< Duplicates share a position, and usually a normal.
    SEAM_MODE_COUNT,
} SeamMode;

/// Codes and returns `seam_mode`, and codes `position_remap`: for each vertex, the first vertex known to have its
/// position, which is usually itself. Only border vertices are coded as duplicates.
SeamMode code_seam_vertices(RansCoder* coder, Traversal* traversal, SeamMode seam_mode, uint16_t* position_remap);
