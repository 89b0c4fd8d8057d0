// Optimizes the colors, positions and diagonals of a simplified baked patch, so that it looks like the finer patch.
#pragma once

#include "builder/simplify/edge_collapse.h"

/// The fitter does not change the color of a vertex that has any of these flags.
constexpr int FIXED_COLOR_FLAGS = VERTEX_LOCKED | VERTEX_MATERIAL_SEAM | VERTEX_ATTRIBUTE_SEAM;

/// Working memory for one thread.
typedef struct AppearanceFitter AppearanceFitter;

AppearanceFitter* appearance_fitter_create();
void appearance_fitter_destroy(AppearanceFitter* fitter);

/// Modifies `result`, the simplification of `fine`. Locked vertices, the boundary and the triangle count are preserved.
void appearance_fitter_fit_patch(AppearanceFitter* fitter, const Patch* fine, const PatchAnalysis* vertex_flags,
                                 CollapseResult* result);
