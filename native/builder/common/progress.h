// Sums the work that a build's threads complete, and reports it to the build's progress callback.
#pragma once

#include "builder/common/build_def.h"

#include <pthread.h>
#include <stddef.h>

/// The value of a step is its approximate relative time for one triangle. Grouping is repeated at every level.
typedef enum ProgressStep : uint8_t {
    PROGRESS_CHUNKING = 1,
    PROGRESS_CLUSTERING = 3,
    PROGRESS_GROUPING = 10,
} ProgressStep;

typedef struct Progress {
    void (*callback)(void* user_data, double fraction);
    void* user_data;
    pthread_mutex_t mutex;
    double completed_work, expected_work;
    double reported_fraction;
} Progress;

void progress_init(Progress* progress, const BuildDef* def, uint32_t source_triangle_count);

/// Records that `triangle_count` triangles have completed `step`. This function is thread-safe.
void progress_add(Progress* progress, ProgressStep step, size_t triangle_count);

/// Reports a fraction of 1.
void progress_complete(Progress* progress);

void progress_destroy(Progress* progress);
