// Tests the coverage rasterizer, the mip level builder and the sampler.
#include "support/check.h"
#include "support/random.h"
#include "support/scratch.h"
#include "texture/mipmaps.h"
#include "texture/sampler.h"

#include <math.h>

// Neither dimension is a multiple of any block size.
constexpr int WIDTH = 203;
constexpr int HEIGHT = 277;
constexpr size_t FILE_HEADER_BYTES = 64;

static ScratchDirectory scratch;

// Returns the distance in texels from (x, y) to the nearest edge of a triangle, or a negative value outside it.
static double get_inside_distance(const TexelPoint corners[3], double x, double y) {
    double min_distance = INFINITY, max_distance = -INFINITY;
    for (int i = 0; i < 3; i++) {
        TexelPoint a = corners[i], b = corners[(i + 1) % 3];
        double signed_distance = ((b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x)) / hypotf(b.x - a.x, b.y - a.y);
        min_distance = fmin(min_distance, signed_distance);
        max_distance = fmax(max_distance, signed_distance);
    }
    return fmax(min_distance, -max_distance); // one term for each winding
}

static void test_triangle_marks_interior_texels_and_centroid_texel() {
    Random random = {1};
    for (int trial = 0; trial < 60; trial++) {
        float radius = trial % 2 ? 3 : 100;
        TexelPoint center = {random_next_float(&random, radius, WIDTH - radius),
                             random_next_float(&random, radius, HEIGHT - radius)};
        TexelPoint corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = (TexelPoint){center.x + random_next_float(&random, -radius, radius),
                                      center.y + random_next_float(&random, -radius, radius)};
        int centroid_x = (int)((corners[0].x + corners[1].x + corners[2].x) / 3);
        int centroid_y = (int)((corners[0].y + corners[1].y + corners[2].y) / 3);
        Coverage coverage = coverage_create(WIDTH, HEIGHT);
        coverage_mark_triangle(&coverage, corners);
        for (int y = 0; y < HEIGHT; y++) {
            uint8_t row_coverage[WIDTH];
            coverage_expand_row(&coverage, y, row_coverage);
            for (int x = 0; x < WIDTH; x++) {
                double distance = get_inside_distance(corners, x + 0.5, y + 0.5);
                if (x == centroid_x && y == centroid_y)
                    CHECK_EQ(row_coverage[x], UINT8_MAX);
                else if (!(fabs(distance) < 1e-3)) // a texel center on an edge may go either way
                    CHECK_EQ(row_coverage[x], distance > 0 ? UINT8_MAX : 0);
            }
        }
        coverage_destroy(&coverage);
    }
}

static void test_overlapping_and_repeated_triangles_mark_union_of_their_texels() {
    Random random = {2};
    Coverage actual = coverage_create(WIDTH, HEIGHT);
    uint64_t* expected_words = ALLOCATE_ZEROED(uint64_t, actual.word_count);
    for (int trial = 0; trial < 100; trial++) {
        TexelPoint corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = (TexelPoint){random_next_float(&random, 0, WIDTH), random_next_float(&random, 0, HEIGHT)};
        Coverage single = coverage_create(WIDTH, HEIGHT);
        coverage_mark_triangle(&single, corners);
        for (size_t i = 0; i < single.word_count; i++)
            expected_words[i] |= single.words[i];
        coverage_destroy(&single);
        for (int repeat = 0; repeat < 2; repeat++) {
            coverage_mark_triangle(&actual, corners);
            for (size_t i = 0; i < actual.word_count; i++)
                CHECK_EQ(actual.words[i], expected_words[i]);
        }
    }
    free(expected_words);
    coverage_destroy(&actual);
}

static const TexelPoint ISLAND[3] = {{-1, -1}, {WIDTH + 1, HEIGHT + 1}, {-1, HEIGHT + 1}};

// Builds the pyramid of an image that has the color (x, y / 2, 0) inside ISLAND, and is blue outside it.
static Pyramid build_island_pyramid(const char* file_name, int thread_count) {
    Coverage coverage = coverage_create(WIDTH, HEIGHT);
    coverage_mark_triangle(&coverage, ISLAND);
    size_t length = FILE_HEADER_BYTES + sizeof(Texel[HEIGHT][WIDTH]);
    uint8_t* bytes = ALLOCATE_ZEROED(uint8_t, length);
    Texel* texel = (Texel*)(bytes + FILE_HEADER_BYTES);
    for (int y = 0; y < HEIGHT; y++) {
        uint8_t row_coverage[WIDTH];
        coverage_expand_row(&coverage, y, row_coverage);
        for (int x = 0; x < WIDTH; x++)
            *texel++ = row_coverage[x] ? (Texel){{(uint8_t)x, (uint8_t)(y / 2), 0}} : (Texel){{0, 0, UINT8_MAX}};
    }
    Pyramid pyramid = pyramid_create(scratch_write_file(&scratch, file_name, bytes, length), WIDTH, HEIGHT);
    Error error;
    CHECK_THAT(mipmaps_build(&pyramid, &coverage, thread_count, &error), "%s", error.message);
    free(bytes);
    coverage_destroy(&coverage);
    return pyramid;
}

static void test_every_level_preserves_island_colors_and_excludes_gutter_color() {
    Pyramid pyramid = build_island_pyramid("island", 3);
    atomic_int read_errno = 0;
    Sampler* sampler = sampler_create(&read_errno);
    for (int level = 0; level < pyramid.level_count; level++) {
        float texel_size = (float)(1 << level);
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) {
                float color[3];
                sampler_read_bilinear(sampler, &pyramid, level, (TexelPoint){(float)x + 0.5f, (float)y + 0.5f}, color);
                CHECK_EQ(color[2], 0);
                if (get_inside_distance(ISLAND, x + 0.5, y + 0.5) >= 0.01)
                    CHECK_LT(hypotf(255 * color[0] - (float)x, 255 * color[1] - (float)y / 2), 1.5f * texel_size);
            }
    }
    CHECK_EQ(read_errno, 0);
    sampler_destroy(sampler);
}

static void test_truncated_file_is_reported() {
    Pyramid pyramid = pyramid_create(scratch_write_file(&scratch, "short", "short", 5), WIDTH, HEIGHT);
    Coverage coverage = coverage_create(WIDTH, HEIGHT);
    Error error;
    CHECK(!mipmaps_build(&pyramid, &coverage, 2, &error));
    CHECK_CONTAINS(error.message, pyramid.path);
    atomic_int read_errno = 0;
    Sampler* sampler = sampler_create(&read_errno);
    float color[3];
    sampler_read_bilinear(sampler, &pyramid, 0, (TexelPoint){1, 1}, color);
    CHECK_NE(read_errno, 0);
    sampler_destroy(sampler);
    coverage_destroy(&coverage);
}

int main() {
    scratch_create(&scratch);
    RUN(test_triangle_marks_interior_texels_and_centroid_texel);
    RUN(test_overlapping_and_repeated_triangles_mark_union_of_their_texels);
    RUN(test_every_level_preserves_island_colors_and_excludes_gutter_color);
    RUN(test_truncated_file_is_reported);
    scratch_destroy(&scratch);
}
