// Tests the triangle BVH and the surface distance measurement against brute force and analytic results.
#include "input/loaded_mesh.h"
#include "mesh/surface_distance.h"
#include "support/check.h"
#include "support/random.h"
#include "support/shapes.h"

typedef struct TestSurface {
    LoadedMesh mesh;
    TriangleBvh bvh;
} TestSurface;

static TriangleBvh create_bvh(const LoadedMesh* mesh) {
    return triangle_bvh_create(mesh->positions, mesh->vertex_count, mesh->indices, mesh->triangle_count);
}

// Destroys `mesh`.
static TestSurface load_surface(Mesh mesh) {
    TestSurface surface;
    MeshSource source = mesh_create_source(&mesh);
    Error error;
    CHECK_THAT(loaded_mesh_read(&surface.mesh, &source, nullptr, "mesh", &error), "%s", error.message);
    surface.bvh = create_bvh(&surface.mesh);
    mesh_destroy(&mesh);
    return surface;
}

static void destroy_surface(TestSurface* surface) {
    triangle_bvh_destroy(&surface->bvh);
    loaded_mesh_destroy(&surface->mesh);
}

static Vec3 get_random_point(Random* random) {
    float x = random_next_float(random, -2, 2);
    float y = random_next_float(random, -2, 2);
    float z = random_next_float(random, -2, 2);
    return (Vec3){x, y, z};
}

static void test_triangle_distance_matches_dense_sampling() {
    constexpr int STEP_COUNT = 150;
    Random random = {1};
    for (int i = 0; i < 200; i++) {
        Vec3 a = get_random_point(&random);
        Vec3 b = get_random_point(&random);
        Vec3 point = get_random_point(&random);
        // A quarter of the triangles have collinear corners, and a quarter have two equal corners.
        Vec3 c = b;
        if (i % 4 == 0)
            c = vec3_add_scaled(a, vec3_sub(b, a), 0.3f);
        else if (i % 4 > 1)
            c = get_random_point(&random);
        float sampled_distance = INFINITY;
        for (int u = 0; u <= STEP_COUNT; u++)
            for (int v = 0; u + v <= STEP_COUNT; v++) {
                Vec3 edge_point = vec3_add_scaled(a, vec3_sub(b, a), (float)u / STEP_COUNT);
                Vec3 sample = vec3_add_scaled(edge_point, vec3_sub(c, a), (float)v / STEP_COUNT);
                sampled_distance = MIN(sampled_distance, sqrtf(vec3_distance_squared(point, sample)));
            }
        TriangleBvh bvh = {.positions = (Vec3[]){a, b, c}, .indices = (uint32_t[]){0, 1, 2}};
        float distance = triangle_bvh_get_distance(&bvh, 0, point);
        CHECK_LE(distance, sampled_distance + 1e-5f);
        CHECK_GE(distance, sampled_distance - 3.5f / STEP_COUNT);
    }
}

static float get_brute_force_distance(const TriangleBvh* bvh, Vec3 point) {
    float min_distance = INFINITY;
    for (uint32_t t = 0; t < bvh->triangle_count; t++)
        min_distance = fminf(min_distance, triangle_bvh_get_distance(bvh, t, point));
    return min_distance;
}

static void test_bvh_query_matches_brute_force() {
    for (uint64_t seed = 0; seed < 10; seed++) {
        TestSurface surface = load_surface(shape_create(shape_get_random_def(seed, 1500)));
        Random random = {seed};
        for (int i = 0; i < 100; i++) {
            Vec3 point = get_random_point(&random);
            uint32_t hint = random_next_below(&random, (uint32_t)surface.bvh.triangle_count);
            NearestTriangle nearest = triangle_bvh_find_nearest(&surface.bvh, point, hint);
            CHECK_LT(fabsf(nearest.distance - get_brute_force_distance(&surface.bvh, point)), 1e-6f);
            CHECK_EQ(nearest.distance, triangle_bvh_get_distance(&surface.bvh, nearest.triangle, point));
        }
        destroy_surface(&surface);
    }
}

static void test_maximum_includes_outlier_vertex() {
    TestSurface fine = load_surface(shape_create((ShapeDef){.shape = SHAPE_SPHERE, .seed = 1, .triangle_count = 4000}));
    TestSurface coarse =
        load_surface(shape_create((ShapeDef){.shape = SHAPE_SPHERE, .seed = 1, .triangle_count = 200}));
    fine.mesh.positions[fine.mesh.indices[999]].x += 4;
    triangle_bvh_destroy(&fine.bvh);
    fine.bvh = create_bvh(&fine.mesh);
    float expected_max = 0;
    for (size_t v = 0; v < fine.mesh.vertex_count; v++)
        expected_max = fmaxf(expected_max, get_brute_force_distance(&coarse.bvh, fine.mesh.positions[v]));
    CHECK_GT(expected_max, 1);
    CHECK_EQ(surface_distance_measure(&fine.bvh, &coarse.bvh, nullptr).max, expected_max);
    destroy_surface(&fine);
    destroy_surface(&coarse);
}

static TestSurface create_rectangle(double length) {
    Mesh mesh = {};
    for (int i = 0; i < 4; i++)
        mesh_add_vertex(&mesh, i % 2 * length, i > 1, 0);
    mesh_add_triangle(&mesh, 0, 1, 2);
    mesh_add_triangle(&mesh, 2, 1, 3);
    return load_surface(mesh);
}

// 5/8 of the samples lie on the other rectangle, and the distances of the rest are uniform from 0 to 3.
static void test_both_directions_are_sampled_by_area() {
    TestSurface rectangles[] = {create_rectangle(1), create_rectangle(4)};
    DeclaredErrors declared = {.triangle_errors = (float[]){1, 1}};
    for (int i = 0; i < 2; i++) {
        SurfaceDistances distances = surface_distance_measure(&rectangles[i].bvh, &rectangles[1 - i].bvh, &declared);
        CHECK_LT(fabsf(distances.mean - 1.5f * 3 / 8), 0.02f);
        CHECK_EQ(distances.p50, 0);
        CHECK_LT(fabsf(distances.p95 - 2.6f), 0.03f);
        CHECK_LT(fabsf(distances.max - 3), 0.01f);
        CHECK_EQ(distances.max_error_ratio, distances.max);
        CHECK_LT(fabsf(distances.within_fraction - 0.75f), 0.01f);
    }
    destroy_surface(&rectangles[0]);
    destroy_surface(&rectangles[1]);
}

static void test_nearest_triangle_of_fan_matches_brute_force() {
    constexpr uint32_t TRIANGLE_COUNT = 1500;
    Mesh fan = {};
    mesh_add_vertex(&fan, 0.1, 0.7, 0.2);
    for (uint32_t i = 0; i < TRIANGLE_COUNT; i++) {
        mesh_add_vertex(&fan, cos(i * 0.004), 0.2 * sin(i * 0.03), sin(i * 0.004));
        mesh_add_triangle(&fan, 0, MAX(i, 1), i + 1); // The first triangle is degenerate.
    }
    TestSurface surface = load_surface(fan);
    CHECK_THAT(surface.bvh.oriented_boxes, "the fan has no oriented boxes");
    Random random = {5};
    for (int trial = 0; trial < 300; trial++) {
        Vec3 point = vec3_scale(get_random_point(&random), 0.5f);
        float expected = INFINITY;
        for (uint32_t t = 0; t < surface.bvh.triangle_count; t++)
            expected = fminf(expected, triangle_bvh_get_distance(&surface.bvh, t, point));
        CHECK_NEAR(triangle_bvh_find_nearest(&surface.bvh, point, 0).distance, expected, 1e-6f);
    }
    destroy_surface(&surface);
}

int main() {
    RUN(test_nearest_triangle_of_fan_matches_brute_force);
    RUN(test_triangle_distance_matches_dense_sampling);
    RUN(test_bvh_query_matches_brute_force);
    RUN(test_maximum_includes_outlier_vertex);
    RUN(test_both_directions_are_sampled_by_area);
}
