// Loads a stored build back into a `Hierarchy`.
#pragma once

#include "storage/hierarchy.h"
#include "storage/stored_build.h"

/// `builder_build_hierarchy` must have passed `directory_check`. If `spill` is null, all pages stay on the heap. Call
/// `hierarchy_destroy` afterward, even on failure.
bool stored_hierarchy_load(const StoredBuild* build, int thread_count, SpillContext* spill, Hierarchy* hierarchy,
                           Error* error);
