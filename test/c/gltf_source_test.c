// Tests the reading of glTF primitives from a buffer file.
#include "base/memory.h"
#include "input/gltf/gltf_source.h"
#include "support/check.h"
#include "support/random.h"
#include "support/scratch.h"

// The contents of the buffer file that every test reads.
typedef struct Geometry {
    float positions[5][3], normals[5][3], uvs[5][2];
    uint32_t indices32[6];
    uint16_t indices16[6];
    uint8_t indices8[6];
    float colors[5][4];
    int8_t extremes8[3];
    int16_t extremes16[3];
} Geometry;

static const Geometry GEOMETRY = {
    .positions = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {-1, 1, 1}, {1, -1, 1}}, // on the plane x + y + z = 1
    .normals = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}},
    .uvs = {{0.25f, -3}},
    .indices32 = {0, 1, 2, 4, 2, 3},
    .indices16 = {0, 1, 2, 4, 2, 3},
    .indices8 = {0, 1, 2, 4, 2, 3},
    .colors = {{0.216f, 0, 1, 0.2f}, {-1, 7, 0.001f, 9}},
    .extremes8 = {-128, 127, -1},
    .extremes16 = {-32768, 32767, -1},
};

static const char* buffer_path;

// An accessor for an array member of GEOMETRY.
#define MEMBER_ACCESSOR(member, type)                                                                                  \
    ((GltfAccessor){.count = sizeof GEOMETRY.member / sizeof GEOMETRY.member[0],                                       \
                    .byte_stride = sizeof GEOMETRY.member[0],                                                          \
                    .byte_offset = offsetof(Geometry, member),                                                         \
                    .component_type = (type),                                                                          \
                    .component_count = sizeof GEOMETRY.member[0] / gltf_get_component_bytes(type)})

static GltfPrimitive create_primitive() {
    return (GltfPrimitive){
        .topology = TOPOLOGY_TRIANGLES,
        .positions = MEMBER_ACCESSOR(positions, COMPONENT_FLOAT),
        .indices = MEMBER_ACCESSOR(indices32, COMPONENT_UINT32),
        .transform = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
    };
}

static bool open_primitives(const GltfPrimitive* primitives, size_t count, MeshSource* source, Error* error) {
    GltfScene scene = {buffer_path, &buffer_path, 1, primitives, count, .deformations = {}};
    return gltf_source_open(&scene, source, error);
}

constexpr uint32_t MAX_ELEMENT_COUNT = 32;

typedef struct SourceContents {
    uint32_t vertex_count, triangle_count;
    uint32_t attributes;
    SourceVertex vertices[MAX_ELEMENT_COUNT];
    uint32_t indices[3 * MAX_ELEMENT_COUNT];
    uint16_t materials[MAX_ELEMENT_COUNT];
} SourceContents;

// Reads the entire source, in ranges of at most `batch_size` vertices or triangles.
static SourceContents read_in_batches(const GltfPrimitive* primitives, size_t count, uint32_t batch_size) {
    MeshSource source;
    Error error;
    CHECK_THAT(open_primitives(primitives, count, &source, &error), "%s", error.message);
    CHECK_LE(source.vertex_count, MAX_ELEMENT_COUNT);
    CHECK_LE(source.triangle_count, MAX_ELEMENT_COUNT);
    SourceContents contents = {source.vertex_count, source.triangle_count, .attributes = source.attributes};
    for (uint32_t first = 0; first < source.vertex_count; first += batch_size)
        source.read_vertices(source.user_data, first, MIN(batch_size, source.vertex_count - first),
                             &contents.vertices[first]);
    for (uint32_t first = 0; first < source.triangle_count; first += batch_size) {
        uint32_t triangle_count = MIN(batch_size, source.triangle_count - first);
        CHECK_THAT(source.read_triangles(source.user_data, first, triangle_count, &contents.indices[3 * first], &error),
                   "%s", error.message);
        source.read_materials(source.user_data, first, triangle_count, &contents.materials[first]);
    }
    source.close(source.user_data);
    return contents;
}

static SourceContents read_primitive(GltfPrimitive primitive) {
    return read_in_batches(&primitive, 1, 32);
}

#define CHECK_INDICES(contents, ...)                                                                                   \
    do {                                                                                                               \
        const SourceContents actual_contents = (contents);                                                             \
        const uint32_t expected_indices[] = {__VA_ARGS__};                                                             \
        CHECK_EQ(3 * (size_t)actual_contents.triangle_count, sizeof expected_indices / sizeof *expected_indices);      \
        CHECK_BYTES_EQ(actual_contents.indices, expected_indices, sizeof expected_indices);                            \
    } while (0)

#define CHECK_COLOR(vertex, ...) CHECK_BYTES_EQ((vertex).color, ((uint8_t[]){__VA_ARGS__}), 4)

static void check_position(const SourceVertex* vertex, double x, double y, double z) {
    CHECK_EQ(vertex->position[0], x);
    CHECK_EQ(vertex->position[1], y);
    CHECK_EQ(vertex->position[2], z);
}

static void check_rejected(const GltfPrimitive* primitives, size_t count, const char* expected_message) {
    MeshSource source;
    Error error;
    CHECK(!open_primitives(primitives, count, &source, &error));
    CHECK_CONTAINS(error.message, expected_message);
}

static void test_every_index_type_gives_the_same_triangles() {
    GltfAccessor index_accessors[] = {MEMBER_ACCESSOR(indices32, COMPONENT_UINT32),
                                      MEMBER_ACCESSOR(indices16, COMPONENT_UINT16),
                                      MEMBER_ACCESSOR(indices8, COMPONENT_UINT8)};
    for (int i = 0; i < 3; i++) {
        GltfPrimitive primitive = create_primitive();
        primitive.indices = index_accessors[i];
        CHECK_INDICES(read_primitive(primitive), 0, 1, 2, 4, 2, 3);
    }
}

static void test_strips_and_fans_preserve_winding() {
    GltfPrimitive primitive = create_primitive();
    primitive.topology = TOPOLOGY_STRIP;
    CHECK_INDICES(read_primitive(primitive), 0, 1, 2, 1, 4, 2, 2, 4, 2, 4, 3, 2);
    primitive.indices.count = 0;
    CHECK_INDICES(read_primitive(primitive), 0, 1, 2, 1, 3, 2, 2, 3, 4);
    primitive.topology = TOPOLOGY_FAN;
    CHECK_INDICES(read_primitive(primitive), 1, 2, 0, 2, 3, 0, 3, 4, 0);
    primitive.topology = TOPOLOGY_TRIANGLES;
    CHECK_INDICES(read_primitive(primitive), 0, 1, 2);
}

static void test_integer_components_respect_normalized_flag() {
    static const struct {
        GltfComponentType type;
        double unnormalized[3], normalized[3];
    } CASES[] = {
        {COMPONENT_INT8, {-128, 127, -1}, {-1, 1, -1.0 / 127}},
        {COMPONENT_UINT8, {128, 127, 255}, {128.0 / 255, 127.0 / 255, 1}},
        {COMPONENT_INT16, {-32768, 32767, -1}, {-1, 1, -1.0 / 32767}},
        {COMPONENT_UINT16, {32768, 32767, 65535}, {32768.0 / 65535, 32767.0 / 65535, 1}},
    };
    for (int i = 0; i < 8; i++) {
        int case_index = i / 2;
        bool is_normalized = i % 2;
        GltfPrimitive primitive = create_primitive();
        size_t offset = gltf_get_component_bytes(CASES[case_index].type) == 1 ? offsetof(Geometry, extremes8)
                                                                              : offsetof(Geometry, extremes16);
        primitive.positions =
            (GltfAccessor){1, 6, offset, CASES[case_index].type, .component_count = 3, .is_normalized = is_normalized};
        const double* expected = is_normalized ? CASES[case_index].normalized : CASES[case_index].unnormalized;
        MeshSource source;
        Error error;
        SourceVertex vertex;
        CHECK_THAT(open_primitives(&primitive, 1, &source, &error), "%s", error.message);
        source.read_vertices(source.user_data, 0, 1, &vertex);
        check_position(&vertex, expected[0], expected[1], expected[2]);
        source.close(source.user_data);
    }
}

static void test_missing_attributes_are_zero() {
    GltfPrimitive primitives[] = {create_primitive(), create_primitive()};
    CHECK_EQ(read_primitive(primitives[0]).attributes, 0);
    primitives[0].uvs = MEMBER_ACCESSOR(uvs, COMPONENT_FLOAT);
    primitives[1].normals = MEMBER_ACCESSOR(normals, COMPONENT_FLOAT);
    SourceContents contents = read_in_batches(primitives, 2, 32);
    const SourceVertex *first = &contents.vertices[0], *second = &contents.vertices[5];
    CHECK_EQ(contents.attributes, ATTRIBUTE_UV);
    CHECK_EQ(first->uv[0], 0.25f);
    CHECK_EQ(first->uv[1], -3);
    CHECK_EQ(first->normal[0], 0);
    CHECK_EQ(second->uv[0], 0);
    CHECK_EQ(second->uv[1], 0);
    CHECK_EQ(second->normal[0], 1);
}

static void test_linear_colors_become_srgb_and_missing_colors_are_white() {
    GltfPrimitive primitives[] = {create_primitive(), create_primitive()};
    primitives[0].colors = MEMBER_ACCESSOR(colors, COMPONENT_FLOAT);
    SourceContents contents = read_in_batches(primitives, 2, 32);
    CHECK_EQ(contents.attributes, ATTRIBUTE_COLOR | ATTRIBUTE_ALPHA);
    CHECK_COLOR(contents.vertices[0], 128, 0, 255, 51);
    CHECK_COLOR(contents.vertices[1], 0, 255, 3, 255);
    CHECK_COLOR(contents.vertices[5], 255, 255, 255, 255);

    primitives[0].colors.component_count = 3;
    contents = read_primitive(primitives[0]);
    CHECK_EQ(contents.attributes, ATTRIBUTE_COLOR);
    CHECK_COLOR(contents.vertices[0], 128, 0, 255, 255);
}

static void test_large_translation_preserves_precision() {
    GltfPrimitive primitive = create_primitive();
    primitive.transform[0][0] = 0.001;
    primitive.transform[3][0] = 5400000;
    SourceContents contents = read_primitive(primitive);
    check_position(&contents.vertices[0], 5400000 + 0.001, 0, 0);
}

static void test_normals_match_faces_under_any_transform() {
    Random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        GltfPrimitive primitive = create_primitive();
        primitive.normals = MEMBER_ACCESSOR(normals, COMPONENT_FLOAT);
        double scale = pow(10, random_next_float(&random, -30, 30));
        for (int i = 0; i < 12; i++)
            primitive.transform[i / 3][i % 3] = scale * random_next_float(&random, -1, 1);
        SourceContents contents = read_primitive(primitive);

        const double* corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = contents.vertices[contents.indices[i]].position;
        double dot_product = 0, face_length_squared = 0, normal_length_squared = 0;
        for (int x = 0; x < 3; x++) {
            int y = (x + 1) % 3, z = (x + 2) % 3;
            double face = (corners[1][y] - corners[0][y]) * (corners[2][z] - corners[0][z]) -
                          (corners[1][z] - corners[0][z]) * (corners[2][y] - corners[0][y]);
            double normal = contents.vertices[0].normal[x];
            dot_product += face * normal;
            face_length_squared += face * face;
            normal_length_squared += normal * normal;
        }
        CHECK_GT(dot_product / sqrt(face_length_squared * normal_length_squared), 0.9999);
    }
}

static void test_primitives_are_concatenated_and_share_equal_vertices() {
    GltfPrimitive primitives[] = {create_primitive(), create_primitive(), create_primitive(), create_primitive()};
    primitives[1].indices.count = 3;
    primitives[2].indices.count = 2; // too few for a triangle
    primitives[2].transform[3][2] = 10;
    primitives[3].transform[3][2] = 20;
    for (uint16_t i = 0; i < 4; i++)
        primitives[i].material = i;
    for (uint32_t batch_size = 1; batch_size <= 16; batch_size++) {
        SourceContents contents = read_in_batches(primitives, 4, batch_size);
        CHECK_INDICES(contents, 0, 1, 2, 4, 2, 3, 0, 1, 2, 10, 11, 12, 14, 12, 13);
        CHECK_BYTES_EQ(contents.materials, ((uint16_t[]){0, 0, 1, 3, 3}), 5 * sizeof(uint16_t));
        CHECK_EQ(contents.vertex_count, 15);
        for (uint32_t i = 0; i < 15; i++) {
            const float* position = GEOMETRY.positions[i % 5];
            check_position(&contents.vertices[i], position[0], position[1], position[2] + 2.0 * (i - i % 5));
        }
    }
}

static void test_out_of_range_index_is_reported_with_its_primitive() {
    GltfPrimitive primitive = create_primitive();
    primitive.mesh_index = 7;
    primitive.primitive_index = 2;
    primitive.positions.count = 4;
    MeshSource source;
    Error error;
    uint32_t indices[6];
    CHECK_THAT(open_primitives(&primitive, 1, &source, &error), "%s", error.message);
    CHECK_THAT(source.read_triangles(source.user_data, 0, 1, indices, &error), "%s", error.message);
    CHECK(!source.read_triangles(source.user_data, 0, 2, indices, &error));
    CHECK_CONTAINS(error.message, "primitive 2 of mesh 7 has the index 4, but only 4 vertices");
    source.close(source.user_data);
}

static void test_invalid_accessors_are_rejected() {
    const GltfAccessor invalid_accessors[] = {
        {5, 12, sizeof GEOMETRY - 59, .component_type = COMPONENT_FLOAT, .component_count = 3},
        {5, 12, UINT64_MAX - 10, .component_type = COMPONENT_FLOAT, .component_count = 3},
        {UINT32_MAX, UINT32_MAX, 0, .component_type = COMPONENT_FLOAT, .component_count = 3},
        {5, 12, 0, .component_type = COMPONENT_FLOAT, .component_count = 2},
        {5, 12, 0, .component_type = COMPONENT_FLOAT, .component_count = 3, .buffer_index = 1},
        {5, 0, 0, .component_type = COMPONENT_FLOAT, .component_count = 3},
        // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): glTF does not allow 32-bit signed integers.
        {5, 12, 0, .component_type = (GltfComponentType)5124, .component_count = 3},
    };
    for (size_t i = 0; i < sizeof invalid_accessors / sizeof *invalid_accessors; i++) {
        GltfPrimitive primitive = create_primitive();
        primitive.normals = invalid_accessors[i];
        check_rejected(&primitive, 1, "does not fit the file");
    }
    GltfPrimitive primitive = create_primitive();
    primitive.normals =
        (GltfAccessor){5, 12, sizeof GEOMETRY - 60, .component_type = COMPONENT_FLOAT, .component_count = 3};
    CHECK_EQ(read_primitive(primitive).vertex_count, 5);
    primitive.normals.count = 4;
    check_rejected(&primitive, 1, "fewer normals than positions");
    check_rejected(&primitive, 0, "no triangles");
}

int main() {
    ScratchDirectory scratch;
    scratch_create(&scratch);
    buffer_path = scratch_write_file(&scratch, "geometry.glb", &GEOMETRY, sizeof GEOMETRY);
    RUN(test_every_index_type_gives_the_same_triangles);
    RUN(test_strips_and_fans_preserve_winding);
    RUN(test_integer_components_respect_normalized_flag);
    RUN(test_missing_attributes_are_zero);
    RUN(test_linear_colors_become_srgb_and_missing_colors_are_white);
    RUN(test_large_translation_preserves_precision);
    RUN(test_normals_match_faces_under_any_transform);
    RUN(test_primitives_are_concatenated_and_share_equal_vertices);
    RUN(test_out_of_range_index_is_reported_with_its_primitive);
    RUN(test_invalid_accessors_are_rejected);
    scratch_destroy(&scratch);
}
