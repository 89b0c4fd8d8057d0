// Tests that every hierarchy converges to a small root, and the effect of each build setting. `levels_build` validates
// every build. An optional command-line argument sets the number of random builds.
#include "support/check.h"
#include "support/levels.h"
#include "support/random.h"
#include "support/shapes.h"

constexpr uint32_t TILE_RESOLUTION = 40;

static uint64_t random_build_count = 15;

// Destroys `mesh`.
static void check_convergence(Mesh* mesh, BuildDef def, bool is_closed) {
    Levels* levels = levels_build(mesh, &def);
    CHECK_GT(levels->count, 0);
    uint64_t total_triangle_count = 0;
    for (int level = 0; level < levels->count; level++)
        total_triangle_count += levels->triangles[level].count;
    CHECK_LE(levels->triangles[levels->count - 1].count, 256);
    CHECK_GT(levels->triangles[levels->count - 1].count, 0);
    if (def.max_cluster_triangles >= 80)
        CHECK_LT(total_triangle_count, 2.2 * (double)levels->triangles[0].count);
    if (is_closed)
        CHECK_EQ(levels->inspection.open_edge_count, 0);
    CHECK_LE(levels->max_cluster_triangles, (uint32_t)def.max_cluster_triangles);
    if (def.max_cluster_vertices)
        CHECK_LE(levels->max_cluster_vertices, (uint32_t)def.max_cluster_vertices);
    if (def.max_group_cluster_count)
        CHECK_LE(levels->max_group_clusters, (uint32_t)def.max_group_cluster_count);
    levels_destroy(levels);
    mesh_destroy(mesh);
}

// Gives each triangle of a triangle soup its own normal and UV offset, which makes every edge a seam.
static void randomize_triangle_attributes(Mesh* mesh, Random* random) {
    for (size_t i = 0; i < mesh->indices.count; i += 3) {
        float x_offset = random_next_float(random, -1, 1);
        float y_offset = random_next_float(random, -1, 1);
        float u_offset = random_next_float(random, 0, 1);
        for (size_t k = 0; k < 3; k++) {
            SourceVertex* vertex = &mesh->vertices.items[mesh->indices.items[i + k]];
            vertex->normal[0] = (float)vertex->position[0] + x_offset / 2;
            vertex->normal[1] = (float)vertex->position[1] + y_offset / 2;
            vertex->normal[2] = (float)vertex->position[2];
            vertex->uv[0] += u_offset;
        }
    }
}

static void check_random_build(uint64_t seed) {
    Random random = {~seed};
    ShapeDef shape = shape_get_random_def(seed, 8000);
    shape.material_count = random_next_below(&random, 3) ? shape.material_count : 40;
    Mesh mesh = shape_create(shape);
    if (shape.is_soup && random_next_below(&random, 2))
        randomize_triangle_attributes(&mesh, &random);
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = 8 + (int)random_next_below(&random, 72);
    def.max_cluster_vertices = random_next_below(&random, 3) ? 0 : 8 + (int)random_next_below(&random, 60);
    def.group_cluster_count = 2 + (int)random_next_below(&random, 31);
    def.permissive = random_next_below(&random, 4) == 0;
    def.regularize = random_next_below(&random, 4) == 0;
    check_convergence(&mesh, def, shape_is_closed(shape.shape));
}

static void test_random_meshes_converge_with_random_settings() {
    for (uint64_t seed = 0; seed < random_build_count; seed++)
        check_random_build(seed);
}

static void test_soup_small_components_and_fins_converge() {
    const ShapeDef shapes[] = {{.shape = SHAPE_TORUS, .triangle_count = 20000, .is_soup = true},
                               {.shape = SHAPE_TETRAHEDRA, .triangle_count = 80000},
                               {.shape = SHAPE_FINS, .triangle_count = 20000}};
    for (int i = 0; i < 3; i++) {
        Mesh mesh = shape_create(shapes[i]);
        check_convergence(&mesh, build_get_default_def(), shape_is_closed(shapes[i].shape));
    }
}

static void test_mesh_with_seams_on_all_edges_converges() {
    Mesh mesh = shape_create((ShapeDef){.triangle_count = 12000, .is_soup = true, .has_uvs = true});
    randomize_triangle_attributes(&mesh, &(Random){1});
    check_convergence(&mesh, build_get_default_def(), true);
}

static void test_mesh_with_random_materials_converges() {
    Mesh mesh = shape_create((ShapeDef){.triangle_count = 12000});
    Random random = {2};
    for (uint32_t t = 0; t < mesh_get_triangle_count(&mesh); t++)
        ARRAY_PUSH(mesh.materials, (uint16_t)random_next_below(&random, MAX_MATERIALS));
    check_convergence(&mesh, build_get_default_def(), true);
}

static void test_tiles_with_mismatched_borders_converge() {
    Mesh mesh = {};
    for (uint32_t tile = 0; tile < 400; tile++)
        mesh_add_grid(&mesh, (Vec3){(float)(tile % 20), floorf((float)tile / 20), (float)(tile % 7) / 100},
                      (Vec3){1, 0, 0}, (Vec3){0, 1, 0.01f}, 3 + tile % 3);
    check_convergence(&mesh, build_get_default_def(), false);
}

static void test_small_cluster_and_group_limits_are_respected() {
    Mesh mesh = shape_create((ShapeDef){.triangle_count = 20000, .has_uvs = true});
    BuildDef def = {.max_cluster_triangles = 124,
                    .max_cluster_vertices = 64,
                    .group_cluster_count = 4,
                    .max_group_cluster_count = 8};
    check_convergence(&mesh, def, true);
}

// Checks that `level` has a vertex in every row of the border at x = 1, with the z in `heights`. An element of
// `heights` that is NaN is set instead.
static void check_shared_border(const Levels* levels, int level, double heights[TILE_RESOLUTION + 1]) {
    bool has_row[TILE_RESOLUTION + 1] = {};
    for (size_t i = 0; i < levels->triangles[level].count * 3; i++) {
        double position[3];
        levels_get_precise_position(levels, &levels->triangles[level].items[i / 3].corners[i % 3], position);
        if (position[0] != 1)
            continue;
        long row = lround(position[1] * TILE_RESOLUTION);
        if (!isnan(heights[row]))
            CHECK_EQ(position[2], heights[row]);
        heights[row] = position[2];
        has_row[row] = true;
    }
    for (uint32_t row = 0; row <= TILE_RESOLUTION; row++)
        CHECK_THAT(has_row[row], "level %d, row %u", level, row);
}

static void test_tiles_with_locked_borders_match_at_every_level() {
    double heights[TILE_RESOLUTION + 1];
    for (uint32_t row = 0; row <= TILE_RESOLUTION; row++)
        heights[row] = NAN;
    for (int tile = 0; tile < 2; tile++) {
        Mesh mesh = {};
        mesh_add_grid(&mesh, (Vec3){1, 0, 0}, (Vec3){tile ? 1.3f : -1.1f, 0, 0}, (Vec3){0, 1, 0}, TILE_RESOLUTION);
        for (size_t v = 0; v < mesh.vertices.count; v++) {
            double* position = mesh.vertices.items[v].position;
            position[2] = position[0] * sin(9 * position[0] + 7 * position[1]) / 20;
        }
        BuildDef def = build_get_default_def();
        def.lock_border = true;
        Levels* levels = levels_build(&mesh, &def);
        for (int level = 0; level < levels->count; level++)
            check_shared_border(levels, level, heights);
        CHECK_LT(levels->triangles[levels->count - 1].count, 200);
        levels_destroy(levels);
        mesh_destroy(&mesh);
    }
}

static void test_locked_border_larger_than_root_page_is_rejected() {
    Mesh mesh = {};
    for (int quad = 0; quad < 11000; quad++)
        mesh_add_grid(&mesh, (Vec3){(float)(quad % 100), floorf((float)quad / 100), 0}, (Vec3){0.5f, 0, 0},
                      (Vec3){0, 0.5f, 0}, 1);
    BuildDef def = build_get_default_def();
    def.lock_border = true;
    Error error = expect_build_failure(&mesh, &def);
    CHECK_CONTAINS(error.message, "--lock-border");
    mesh_destroy(&mesh);
}

static void test_decimation_reaches_target_without_opening_edges() {
    Mesh mesh = shape_create((ShapeDef){.triangle_count = 12000, .has_uvs = true, .material_count = 2});
    static const uint32_t TARGETS[] = {100, 2500, 11500, 50000};
    for (int i = 0; i < 4; i++) {
        BuildDef def = build_get_default_def();
        def.target_triangle_count = TARGETS[i];
        Levels* levels = levels_build(&mesh, &def);
        size_t expected_count = MIN(TARGETS[i], mesh_get_triangle_count(&mesh));
        CHECK_LE(levels->triangles[0].count, expected_count);
        CHECK_GE(levels->triangles[0].count, expected_count * 0.95);
        CHECK_EQ(levels->inspection.open_edge_count, 0);
        CHECK_EQ(levels->report.dropped_triangle_count, 0);
        levels_destroy(levels);
    }
    mesh_destroy(&mesh);
}

typedef double TriangleMetric(const Levels* levels, const Vertex corners[3]);

// Builds `mesh`, and returns the mean of `metric` over the triangles of `level`.
static double get_level_mean(const Mesh* mesh, BuildDef def, int level, TriangleMetric* metric) {
    Levels* levels = levels_build(mesh, &def);
    size_t count = levels->triangles[level].count;
    double sum = 0;
    for (size_t t = 0; t < count; t++)
        sum += metric(levels, levels->triangles[level].items[t].corners);
    levels_destroy(levels);
    return sum / (double)count;
}

// The ratio of area to squared edge lengths is highest for an equilateral triangle.
static double get_shape_quality(const Levels* levels, const Vertex corners[3]) {
    Vec3 a = levels_get_position(levels, &corners[0]);
    Vec3 b = levels_get_position(levels, &corners[1]);
    Vec3 c = levels_get_position(levels, &corners[2]);
    return vec3_length(triangle_get_area_normal(a, b, c)) /
           (vec3_distance_squared(a, b) + vec3_distance_squared(b, c) + vec3_distance_squared(c, a));
}

static void test_regularize_improves_triangle_shapes() {
    Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 8000});
    BuildDef default_def = build_get_default_def();
    BuildDef regularized_def = default_def;
    regularized_def.regularize = true;
    CHECK_GT(get_level_mean(&mesh, regularized_def, 2, get_shape_quality),
             1.05 * get_level_mean(&mesh, default_def, 2, get_shape_quality));
    mesh_destroy(&mesh);
}

// Returns 1 if the corners' UVs are in different islands, each of which has a constant u.
static double spans_uv_islands(const Levels* levels, const Vertex corners[3]) {
    int32_t u_range = abs(corners[0].uv[0] - corners[1].uv[0]) + abs(corners[1].uv[0] - corners[2].uv[0]);
    return u_range * levels->header.grid.uv_step > 0.005;
}

static void test_only_permissive_crosses_seams_before_stalling() {
    Mesh mesh = {.attributes = ATTRIBUTE_UV};
    for (int island = 0; island < 64; island++) {
        Vec3 origin = {(float)(island % 8), floorf((float)island / 8), 0};
        uint32_t first_vertex = mesh_add_grid(&mesh, origin, (Vec3){1, 0, 0}, (Vec3){0, 1, 0}, 8);
        for (size_t v = first_vertex; v < mesh.vertices.count; v++) {
            SourceVertex* vertex = &mesh.vertices.items[v];
            vertex->uv[0] = (float)island / 64;
            vertex->position[2] = sin(vertex->position[0] * vertex->position[1]);
        }
    }
    BuildDef default_def = build_get_default_def();
    BuildDef permissive_def = default_def;
    permissive_def.permissive = true;
    CHECK_EQ(get_level_mean(&mesh, default_def, 2, spans_uv_islands), 0);
    CHECK_GT(get_level_mean(&mesh, permissive_def, 2, spans_uv_islands), 0);
    BuildResult default_build = mesh_build(&mesh, &default_def);
    BuildResult permissive_build = mesh_build(&mesh, &permissive_def);
    CHECK_GT(default_build.report.seam_level, 2);
    CHECK_EQ(permissive_build.report.seam_level, 1);
    memory_store_destroy(default_build.files);
    memory_store_destroy(permissive_build.files);
    mesh_destroy(&mesh);
}

int main(int argument_count, char** arguments) {
    if (argument_count > 1)
        random_build_count = strtoul(arguments[1], nullptr, 10);
    RUN(test_random_meshes_converge_with_random_settings);
    RUN(test_soup_small_components_and_fins_converge);
    RUN(test_mesh_with_seams_on_all_edges_converges);
    RUN(test_mesh_with_random_materials_converges);
    RUN(test_tiles_with_mismatched_borders_converge);
    RUN(test_small_cluster_and_group_limits_are_respected);
    RUN(test_tiles_with_locked_borders_match_at_every_level);
    RUN(test_locked_border_larger_than_root_page_is_rejected);
    RUN(test_decimation_reaches_target_without_opening_edges);
    RUN(test_regularize_improves_triangle_shapes);
    RUN(test_only_permissive_crosses_seams_before_stalling);
}
