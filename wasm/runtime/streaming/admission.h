// Admission control: decides which of an asset's load candidates fit its page limit and the memory budget.
//
// A parent's priority is never lower than its children's, so the groups above any priority threshold can all be open,
// and they form the cut for a uniformly larger error. The threshold is read from a histogram of the candidate bytes of
// all assets in the context. A small budget therefore coarsens everything evenly, and the result depends only on the
// views.
//
// An update is `admission_begin_update`, then a call for each candidate, then `admission_end_update`.
#pragma once

#include "runtime/streaming/asset.h"

/// Removes all candidates.
void admission_begin_update(Asset* asset);

/// Adds a candidate, or raises its priority if it is already one. Add parents before their children.
void admission_add_candidate(Asset* asset, LoadCandidate candidate);

/// Adds a page as a candidate, and counts one more view that will draw it.
void admission_add_view_page(Asset* asset, uint32_t node_index, float priority);

/// Leaves `Resource.priority` nonzero for exactly the admitted candidates.
void admission_end_update(Asset* asset);

/// Returns whether the budget, or the demand of other assets, has changed this asset's threshold since its last update.
bool admission_is_outdated(const Asset* asset);

/// Returns whether the last update rejected any candidate.
static inline bool admission_is_limited(const Asset* asset) {
    return asset->admission.max_rejected_priority > 0;
}

/// Returns the number of admitted pages and blocks that are in `state`.
uint32_t admission_count_resources(const Asset* asset, ResourceState state);
