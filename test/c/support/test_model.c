#include "support/test_model.h"

#include "support/check.h"
#include "support/shapes.h"

TestModel test_model_create(uint64_t seed, uint32_t max_triangle_count) {
    TestModel model = {.random = {seed}};
    ShapeDef shape_def = shape_get_random_def(seed, max_triangle_count);
    Mesh mesh = shape_create(shape_def);
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = seed % 3 == 2 ? 40 : 8;
    def.group_cluster_count = 3 + (int)random_next_below(&model.random, 4);
    model.build = mesh_build(&mesh, &def);
    model.is_closed = shape_is_closed(shape_def.shape);
    model.oracle = oracle_create(model.build, model.is_closed);
    for (int level = 0; level < model.build.report.level_count; level++)
        model.page_count += (uint32_t)model.build.report.levels[level].page_count;
    mesh_destroy(&mesh);
    return model;
}

void test_model_destroy(TestModel* model) {
    oracle_destroy(model->oracle);
    memory_store_destroy(model->build.files);
}

Simulator* test_model_load(TestModel* model, SimulatorDef def) {
    def.seed = random_next_uint32(&model->random);
    Simulator* simulator = simulator_create(model->build, def);
    CHECK(simulator);
    return simulator;
}

SimulatedView test_model_create_random_view(TestModel* model) {
    Random* random = &model->random;
    SimulatedView view = {.camera = camera_create_random(random)};
    view.pixel_error = exp2f(random_next_float(random, -1, 3));
    view.culls_backfaces = random_next_below(random, 2);
    view.min_level = random_next_below(random, 4) == 0 ? 1 + random_next_below(random, 3) : 0;
    return view;
}

SimulatedView test_model_create_overview(double pixel_error) {
    return (SimulatedView){.camera = camera_create_look_at((Point){1, 3, 5}, (Point){}), .pixel_error = pixel_error};
}

Ray test_model_create_random_ray(TestModel* model) {
    Point origin = point_create_random(&model->random, 2.5);
    Point direction = point_normalize(point_subtract(point_create_random(&model->random, 0.8), origin));
    return (Ray){{origin.x, origin.y, origin.z}, {direction.x, direction.y, direction.z}};
}
