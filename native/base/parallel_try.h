// A parallel loop whose iterations can fail.
#pragma once

#include "base/error.h"

#include <stddef.h>

/// A `ParallelTask` that returns false and sets `error` on failure.
typedef bool FallibleTask(void* user_data, size_t index, int thread_index, Error* error);

/// Runs a loop as `parallel_for` does, but skips the indices above one that has failed. It reports the error of the
/// lowest failing index, so the message does not depend on `thread_count`.
bool parallel_try_for(int thread_count, size_t count, FallibleTask* task, void* user_data, Error* error);
