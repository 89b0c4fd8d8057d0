// Every output form of a draw list must describe the same triangles, with the materials that the oracle gives them.
#include "runtime/streaming/debug_mesh.h"
#include "runtime/streaming/update.h"
#include "support/check.h"
#include "support/test_model.h"

constexpr size_t MODEL_COUNT = 6;
constexpr uint32_t MAX_TRIANGLE_COUNT = 4000;
constexpr int VIEW_COUNT = 4;

// Returns the material ends and indices of the first view.
static Uint32Buffer write_indices(const Simulator* simulator) {
    const Asset* asset = simulator_get_asset(simulator);
    Uint32Buffer words = {};
    draw_list_write_indices(&simulator_get_view(simulator, 0)->draw_list, &asset->graph, MAX_MATERIALS, &words);
    return words;
}

static void settle_random_view(TestModel* model, Simulator* simulator) {
    SimulatedView view = test_model_create_random_view(model);
    simulator_run_until_settled(simulator, &view, 1);
}

static void test_indices_are_sorted_by_material(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    for (int i = 0; i < VIEW_COUNT; i++) {
        // Nothing is culled, so the draw list is the entire cut.
        SimulatedView view = {
            .camera = camera_create_random(&model->random), .pixel_error = 1, .draws_outside_frustum = true};
        simulator_run_until_settled(simulator, &view, 1);
        Uint32Buffer words = write_indices(simulator);
        const float* positions = simulator_get_drawn_triangles(simulator, 0).positions;
        OracleTriangles triangles = {};
        for (uint32_t material_index = 0, k = 0; material_index < MAX_MATERIALS; material_index++)
            for (; k < words.items[material_index]; k += 3) {
                OracleTriangle triangle = oracle_create_triangle(positions, 3, words.items + MAX_MATERIALS + k);
                triangle.material_index = material_index;
                ARRAY_PUSH(triangles, triangle);
            }
        OracleTriangles expected = oracle_list_cut_triangles(model->oracle, simulator, 0);
        CHECK_EQ(triangles.count, expected.count);
        CHECK_EQ(oracle_hash_triangles(triangles), oracle_hash_triangles(expected));
        free(expected.items);
        free(triangles.items);
        free(words.items);
    }
    simulator_destroy(simulator);
}

// Copies the indices that the GPU lacks to `gpu_indices`, as the WebGL adapter does. Returns the number of pages.
static uint32_t upload_page_indices(const Simulator* simulator, Uint32Buffer* gpu_indices) {
    Asset* asset = simulator_get_asset(simulator);
    ARRAY_RESIZE(*gpu_indices, (size_t)asset->residency.arena.capacity * RANGE_INDICES_PER_VERTEX);
    // The arena is never empty, because the first frame uploads the root page.
    CHECK(gpu_indices->items);
    const DrawList* list = &simulator_get_view(simulator, 0)->draw_list;
    PageIndices page = {};
    uint32_t page_count = 0;
    while (draw_list_take_page_indices(list, &asset->graph, page.next_range_index, &page)) {
        CHECK_LE(page.first_index + page.indices.count, gpu_indices->count);
        memcpy(gpu_indices->items + page.first_index, page.indices.items, page.indices.count * sizeof(uint32_t));
        page_count++;
    }
    free(page.indices.items);
    return page_count;
}

static void check_ranges(const Simulator* simulator, const Uint32Buffer* gpu_indices) {
    const DrawList* list = &simulator_get_view(simulator, 0)->draw_list;
    Uint32Buffer expected = write_indices(simulator), words = {};
    draw_list_write_ranges(list, MAX_MATERIALS, &words);
    CHECK_EQ(words.count, MAX_MATERIALS + 2 * list->ranges.count);
    const uint32_t *index_counts = words.items + MAX_MATERIALS, *byte_offsets = index_counts + list->ranges.count;
    uint32_t first_index = 0;
    for (uint32_t material_index = 0, i = 0; material_index < MAX_MATERIALS; material_index++) {
        for (; i < words.items[material_index]; i++) {
            CHECK_BYTES_EQ((const uint8_t*)gpu_indices->items + byte_offsets[i],
                           expected.items + MAX_MATERIALS + first_index, index_counts[i] * sizeof(uint32_t));
            first_index += index_counts[i];
        }
        CHECK_EQ(first_index, expected.items[material_index]);
    }
    free(words.items);
    free(expected.items);
}

// The page limit causes evictions and compactions, after which the indices on the GPU are stale.
static void test_ranges_over_page_indices_equal_compact_indices_in_every_frame(TestModel* model) {
    Simulator* simulator =
        test_model_load(model, (SimulatorDef){.max_page_count = model->page_count / 2, .draws_ranges = true});
    Uint32Buffer gpu_indices = {};
    uint32_t uploaded_page_count = 0;
    for (int i = 0; i < VIEW_COUNT; i++) {
        SimulatedView view = i == 0 ? test_model_create_overview(0.5) : test_model_create_random_view(model);
        for (int frame = 0; frame < 20; frame++) {
            simulator_run_frame(simulator, &view, 1);
            uploaded_page_count += upload_page_indices(simulator, &gpu_indices);
            CHECK_EQ(upload_page_indices(simulator, &gpu_indices), 0);
            check_ranges(simulator, &gpu_indices);
        }
    }
    CHECK_GT(uploaded_page_count, 0);
    free(gpu_indices.items);
    simulator_destroy(simulator);
}

// Checks that a cluster's box contains its vertices, and that its cone contains its triangles' normals.
static void check_cluster_bounds(const ClusterRecord* record, const uint32_t* indices, const float* positions) {
    Point axis = {record->cone_axis[0], record->cone_axis[1], record->cone_axis[2]};
    CHECK_NEAR(record->radius, hypotf(hypotf(record->half_size[0], record->half_size[1]), record->half_size[2]), 1e-5);
    for (uint32_t i = 0; i < record->index_count; i++)
        for (int k = 0; k < 3; k++)
            CHECK_NEAR(positions[indices[i] * 3 + k], record->center[k], record->half_size[k] + 1e-6);
    for (uint32_t i = 0; record->cone_cutoff <= 1 && i < record->index_count; i += 3) {
        OracleTriangle triangle = oracle_create_triangle(positions, 3, indices + i);
        const Point* corners = triangle.corners;
        Point normal = point_cross(point_subtract(corners[1], corners[0]), point_subtract(corners[2], corners[0]));
        if (point_dot(normal, normal) > 1e-12)
            CHECK_GE(point_dot(point_normalize(normal), axis),
                     sqrtf(1 - record->cone_cutoff * record->cone_cutoff) - 2e-3);
    }
}

static void test_cluster_records_partition_and_bound_the_indices(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    uint32_t* next_indices = ALLOCATE(uint32_t, MAX_MATERIALS);
    for (int i = 0; i < VIEW_COUNT; i++) {
        settle_random_view(model, simulator);
        const View* view = simulator_get_view(simulator, 0);
        Uint32Buffer index_words = write_indices(simulator), words = {};
        draw_list_write_cluster_records(&view->draw_list, &view->cut, &view->asset->graph, MAX_MATERIALS, &words);
        CHECK_EQ((words.count - MAX_MATERIALS) * sizeof(uint32_t),
                 view->draw_list.cluster_count * sizeof(ClusterRecord));
        CHECK_BYTES_EQ(words.items, index_words.items, MAX_MATERIALS * sizeof(uint32_t));
        for (uint32_t material_index = 0; material_index < MAX_MATERIALS; material_index++)
            next_indices[material_index] = material_index > 0 ? words.items[material_index - 1] : 0;
        for (size_t k = 0; k < view->draw_list.cluster_count; k++) {
            ClusterRecord record;
            memcpy(&record, (const uint8_t*)(words.items + MAX_MATERIALS) + k * sizeof record, sizeof record);
            CHECK_EQ(record.first_index, next_indices[record.material_index]);
            next_indices[record.material_index] += record.index_count;
            check_cluster_bounds(&record, index_words.items + MAX_MATERIALS + record.first_index,
                                 simulator_get_drawn_triangles(simulator, 0).positions);
        }
        CHECK_BYTES_EQ(next_indices, words.items, MAX_MATERIALS * sizeof(uint32_t));
        free(words.items);
        free(index_words.items);
    }
    free(next_indices);
    simulator_destroy(simulator);
}

static void test_rebuilding_from_same_cut_reports_no_change(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    SimulatedView test_view = test_model_create_overview(1);
    simulator_run_until_settled(simulator, &test_view, 1);
    const View* view = simulator_get_view(simulator, 0);
    DrawList list = {};
    CHECK(draw_list_build(&list, &view->cut, &view->asset->graph));
    CHECK(!draw_list_build(&list, &view->cut, &view->asset->graph));
    CHECK(draw_list_build(&list, &(Cut){}, &view->asset->graph));
    CHECK_EQ(list.triangle_count, 0);
    draw_list_destroy(&list);
    simulator_destroy(simulator);
}

static void test_debug_mesh_has_drawn_triangles_with_opaque_colors(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    settle_random_view(model, simulator);
    DrawnTriangles drawn = simulator_get_drawn_triangles(simulator, 0);
    ByteBuffer mesh = {};
    debug_mesh_build(simulator_get_view(simulator, 0), DEBUG_COLOR_BY_CLUSTER, &mesh);
    size_t colors_offset = drawn.triangle_count * 3 * POSITION_BYTES;
    CHECK_EQ(mesh.count, colors_offset + drawn.triangle_count * 3 * 4);
    uint64_t hash = 0, expected_hash = 0;
    for (uint32_t i = 0; i < drawn.triangle_count * 3; i += 3) {
        hash += oracle_create_triangle((const float*)mesh.items, 3, (uint32_t[]){i, i + 1, i + 2}).hash;
        expected_hash += oracle_create_triangle(drawn.positions, 3, drawn.indices + i).hash;
        CHECK_EQ(mesh.items[colors_offset + (size_t)i * 4 + 3], UINT8_MAX);
    }
    CHECK_EQ(hash, expected_hash);
    free(mesh.items);
    simulator_destroy(simulator);
}

static void test_staging_resident_pages_restores_lost_buffers(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    SimulatedView view = test_model_create_overview(0.5);
    simulator_run_until_settled(simulator, &view, 1);
    Asset* asset = simulator_get_asset(simulator);
    float* positions = ALLOCATE_ZEROED(float, (size_t)asset->residency.arena.capacity * 3);
    UploadBatch batch = {};
    do {
        uint32_t first_page_index = batch.next_page_index;
        upload_stage_resident_pages(asset, first_page_index, 2000, &batch);
        CHECK_EQ(batch.is_reallocated, first_page_index == 0);
        CHECK_EQ(batch.vertex_bytes.count, batch.vertex_count * vertex_get_bytes(&asset->graph.header.grid));
        for (size_t i = 0; i < batch.uploaded_regions.count; i++) {
            CopyRegion region = batch.uploaded_regions.items[i];
            memcpy(positions + (size_t)region.destination_index * 3,
                   batch.vertex_bytes.items + (size_t)region.source_index * POSITION_BYTES,
                   (size_t)region.count * POSITION_BYTES);
        }
    } while (batch.next_page_index > 0);
    DrawnTriangles drawn = simulator_get_drawn_triangles(simulator, 0);
    for (size_t i = 0; i < drawn.triangle_count * 3; i++)
        CHECK_BYTES_EQ(positions + (size_t)drawn.indices[i] * 3, drawn.positions + (size_t)drawn.indices[i] * 3,
                       POSITION_BYTES);
    upload_batch_destroy(&batch);
    free(positions);
    simulator_destroy(simulator);
}

int main() {
    TestModel models[MODEL_COUNT];
    for (size_t seed = 0; seed < MODEL_COUNT; seed++)
        models[seed] = test_model_create(seed, MAX_TRIANGLE_COUNT);
    RUN_ON_MODELS(test_indices_are_sorted_by_material, models, MODEL_COUNT);
    RUN_ON_MODELS(test_ranges_over_page_indices_equal_compact_indices_in_every_frame, models, MODEL_COUNT);
    RUN_ON_MODELS(test_cluster_records_partition_and_bound_the_indices, models, MODEL_COUNT);
    RUN_ON_MODELS(test_rebuilding_from_same_cut_reports_no_change, models, MODEL_COUNT);
    RUN_ON_MODELS(test_debug_mesh_has_drawn_triangles_with_opaque_colors, models, MODEL_COUNT);
    RUN_ON_MODELS(test_staging_resident_pages_restores_lost_buffers, models, MODEL_COUNT);
    for (size_t i = 0; i < MODEL_COUNT; i++)
        test_model_destroy(&models[i]);
}
