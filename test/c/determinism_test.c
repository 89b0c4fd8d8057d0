// Tests that the files of a build depend neither on the thread count nor on whether the source is indexed.
#include "support/check.h"
#include "support/shapes.h"

static void check_thread_count_independence(ShapeDef shape) {
    Mesh mesh = shape_create(shape);
    BuildDef def = build_get_default_def();
    def.thread_count = 1;
    BuildResult serial = mesh_build(&mesh, &def);
    CHECK_EQ(serial.report.levels[0].triangle_count, mesh_get_triangle_count(&mesh));
    static const int THREAD_COUNTS[] = {2, 7};
    for (int i = 0; i < 2; i++) {
        def.thread_count = THREAD_COUNTS[i];
        BuildResult parallel = mesh_build(&mesh, &def);
        CHECK_EQ(parallel.report.head_hash, serial.report.head_hash);
        CHECK(memory_stores_are_equal(parallel.files, serial.files));
        memory_store_destroy(parallel.files);
    }
    memory_store_destroy(serial.files);
    mesh_destroy(&mesh);
}

static void test_every_shape_is_deterministic() {
    for (uint64_t seed = 0; seed < SHAPE_COUNT; seed++)
        check_thread_count_independence(shape_get_random_def(seed, 12000));
}

static void test_mesh_with_many_batches_is_deterministic() {
    check_thread_count_independence((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 150000, .has_uvs = true});
}

static void check_indexing_independence(ShapeDef shape) {
    Mesh mesh = shape_create(shape);
    Mesh soup = {.materials = mesh.materials, .attributes = mesh.attributes}; // It borrows the materials.
    for (uint32_t i = 0; i < mesh.indices.count; i++) {
        ARRAY_PUSH(soup.vertices, mesh.vertices.items[mesh.indices.items[i]]);
        ARRAY_PUSH(soup.indices, i);
    }
    BuildDef def = build_get_default_def();
    def.thread_count = 3;
    BuildResult indexed = mesh_build(&mesh, &def);
    BuildResult unindexed = mesh_build(&soup, &def);
    CHECK(memory_stores_are_equal(indexed.files, unindexed.files));
    CHECK_EQ(indexed.report.max_displacement, unindexed.report.max_displacement);
    memory_store_destroy(indexed.files);
    memory_store_destroy(unindexed.files);
    free(soup.vertices.items);
    free(soup.indices.items);
    mesh_destroy(&mesh);
}

static void test_unindexed_mesh_gives_same_files() {
    for (uint64_t seed = 0; seed < SHAPE_COUNT; seed++)
        check_indexing_independence(shape_get_random_def(seed, 3000));
    check_indexing_independence((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 60000});
}

int main() {
    RUN(test_every_shape_is_deterministic);
    RUN(test_mesh_with_many_batches_is_deterministic);
    RUN(test_unindexed_mesh_gives_same_files);
}
