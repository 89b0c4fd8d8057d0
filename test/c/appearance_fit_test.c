// Tests the appearance fitter and the accumulated error on a colored height field.
#include "base/hash.h"
#include "builder/bake/accumulated_error.h"
#include "builder/build.h"
#include "builder/simplify/simplify.h"
#include "format/normal.h"
#include "support/check.h"

constexpr int CELLS_PER_SIDE = 40;
constexpr int CELL_STEPS = 256;
constexpr int SIDE_STEPS = CELLS_PER_SIDE * CELL_STEPS;

static const BuildHeader HEADER = {.grid.attributes = ATTRIBUTE_COLOR,
                                   .size_steps = {SIDE_STEPS, SIDE_STEPS, SIDE_STEPS}};

static Patch height_field, coarse;
static Simplifier* simplifier;
static AppearanceFitter* fitter;

// Builds a square with random heights, diagonal gray stripes and a locked boundary.
static void build_height_field(Patch* patch) {
    constexpr uint32_t row_stride = CELLS_PER_SIDE + 1;
    patch_reset(patch, (size_t)row_stride * row_stride);
    for (int y = 0; y <= CELLS_PER_SIDE; y++)
        for (int x = 0; x <= CELLS_PER_SIDE; x++) {
            uint8_t gray = (uint8_t)(128 + 80 * sinf(0.9f * (float)x + 0.5f * (float)y));
            int32_t noise = (int32_t)(hash_mix((uint64_t)y * SIDE_STEPS + (uint64_t)x) % (CELL_STEPS / 4));
            Vertex vertex = {{x * CELL_STEPS, y * CELL_STEPS, SIDE_STEPS / 2 + noise},
                             .color = {gray, gray, gray, UINT8_MAX}};
            normal_encode((Vec3){0.1f * sinf((float)x), 0.1f * sinf((float)y), 1}, 0, vertex.normal);
            uint64_t lock_token = x % CELLS_PER_SIDE == 0 || y % CELLS_PER_SIDE == 0;
            patch_add_vertex(patch, &vertex, 0, lock_token);
        }
    for (uint32_t y = 0; y < CELLS_PER_SIDE; y++)
        for (uint32_t x = 0; x < CELLS_PER_SIDE; x++) {
            uint32_t first = y * row_stride + x;
            patch_add_triangle(patch, first, first + 1, first + row_stride + 1);
            patch_add_triangle(patch, first, first + row_stride + 1, first + row_stride);
        }
}

static ClosestPoint find_closest_point(const Patch* patch, const int32_t position[3]) {
    BruteForceSearch search = {};
    brute_force_search_reset(&search, patch);
    ClosestPoint no_match = {.distance_squared = FLT_MAX};
    ClosestPoint match =
        brute_force_search_find(&search, no_match, patch_get_local_position(patch, position), 0, ANY_MATERIAL);
    brute_force_search_destroy(&search);
    return match;
}

// Interpolates in linear color space, as a GPU does.
static float sample_gray(const Patch* patch, const int32_t position[3]) {
    constexpr float gamma = 2.2f;
    ClosestPoint match = find_closest_point(patch, position);
    const uint32_t* corners = patch->indices.items + (size_t)match.triangle * 3;
    float linear = 0;
    for (size_t i = 0; i < 3; i++)
        linear += match.weights[i] * powf(patch->vertices[corners[i]].color[0], gamma);
    return powf(linear, 1 / gamma);
}

static float measure_squared_color_error(const Patch* patch) {
    float sum = 0;
    for (uint64_t i = 0; i < 1000; i++) {
        const int32_t position[3] = {(int32_t)(hash_mix(2 * i) % SIDE_STEPS),
                                     (int32_t)(hash_mix(2 * i + 1) % SIDE_STEPS), SIDE_STEPS / 2 + CELL_STEPS / 8};
        sum += powf(sample_gray(patch, position) - sample_gray(&height_field, position), 2);
    }
    return sum;
}

static void test_fitting_reduces_color_error_at_equal_triangle_count() {
    simplifier_simplify_patch(simplifier, &height_field, nullptr, &coarse);
    uint32_t unfitted_triangle_count = patch_get_triangle_count(&coarse);
    float unfitted_error = measure_squared_color_error(&coarse);
    simplifier_simplify_patch(simplifier, &height_field, fitter, &coarse);
    CHECK_EQ(patch_get_triangle_count(&coarse), unfitted_triangle_count);
    CHECK_LT(measure_squared_color_error(&coarse), 0.8f * unfitted_error);
}

static void test_fitting_preserves_boundary_and_inverts_no_triangle() {
    simplifier_simplify_patch(simplifier, &height_field, fitter, &coarse);
    for (uint32_t i = 0; i < height_field.vertex_count; i++) {
        if (!patch_is_locked(&height_field, i))
            continue;
        uint32_t coarse_index = patch_find_position(&coarse, height_field.vertices[i].position);
        CHECK_NE(coarse_index, NO_INDEX);
        CHECK_BYTES_EQ(&coarse.vertices[coarse_index], &height_field.vertices[i], sizeof(Vertex));
    }
    // An inverted triangle would overlap others, and make the projected area exceed that of the square.
    double projected_area = 0;
    for (size_t triangle = 0; triangle < patch_get_triangle_count(&coarse); triangle++)
        projected_area += fabsf(patch_get_triangle_normal(&coarse, triangle).z) / 2;
    CHECK_LT(fabs(projected_area / SIDE_STEPS / SIDE_STEPS - 1), 1e-4);
}

static float measure_distance_from_height_field(const Patch* patch) {
    float max_distance = 0;
    for (uint32_t i = 0; i < height_field.vertex_count; i++) {
        ClosestPoint match = find_closest_point(patch, height_field.vertices[i].position);
        max_distance = fmaxf(max_distance, sqrtf(match.distance_squared));
    }
    return max_distance;
}

static void test_accumulated_error_is_between_true_distance_and_sum_of_level_maxima() {
    constexpr size_t level_count = 4;
    BuildDef def = build_get_default_def();
    ClusterBuilder* cluster_builder = cluster_builder_create(&def);
    SpillContext spill_context = {.max_heap_bytes = SIZE_MAX};
    SpillStore* store = spill_store_create(&spill_context);
    ErrorAccumulator accumulator = {};
    Patch levels[level_count] = {};
    ClusterList clusters = {};
    const Cluster* members[256];
    float sum_of_maxima = 0, accumulated_error = 0;
    for (size_t level = 0; level < level_count; level++) {
        const Patch* fine = level ? &levels[level - 1] : &height_field;
        SimplificationError deviation = simplifier_simplify_patch(simplifier, fine, fitter, &levels[level]);
        size_t member_count = clusters.buffers.count;
        for (size_t i = 0; i < member_count; i++)
            members[i] = clusters.buffers.items[i].bytes;
        accumulated_error =
            error_accumulator_propagate(&accumulator, members, member_count, fine, &deviation, &levels[level])
                .max_distance;
        sum_of_maxima += deviation.distance;
        CHECK_GE(accumulated_error, 0.999f * measure_distance_from_height_field(&levels[level]));
        cluster_list_destroy(&clusters, store);
        clusters = cluster_builder_split_patch(cluster_builder, &levels[level], 0, level, store);
    }
    CHECK_LT(accumulated_error, sum_of_maxima);
    for (size_t level = 0; level < level_count; level++)
        patch_destroy(&levels[level]);
    cluster_list_destroy(&clusters, store);
    error_accumulator_destroy(&accumulator);
    spill_store_destroy(store);
    cluster_builder_destroy(cluster_builder);
}

int main() {
    BuildDef def = build_get_default_def();
    simplifier = simplifier_create(&HEADER, &def);
    fitter = appearance_fitter_create();
    build_height_field(&height_field);
    RUN(test_fitting_reduces_color_error_at_equal_triangle_count);
    RUN(test_fitting_preserves_boundary_and_inverts_no_triangle);
    RUN(test_accumulated_error_is_between_true_distance_and_sum_of_level_maxima);
    appearance_fitter_destroy(fitter);
    simplifier_destroy(simplifier);
    patch_destroy(&height_field);
    patch_destroy(&coarse);
}
