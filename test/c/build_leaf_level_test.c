// Tests what level 0 preserves of a source, and the choice of the quantization grids.
#include "base/hash.h"
#include "base/sort.h"
#include "format/normal.h"
#include "support/check.h"
#include "support/levels.h"
#include "support/shapes.h"

// The hash does not depend on the order of the corners.
static uint64_t hash_triangle(const Vertex corners[3]) {
    return hash_position(corners[0].position) + hash_position(corners[1].position) + hash_position(corners[2].position);
}

// `texel_size` is in UV units.
static void check_vertex(const Levels* levels, const Vertex* stored, const SourceVertex* source, double texel_size) {
    double position[3];
    levels_get_precise_position(levels, stored, position);
    double error_squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        CHECK_NEAR(position[axis], source->position[axis], 0.50001 * levels->report.grid_step);
        error_squared += pow(position[axis] - source->position[axis], 2);
    }
    CHECK_LE(sqrt(error_squared), levels->report.max_displacement + 1e-4 * levels->report.grid_step);
    Vec3 normal = {source->normal[0], source->normal[1], source->normal[2]};
    if (vec3_length(normal) != 0)
        CHECK_LE(get_angle_degrees(normal, normal_decode(stored->normal)), 0.5f);
    for (int k = 0; k < 2; k++)
        CHECK_NEAR(stored->uv[k] * levels->header.grid.uv_step, source->uv[k], texel_size / 4);
    for (int channel = 0; channel < 4; channel++) {
        bool is_stored = levels->report.attributes & (channel < 3 ? ATTRIBUTE_COLOR : ATTRIBUTE_ALPHA);
        CHECK_EQ(is_stored ? stored->color[channel] : 255, source->color[channel]);
    }
}

static void quantize_source_triangle(const Levels* levels, const Mesh* mesh, size_t triangle, Vertex corners[3]) {
    for (size_t k = 0; k < 3; k++)
        for (int axis = 0; axis < 3; axis++) {
            double coordinate = mesh->vertices.items[mesh->indices.items[triangle * 3 + k]].position[axis];
            corners[k].position[axis] =
                (int32_t)floor((coordinate - levels->report.min[axis]) * (1 / levels->report.grid_step) + 0.5);
        }
}

// Pairs each triangle of `mesh` with one of level 0 by its hash, and compares their materials and vertices.
static void check_all_triangles_preserved(const Levels* levels, const Mesh* mesh, double texel_size) {
    size_t count = mesh_get_triangle_count(mesh);
    CHECK_EQ(levels->triangles[0].count, count);
    CHECK_EQ(levels->report.dropped_triangle_count, 0);
    SortEntry* source_order = ALLOCATE(SortEntry, count);
    SortEntry* stored_order = ALLOCATE(SortEntry, count);
    Vertex quantized[3];
    for (uint32_t t = 0; t < count; t++) {
        quantize_source_triangle(levels, mesh, t, quantized);
        source_order[t] = (SortEntry){hash_triangle(quantized), t};
        stored_order[t] = (SortEntry){hash_triangle(levels->triangles[0].items[t].corners), t};
    }
    sort_entries(source_order, count);
    sort_entries(stored_order, count);
    for (size_t i = 0; i < count; i++) {
        const LevelTriangle* triangle = &levels->triangles[0].items[stored_order[i].value];
        size_t source_index = source_order[i].value;
        quantize_source_triangle(levels, mesh, source_index, quantized);
        size_t rotation = 0;
        while (rotation < 2 &&
               hash_position(triangle->corners[rotation].position) != hash_position(quantized[0].position))
            rotation++;
        CHECK_EQ(triangle->material, mesh->materials.count ? mesh->materials.items[source_index] : 0);
        for (size_t k = 0; k < 3; k++)
            check_vertex(levels, &triangle->corners[(rotation + k) % 3],
                         &mesh->vertices.items[mesh->indices.items[source_index * 3 + k]], texel_size);
    }
    free(source_order);
    free(stored_order);
}

// Destroys `mesh`.
static BuildReport build_and_check(Mesh* mesh, BuildDef def) {
    Levels* levels = levels_build(mesh, &def);
    check_all_triangles_preserved(levels, mesh, 1.0 / MAX(def.texture_size, 4096));
    BuildReport report = levels->report;
    levels_destroy(levels);
    mesh_destroy(mesh);
    return report;
}

static void test_leaf_level_preserves_triangles_and_attributes() {
    for (uint64_t seed = 0; seed < 10; seed++) {
        Mesh mesh = shape_create(shape_get_random_def(seed, 6000));
        BuildReport report = build_and_check(&mesh, build_get_default_def());
        CHECK_GT(report.max_displacement, report.grid_step / 2);
        CHECK_LT(report.max_displacement, report.grid_step * 0.867); // sqrt(3) / 2
        for (int axis = 0; axis < 3; axis++)
            CHECK_EQ(report.origin[axis], 0);
    }
}

static void test_tiled_uvs_keep_precision_for_any_texture_size() {
    for (uint32_t size = 1024; size <= 262144; size *= 4) {
        Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 2000, .has_uvs = true});
        for (size_t v = 0; v < mesh.vertices.count; v++)
            mesh.vertices.items[v].uv[0] = mesh.vertices.items[v].uv[0] * 90 - 40;
        BuildDef def = build_get_default_def();
        def.texture_size = size;
        build_and_check(&mesh, def);
    }
}

static void test_white_color_and_opaque_alpha_are_not_stored() {
    static const uint32_t EXPECTED_ATTRIBUTES[] = {0, ATTRIBUTE_COLOR, ATTRIBUTE_COLOR | ATTRIBUTE_ALPHA};
    for (int i = 0; i < 3; i++) {
        Mesh mesh = shape_create((ShapeDef){.triangle_count = 500});
        mesh.attributes = ATTRIBUTE_COLOR | ATTRIBUTE_ALPHA;
        mesh.vertices.items[7].color[i + 1] = i ? 128 : 255;
        CHECK_EQ(build_and_check(&mesh, build_get_default_def()).attributes, EXPECTED_ATTRIBUTES[i]);
    }
}

static void test_distant_mesh_keeps_precision_relative_to_origin() {
    Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 3000});
    for (size_t v = 0; v < mesh.vertices.count; v++) {
        double* position = mesh.vertices.items[v].position;
        position[0] = 500000 + position[0] * 5;
        position[1] = 300 + position[1] * 0.005;
        position[2] = 5400000 + position[2] * 5;
    }
    BuildReport report = build_and_check(&mesh, build_get_default_def());
    CHECK_LT(report.grid_step, 0.0002);
    CHECK_LT(fabs(report.origin[0] - 500000), 1);
    CHECK_LT(fabs(report.origin[2] - 5400000), 1);
}

// Builds a plane of 500 units with a separate grid of `resolution`^2 quads of 0.0005 units.
static BuildReport build_plane_with_fine_grid(uint32_t resolution) {
    Mesh mesh = {};
    mesh_add_grid(&mesh, (Vec3){0, 0, 0}, (Vec3){0, 0, 500}, (Vec3){500, 0, 0}, 100);
    float side = 0.0005f * (float)resolution;
    mesh_add_grid(&mesh, (Vec3){200, 1, 200}, (Vec3){0, 0, side}, (Vec3){side, 0, 0}, resolution);
    BuildDef def = build_get_default_def();
    BuildResult result = mesh_build(&mesh, &def);
    memory_store_destroy(result.files);
    mesh_destroy(&mesh);
    return result.report;
}

static void test_grid_ignores_isolated_tiny_triangles() {
    CHECK_EQ(build_plane_with_fine_grid(1).grid_step, 500.0 / (255 * 256));
}

static void test_grid_resolves_finely_tessellated_region() {
    BuildReport report = build_plane_with_fine_grid(12);
    CHECK_LT(report.max_displacement, 0.0005 / 10);
    CHECK_EQ(report.dropped_triangle_count, 0);
}

static void test_precision_and_position_bits_override_grid() {
    Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 800});
    BuildDef def = build_get_default_def();
    def.precision = 1e-9;
    Error error = expect_build_failure(&mesh, &def);
    CHECK_CONTAINS(error.message, "--precision must be from");
    def.precision = 0.001;
    CHECK_EQ(build_and_check(&mesh, def).grid_step, 0.001);
    def.precision = 0;
    static const int BIT_COUNTS[] = {10, 24};
    for (int i = 0; i < 2; i++) {
        def.position_bits = BIT_COUNTS[i];
        mesh = shape_create((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 800});
        CHECK_EQ(build_and_check(&mesh, def).grid_step, 2.0 / ((1 << def.position_bits) - 1));
    }
}

static void test_degenerate_and_non_finite_triangles_are_dropped_and_counted() {
    constexpr size_t VALID_COUNT = 800;
    constexpr size_t INVALID_COUNT = 4;
    Mesh mesh = {};
    mesh_add_grid(&mesh, (Vec3){0, 0, 0}, (Vec3){1, 0.3f, 0}, (Vec3){0, 1, 0.2f}, 20);
    mesh_add_triangle(&mesh, 5, 6, mesh_add_vertex(&mesh, NAN, 0, 0));
    mesh_add_triangle(&mesh, 5, 6, mesh_add_vertex(&mesh, 0, -INFINITY, 0));
    mesh_add_triangle(&mesh, 30, 30, 31);
    mesh_add_triangle(&mesh, 50, 51, 52);
    mesh_add_vertex(&mesh, 1e30, 0, 0); // An unused vertex must not affect the bounds.
    BuildDef def = build_get_default_def();
    Levels* levels = levels_build(&mesh, &def);
    CHECK_EQ(levels->triangles[0].count, VALID_COUNT);
    CHECK_EQ(levels->report.dropped_triangle_count, INVALID_COUNT);
    CHECK_LT(levels->report.max[0], 1.001);
    levels_destroy(levels);

    memmove(mesh.indices.items, mesh.indices.items + 3 * VALID_COUNT, 3 * INVALID_COUNT * sizeof(uint32_t));
    mesh.indices.count = 3 * INVALID_COUNT;
    Error error = expect_build_failure(&mesh, &def);
    CHECK_CONTAINS(error.message, "no triangle has a nonzero area after quantization");
    mesh_destroy(&mesh);
}

static void test_collinear_triangle_that_closes_t_junction_is_kept() {
    Mesh mesh = {};
    static const double POSITIONS[5][3] = {{0, 0, 0}, {2, 0, 0}, {0, 2, 0}, {0, 0, 2}, {1, 0, 0}};
    static const uint32_t FACES[6][3] = {{0, 2, 1}, {0, 4, 3}, {4, 1, 3}, {0, 1, 4}, {0, 3, 2}, {1, 2, 3}};
    for (int i = 0; i < 5; i++)
        mesh_add_vertex(&mesh, POSITIONS[i][0], POSITIONS[i][1], POSITIONS[i][2]);
    for (int i = 0; i < 6; i++)
        mesh_add_triangle(&mesh, FACES[i][0], FACES[i][1], FACES[i][2]);
    BuildDef def = build_get_default_def();
    Levels* levels = levels_build(&mesh, &def);
    CHECK_EQ(levels->triangles[0].count, 6);
    CHECK_EQ(levels->inspection.open_edge_count, 0);
    levels_destroy(levels);
    mesh_destroy(&mesh);
}

int main() {
    RUN(test_leaf_level_preserves_triangles_and_attributes);
    RUN(test_tiled_uvs_keep_precision_for_any_texture_size);
    RUN(test_white_color_and_opaque_alpha_are_not_stored);
    RUN(test_distant_mesh_keeps_precision_relative_to_origin);
    RUN(test_grid_ignores_isolated_tiny_triangles);
    RUN(test_grid_resolves_finely_tessellated_region);
    RUN(test_precision_and_position_bits_override_grid);
    RUN(test_degenerate_and_non_finite_triangles_are_dropped_and_counted);
    RUN(test_collinear_triangle_that_closes_t_junction_is_kept);
}
