// Bakes the color maps of a patch into vertex colors. The result has no UV seams, so it can be simplified freely.
#pragma once

#include "texture/textures.h"

/// The error assigned to the color detail that a triangle loses is at most this fraction of its edge length. With the
/// default pixel error, a triangle at this limit is about two pixels wide.
constexpr float MAX_BLUR_PER_EDGE = 0.75f;

/// Working memory for one thread.
typedef struct Baker Baker;

/// `textures` must have its mip levels built, and must outlive the baker.
Baker* baker_create(Textures* textures, double uv_step);
void baker_destroy(Baker* baker);

typedef enum BakeRequirement {
    BAKE_IMPOSSIBLE, ///< no triangle can be baked
    BAKE_OPTIONAL,
    BAKE_REQUIRED, ///< some triangles are already baked, or most positions are on UV seams
} BakeRequirement;

BakeRequirement baker_get_requirement(const Baker* baker, const Patch* patch);

/// Fills `baked` with the triangles, positions and lock tokens of `patch`. The triangles that can be baked get their
/// baked material, one color at each position, and zero UVs. Returns the error, in grid steps, of losing the texture
/// detail within the triangles.
float baker_bake_patch(Baker* baker, const Patch* patch, Patch* baked);
