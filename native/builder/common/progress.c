#include "builder/common/progress.h"

#include "base/memory.h"

// The triangles of all levels per source triangle: about 1 / (1 - 0.45), since each level keeps 45%.
constexpr double TOTAL_TRIANGLE_RATIO = 1.85;
// The expected work is an estimate, so only `progress_complete` reports more than this.
constexpr double MAX_ESTIMATED_FRACTION = 0.99;
constexpr double MIN_REPORTED_INCREMENT = 0.002;

void progress_init(Progress* progress, const BuildDef* def, uint32_t source_triangle_count) {
    double work_per_triangle = PROGRESS_CHUNKING + PROGRESS_CLUSTERING + TOTAL_TRIANGLE_RATIO * PROGRESS_GROUPING;
    *progress = (Progress){
        .callback = def->on_progress,
        .user_data = def->user_data,
        .expected_work = work_per_triangle * source_triangle_count,
    };
    pthread_mutex_init(&progress->mutex, nullptr);
}

static void report_fraction(Progress* progress, double fraction) {
    progress->reported_fraction = fraction;
    if (progress->callback)
        progress->callback(progress->user_data, fraction);
}

void progress_add(Progress* progress, ProgressStep step, size_t triangle_count) {
    pthread_mutex_lock(&progress->mutex);
    progress->completed_work += (double)triangle_count * step;
    double fraction = MIN(progress->completed_work / progress->expected_work, MAX_ESTIMATED_FRACTION);
    if (fraction >= progress->reported_fraction + MIN_REPORTED_INCREMENT)
        report_fraction(progress, fraction);
    pthread_mutex_unlock(&progress->mutex);
}

void progress_complete(Progress* progress) {
    report_fraction(progress, 1);
}

void progress_destroy(Progress* progress) {
    pthread_mutex_destroy(&progress->mutex);
}
