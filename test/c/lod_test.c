// Tests the border detection and simplification of `theia lod`.
#include "input/loaded_mesh.h"
#include "lod/lod_mesh_loader.h"
#include "lod/lod_simplifier.h"
#include "support/check.h"
#include "support/shapes.h"

constexpr int GRID_SIZE = 40;
constexpr int NO_CRACK = GRID_SIZE;

// Destroys `mesh`.
static LodMesh load_lod_mesh(Mesh mesh) {
    LodMesh lod_mesh;
    MeshSource source = mesh_create_source(&mesh);
    Error error;
    CHECK_THAT(lod_mesh_load(&lod_mesh, &source, "mesh", &error), "%s", error.message);
    mesh_destroy(&mesh);
    return lod_mesh;
}

static const LodLevelDef LOCKED_BORDER = {.normal_weight = 0.5f, .uv_weight = 10, .lock_border = true};
static const LodLevelDef FREE_BORDER = {.normal_weight = 0.5f, .uv_weight = 10};

static IndexArray build_level(const LodMesh* mesh, float target_error, const LodLevelDef* def, LodLevelReport* report) {
    LodSimplifier simplifier = lod_simplifier_create(mesh, def);
    IndexArray level = lod_simplifier_build_level(&simplifier, nullptr, target_error, report);
    lod_simplifier_destroy(&simplifier);
    return level;
}

static size_t count_border_positions(const LodMesh* mesh) {
    size_t count = 0;
    for (size_t position_id = 0; position_id < mesh->vertex_count; position_id++)
        count += mesh->is_on_border[position_id];
    return count;
}

// Creates a gentle slope from unwelded quads. Those from x = `crack_x` on are offset by 0.001, which opens a crack.
static Mesh create_terrain(bool (*has_quad)(int x, int z), int crack_x) {
    Mesh mesh = {};
    for (int z = 0; z < GRID_SIZE; z++)
        for (int x = 0; x < GRID_SIZE; x++) {
            if (!has_quad(x, z))
                continue;
            uint32_t first = (uint32_t)mesh.vertices.count;
            double offset = x >= crack_x ? 1e-3 : 0;
            for (int corner = 0; corner < 4; corner++) {
                double corner_x = x + corner % 2;
                double corner_z = z + (corner > 1);
                mesh_add_vertex(&mesh, corner_x + offset, 0.1 * corner_x + sin(corner_z / 9), corner_z);
            }
            mesh_add_triangle(&mesh, first, first + 2, first + 1);
            mesh_add_triangle(&mesh, first + 1, first + 2, first + 3);
        }
    return mesh;
}

static bool is_outside_hole(int x, int z) {
    return x < 10 || x >= 20 || z < 10 || z >= 20;
}

static bool is_below_diagonal(int x, int z) {
    return x + z < GRID_SIZE;
}

static void test_outer_border_is_kept_while_holes_and_cracks_simplify() {
    LodMesh mesh = load_lod_mesh(create_terrain(is_outside_hole, 30));
    CHECK_GE(count_border_positions(&mesh), 4 * GRID_SIZE + 2);
    CHECK_LE(count_border_positions(&mesh), 4 * GRID_SIZE + 6);
    LodLevelReport locked, unlocked;
    free(build_level(&mesh, 0.3f, &LOCKED_BORDER, &locked).items);
    free(build_level(&mesh, 0.3f, &FREE_BORDER, &unlocked).items);
    CHECK_EQ(locked.border_position_count, count_border_positions(&mesh));
    CHECK_LT(locked.position_count, locked.border_position_count + 40);
    CHECK_LT(unlocked.position_count, 50);
    lod_mesh_destroy(&mesh);
}

static void test_jagged_border_is_detected_entirely() {
    LodMesh mesh = load_lod_mesh(create_terrain(is_below_diagonal, NO_CRACK));
    CHECK_EQ(count_border_positions(&mesh), (size_t)4 * GRID_SIZE);
    lod_mesh_destroy(&mesh);
}

static void weld_by_position(Mesh* mesh) {
    LoadedMesh loaded;
    MeshSource source = mesh_create_source(mesh);
    Error error;
    CHECK_THAT(loaded_mesh_read(&loaded, &source, nullptr, "mesh", &error), "%s", error.message);
    for (size_t i = 0; i < mesh->indices.count; i++)
        mesh->indices.items[i] = loaded.position_remap[mesh->indices.items[i]];
    loaded_mesh_destroy(&loaded);
}

// Removes the triangles whose first corner has an x of at least `max_x`. Returns the number of vertices on the cut.
static size_t cut_mesh(Mesh* mesh, double max_x) {
    bool* has_removed_triangle = ALLOCATE_ZEROED(bool, mesh->vertices.count);
    size_t retained_count = 0;
    for (size_t i = 0; i < mesh->indices.count; i += 3) {
        bool is_retained = mesh->vertices.items[mesh->indices.items[i]].position[0] < max_x;
        for (int k = 0; k < 3; k++) {
            uint32_t vertex = mesh->indices.items[i + k];
            if (is_retained)
                mesh->indices.items[retained_count++] = vertex;
            else
                has_removed_triangle[vertex] = true;
        }
    }
    mesh->indices.count = retained_count;
    size_t cut_vertex_count = 0;
    for (size_t i = 0; i < retained_count; i++) {
        cut_vertex_count += has_removed_triangle[mesh->indices.items[i]];
        has_removed_triangle[mesh->indices.items[i]] = false;
    }
    free(has_removed_triangle);
    return cut_vertex_count;
}

static void test_cut_through_closed_surface_is_border() {
    Mesh sphere = shape_create((ShapeDef){.shape = SHAPE_SPHERE, .seed = 2, .triangle_count = 5000});
    weld_by_position(&sphere);
    size_t cut_vertex_count = cut_mesh(&sphere, 0.5);
    LodMesh mesh = load_lod_mesh(sphere);
    CHECK_GT(cut_vertex_count, 50);
    CHECK_EQ(count_border_positions(&mesh), cut_vertex_count);
    lod_mesh_destroy(&mesh);
}

static void add_tetrahedron(Mesh* mesh, double x, double y, double z, double width, double height) {
    uint32_t a = mesh_add_vertex(mesh, x, y, z);
    uint32_t b = mesh_add_vertex(mesh, x + width, y, z);
    uint32_t c = mesh_add_vertex(mesh, x, y + height, z);
    uint32_t d = mesh_add_vertex(mesh, x, y, z + width);
    mesh_add_triangle(mesh, a, c, b);
    mesh_add_triangle(mesh, a, b, d);
    mesh_add_triangle(mesh, a, d, c);
    mesh_add_triangle(mesh, b, c, d);
}

static void test_component_is_kept_until_target_error_allows_removal() {
    Mesh terrain = create_terrain(is_outside_hole, NO_CRACK);
    add_tetrahedron(&terrain, 5, 1, 5, 0.01, 3);
    add_tetrahedron(&terrain, 30, 5, 30, 0.01, 0.01);
    LodMesh mesh = load_lod_mesh(terrain);
    CHECK_EQ(mesh.component_count, 3);
    static const struct {
        float target_error;
        int expected_count;
    } CASES[] = {{0.2f, 3}, {5, 1}};
    for (int c = 0; c < 2; c++) {
        LodLevelReport report;
        IndexArray level = build_level(&mesh, CASES[c].target_error, &LOCKED_BORDER, &report);
        bool is_retained[3] = {};
        for (size_t i = 0; i < level.count; i++)
            is_retained[mesh.component_indices[level.items[i]]] = true;
        CHECK_EQ(is_retained[0] + is_retained[1] + is_retained[2], CASES[c].expected_count);
        CHECK_LT(report.measured.max, 2 * report.target_error);
        free(level.items);
    }
    lod_mesh_destroy(&mesh);
}

// A low vertical fin stands on two sides of each quad.
static void test_non_manifold_surface_simplifies_within_target_error() {
    Mesh terrain = create_terrain(is_below_diagonal, NO_CRACK);
    uint32_t terrain_vertex_count = (uint32_t)terrain.vertices.count;
    for (uint32_t first = 0; first < terrain_vertex_count; first += 4) {
        uint32_t top_vertices[3];
        for (uint32_t k = 0; k < 3; k++) {
            const double* position = terrain.vertices.items[first + k].position;
            top_vertices[k] = mesh_add_vertex(&terrain, position[0], position[1] + 0.3, position[2]);
        }
        for (uint32_t k = 1; k < 3; k++) {
            mesh_add_triangle(&terrain, first, first + k, top_vertices[k]);
            mesh_add_triangle(&terrain, first, top_vertices[k], top_vertices[0]);
        }
    }
    LodMesh mesh = load_lod_mesh(terrain);
    LodLevelReport report;
    free(build_level(&mesh, 10, &FREE_BORDER, &report).items);
    CHECK_LT(report.triangle_count, mesh.triangle_count / 20);
    CHECK_LE(report.measured.max, 10);
    lod_mesh_destroy(&mesh);
}

static void test_random_meshes_keep_border_and_one_material_per_triangle() {
    for (uint64_t seed = 0; seed < 12; seed++) {
        LodMesh mesh = load_lod_mesh(shape_create(shape_get_random_def(seed, 3000)));
        LodLevelReport report;
        IndexArray level = build_level(&mesh, seed % 3 == 0 ? 100 : 0.08f, &LOCKED_BORDER, &report);
        CHECK_GT(report.triangle_count, 0);
        CHECK_LE(report.triangle_count, mesh.triangle_count);
        CHECK_LE(report.reported_error, report.target_error * 1.001f);
        CHECK_EQ(report.border_position_count, count_border_positions(&mesh));
        CHECK_LE(report.measured.p95, report.target_error);
        for (size_t i = 0; i < level.count; i++)
            CHECK_EQ(mesh.materials[level.items[i]], mesh.materials[level.items[i / 3 * 3]]);
        free(level.items);
        lod_mesh_destroy(&mesh);
    }
}

static void test_high_valence_cone_simplifies_to_closed_surface_within_target() {
    constexpr uint32_t SEGMENT_COUNT = 5000;
    Mesh cone = {};
    mesh_add_vertex(&cone, 0, 1, 0);
    mesh_add_vertex(&cone, 0, 0, 0);
    for (uint32_t i = 0; i < SEGMENT_COUNT; i++) {
        double angle = 2 * acos(-1) * i / SEGMENT_COUNT;
        mesh_add_vertex(&cone, cos(angle), 0, sin(angle));
        mesh_add_triangle(&cone, 0, 2 + (i + 1) % SEGMENT_COUNT, 2 + i);
        mesh_add_triangle(&cone, 1, 2 + i, 2 + (i + 1) % SEGMENT_COUNT);
    }
    LodMesh mesh = load_lod_mesh(cone);
    LodLevelReport report;
    IndexArray level = build_level(&mesh, 0.02f, &LOCKED_BORDER, &report);
    CHECK_LT(report.triangle_count, SEGMENT_COUNT / 10);
    CHECK_EQ(report.triangle_count, 2 * report.position_count - 4); // Euler's formula for a closed surface.
    CHECK_LT(report.measured.max, 0.04f);
    free(level.items);
    lod_mesh_destroy(&mesh);
}

int main() {
    RUN(test_high_valence_cone_simplifies_to_closed_surface_within_target);
    RUN(test_outer_border_is_kept_while_holes_and_cracks_simplify);
    RUN(test_jagged_border_is_detected_entirely);
    RUN(test_cut_through_closed_surface_is_border);
    RUN(test_component_is_kept_until_target_error_allows_removal);
    RUN(test_non_manifold_surface_simplifies_within_target_error);
    RUN(test_random_meshes_keep_border_and_one_material_per_triangle);
}
