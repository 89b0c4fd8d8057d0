// Tests the normals, colors and materials of every level, and that the declared errors bound the actual deviation.
#include "base/hash.h"
#include "base/sort.h"
#include "format/normal.h"
#include "support/check.h"
#include "support/levels.h"
#include "support/random.h"
#include "support/shapes.h"

constexpr uint32_t WALL_RESOLUTION = 64;
constexpr float DISK_RADIUS = 0.3f;

static Levels* build_with_defaults(const Mesh* mesh) {
    BuildDef def = build_get_default_def();
    return levels_build(mesh, &def);
}

// The length of the result is twice the triangle's area.
static Vec3 get_face_normal(const Levels* levels, const LevelTriangle* triangle) {
    const Vertex* corners = triangle->corners;
    return triangle_get_area_normal(levels_get_position(levels, &corners[0]), levels_get_position(levels, &corners[1]),
                                    levels_get_position(levels, &corners[2]));
}

static float get_max_error(const Levels* levels, int level) {
    float max_error = 0;
    for (size_t t = 0; t < levels->triangles[level].count; t++)
        max_error = fmaxf(max_error, levels->triangles[level].items[t].error);
    return max_error;
}

// Checks that every level has a triangle within twice its error of `source_point`.
static void check_within_twice_error(const Levels* levels, Vec3 source_point) {
    for (int level = 1; level < levels->count; level++)
        CHECK_LE(levels_get_excess_distance(levels, level, source_point, 2), 2 * levels->report.grid_step);
}

static void test_rotated_box_keeps_flat_faces_and_hard_edges() {
    const Vec3 sides[3] = {{2, 1, 2}, {1, 2, -2}, {-2, 2, 1}};
    constexpr float BOX_AREA = 54;
    Mesh mesh = {};
    for (int axis = 0; axis < 3; axis++) {
        mesh_add_grid(&mesh, (Vec3){0, 0, 0}, sides[(axis + 2) % 3], sides[(axis + 1) % 3], 32);
        mesh_add_grid(&mesh, sides[axis], sides[(axis + 1) % 3], sides[(axis + 2) % 3], 32);
    }
    Levels* levels = build_with_defaults(&mesh);
    CHECK_GE(levels->triangles[levels->count - 1].count, 12);
    CHECK_EQ(levels->inspection.open_edge_count, 0);
    for (int level = 0; level < levels->count; level++) {
        float area = 0;
        float flat_area = 0;
        for (size_t t = 0; t < levels->triangles[level].count; t++) {
            const LevelTriangle* triangle = &levels->triangles[level].items[t];
            Vec3 normal = normal_decode(triangle->corners[0].normal);
            Vec3 face_normal = get_face_normal(levels, triangle);
            bool is_flat = get_angle_degrees(normal, face_normal) < 0.5f;
            for (int k = 1; k < 3; k++)
                is_flat &= get_angle_degrees(normal, normal_decode(triangle->corners[k].normal)) == 0;
            area += vec3_length(face_normal) / 2;
            flat_area += is_flat ? vec3_length(face_normal) / 2 : 0;
        }
        CHECK_LT(fabsf(area - BOX_AREA), 0.002f * BOX_AREA);
        CHECK_GT(flat_area, 0.998f * area);
    }
    levels_destroy(levels);
    mesh_destroy(&mesh);
}

static void test_cylinder_has_smooth_side_and_hard_rims() {
    constexpr int SEGMENT_COUNT = 24;
    Mesh mesh = {};
    for (int i = 0; i < 2 * SEGMENT_COUNT; i++) {
        double angle = (i - i % 2) * M_PI / SEGMENT_COUNT;
        mesh_add_vertex(&mesh, cos(angle), sin(angle), i % 2);
    }
    for (uint32_t a = 0; a < 2 * SEGMENT_COUNT; a += 2) {
        uint32_t b = (a + 2) % (2 * SEGMENT_COUNT);
        mesh_add_triangle(&mesh, a, b, b + 1);
        mesh_add_triangle(&mesh, a, b + 1, a + 1);
        if (a > 0 && b > 0) {
            mesh_add_triangle(&mesh, 0, b, a);
            mesh_add_triangle(&mesh, 1, a + 1, b + 1);
        }
    }
    Levels* levels = build_with_defaults(&mesh);
    for (size_t t = 0; t < levels->triangles[0].count; t++) {
        const LevelTriangle* triangle = &levels->triangles[0].items[t];
        Vec3 face_normal = vec3_normalize(get_face_normal(levels, triangle));
        bool is_cap = fabsf(face_normal.z) > 0.5f;
        for (int k = 0; k < 3; k++) {
            Vec3 position = levels_get_position(levels, &triangle->corners[k]);
            Vec3 expected = is_cap ? face_normal : (Vec3){position.x, position.y, 0};
            CHECK_LT(get_angle_degrees(expected, normal_decode(triangle->corners[k].normal)), 0.5f);
        }
    }
    levels_destroy(levels);
    mesh_destroy(&mesh);
}

static void test_generated_normals_are_continuous_across_chunks_of_soup() {
    Mesh mesh = shape_create((ShapeDef){.triangle_count = 110000, .is_soup = true, .has_uvs = true});
    for (size_t v = 0; v < mesh.vertices.count; v++) {
        double* position = mesh.vertices.items[v].position;
        double length = sqrt(position[0] * position[0] + position[1] * position[1] + position[2] * position[2]);
        for (int axis = 0; axis < 3; axis++)
            position[axis] /= length;
    }
    Levels* levels = build_with_defaults(&mesh);
    size_t corner_count = levels->triangles[0].count * 3;
    SortEntry* corners = ALLOCATE(SortEntry, corner_count); // The key is the position, and the value is the normal.
    for (size_t i = 0; i < corner_count; i++) {
        const Vertex* corner = &levels->triangles[0].items[i / 3].corners[i % 3];
        CHECK_LT(get_angle_degrees(levels_get_position(levels, corner), normal_decode(corner->normal)), 1);
        corners[i].key = hash_position(corner->position);
        memcpy(&corners[i].value, corner->normal, sizeof corner->normal);
    }
    sort_entries(corners, corner_count);
    for (size_t i = 1; i < corner_count; i++)
        if (corners[i].key == corners[i - 1].key)
            CHECK_EQ(corners[i].value, corners[i - 1].value);
    free(corners);
    levels_destroy(levels);
    mesh_destroy(&mesh);
}

static Mesh create_wall() {
    Mesh mesh = {.attributes = ATTRIBUTE_COLOR};
    mesh_add_grid(&mesh, (Vec3){0, 0, 0}, (Vec3){1, 0, 0}, (Vec3){0, 1, 0}, WALL_RESOLUTION);
    return mesh;
}

static bool is_in_disk(Vec3 position) {
    return vec3_distance_squared(position, (Vec3){0.5f, 0.5f, 0}) < DISK_RADIUS * DISK_RADIUS;
}

// A flat wall has no geometric error, so all of its error comes from the disk. This checks the levels up to the first
// with a significant error, and destroys `wall`.
static void check_disk_preserved(Mesh* wall, bool (*is_marked)(const LevelTriangle*)) {
    Levels* levels = build_with_defaults(wall);
    int level = 0;
    for (; level < levels->count; level++) {
        float wrong_area = 0;
        for (size_t t = 0; t < levels->triangles[level].count; t++) {
            const LevelTriangle* triangle = &levels->triangles[level].items[t];
            Vec3 centroid = {};
            for (int k = 0; k < 3; k++)
                centroid = vec3_add_scaled(centroid, levels_get_position(levels, &triangle->corners[k]), 1.0f / 3);
            if (is_in_disk(centroid) != is_marked(triangle))
                wrong_area += vec3_length(get_face_normal(levels, triangle)) / 2;
        }
        // The wrong area fits in a band along the circle that is as wide as the error plus one quad of the wall.
        CHECK_LE(wrong_area, 2 * M_PI * DISK_RADIUS * (get_max_error(levels, level) + 1.0 / WALL_RESOLUTION));
        if (get_max_error(levels, level) > 0.02f)
            break;
    }
    CHECK_LT(level, levels->count);
    CHECK_LT(levels->triangles[level].count, 400);
    levels_destroy(levels);
    mesh_destroy(wall);
}

static bool is_dark(const LevelTriangle* triangle) {
    return triangle->corners[0].color[0] + triangle->corners[1].color[0] + triangle->corners[2].color[0] < 3 * 128;
}

static void test_flat_wall_preserves_color_boundary() {
    Mesh wall = create_wall();
    for (size_t v = 0; v < wall.vertices.count; v++)
        memset(wall.vertices.items[v].color, is_in_disk(mesh_get_position(&wall, v)) ? 0 : 255, 3);
    check_disk_preserved(&wall, is_dark);
}

static bool has_second_material(const LevelTriangle* triangle) {
    return triangle->material == 1;
}

static void test_flat_wall_preserves_material_boundary() {
    Mesh wall = create_wall();
    for (size_t i = 0; i < wall.indices.count; i += 3)
        ARRAY_PUSH(wall.materials, is_in_disk(mesh_get_position(&wall, wall.indices.items[i])));
    check_disk_preserved(&wall, has_second_material);
}

static void test_source_vertices_lie_within_twice_the_error() {
    for (uint64_t seed = 0; seed < SHAPE_COUNT; seed++) {
        Mesh mesh = shape_create(shape_get_random_def(seed, 5000));
        Levels* levels = build_with_defaults(&mesh);
        Random random = {seed};
        for (int i = 0; i < 150; i++) {
            uint32_t vertex = random_next_below(&random, (uint32_t)mesh.vertices.count);
            check_within_twice_error(levels, mesh_get_position(&mesh, vertex));
        }
        levels_destroy(levels);
        mesh_destroy(&mesh);
    }
}

static void test_error_covers_removal_of_thin_and_small_components() {
    Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 3000});
    size_t terrain_vertex_count = mesh.vertices.count;
    mesh_add_grid(&mesh, (Vec3){0, 0, 0}, (Vec3){0.0005f, 0, 0}, (Vec3){0, 1, 0}, 3);
    Random random = {3};
    for (int quad = 0; quad < 60; quad++) {
        float x = random_next_float(&random, -1, 1);
        float y = random_next_float(&random, 0.3f, 1);
        float z = random_next_float(&random, -1, 1);
        mesh_add_grid(&mesh, (Vec3){x, y, z}, (Vec3){0.01f, 0, 0}, (Vec3){0, 0.01f, 0.01f}, 1);
    }
    Levels* levels = build_with_defaults(&mesh);
    for (size_t v = terrain_vertex_count; v < mesh.vertices.count; v++)
        check_within_twice_error(levels, mesh_get_position(&mesh, v));
    levels_destroy(levels);
    mesh_destroy(&mesh);
}

static void test_error_covers_filling_of_holes_in_plane() {
    Mesh mesh = {};
    for (int y = 0; y < 9; y++)
        for (int x = 0; x < 9; x++)
            if (x % 2 == 0 || y % 2 == 0)
                mesh_add_grid(&mesh, (Vec3){(float)x, (float)y, 0}, (Vec3){1, 0, 0}, (Vec3){0, 1, 0}, 4);
    Levels* levels = build_with_defaults(&mesh);
    int filled_count = 0;
    for (int level = 0; level < levels->count; level++)
        for (int y = 1; y < 9; y += 2)
            for (int x = 1; x < 9; x += 2) {
                Vec3 hole_center = {(float)x + 0.5f, (float)y + 0.5f, 0};
                float intrusion = 0.5f - levels_get_excess_distance(levels, level, hole_center, 0);
                CHECK_LE(intrusion, 2 * get_max_error(levels, level) + 0.001f);
                filled_count += intrusion > 0.4f;
            }
    CHECK_GT(filled_count, 0);
    levels_destroy(levels);
    mesh_destroy(&mesh);
}

int main() {
    RUN(test_rotated_box_keeps_flat_faces_and_hard_edges);
    RUN(test_cylinder_has_smooth_side_and_hard_rims);
    RUN(test_generated_normals_are_continuous_across_chunks_of_soup);
    RUN(test_flat_wall_preserves_color_boundary);
    RUN(test_flat_wall_preserves_material_boundary);
    RUN(test_source_vertices_lie_within_twice_the_error);
    RUN(test_error_covers_removal_of_thin_and_small_components);
    RUN(test_error_covers_filling_of_holes_in_plane);
}
