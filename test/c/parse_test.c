// Tests the number parser and the triangulator against simple reference computations.
#include "input/parse/number.h"
#include "input/parse/triangulate.h"
#include "support/check.h"
#include "support/random.h"

#include <math.h>

static double parse_valid_number(const char* string) {
    StringView text = text_from_string(string);
    double value;
    CHECK_THAT(text_read_number(&text, &value), "\"%s\"", string);
    return value;
}

static void test_numbers_match_strtod() {
    Random random = {1};
    for (int i = 0; i < 100000; i++) {
        double significand = random_next_float(&random, -1, 1);
        double value = significand * pow(10, random_next_float(&random, -8, 9));
        int precision = 1 + (int)random_next_below(&random, 24);
        char string[64];
        (void)snprintf(string, sizeof string, i % 2 ? "%.*g" : "%+.*E", precision, value);
        double expected = strtod(string, nullptr);
        double tolerance = precision < 15 ? 0 : fabs(expected) * 0x1p-52;
        CHECK_NEAR(parse_valid_number(string), expected, tolerance);
    }
}

static void test_number_spellings_of_other_programs_are_accepted() {
    CHECK_EQ(parse_valid_number("-12,5"), -12.5);
    CHECK_EQ(parse_valid_number("\t.5"), 0.5);
    CHECK_EQ(parse_valid_number("5."), 5);
    CHECK_EQ(parse_valid_number("1e-400"), 0);
    CHECK_EQ(parse_valid_number("5400000.0005"), 5400000.0005);
    CHECK(isnan(parse_valid_number("-1.#IND00")));
    CHECK(isnan(parse_valid_number("-nan(ind)")));
}

static void test_invalid_numbers_are_rejected() {
    const char* strings[] = {"", "-", ".", "1e", "1,", "1,234.5", "1.2.3", "0x10", "12m"};
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        StringView text = text_from_string(strings[i]);
        double value;
        CHECK_THAT(!text_read_number(&text, &value), "\"%s\"", strings[i]);
    }
}

static double get_signed_area(const double* a, const double* b, const double* c) {
    return ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
}

// If the unsigned areas of the triangles add up to the polygon's area, they all have its winding and cover it exactly.
static void check_triangulation(const double (*positions)[3], uint32_t corner_count) {
    uint32_t* indices = ALLOCATE(uint32_t, 3 * (size_t)corner_count);
    triangulate_polygon(positions, corner_count, indices);
    double polygon_area = 0, triangle_area_sum = 0;
    for (uint32_t i = 2; i < corner_count; i++) {
        const uint32_t* triangle = indices + 3 * (size_t)(i - 2);
        polygon_area += get_signed_area(positions[0], positions[i - 1], positions[i]);
        triangle_area_sum +=
            fabs(get_signed_area(positions[triangle[0]], positions[triangle[1]], positions[triangle[2]]));
    }
    CHECK_LT(fabs(triangle_area_sum - fabs(polygon_area)), 1e-9 * triangle_area_sum);
    free(indices);
}

static void test_concave_polygons_are_covered_exactly() {
    constexpr uint32_t max_corner_count = 300;
    Random random = {2};
    for (uint32_t corner_count = 4; corner_count < max_corner_count; corner_count++) {
        double positions[max_corner_count][3];
        double winding = corner_count % 2 ? 1 : -1;
        for (uint32_t i = 0; i < corner_count; i++) {
            double angle = winding * 2 * M_PI * i / corner_count;
            double radius = random_next_float(&random, 0.05f, 1);
            memcpy(positions[i], (double[3]){radius * cos(angle), radius * sin(angle), 7}, sizeof positions[i]);
        }
        check_triangulation((const double (*)[3])positions, corner_count);
    }
}

static void test_polygon_with_bridge_to_hole_is_covered_exactly() {
    const double frame[][3] = {{0, 0}, {4, 0}, {4, 4}, {0, 4}, {0, 0}, {1, 1}, {1, 3}, {3, 3}, {3, 1}, {1, 1}};
    check_triangulation(frame, 10);
}

static void test_concave_quad_is_split_at_its_reflex_corner() {
    const double quad[][3] = {{0, 0}, {1, 1}, {2, 0}, {1, 3}};
    check_triangulation(quad, 4);
}

int main() {
    RUN(test_numbers_match_strtod);
    RUN(test_number_spellings_of_other_programs_are_accepted);
    RUN(test_invalid_numbers_are_rejected);
    RUN(test_concave_polygons_are_covered_exactly);
    RUN(test_polygon_with_bridge_to_hole_is_covered_exactly);
    RUN(test_concave_quad_is_split_at_its_reflex_corner);
}
