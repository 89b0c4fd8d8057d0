// Requantizes the positions of a hierarchy, and recomputes its bounds so that they are tight and nested.
#pragma once

#include "storage/hierarchy.h"

/// Reduces a format 5 hierarchy to `position_bits` along its longest axis. The step grows by a power of two, so that
/// coarse levels keep their coarser grids. Nothing changes if `position_bits` is 0 or the grid has no more bits.
void requantize_hierarchy(Hierarchy* hierarchy, int position_bits, int thread_count);

/// Requantizes a hierarchy from `legacy_load_hierarchy` to at most `position_bits`, or keeps its step if that is 0. It
/// always moves the grid's origin to the minimum corner of the bounding box, and computes the bounds and the header's
/// size.
void requantize_legacy_hierarchy(Hierarchy* hierarchy, int position_bits, int thread_count);
