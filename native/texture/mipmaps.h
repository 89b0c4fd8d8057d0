// Builds mip levels in which the texels between an image's UV islands do not bleed into the islands.
#pragma once

#include "base/error.h"
#include "texture/coverage.h"

/// Computes the coarser levels in the file of `pyramid` from the covered texels only. It then fills the uncovered
/// texels of every level with the colors of nearby covered ones.
bool mipmaps_build(const Pyramid* pyramid, const Coverage* coverage, int thread_count, Error* error);
