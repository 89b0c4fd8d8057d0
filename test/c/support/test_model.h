// The fixture of the runtime's tests: builds of random meshes, each with its oracle.
#pragma once

#include "support/oracle.h"

typedef struct TestModel {
    BuildResult build;
    Oracle* oracle;
    uint32_t page_count;
    bool is_closed;
    Random random; ///< for the tests that use this model
} TestModel;

/// The seed selects the shape and its attributes. Small clusters and groups give the mesh a deep hierarchy and, from
/// about 10,000 triangles, several directory blocks.
TestModel test_model_create(uint64_t seed, uint32_t max_triangle_count);
void test_model_destroy(TestModel* model);

/// Loads the model with a random `def.seed`.
Simulator* test_model_load(TestModel* model, SimulatorDef def);

/// Returns a view with a random camera and random settings.
SimulatedView test_model_create_random_view(TestModel* model);

/// Returns a view that shows the entire mesh.
SimulatedView test_model_create_overview(double pixel_error);

/// Returns a ray that starts inside or near the mesh and passes through its bounds.
Ray test_model_create_random_ray(TestModel* model);

/// Runs `test` on each model of an array, after printing its name as `RUN` does.
#define RUN_ON_MODELS(test, models, model_count)                                                                       \
    do {                                                                                                               \
        fprintf(stderr, "%s\n", #test);                                                                                \
        for (size_t index_ = 0; index_ < (model_count); index_++)                                                      \
            (test)(&(models)[index_]);                                                                                 \
    } while (0)
