// Chooses the stencil weights that best predict a page's positions.
#pragma once

#include "codec/stencil.h"

/// Returns fitted weights for each shape for which they save more bits than they cost, and the defaults for the others.
/// `positions` has one element for each vertex of `traversal`.
StencilWeights fit_stencil_weights(const Traversal* traversal, const f32x4* positions);
