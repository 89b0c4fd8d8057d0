// Simplifies a patch without changing its locked positions, quantizes the result, and measures its error.
#pragma once

#include "builder/common/build_def.h"
#include "builder/simplify/appearance_fit.h"
#include "builder/simplify/error_estimator.h"
#include "format/header.h"

/// Scratch memory for one thread.
typedef struct Simplifier Simplifier;

/// `header` and `def` must outlive the simplifier.
Simplifier* simplifier_create(const BuildHeader* header, const BuildDef* def);
void simplifier_destroy(Simplifier* simplifier);

/// Fills `coarse` with about 45% of the triangles of `fine`, and with all of its locked positions and their lock
/// tokens. The other vertices are optimized, and quantized as coarsely as the simplification error allows. The returned
/// error includes that quantization. `fitter` is null unless `fine` is baked.
SimplificationError simplifier_simplify_patch(Simplifier* simplifier, const Patch* fine, AppearanceFitter* fitter,
                                              Patch* coarse);

/// Returns whether the last patch was simplified across UV or color seams.
bool simplifier_has_crossed_attribute_seams(const Simplifier* simplifier);

/// Simplifies `fine` toward `ratio` of its triangles, but to no fewer than `simplifier_simplify_patch` does. The result
/// replaces the source, so it stays on the finest grids and its error is not measured.
void simplifier_decimate_patch(Simplifier* simplifier, const Patch* fine, float ratio, Patch* coarse);
