// Computes each cluster's bounding box and normal cone. They are not stored in a build, because computing them takes
// far less time than downloading them.
#pragma once

#include "runtime/directory/decoded_page.h"

/// Fills in `page->quads` from the page's clusters, indices and positions. The page must have a cluster. Edges are
/// scaled by `steps_per_unit`, so that cross products neither overflow nor underflow at any scale of the mesh.
void cluster_bounds_compute(DecodedPage* page, float steps_per_unit);
