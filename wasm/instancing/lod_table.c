#include "instancing/lod_table.h"

// The ratio between the errors of adjacent classes. At this ratio, sharing a cut draws about 10% more triangles.
constexpr float CLASS_ERROR_RATIO = 1.2f;

// Limits the ratio between adjacent classes, because a wider gap may contain groups whose errors are not loaded yet.
constexpr float MAX_CLASS_ERROR_RATIO = 4;

// Only this many classes are fitted to the group errors. Most groups of finer classes are not in the initial directory.
constexpr uint32_t FITTED_CLASS_COUNT = 16;

// Returns the smallest group error in [error / CLASS_ERROR_RATIO, error). If there is none, returns the largest group
// error below that interval, or 0 if there is none either.
static float find_next_error(float error, const float* group_errors, size_t error_count) {
    float min_in_interval = error;
    float max_below_interval = 0;
    for (size_t i = 0; i < error_count; i++) {
        if (group_errors[i] >= error / CLASS_ERROR_RATIO)
            min_in_interval = MIN(min_in_interval, group_errors[i]);
        else
            max_below_interval = MAX(max_below_interval, group_errors[i]);
    }
    return min_in_interval < error ? min_in_interval : max_below_interval;
}

static void build_class_lookup(LodTable* table) {
    uint8_t lod_class = 1;
    for (int32_t index = 0; index < LOD_LOOKUP_LENGTH; index++) {
        // An entry must suffice for every size that maps to it, so it uses the size at which the next entry starts.
        int32_t size_bits = (index + 1 + LOD_LOOKUP_BIAS) << LOD_LOOKUP_SHIFT;
        float projected_size;
        memcpy(&projected_size, &size_bits, sizeof projected_size);
        while (lod_class < LOD_CLASS_COUNT && table->max_projected_sizes[lod_class] < projected_size)
            lod_class++;
        table->class_lookup[index] = lod_class;
    }
}

void lod_table_build(LodTable* table, float radius, const float* group_errors, size_t error_count) {
    float coarsest_error = find_next_error(INFINITY, group_errors, error_count);
    float error = coarsest_error > 0 ? coarsest_error : radius;
    table->max_projected_sizes[0] = 0;
    for (uint32_t lod_class = 1; lod_class <= LOD_CLASS_COUNT; lod_class++) {
        table->max_projected_sizes[lod_class] = radius / error;
        float next_error = lod_class < FITTED_CLASS_COUNT ? find_next_error(error, group_errors, error_count) : 0;
        error = next_error > 0 ? MAX(next_error, error / MAX_CLASS_ERROR_RATIO) : error / CLASS_ERROR_RATIO;
    }
    build_class_lookup(table);
}
