#include "mesh/surface_distance.h"

#include "base/hash.h"

constexpr int HAUSDORFF_SAMPLE_COUNT = SURFACE_SAMPLE_COUNT / 16;
// This is added to every triangle's sampling weight, so that a surface without area is sampled too.
constexpr double MIN_SAMPLING_WEIGHT = 1e-30;

typedef enum Direction : uint8_t {
    COARSE_TO_SOURCE,
    SOURCE_TO_COARSE,
} Direction;

typedef enum ProbeKind : uint8_t {
    PROBE_SAMPLE,  // The point contributes to all statistics.
    PROBE_MAXIMUM, // The point contributes only to the two maxima.
} ProbeKind;

typedef struct Measurement {
    const TriangleBvh *source, *coarse;
    const DeclaredErrors* declared;
    size_t samples_per_surface;
    uint32_t hints[2]; // For each `Direction`, the triangle that the last query found.
    SurfaceDistances result;
    ARRAY(float) sample_distances;
    size_t within_count; // The number of samples within their declared error.
} Measurement;

static const TriangleBvh* get_target_surface(const Measurement* measurement, Direction direction) {
    return direction == SOURCE_TO_COARSE ? measurement->coarse : measurement->source;
}

static float get_declared_error(const Measurement* measurement, uint32_t coarse_triangle) {
    return measurement->declared ? measurement->declared->triangle_errors[coarse_triangle] : INFINITY;
}

// Measures the distance from `point`, which lies on `triangle` of one surface, to the other surface.
static void probe_point(Measurement* measurement, Direction direction, uint32_t triangle, Vec3 point, ProbeKind kind) {
    SurfaceDistances* result = &measurement->result;
    const DeclaredErrors* declared = measurement->declared;
    uint32_t* hint = &measurement->hints[direction];
    NearestTriangle nearest = triangle_bvh_find_nearest(get_target_surface(measurement, direction), point, *hint);
    *hint = nearest.triangle;

    uint32_t coarse_triangle = direction == SOURCE_TO_COARSE ? nearest.triangle : triangle;
    float ratio = nearest.distance / get_declared_error(measurement, coarse_triangle);
    float max_accepted_ratio = kind == PROBE_SAMPLE ? 1 : MAX(result->max_error_ratio, 1);
    if (direction == SOURCE_TO_COARSE && ratio > max_accepted_ratio && declared && declared->get_point_error)
        ratio = fminf(ratio, nearest.distance / declared->get_point_error(declared->user_data, point));
    result->max = MAX(result->max, nearest.distance);
    result->max_error_ratio = MAX(result->max_error_ratio, ratio);
    if (kind == PROBE_SAMPLE) {
        ARRAY_PUSH(measurement->sample_distances, nearest.distance);
        measurement->within_count += ratio <= 1;
    }
}

// Returns a + u * (b - a) + v * (c - a).
static Vec3 interpolate_position(const TriangleBvh* bvh, uint32_t triangle, float u, float v) {
    Vec3 a = triangle_bvh_get_corner(bvh, triangle, 0);
    Vec3 ab = vec3_sub(triangle_bvh_get_corner(bvh, triangle, 1), a);
    Vec3 ac = vec3_sub(triangle_bvh_get_corner(bvh, triangle, 2), a);
    return vec3_add(a, vec3_add_scaled(vec3_scale(ab, u), ac, v));
}

// Returns a uniformly distributed point on `triangle` that depends only on `seed`.
static Vec3 get_random_point(const TriangleBvh* bvh, uint32_t triangle, uint64_t seed) {
    uint64_t bits = hash_mix(seed);
    float u = (float)(bits >> 40) * 0x1p-24f;
    float v = (float)(bits & 0xffffff) * 0x1p-24f;
    if (u + v > 1)
        return interpolate_position(bvh, triangle, 1 - u, 1 - v);
    return interpolate_position(bvh, triangle, u, v);
}

static double get_sampling_weight(const TriangleBvh* bvh, uint32_t triangle) {
    Vec3 normal =
        triangle_get_area_normal(triangle_bvh_get_corner(bvh, triangle, 0), triangle_bvh_get_corner(bvh, triangle, 1),
                                 triangle_bvh_get_corner(bvh, triangle, 2));
    return MIN_SAMPLING_WEIGHT + vec3_length(normal);
}

// Takes samples at equal intervals of cumulative area. Triangles are visited in BVH order, so that the result of each
// query is a good hint for the next.
static void sample_surface(Measurement* measurement, Direction direction) {
    const TriangleBvh* bvh = direction == SOURCE_TO_COARSE ? measurement->source : measurement->coarse;
    double total_weight = 0;
    for (uint32_t t = 0; t < bvh->triangle_count; t++)
        total_weight += get_sampling_weight(bvh, t);

    double cumulative_weight = 0;
    size_t sample_count = 0;
    for (size_t i = 0; i < bvh->triangle_count; i++) {
        uint32_t triangle = bvh->triangle_order[i];
        cumulative_weight += get_sampling_weight(bvh, triangle);
        while (((double)sample_count + 0.5) * total_weight <
               cumulative_weight * (double)measurement->samples_per_surface) {
            sample_count++;
            probe_point(measurement, direction, triangle, get_random_point(bvh, triangle, sample_count), PROBE_SAMPLE);
        }
    }
}

// Returns the largest distance at `coarse_triangle` that raises neither `max` nor `max_error_ratio`.
static float get_tolerance(const Measurement* measurement, uint32_t coarse_triangle) {
    const SurfaceDistances* result = &measurement->result;
    if (!measurement->declared)
        return result->max;
    return MIN(result->max, result->max_error_ratio * get_declared_error(measurement, coarse_triangle));
}

// Most points are so close to the first triangle tested that they cannot raise a maximum, and need no exact query.
static void update_maxima(Measurement* measurement, Direction direction, uint32_t triangle, Vec3 point) {
    bool is_from_source = direction == SOURCE_TO_COARSE;
    uint32_t* hint = &measurement->hints[direction];
    float tolerance = get_tolerance(measurement, is_from_source ? *hint : triangle);
    NearestTriangle found =
        triangle_bvh_find_within(get_target_surface(measurement, direction), point, *hint, tolerance);
    *hint = found.triangle;
    if (found.distance > get_tolerance(measurement, is_from_source ? found.triangle : triangle))
        probe_point(measurement, direction, triangle, point, PROBE_MAXIMUM);
}

static void probe_source_vertices(Measurement* measurement) {
    const TriangleBvh* source = measurement->source;
    bool* is_visited = ALLOCATE_ZEROED(bool, source->vertex_count);
    for (size_t i = 0; i < 3 * source->triangle_count; i++) {
        uint32_t triangle = source->triangle_order[i / 3];
        uint32_t vertex = source->indices[3 * (size_t)triangle + i % 3];
        if (is_visited[vertex])
            continue;
        is_visited[vertex] = true;
        update_maxima(measurement, SOURCE_TO_COARSE, triangle, source->positions[vertex]);
    }
    free(is_visited);
}

static void probe_coarse_centroids(Measurement* measurement) {
    const TriangleBvh* coarse = measurement->coarse;
    for (size_t i = 0; i < coarse->triangle_count; i++) {
        uint32_t triangle = coarse->triangle_order[i];
        Vec3 centroid = interpolate_position(coarse, triangle, 1 / 3.0f, 1 / 3.0f);
        update_maxima(measurement, COARSE_TO_SOURCE, triangle, centroid);
    }
}

static int compare_floats(const void* a, const void* b) {
    float left = *(const float*)a;
    float right = *(const float*)b;
    return (left > right) - (left < right);
}

static SurfaceDistances run_measurement(Measurement measurement) {
    sample_surface(&measurement, SOURCE_TO_COARSE);
    sample_surface(&measurement, COARSE_TO_SOURCE);
    probe_source_vertices(&measurement);
    probe_coarse_centroids(&measurement);

    SurfaceDistances result = measurement.result;
    float* distances = measurement.sample_distances.items;
    size_t count = measurement.sample_distances.count;
    if (count > 0) {
        qsort(distances, count, sizeof *distances, compare_floats);
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += distances[i];
        result.mean = (float)(sum / (double)count);
        result.p50 = distances[count / 2];
        result.p95 = distances[count * 95 / 100];
        result.within_fraction = (float)measurement.within_count / (float)count;
    }
    free(distances);
    return result;
}

SurfaceDistances surface_distance_measure(const TriangleBvh* source, const TriangleBvh* coarse,
                                          const DeclaredErrors* declared) {
    return run_measurement((Measurement){
        .source = source, .coarse = coarse, .declared = declared, .samples_per_surface = SURFACE_SAMPLE_COUNT});
}

float surface_distance_estimate_hausdorff(const TriangleBvh* source, const TriangleBvh* coarse) {
    Measurement measurement = {.source = source, .coarse = coarse, .samples_per_surface = HAUSDORFF_SAMPLE_COUNT};
    return run_measurement(measurement).max;
}
