// Codes the quantization shifts of each vertex.
#pragma once

#include "codec/rans_coder.h"
#include "codec/traversal.h"

/// Codes `shifts` of each of `vertices`. When decoding, they must be zero on entry. `zone_masks` is scratch memory with
/// one element for each vertex.
void code_quantization_shifts(RansCoder* coder, const Traversal* traversal, const PageCluster* clusters,
                              uint32_t* zone_masks, Vertex* vertices);
