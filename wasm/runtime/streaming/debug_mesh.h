// Builds a non-indexed copy of a view's drawn triangles, colored by cluster or by level. A shader cannot do this,
// because clusters share vertices in the arena.
#pragma once

#include "runtime/streaming/view.h"

/// These are the values of the public setting `debugColour`.
typedef enum DebugColor {
    DEBUG_COLOR_BY_CLUSTER = 1,
    DEBUG_COLOR_BY_LEVEL = 2,
} DebugColor;

/// Replaces `output` with the position of every triangle corner, followed by a linear RGBA8 color for each.
void debug_mesh_build(const View* view, DebugColor mode, ByteBuffer* output);
