// Tests the concatenation of mesh sources.
#include "input/merged_source.h"
#include "support/check.h"

// The test source is a triangle strip whose user data is an `int`, z. Vertex i is at (i, 2, z), and the triangles
// alternate between two materials. If z is negative, reading triangles fails.
static void read_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const int* z = user_data;
    for (uint32_t i = 0; i < count; i++)
        vertices[i] = (SourceVertex){.position = {first + i, 2, *z}, .normal = {0, 0, 1}};
}

static bool read_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error) {
    const int* z = user_data;
    if (*z < 0)
        return set_error(error, "the part's own message");
    for (uint32_t i = 0; i < 3 * count; i++)
        indices[i] = first + i / 3 + i % 3;
    return true;
}

static void read_materials([[maybe_unused]] void* user_data, uint32_t first, uint32_t count, uint16_t* materials) {
    for (uint32_t i = 0; i < count; i++)
        materials[i] = (first + i) % 2;
}

static MeshSource create_strip(const int* z, uint32_t triangle_count, uint32_t material_count, uint32_t attributes) {
    return (MeshSource){.vertex_count = triangle_count + 2,
                        .triangle_count = triangle_count,
                        .attributes = attributes,
                        .material_count = material_count,
                        .user_data = (void*)z,
                        .read_vertices = read_vertices,
                        .read_triangles = read_triangles,
                        .read_materials = material_count > 1 ? read_materials : nullptr};
}

static void test_every_range_has_merged_indices_and_remapped_materials() {
    static const int PART_ZS[] = {0, 1, 2};
    static const uint16_t MATERIAL_REMAPS[][2] = {{1}, {0}, {2, 1}};
    MeshSource parts[] = {create_strip(&PART_ZS[0], 1, 1, 0), create_strip(&PART_ZS[1], 0, 1, ATTRIBUTE_UV),
                          create_strip(&PART_ZS[2], 3, 2, ATTRIBUTE_COLOR)};
    MeshSource merged = merged_source_create(/*is_z_up=*/false);
    Error error;
    for (int i = 0; i < 3; i++)
        CHECK_THAT(merged_source_add(&merged, &parts[i], MATERIAL_REMAPS[i], &error), "%s", error.message);
    CHECK_EQ(merged.vertex_count, 10);
    CHECK_EQ(merged.triangle_count, 4);
    CHECK_EQ(merged.material_count, 3);
    CHECK_EQ(merged.attributes, ATTRIBUTE_UV | ATTRIBUTE_COLOR);

    static const uint32_t EXPECTED_INDICES[][3] = {{0, 1, 2}, {5, 6, 7}, {6, 7, 8}, {7, 8, 9}};
    static const uint16_t EXPECTED_MATERIALS[] = {1, 2, 1, 2};
    static const double EXPECTED_XS[] = {0, 1, 2, 0, 1, 0, 1, 2, 3, 4};
    static const double EXPECTED_ZS[] = {0, 0, 0, 1, 1, 2, 2, 2, 2, 2};
    for (uint32_t first = 0; first < 10; first++) {
        for (uint32_t count = 0; first + count <= 10; count++) {
            SourceVertex vertices[10];
            merged.read_vertices(merged.user_data, first, count, vertices);
            for (uint32_t i = 0; i < count; i++) {
                CHECK_EQ(vertices[i].position[0], EXPECTED_XS[first + i]);
                CHECK_EQ(vertices[i].position[2], EXPECTED_ZS[first + i]);
            }
            if (first + count > 4)
                continue;
            uint32_t indices[12];
            uint16_t materials[4];
            CHECK_THAT(merged.read_triangles(merged.user_data, first, count, indices, &error), "%s", error.message);
            merged.read_materials(merged.user_data, first, count, materials);
            CHECK_BYTES_EQ(indices, EXPECTED_INDICES + first, count * sizeof *EXPECTED_INDICES);
            CHECK_BYTES_EQ(materials, EXPECTED_MATERIALS + first, count * sizeof *materials);
        }
    }
    merged.close(merged.user_data);
}

static void test_z_up_rotates_positions_and_normals_without_mirroring() {
    MeshSource part = create_strip(&(int){3}, 1, 1, 0);
    MeshSource merged = merged_source_create(/*is_z_up=*/true);
    Error error;
    CHECK_THAT(merged_source_add(&merged, &part, (uint16_t[]){0}, &error), "%s", error.message);
    SourceVertex vertex;
    merged.read_vertices(merged.user_data, 1, 1, &vertex);
    const double expected_position[] = {1, 3, -2};
    const float expected_normal[] = {0, 1, 0};
    for (int axis = 0; axis < 3; axis++) {
        CHECK_EQ(vertex.position[axis], expected_position[axis]);
        CHECK_EQ(vertex.normal[axis], expected_normal[axis]);
    }
    merged.close(merged.user_data);
}

static void test_part_error_and_count_overflow_are_reported() {
    MeshSource part = create_strip(&(int){-1}, 3'000'000'000, 1, 0);
    MeshSource merged = merged_source_create(/*is_z_up=*/false);
    const uint16_t material_remap[] = {0};
    Error error;
    uint32_t indices[3];
    CHECK_THAT(merged_source_add(&merged, &part, material_remap, &error), "%s", error.message);
    CHECK(!merged.read_triangles(merged.user_data, 0, 1, indices, &error));
    CHECK_CONTAINS(error.message, "own message");
    CHECK(!merged_source_add(&merged, &part, material_remap, &error));
    CHECK_CONTAINS(error.message, "in parts");
    merged.close(merged.user_data);
}

int main() {
    RUN(test_every_range_has_merged_indices_and_remapped_materials);
    RUN(test_z_up_rotates_positions_and_normals_without_mirroring);
    RUN(test_part_error_and_count_overflow_are_reported);
}
