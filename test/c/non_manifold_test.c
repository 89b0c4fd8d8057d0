// Every build of a non-manifold mesh passes inspection. `non_manifold_test FIRST_SEED END_SEED` runs other seeds.
#include "builder/simplify/border_guard.h"
#include "inspect/inspect.h"
#include "support/check.h"
#include "support/random.h"
#include "support/shapes.h"

#include <inttypes.h>

typedef enum Defect : uint8_t {
    DEFECT_FIN,            // A third triangle on an edge.
    DEFECT_DUPLICATE_FACE, // A copy of a triangle.
    DEFECT_OPPOSITE_FACE,  // A copy of a triangle with the opposite winding.
    DEFECT_FLIPPED_FACE,   // A triangle whose winding is reversed.
    DEFECT_BOWTIE,         // A triangle that shares only a vertex.
    DEFECT_SHARED_EDGE,    // A closed tetrahedron on an edge, which then has four triangles.
    DEFECT_CROSSING_SHEET, // Two triangles on an edge, which then has four triangles.
    DEFECT_MERGED_VERTEX,  // A vertex that is moved onto another, which pinches the surface.
    DEFECT_HOLE,           // A missing triangle.
    DEFECT_COUNT,
} Defect;

static uint64_t first_seed = 0, end_seed = 20;

// Adds a copy of `vertex` that is displaced by up to `distance` along each axis.
static uint32_t add_nearby_vertex(Mesh* mesh, Random* random, uint32_t vertex, float distance) {
    SourceVertex copy = mesh->vertices.items[vertex];
    for (int axis = 0; axis < 3; axis++)
        copy.position[axis] += random_next_float(random, -distance, distance);
    ARRAY_PUSH(mesh->vertices, copy);
    return (uint32_t)mesh->vertices.count - 1;
}

static void add_defect(Mesh* mesh, Random* random, Defect defect) {
    uint32_t* corners = mesh->indices.items + 3 * (size_t)random_next_below(random, mesh_get_triangle_count(mesh));
    uint32_t rotation = random_next_below(random, 3);
    uint32_t a = corners[rotation], b = corners[(rotation + 1) % 3], c = corners[(rotation + 2) % 3];
    float edge_length = vec3_length(vec3_sub(mesh_get_position(mesh, a), mesh_get_position(mesh, b)));
    uint32_t p = add_nearby_vertex(mesh, random, a, edge_length);
    uint32_t q = add_nearby_vertex(mesh, random, b, edge_length);
    switch (defect) {
    case DEFECT_FIN:
        mesh_add_triangle(mesh, a, b, p);
        break;
    case DEFECT_DUPLICATE_FACE:
        mesh_add_triangle(mesh, a, b, c);
        break;
    case DEFECT_OPPOSITE_FACE:
        mesh_add_triangle(mesh, b, a, c);
        break;
    case DEFECT_FLIPPED_FACE:
        memcpy(corners, (uint32_t[]){b, a, c}, 3 * sizeof *corners);
        break;
    case DEFECT_BOWTIE:
        mesh_add_triangle(mesh, a, p, q);
        break;
    case DEFECT_SHARED_EDGE:
        mesh_add_triangle(mesh, a, q, p);
        mesh_add_triangle(mesh, b, p, q);
        [[fallthrough]];
    case DEFECT_CROSSING_SHEET:
        mesh_add_triangle(mesh, a, p, b);
        mesh_add_triangle(mesh, a, b, q);
        break;
    case DEFECT_MERGED_VERTEX: {
        // In an indexed grid, the vertex of a closely preceding corner is nearby.
        ptrdiff_t offset = random_next_below(random, 12);
        uint32_t target = corners[-MIN(offset, corners - mesh->indices.items)];
        memmove(mesh->vertices.items[a].position, mesh->vertices.items[target].position, sizeof(double[3]));
        break;
    }
    default:
        mesh->indices.count -= 3;
        memmove(corners, mesh->indices.items + mesh->indices.count, 3 * sizeof *corners);
    }
}

// Adds a random subset of the kinds of defects to a random shape, at 0.4% to 50% of its triangles.
static Mesh create_non_manifold_mesh(uint64_t seed, Random* random) {
    Mesh mesh = shape_create(shape_get_random_def(seed, 1500));
    uint32_t defect_mask = 1 + random_next_below(random, (1 << DEFECT_COUNT) - 1);
    if (random_next_below(random, 3) == 0)
        defect_mask = 1 << random_next_below(random, DEFECT_COUNT);
    uint32_t remaining_count = mesh_get_triangle_count(&mesh) >> (1 + random_next_below(random, 8));
    while (remaining_count > 0) {
        Defect defect = (Defect)random_next_below(random, DEFECT_COUNT);
        if (defect_mask & 1u << defect) {
            add_defect(&mesh, random, defect);
            remaining_count--;
        }
    }
    while (mesh.materials.count > 0 && mesh.materials.count < mesh_get_triangle_count(&mesh))
        ARRAY_PUSH(mesh.materials, (uint16_t)random_next_below(random, 4));
    return mesh;
}

static BuildDef get_random_build_def(Random* random) {
    BuildDef def = build_get_default_def();
    def.thread_count = 1;
    def.max_cluster_triangles = 8 << random_next_below(random, 4);
    def.group_cluster_count = 2 + (int)random_next_below(random, 7);
    def.lock_border = random_next_below(random, 6) == 0;
    def.permissive = random_next_below(random, 4) == 0;
    // A coarse grid merges vertices, which creates more non-manifold edges.
    if (random_next_below(random, 4) == 0)
        def.position_bits = 6 + (int)random_next_below(random, 4);
    return def;
}

static void expect_valid_build(uint64_t seed) {
    Random random = {~seed};
    Mesh mesh = create_non_manifold_mesh(seed, &random);
    BuildDef def = get_random_build_def(&random);
    BuildResult result = mesh_build(&mesh, &def);
    InspectDef inspect_def = {.thread_count = 1, .cell_vertex_count = seed % 4 == 0 ? 2000 : UINT32_MAX};
    InspectionResult inspection;
    Error error;
    CHECK_THAT(inspect_build(&result.files->store, result.report.head_hash, &inspect_def, &inspection, &error),
               "seed %" PRIu64 ": %s", seed, error.message);
    memory_store_destroy(result.files);
    mesh_destroy(&mesh);
}

static void test_builds_of_random_non_manifold_meshes_pass_inspection() {
    for (uint64_t seed = first_seed; seed < end_seed; seed++)
        expect_valid_build(seed);
}

// In these builds, a shared edge changes its sum of directed half-edges, but keeps a triangle.
static void test_extra_face_that_moves_onto_a_shared_edge_is_not_a_crack() {
    expect_valid_build(41);
    expect_valid_build(62);
    expect_valid_build(200);
}

// The first attempt to simplify one group of this build moves a hole onto a shared edge.
static void test_builder_keeps_holes_off_shared_edges() {
    expect_valid_build(1091);
}

// Runs the border guard on a grid of 5 by 5 vertices whose perimeter is locked. The grid lacks the triangle whose first
// two corners are `hole`. In the simplified patch, each vertex is replaced with its element of `targets`, unless that
// is 0. The vertices are numbered in row-major order.
static bool detect_crack_in_grid(const uint32_t hole[2], const uint32_t targets[25]) {
    Mesh grid = {};
    mesh_add_grid(&grid, (Vec3){}, (Vec3){4, 0, 0}, (Vec3){0, 4, 0}, 4);
    Patch patch = {};
    patch_reset(&patch, 25);
    for (int32_t v = 0; v < 25; v++) {
        bool is_locked = v % 5 % 4 == 0 || v / 5 % 4 == 0;
        patch_add_vertex(&patch, &(Vertex){.position = {v % 5, v / 5}}, 0, is_locked);
    }
    IndexArray simplified = {};
    for (const uint32_t* corners = grid.indices.items; corners < grid.indices.items + grid.indices.count;
         corners += 3) {
        if (corners[0] == hole[0] && corners[1] == hole[1])
            continue;
        patch_add_triangle(&patch, corners[0], corners[1], corners[2]);
        uint32_t merged[3];
        for (int k = 0; k < 3; k++)
            merged[k] = targets[corners[k]] ? targets[corners[k]] : corners[k];
        if (merged[0] != merged[1] && merged[1] != merged[2] && merged[2] != merged[0])
            for (int k = 0; k < 3; k++)
                ARRAY_PUSH(simplified, merged[k]);
    }
    PatchAnalysis analysis = {};
    patch_analysis_compute(&analysis, &patch);
    bool has_crack = border_guard_detect_crack(&patch, &analysis, &simplified);
    patch_analysis_destroy(&analysis);
    patch_destroy(&patch);
    free(simplified.items);
    mesh_destroy(&grid);
    return has_crack;
}

static void test_border_guard_detects_only_a_hole_that_moves_entirely_onto_a_shared_edge() {
    const uint32_t interior_hole[2] = {6, 7}; // The triangle 6, 7, 12.
    const uint32_t touching_hole[2] = {1, 7}; // The triangle 1, 7, 6, which touches the perimeter.
    CHECK(detect_crack_in_grid(interior_hole, (uint32_t[25]){[6] = 1, [7] = 2}));
    CHECK(!detect_crack_in_grid(interior_hole, (uint32_t[25]){[6] = 1}));
    CHECK(!detect_crack_in_grid(touching_hole, (uint32_t[25]){[7] = 2}));
}

int main(int argument_count, char** arguments) {
    if (argument_count == 3) {
        first_seed = strtoull(arguments[1], nullptr, 10);
        end_seed = strtoull(arguments[2], nullptr, 10);
    }
    RUN(test_builds_of_random_non_manifold_meshes_pass_inspection);
    RUN(test_extra_face_that_moves_onto_a_shared_edge_is_not_a_crack);
    RUN(test_builder_keeps_holes_off_shared_edges);
    RUN(test_border_guard_detects_only_a_hole_that_moves_entirely_onto_a_shared_edge);
}
