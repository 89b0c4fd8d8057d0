// Tests that the readers interpret files as their exporters mean them, and recognize truncated ones.
#include "support/check.h"
#include "support/parsed.h"

#include <math.h>
#include <string.h>

// Two quads that meet at 90° along the vertices 2 and 3. The first faces +z and the second -x.
#define FOLD_VERTICES "v -1 0 0\nv 0 0 0\nv 0 1 0\nv -1 1 0\nv 0 0 1\nv 0 1 1\n"
#define FIRST_QUAD "f 2 3 4 1\n"
#define SECOND_QUAD "f 2 5 6 3\n"
#define PLY_COLORS "property uchar red\nproperty uchar green\nproperty uchar blue\n"
#define STL_FACET "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 1 1 0\nendloop\nendfacet\n"

static ParsedFile parse_bytes(const char* format_name, const char* bytes, size_t length) {
    check_block_size_independence(bytes, length, (ParseOptions){.format_name = format_name, .thread_count = 3});
    return parsed_file_create(bytes, length, (ParseOptions){.format_name = format_name});
}

static ParsedFile parse_valid_text(const char* format_name, const char* text) {
    ParsedFile parsed = parse_bytes(format_name, text, strlen(text));
    CHECK_THAT(parsed.is_read, "%s", parsed.error.message);
    return parsed;
}

static bool contains_text(const NameList* list, const char* text) {
    for (size_t i = 0; i < list->count; i++)
        if (strstr(list->items[i], text))
            return true;
    return false;
}

// Checks the normal of every corner of the first `triangle_count` triangles that is at the origin.
static void check_normal_at_origin(const char* text, size_t triangle_count, double x, double z) {
    ParsedFile parsed = parse_valid_text("obj", text);
    size_t checked_count = 0;
    for (size_t i = 0; i < 3 * triangle_count; i++) {
        const SourceVertex* corner = &parsed.corners[i];
        if (corner->position[0] != 0 || corner->position[1] != 0 || corner->position[2] != 0)
            continue;
        CHECK_NEAR(corner->normal[0], x, 1e-6);
        CHECK_NEAR(corner->normal[1], 0, 1e-6);
        CHECK_NEAR(corner->normal[2], z, 1e-6);
        checked_count++;
    }
    CHECK_GT(checked_count, 0);
    parsed_file_destroy(&parsed);
}

static void test_obj_smoothing_groups_determine_missing_normals() {
    double diagonal = sqrt(0.5);
    check_normal_at_origin(FOLD_VERTICES FIRST_QUAD SECOND_QUAD, 4, 0, 0);
    check_normal_at_origin(FOLD_VERTICES "s 1\n" FIRST_QUAD SECOND_QUAD, 4, -diagonal, diagonal);
    check_normal_at_origin(FOLD_VERTICES "s on\n" FIRST_QUAD "s off\ng b\ns 1\n" SECOND_QUAD, 4, -diagonal, diagonal);
    check_normal_at_origin(FOLD_VERTICES "s 1\n" FIRST_QUAD "s 2147483648\n" SECOND_QUAD, 2, 0, 1);
    check_normal_at_origin(FOLD_VERTICES "s off\n" FIRST_QUAD SECOND_QUAD, 2, 0, 1);
    check_normal_at_origin(FOLD_VERTICES "s 0\n" SECOND_QUAD FIRST_QUAD, 2, -1, 0);
    check_normal_at_origin(FOLD_VERTICES "vn 1 0 0\ns 1\nf 2//1 3//1 4//1\n" SECOND_QUAD, 1, 1, 0);
    check_normal_at_origin(FOLD_VERTICES "vn 1 0 0\ns 1\n" SECOND_QUAD "f 2//1 3//1 4//1\n", 2, -1, 0);
}

static void test_obj_duplicate_vertices_are_smooth_only_at_shallow_angles() {
    check_normal_at_origin(FOLD_VERTICES "v 0 0 0\nv 0 1 0\ns 1\n" FIRST_QUAD "f 7 5 6 8\n", 2, 0, 1);
    check_normal_at_origin(FOLD_VERTICES "v 0 0 0\nv 1 0 1\nv 1 1 1\nv 0 1 0\ns 1\n" FIRST_QUAD "f 7 8 9 10\n", 4,
                           -sin(atan(1) / 2), cos(atan(1) / 2));
}

static void test_obj_flat_polygon_has_one_normal() {
    ParsedFile parsed = parse_valid_text("obj", "v 0 0 0\nv 1 0 0\nv 1 1 0.2\nv 0 1 0\ns off\nf 1 2 3 4\n");
    CHECK_GT(parsed.corners[0].normal[2], 0.9);
    for (size_t i = 1; i < 6; i++)
        CHECK_BYTES_EQ(parsed.corners[i].normal, parsed.corners[0].normal, sizeof parsed.corners->normal);
    parsed_file_destroy(&parsed);
}

static void test_obj_flat_shading_of_dense_mesh_is_omitted() {
    static const char HEADER[] = FOLD_VERTICES "s off\n";
    constexpr size_t face_count = 10'001;
    size_t header_length = strlen(HEADER), face_length = strlen(FIRST_QUAD);
    char* text = ALLOCATE_ZEROED(char, header_length + face_count * face_length + 1);
    memcpy(text, HEADER, header_length + 1);
    for (size_t i = 0; i < face_count; i++)
        memcpy(text + header_length + i * face_length, FIRST_QUAD, face_length + 1);
    ParsedFile parsed = parse_valid_text("obj", text);
    CHECK_EQ(parsed.file.source.vertex_count, 6);
    CHECK_EQ(parsed.corners[0].normal[2], 0);
    CHECK(contains_text(&parsed.file.ignored_features, "s off"));
    parsed_file_destroy(&parsed);
    free(text);
}

static void test_obj_truncation_is_an_error_or_a_warning() {
    typedef enum Outcome {
        ACCEPTED,
        WARNING,
        REJECTED
    } Outcome;
    static const struct {
        const char* faces;
        Outcome expected;
    } CASES[] = {
        {"f 10 11 12\n", ACCEPTED},       {"f 16 17 18", ACCEPTED},
        {"f 17 18 1", ACCEPTED},          {"f 1 2 3\nl 17 18", ACCEPTED},
        {"f 10 11 12", WARNING},          {"f 16 17 18\nv 1 2 3", WARNING},
        {"f 9 10 1\nf 10 11 1", WARNING}, {"f 9 10 12\nf 10 11 1", REJECTED},
        {"f 10 11 1", REJECTED},          {"f 1 2 3\nf 10 11 ", REJECTED},
        {"f 16 17 18 \\", REJECTED},      {"vt 0 0\nf 16/1 17/1 18/", REJECTED},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        char text[512];
        int length = snprintf(text, sizeof text, FOLD_VERTICES FOLD_VERTICES FOLD_VERTICES "%s", CASES[i].faces);
        ParsedFile parsed = parse_bytes("obj", text, (size_t)length);
        Outcome outcome = contains_text(&parsed.file.warnings, "looks truncated") ? WARNING : ACCEPTED;
        if (!parsed.is_read) {
            CHECK_CONTAINS(parsed.error.message, "truncated");
            outcome = REJECTED;
        }
        CHECK_THAT(outcome == CASES[i].expected, "\"%s\": expected %d, got %d", CASES[i].faces, CASES[i].expected,
                   outcome);
        parsed_file_destroy(&parsed);
    }
}

static void test_ply_colors_come_from_the_element_that_carries_them() {
    static const struct {
        const char *vertex_color, *last_vertex_color, *face_colors[2];
        uint8_t expected_color[4];
        const char* expected_omission;
    } CASES[] = {
        {"255 255 255", "255 255 255", {"200 60 30", "30 60 200"}, {200, 60, 30, 255}, "vertex property \"red\""},
        {"192 192 192", "192 192 192", {"200 60 30", "200 60 30"}, {200, 60, 30, 255}, "vertex property \"red\""},
        {"10 20 30", "10 20 30", {"255 255 255", "255 255 255"}, {10, 20, 30, 255}, "face property \"red\""},
        {"10 20 30", "10 20 31", {"200 60 30", "30 60 200"}, {10, 20, 30, 255}, "face property \"red\""},
        {"10 20 30 255", "10 20 31 255", {"0 0 0", "0 0 0"}, {10, 20, 30, 255}, "values on vertex lines"},
        {"5 5 5", "5 5 5", {"200 60 30 255", "30 60 200 255"}, {200, 60, 30, 255}, "values on face lines"},
        {"5 5 5", "5 5 5", {"9 1 1 1 1 1 1 1 1 1", "9 1 1 1 1 1 1 1 1 1"}, {5, 5, 5, 255}, "face property \"red\""},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        char text[1024];
        const char* color = CASES[i].vertex_color;
        (void)snprintf(
            text, sizeof text,
            "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n" PLY_COLORS
            "element face 2\nproperty list uchar int vertex_indices\n" PLY_COLORS
            "end_header\n0 0 0 %s\n1 0 0 %s\n1 1 0 %s\n0 1 0 %s\n3 0 1 2 %s\n3 0 2 3 %s\n",
            color, color, color, CASES[i].last_vertex_color, CASES[i].face_colors[0], CASES[i].face_colors[1]);
        ParsedFile parsed = parse_valid_text("ply", text);
        CHECK_EQ(parsed.triangle_count, 2);
        CHECK_BYTES_EQ(parsed.corners[0].color, CASES[i].expected_color, 4);
        CHECK_THAT(contains_text(&parsed.file.ignored_features, CASES[i].expected_omission), "case %zu", i);
        parsed_file_destroy(&parsed);
    }
}

static void test_ascii_stl_with_control_characters_is_read_as_text() {
    static const char TEXT[] = "solid part\0\0\x01\n" STL_FACET "endsolid part\n\x1a\n\0\0";
    ParsedFile parsed = parse_bytes("stl", TEXT, sizeof TEXT - 1);
    CHECK_THAT(parsed.is_read, "%s", parsed.error.message);
    CHECK_EQ(parsed.triangle_count, 1);
    parsed_file_destroy(&parsed);

    parsed = parse_bytes("stl", TEXT, 90);
    CHECK(!parsed.is_read);
    CHECK_CONTAINS(parsed.error.message, ", line ");
    parsed_file_destroy(&parsed);
}

int main() {
    RUN(test_obj_smoothing_groups_determine_missing_normals);
    RUN(test_obj_duplicate_vertices_are_smooth_only_at_shallow_angles);
    RUN(test_obj_flat_polygon_has_one_normal);
    RUN(test_obj_flat_shading_of_dense_mesh_is_omitted);
    RUN(test_obj_truncation_is_an_error_or_a_warning);
    RUN(test_ply_colors_come_from_the_element_that_carries_them);
    RUN(test_ascii_stl_with_control_characters_is_read_as_text);
}
