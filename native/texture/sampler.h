// Samples colors from pyramid files, through a direct-mapped cache of their blocks.
#pragma once

#include "texture/pyramid.h"

#include <stdatomic.h>

/// A sampler is not thread-safe.
typedef struct Sampler Sampler;

/// If a file read fails, the sampler stores `errno` in `*read_errno` and continues with invalid colors.
Sampler* sampler_create(atomic_int* read_errno);
void sampler_destroy(Sampler* sampler);

/// Writes the bilinearly filtered color of mip level `level` at `position`, as sRGB values from 0 to 1. Positions
/// outside the image are clamped to its edge.
void sampler_read_bilinear(Sampler* sampler, const Pyramid* pyramid, int level, TexelPoint position, float color[3]);
