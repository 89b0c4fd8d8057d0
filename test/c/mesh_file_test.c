// Tests the PLY, OBJ and STL readers on each variant of their formats, and on invalid files.
#include "support/check.h"
#include "support/parsed.h"
#include "support/random.h"
#include "support/shapes.h"

#include <string.h>

#define PLY_PREAMBLE "ply\nformat ascii 1.0\n"
#define PLY_XYZ "property float x\nproperty float y\nproperty float z\n"
#define PLY_INDICES "property list uchar int vertex_indices\n"
#define PLY_SQUARE "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
#define PLY_SQUARE_WITHOUT_FACES(face_count)                                                                           \
    PLY_PREAMBLE "element vertex 4\n" PLY_XYZ "element face " #face_count "\n" PLY_INDICES "end_header\n" PLY_SQUARE
#define OBJ_SQUARE "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
#define STL_FACET "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 1 1 0\nendloop\nendfacet\n"

#define CHECK_COLOR(vertex, ...) CHECK_BYTES_EQ((vertex).color, ((uint8_t[]){__VA_ARGS__}), 4)

static ParsedFile parse_valid_text(const char* format_name, const char* text) {
    check_block_size_independence(text, strlen(text), (ParseOptions){.format_name = format_name, .thread_count = 3});
    ParsedFile parsed = parsed_file_create(text, strlen(text), (ParseOptions){.format_name = format_name});
    CHECK_THAT(parsed.is_read, "%s", parsed.error.message);
    return parsed;
}

static const char* get_name(const NameList* names, size_t index) {
    CHECK_LT(index, names->count);
    return names->items[index];
}

typedef enum FileVariant {
    PLY_ASCII,
    PLY_LITTLE_ENDIAN,
    PLY_BIG_ENDIAN,
    OBJ_ABSOLUTE_INDICES,
    OBJ_RELATIVE_INDICES,
    OBJ_CONTINUED_LINES,
    STL_ASCII,
    STL_BINARY_WITH_SOLID_HEADER,
    STL_BINARY,
} FileVariant;

static void write_scalar(FILE* file, const void* value, size_t length, FileVariant variant) {
    for (size_t i = 0; i < length; i++)
        fputc(((const char*)value)[variant == PLY_BIG_ENDIAN ? length - 1 - i : i], file);
}

static void write_ply(FILE* file, const Mesh* mesh, FileVariant variant) {
    static const char* const ENCODINGS[] = {
        [PLY_ASCII] = "ascii", [PLY_LITTLE_ENDIAN] = "binary_little_endian", [PLY_BIG_ENDIAN] = "binary_big_endian"};
    fprintf(file,
            "ply\nformat %s 1.0\nelement vertex %zu\nproperty double x\nproperty double y\nproperty float z\n"
            "element face %u\n" PLY_INDICES "end_header\n",
            ENCODINGS[variant], mesh->vertices.count, mesh_get_triangle_count(mesh));
    for (size_t i = 0; i < mesh->vertices.count; i++) {
        const double* position = mesh->vertices.items[i].position;
        if (variant == PLY_ASCII) {
            fprintf(file, "%.15g %.15g %.15g\n", position[0], position[1], position[2]);
            continue;
        }
        float z = (float)position[2];
        write_scalar(file, &position[0], sizeof(double), variant);
        write_scalar(file, &position[1], sizeof(double), variant);
        write_scalar(file, &z, sizeof z, variant);
    }
    for (size_t i = 0; i < mesh->indices.count; i += 3) {
        const uint32_t* face = &mesh->indices.items[i];
        if (variant == PLY_ASCII) {
            fprintf(file, "3 %u %u %u\n", face[0], face[1], face[2]);
            continue;
        }
        fputc(3, file);
        for (int corner = 0; corner < 3; corner++)
            write_scalar(file, &face[corner], sizeof *face, variant);
    }
}

static void write_obj(FILE* file, const Mesh* mesh, FileVariant variant) {
    for (size_t i = 0; i < mesh->vertices.count; i++) {
        const double* position = mesh->vertices.items[i].position;
        fprintf(file, "v %.15g\t%.15g %.15e\r\n", position[0], position[1], position[2]);
    }
    long base = variant == OBJ_RELATIVE_INDICES ? -(long)mesh->vertices.count : 1;
    for (size_t i = 0; i < mesh->indices.count; i += 3) {
        const uint32_t* face = &mesh->indices.items[i];
        fprintf(file, variant == OBJ_CONTINUED_LINES ? "f %ld// \\\n %ld// %ld// # c\r" : "f %ld %ld %ld\n\n",
                base + face[0], base + face[1], base + face[2]);
    }
}

static void write_stl(FILE* file, const Mesh* mesh, FileVariant variant) {
    bool is_ascii = variant == STL_ASCII;
    fprintf(file, "%-79s\n", variant == STL_BINARY ? "part" : "solid part");
    uint32_t triangle_count = mesh_get_triangle_count(mesh);
    if (!is_ascii)
        fwrite(&triangle_count, sizeof triangle_count, 1, file);
    for (size_t triangle = 0; triangle < triangle_count; triangle++) {
        if (is_ascii)
            fputs("facet normal 0 0 0\nouter loop\n", file);
        else
            fwrite((float[]){0, 0, 1}, sizeof(float), 3, file);
        for (size_t corner = 0; corner < 3; corner++) {
            const double* position = mesh->vertices.items[mesh->indices.items[3 * triangle + corner]].position;
            const float narrowed[] = {(float)position[0], (float)position[1], (float)position[2]};
            if (is_ascii)
                fprintf(file, "vertex %.15g %.15g %.15g\n", position[0], position[1], position[2]);
            else
                fwrite(narrowed, sizeof narrowed, 1, file);
        }
        if (is_ascii)
            fputs("endloop\nendfacet\n", file);
        else
            fwrite(&(uint16_t){0}, sizeof(uint16_t), 1, file);
    }
    if (is_ascii)
        fputs("endsolid part\n", file);
}

static const struct {
    const char* format_name;
    void (*write)(FILE* file, const Mesh* mesh, FileVariant variant);
    FileVariant variants[3];
} WRITERS[] = {
    {"ply", write_ply, {PLY_ASCII, PLY_LITTLE_ENDIAN, PLY_BIG_ENDIAN}},
    {"obj", write_obj, {OBJ_ABSOLUTE_INDICES, OBJ_RELATIVE_INDICES, OBJ_CONTINUED_LINES}},
    {"stl", write_stl, {STL_ASCII, STL_BINARY_WITH_SOLID_HEADER, STL_BINARY}},
};

typedef void FileVisitor(const Mesh* mesh, const char* format_name, char* bytes, size_t length);

// Generates a mesh, and calls `visit` with its file in each variant of each format.
static void for_each_variant(uint32_t triangle_count, FileVisitor* visit) {
    Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_SPHERE, .seed = 1, .triangle_count = triangle_count});
    // Every variant represents multiples of 1/1024 exactly.
    for (size_t i = 0; i < 3 * mesh.vertices.count; i++) {
        double* coordinate = &mesh.vertices.items[i / 3].position[i % 3];
        *coordinate = (int)(*coordinate * 1024) / 1024.0;
    }
    for (size_t i = 0; i < sizeof WRITERS / sizeof *WRITERS; i++) {
        for (int variant_index = 0; variant_index < 3; variant_index++) {
            char* bytes;
            size_t length;
            FILE* file = open_memstream(&bytes, &length);
            WRITERS[i].write(file, &mesh, WRITERS[i].variants[variant_index]);
            fclose(file);
            visit(&mesh, WRITERS[i].format_name, bytes, length);
            free(bytes);
        }
    }
    mesh_destroy(&mesh);
}

static void check_round_trip(const Mesh* mesh, const char* format_name, char* bytes, size_t length) {
    ParseOptions options = {.format_name = format_name, .thread_count = 3, .block_bytes = 256};
    ParsedFile parsed = parsed_file_create(bytes, length, options);
    CHECK_THAT(parsed.is_read, "%s", parsed.error.message);
    CHECK_EQ(parsed.triangle_count, mesh_get_triangle_count(mesh));
    CHECK_EQ(parsed.file.ignored_features.count, 0);
    for (size_t i = 0; i < mesh->indices.count; i++)
        for (int axis = 0; axis < 3; axis++)
            CHECK_EQ(parsed.corners[i].position[axis], mesh->vertices.items[mesh->indices.items[i]].position[axis]);
    parsed_file_destroy(&parsed);
}

static void test_every_format_variant_round_trips() {
    for_each_variant(3000, check_round_trip);
}

static void check_corruption_and_truncation([[maybe_unused]] const Mesh* mesh, const char* format_name, char* bytes,
                                            size_t length) {
    static const char SYNTAX_CHARACTERS[] = "0-9 \n/\\.";
    ParseOptions options = {.format_name = format_name};
    Random random = {length};
    for (int trial = 0; trial < 300; trial++) {
        size_t offset = random_next_below(&random, (uint32_t)length);
        char original = bytes[offset];
        if (trial % 2)
            bytes[offset] = (char)random_next_uint32(&random);
        else
            bytes[offset] = SYNTAX_CHARACTERS[random_next_below(&random, sizeof SYNTAX_CHARACTERS - 1)];
        check_block_size_independence(bytes, length, options);
        bytes[offset] = original;

        ParsedFile truncated = parsed_file_create(bytes, random_next_below(&random, (uint32_t)length - 16), options);
        if (strcmp(format_name, "obj") != 0) // OBJ has no counts, so truncation at the end of a line is undetectable
            CHECK(!truncated.is_read);
        parsed_file_destroy(&truncated);
    }
}

static void test_corrupt_file_is_read_safely_and_truncated_file_is_rejected() {
    for_each_variant(60, check_corruption_and_truncation);
}

static void test_ply_color_range_is_inferred_from_values() {
    const char* cases[][2] = {
        {"uchar", "128 0 255"}, {"float", "0.502 0 1"}, {"float", "128 0 255"}, {"ushort", "32896 0 65535"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512];
        const char *type = cases[i][0], *color = cases[i][1];
        (void)snprintf(text, sizeof text,
                       PLY_PREAMBLE "element vertex 3\n" PLY_XYZ
                                    "property %s red\nproperty %s green\nproperty %s blue\n"
                                    "property uchar alpha\nelement face 1\n" PLY_INDICES
                                    "end_header\n0 0 0 %s 0\n1 0 0 %s 0\n0 1 0 %s 0\n3 0 1 2\n",
                       type, type, type, color, color, color);
        ParsedFile parsed = parse_valid_text("ply", text);
        CHECK_EQ(parsed.file.source.attributes, ATTRIBUTE_COLOR);
        CHECK_COLOR(parsed.corners[2], 128, 0, 255, 255);
        parsed_file_destroy(&parsed);
    }
}

static void test_ply_faces_provide_uvs_textures_and_colors() {
    const char* text = PLY_PREAMBLE "comment TextureFile a b.png\ncomment TextureFile c.png\nelement vertex 4\n" PLY_XYZ
                                    "element face 2\n" PLY_INDICES "property list uchar float texcoord\n"
                                    "property int texnumber\nproperty uchar red\nproperty uchar green\n"
                                    "property uchar blue\nproperty float quality\nend_header\n" PLY_SQUARE
                                    "3 0 1 2 6 0 0 1 0 1 1 1 1 2 3 0\n3 0 2 3 6 -2 5 1 1 0 1 0 4 5 6 0\n";
    ParsedFile parsed = parse_valid_text("ply", text);
    CHECK_STRING_EQ(get_name(&parsed.file.material_names, 0), "a b.png");
    CHECK_EQ(parsed.materials[0], 1);
    CHECK_EQ(parsed.materials[1], 0);
    CHECK_EQ(parsed.corners[0].uv[0], 0);
    CHECK_EQ(parsed.corners[3].uv[0], -2);
    CHECK_EQ(parsed.corners[3].uv[1], 5);
    CHECK_COLOR(parsed.corners[3], 4, 5, 6, 255);
    CHECK_STRING_EQ(get_name(&parsed.file.ignored_features, 0), "the face property \"quality\"");
    parsed_file_destroy(&parsed);
}

static void test_ply_strips_and_polygons_preserve_winding() {
    const char* text =
        PLY_PREAMBLE "element vertex 4\n" PLY_XYZ "element face 1\n" PLY_INDICES "element tristrips 1\n" PLY_INDICES
                     "end_header\n" PLY_SQUARE "4 0 1 2 3\n9 0 1 3 2 -1 1 2 0 3\n";
    ParsedFile parsed = parse_valid_text("ply", text);
    CHECK_EQ(parsed.triangle_count, 6);
    for (size_t triangle = 0; triangle < 6; triangle++) {
        const SourceVertex* corners = &parsed.corners[3 * triangle];
        const double *a = corners[0].position, *b = corners[1].position, *c = corners[2].position;
        double doubled_area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
        CHECK_EQ(doubled_area, 1);
    }
    parsed_file_destroy(&parsed);
}

static void test_obj_corners_combine_positions_uvs_and_normals() {
    const char* text = "\xef\xbb\xbfmtllib my lib.mtl\nv 0 0 0 0,502 0 1\nv 1 0 0\nv 0 1 0\nvt 3 -1\nvn 0 0 2\n"
                       "f 1 2 3\nusemtl red paint\nf -3/-1/-1 2/1/1 3/1/1\nl 1 2\n";
    ParsedFile parsed = parse_valid_text("obj", text);
    CHECK_EQ(parsed.file.source.attributes, ATTRIBUTE_UV | ATTRIBUTE_COLOR);
    CHECK_EQ(parsed.corners[0].normal[2], 0);
    CHECK_EQ(parsed.corners[3].normal[2], 2);
    CHECK_EQ(parsed.corners[3].uv[0], 3);
    CHECK_COLOR(parsed.corners[3], 128, 0, 255, 255);
    CHECK_COLOR(parsed.corners[4], 255, 255, 255, 255);
    CHECK_STRING_EQ(get_name(&parsed.file.material_names, 0), "");
    CHECK_STRING_EQ(get_name(&parsed.file.material_names, parsed.materials[1]), "red paint");
    CHECK_STRING_EQ(get_name(&parsed.file.material_libraries, 0), "my lib.mtl");
    CHECK_STRING_EQ(get_name(&parsed.file.ignored_features, 0), "lines");
    parsed_file_destroy(&parsed);
}

static void test_stl_accepts_line_breaks_anywhere() {
    const char* text = "solid\nfacet normal 0 0 1\nouter loop vertex 0 0 0 vertex 1 0 0 vertex 1 1 0 endloop\n"
                       "endfacet " STL_FACET STL_FACET "endsolid";
    ParsedFile parsed = parse_valid_text("stl", text);
    CHECK_EQ(parsed.triangle_count, 3);
    parsed_file_destroy(&parsed);
}

// `text` contains the mesh "lid", with one triangle, followed by the mesh "box", with two.
static void check_mesh_selection(const char* format_name, const char* text) {
    static const struct {
        const char* selector;
        size_t triangle_count;
    } CASES[] = {{"wheel", 0}, {"lid", 1}, {"1", 2}, {nullptr, 3}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        ParseOptions options = {.format_name = format_name, .mesh_selector = CASES[i].selector};
        ParsedFile parsed = parsed_file_create(text, strlen(text), options);
        CHECK_EQ(parsed.triangle_count, CASES[i].triangle_count);
        if (CASES[i].triangle_count == 0) {
            CHECK_CONTAINS(parsed.error.message, "lid");
            CHECK_CONTAINS(parsed.error.message, "box");
        }
        parsed_file_destroy(&parsed);
    }
}

static void test_mesh_is_selected_by_name_or_index() {
    check_mesh_selection("obj", OBJ_SQUARE "o lid\nf 1 2 3\no box\nf 1 2 3 4\n");
    check_mesh_selection("stl", "solid lid\n" STL_FACET "endsolid\nsolid box\n" STL_FACET STL_FACET "endsolid\n");
}

static void test_unknown_format_has_no_reader() {
    CHECK(!mesh_format_find("gltf"));
    CHECK(!mesh_format_find(""));
}

static void test_error_names_cause_and_location() {
    static const struct {
        const char *format_name, *text, *expected_message;
    } CASES[] = {
        {"ply", "", "is empty"},
        {"ply", PLY_PREAMBLE "element vertex 4\n" PLY_XYZ "end_header\n" PLY_SQUARE, "point cloud"},
        {"ply", PLY_SQUARE_WITHOUT_FACES(4000000000), "declares 4000000000"},
        {"ply", PLY_SQUARE_WITHOUT_FACES(1) "3 0 1 4\n", "line 14"},
        {"ply", PLY_SQUARE_WITHOUT_FACES(1) "3 0 1 2\n3 0 2 3\n", "more records"},
        {"ply", "\xff\xfepl", "UTF-16"},
        {"obj", OBJ_SQUARE, "point cloud"},
        {"obj", OBJ_SQUARE "f 1 2 5\n", "line 5: the index 5 is out of range"},
        {"obj", OBJ_SQUARE "f 1 2 3\nf 1 2", "truncated"},
        {"obj", "v 0 0 0\r\nv 1 O 0\r\nf 1 2 1\r\n", "line 2: expected a number, but found \"O\""},
        {"stl", "solid\n" STL_FACET, "endsolid"},
        {"stl", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        ParseOptions options = {.format_name = CASES[i].format_name};
        ParsedFile parsed = parsed_file_create(CASES[i].text, strlen(CASES[i].text), options);
        CHECK_THAT(!parsed.is_read, "case %zu", i);
        CHECK_CONTAINS(parsed.error.message, CASES[i].expected_message);
        parsed_file_destroy(&parsed);
    }
}

int main() {
    RUN(test_every_format_variant_round_trips);
    RUN(test_corrupt_file_is_read_safely_and_truncated_file_is_rejected);
    RUN(test_ply_color_range_is_inferred_from_values);
    RUN(test_ply_faces_provide_uvs_textures_and_colors);
    RUN(test_ply_strips_and_polygons_preserve_winding);
    RUN(test_obj_corners_combine_positions_uvs_and_normals);
    RUN(test_stl_accepts_line_breaks_anywhere);
    RUN(test_mesh_is_selected_by_name_or_index);
    RUN(test_unknown_format_has_no_reader);
    RUN(test_error_names_cause_and_location);
}
