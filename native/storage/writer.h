// Writes a hierarchy as format 5's binary files.
#pragma once

#include "base/store.h"
#include "storage/hierarchy.h"
#include "storage/report.h"

/// Writes all files to `store`, the head file last, and fills `report`. It also sets the remaining fields of the
/// hierarchy's records and header.
bool hierarchy_write(Hierarchy* hierarchy, const Store* store, int thread_count, BuildReport* report, Error* error);
