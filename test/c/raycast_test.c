// Ray intersection tests, and raycasts of cuts and resident pages against the oracle's brute-force intersection.
#include "runtime/streaming/view.h"
#include "support/check.h"
#include "support/test_model.h"

constexpr size_t MODEL_COUNT = 5;
constexpr uint32_t MAX_TRIANGLE_COUNT = 4000;
constexpr int RAY_COUNT = 60;

static void test_box_test_handles_axis_parallel_rays() {
    Box box = {{0, 0, 0}, {1, 2, 3}};
    CHECK(ray_intersects_box(&(Ray){{-5, 0, 0}, {1, 0, 0}}, &box));
    CHECK(ray_intersects_box(&(Ray){{0, 0, 0}, {0, -1, 0}}, &box));
    CHECK(ray_intersects_box(&(Ray){{-5, 2, 3}, {1, 0, 0}}, &box));
    CHECK(!ray_intersects_box(&(Ray){{-5, 2.01, 0}, {1, 0, 0}}, &box));
    CHECK(!ray_intersects_box(&(Ray){{-5, 0, 0}, {-1, 0, 0}}, &box));
    // The ray lies in the plane of a box that has no thickness, so the slab distances are NaN.
    CHECK(ray_intersects_box(&(Ray){{-5, 0, 0}, {1, 0, 0}}, &(Box){{0, 0, 0}, {1, 0, 1}}));
}

static void test_sphere_test_includes_tangents_and_excludes_spheres_behind_origin() {
    const float center[3] = {0, 0, 10};
    CHECK(ray_intersects_sphere(&(Ray){{0, 0, 0}, {0, 0, 1}}, center, 2));
    CHECK(ray_intersects_sphere(&(Ray){{2, 0, 0}, {0, 0, 1}}, center, 2));
    CHECK(ray_intersects_sphere(&(Ray){{0, 0, 11}, {0, 0, 1}}, center, 2));
    CHECK(!ray_intersects_sphere(&(Ray){{2.01, 0, 0}, {0, 0, 1}}, center, 2));
    CHECK(!ray_intersects_sphere(&(Ray){{0, 0, 0}, {0, 0, -1}}, center, 2));
}

static void test_triangle_search_finds_both_sides_and_skips_degenerate_triangles() {
    const float positions[] = {0, 0, 0, 4, 0, 0, 0, 4, 0};
    const uint16_t indices[] = {0, 1, 1, 0, 1, 2, 0, 2, 1};
    Ray ray = {{1, 2, 5}, {0, 0, -1}};
    TriangleHit hit;
    CHECK(ray_find_triangle(&ray, positions, indices, 0, 3, &hit));
    CHECK_EQ(hit.triangle_index, 1);
    CHECK_EQ(hit.barycentrics[0], 0.25);
    CHECK_EQ(hit.barycentrics[1], 0.25);
    CHECK_EQ(hit.barycentrics[2], 0.5);
    CHECK_EQ(hit.face_normal[2], 16);
    CHECK(ray_find_triangle(&ray, positions, indices, 2, 3, &hit));
    CHECK_EQ(hit.face_normal[2], -16);
    CHECK(!ray_find_triangle(&(Ray){{1, 2, 5}, {0, 0, 1}}, positions, indices, 0, 3, &hit));
    CHECK(!ray_find_triangle(&(Ray){{-1, 1, 0}, {1, 0, 0}}, positions, indices, 0, 3, &hit));
}

// Casts random rays at `cut`, or at the resident pages if it is null, and frees `expected`.
static void check_random_rays(TestModel* model, Graph* graph, const Cut* cut, OracleTriangles expected) {
    Hits hits = {};
    size_t total_hit_count = 0;
    for (int i = 0; i < RAY_COUNT; i++) {
        Ray ray = test_model_create_random_ray(model);
        // Every other ray is aimed at a triangle, because a random one rarely hits a sparse mesh.
        if (i % 2) {
            const Point* corners = expected.items[random_next_below(&model->random, (uint32_t)expected.count)].corners;
            Point target = point_add_scaled(corners[0], point_subtract(corners[1], corners[0]), 0.3);
            target = point_add_scaled(target, point_subtract(corners[2], corners[0]), 0.4);
            ray.origin[0] = target.x - 3 * ray.direction[0];
            ray.origin[1] = target.y - 3 * ray.direction[1];
            ray.origin[2] = target.z - 3 * ray.direction[2];
        }
        hits.count = 0;
        if (cut)
            raycast_cut(graph, cut, &ray, &hits);
        else
            raycast_resident_pages(graph, &ray, &hits);
        oracle_check_hits(expected, &ray, &hits);
        total_hit_count += hits.count;
    }
    CHECK_GE(total_hit_count, RAY_COUNT / 4);
    free(hits.items);
    free(expected.items);
}

static void test_cut_hits_match_brute_force_including_culled_clusters(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    for (int i = 0; i < 3; i++) {
        SimulatedView view = test_model_create_random_view(model);
        view.culls_backfaces = true;
        simulator_run_until_settled(simulator, &view, 1);
        check_random_rays(model, &simulator_get_asset(simulator)->graph, &simulator_get_view(simulator, 0)->cut,
                          oracle_list_cut_triangles(model->oracle, simulator, 0));
    }
    simulator_destroy(simulator);
}

static void test_resident_page_hits_match_finest_resident_cut(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){.max_page_count = model->page_count / 3});
    for (int i = 0; i < 3; i++) {
        SimulatedView view = {.camera = camera_create_random(&model->random), .pixel_error = 0.1};
        simulator_run_until_settled(simulator, &view, 1);
        // This frame destroys the view. It also validates that the previous raycasts left no group open.
        simulator_run_frame(simulator, nullptr, 0);
        check_random_rays(model, &simulator_get_asset(simulator)->graph, nullptr,
                          oracle_list_resident_triangles(model->oracle, simulator));
    }
    simulator_destroy(simulator);
}

static void test_clip_box_keeps_hits_inside_it_and_removes_distant_ones(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    Graph* graph = &simulator_get_asset(simulator)->graph;
    SimulatedView view = test_model_create_overview(1e-6);
    simulator_run_until_settled(simulator, &view, 1);
    const Cut* cut = &simulator_get_view(simulator, 0)->cut;
    Ray rays[10 * RAY_COUNT];
    Hits unclipped = {}, clipped = {};
    for (int i = 0; i < 10 * RAY_COUNT; i++) {
        rays[i] = test_model_create_random_ray(model);
        raycast_cut(graph, cut, &rays[i], &unclipped);
    }
    // The box covers the half-space x >= 0.
    graph_add_clip_box(graph, (Box){{5, 0, 0}, {5, 5, 5}});
    for (int i = 0; i < 10 * RAY_COUNT; i++)
        raycast_cut(graph, cut, &rays[i], &clipped);
    size_t expected_inside_count = 0, inside_count = 0;
    for (size_t i = 0; i < unclipped.count; i++)
        expected_inside_count += unclipped.items[i].point[0] > 0;
    for (size_t i = 0; i < clipped.count; i++)
        inside_count += clipped.items[i].point[0] > 0;
    CHECK_EQ(inside_count, expected_inside_count);
    CHECK_LT(clipped.count, unclipped.count);
    free(unclipped.items);
    free(clipped.items);
    simulator_destroy(simulator);
}

int main() {
    TestModel models[MODEL_COUNT];
    for (size_t seed = 0; seed < MODEL_COUNT; seed++)
        models[seed] = test_model_create(seed, MAX_TRIANGLE_COUNT);
    RUN(test_box_test_handles_axis_parallel_rays);
    RUN(test_sphere_test_includes_tangents_and_excludes_spheres_behind_origin);
    RUN(test_triangle_search_finds_both_sides_and_skips_degenerate_triangles);
    RUN_ON_MODELS(test_cut_hits_match_brute_force_including_culled_clusters, models, MODEL_COUNT);
    RUN_ON_MODELS(test_resident_page_hits_match_finest_resident_cut, models, MODEL_COUNT);
    RUN_ON_MODELS(test_clip_box_keeps_hits_inside_it_and_removes_distant_ones, models, MODEL_COUNT);
    for (size_t i = 0; i < MODEL_COUNT; i++)
        test_model_destroy(&models[i]);
}
