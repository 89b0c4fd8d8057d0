// Checks a decoded page against the header, its group's record, and the records of that group's children.
#pragma once

#include "storage/stored_build.h"

/// Checks the child index and material index of each cluster, and that each vertex is inside every box and sphere that
/// must contain it.
bool page_check(const StoredBuild* build, uint32_t group_index, const Page* page, Error* error);
