// Runs the iterations of a loop on several threads.
#pragma once

#include <stddef.h>

/// Runs iteration `index`. `thread_index` is less than the thread count and unique among concurrent calls, so it can
/// select per-thread working memory.
typedef void ParallelTask(void* user_data, size_t index, int thread_index);

/// Returns `requested_count`, or if that is 0, the number of cores available to this process.
int parallel_resolve_thread_count(int requested_count);

/// Calls `task` for each index less than `count`, and returns when all calls have returned. Threads claim the indices
/// in increasing order.
void parallel_for(int thread_count, size_t count, ParallelTask* task, void* user_data);
