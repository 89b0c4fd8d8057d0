// Divides a build's memory limit among its threads, its spill stores and the clusters that it loads.
#pragma once

#include "builder/common/build_def.h"
#include "input/mesh_source.h"

typedef struct MemoryBudget {
    int thread_count;        ///< The requested threads, or as many as fit.
    size_t max_heap_bytes;   ///< The limit on the data that the spill stores keep on the heap.
    size_t max_loaded_bytes; ///< The limit on the clusters that are loaded from a spill file at one time.
} MemoryBudget;

/// Returns the lowest `def->max_memory_bytes` that a build of `source` accepts.
uint64_t memory_budget_get_min_bytes(const MeshSource* source, const BuildDef* def);

/// Fails if the limit is below `memory_budget_get_min_bytes`.
bool memory_budget_compute(MemoryBudget* budget, const MeshSource* source, const BuildDef* def, Error* error);
