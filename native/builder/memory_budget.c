#include "builder/memory_budget.h"

#include "base/memory.h"
#include "base/parallel.h"

constexpr size_t MEGABYTE = 1 << 20;
// One chunk or batch with its scratch arrays, and the mapped part of the source that is being read.
constexpr size_t BYTES_PER_THREAD = 32 * MEGABYTE;
// Loading more clusters at one time is no faster.
constexpr size_t MAX_LOADED_BYTES_PER_THREAD = 16 * MEGABYTE;
constexpr size_t BYTES_PER_VERTEX = 5;    // Its owner chunk and its `is_usable` flag.
constexpr size_t BYTES_PER_TRIANGLE = 1;  // The samples, the bucket writers and the buckets' segment lists.
constexpr size_t BYTES_PER_CLUSTER = 120; // Its entries in two levels' lists, and its part of the group records.

// Fractions of the memory that remains after the fixed costs. They sum to less than 1, because the allocator does not
// return all freed memory to the system.
constexpr double SPILL_STORE_FRACTION = 0.6;
constexpr double LOADED_CLUSTER_FRACTION = 0.15;

// The error message adds this to the minimum, because the memory that the caller uses varies between runs.
constexpr double SUGGESTED_MARGIN_MEGABYTES = 4;

uint64_t memory_budget_get_min_bytes(const MeshSource* source, const BuildDef* def) {
    uint64_t cluster_count = source->triangle_count / (uint32_t)def->max_cluster_triangles;
    return BYTES_PER_THREAD + (uint64_t)source->vertex_count * BYTES_PER_VERTEX +
           (uint64_t)source->triangle_count * BYTES_PER_TRIANGLE + cluster_count * BYTES_PER_CLUSTER +
           source->heap_bytes + def->used_memory_bytes;
}

bool memory_budget_compute(MemoryBudget* budget, const MeshSource* source, const BuildDef* def, Error* error) {
    *budget = (MemoryBudget){parallel_resolve_thread_count(def->thread_count), SIZE_MAX, SIZE_MAX};
    if (def->max_memory_bytes == 0)
        return true;
    uint64_t min_bytes = memory_budget_get_min_bytes(source, def);
    if (def->max_memory_bytes < min_bytes)
        return set_error(error, "this mesh needs at least %.0fM of memory, but the limit is %.0fM. Raise --memory.",
                         (double)min_bytes / MEGABYTE + SUGGESTED_MARGIN_MEGABYTES,
                         (double)def->max_memory_bytes / MEGABYTE);

    // Additional threads may use up to two thirds of the memory above the minimum.
    uint64_t available_bytes = def->max_memory_bytes - min_bytes;
    uint64_t extra_thread_count = MIN((uint64_t)budget->thread_count - 1, available_bytes / 3 * 2 / BYTES_PER_THREAD);
    available_bytes -= extra_thread_count * BYTES_PER_THREAD;
    budget->thread_count = 1 + (int)extra_thread_count;
    budget->max_heap_bytes = (size_t)((double)available_bytes * SPILL_STORE_FRACTION);
    budget->max_loaded_bytes = MIN((size_t)((double)available_bytes * LOADED_CLUSTER_FRACTION),
                                   (size_t)budget->thread_count * MAX_LOADED_BYTES_PER_THREAD);
    return true;
}
