// Ray queries, surface queries and welding, against the oracle.
#include "runtime/streaming/stats.h"
#include "runtime/streaming/update.h"
#include "support/check.h"
#include "support/test_model.h"

constexpr size_t MODEL_COUNT = 5;
constexpr uint32_t MAX_TRIANGLE_COUNT = 14000;
constexpr int MAX_FRAME_COUNT = 3000;

// Runs frames with a coarse view until the query is no longer pending, and returns its state.
static QueryState wait_for_query(Simulator* simulator, const Query* query) {
    SimulatedView view = test_model_create_overview(1e6);
    for (int frame_count = 0; query_get_state(query) == QUERY_PENDING; frame_count++) {
        CHECK_LT(frame_count, MAX_FRAME_COUNT);
        simulator_run_frame(simulator, &view, 1);
    }
    return query_get_state(query);
}

static Query* load_surface(Simulator* simulator, float max_deviation) {
    QueryDef def = {.type = QUERY_TYPE_SURFACE, .max_deviation = max_deviation};
    Query* query = streaming_create_query(simulator_get_asset(simulator), &def);
    CHECK_EQ(wait_for_query(simulator, query), QUERY_READY);
    return query;
}

static OracleTriangles list_welded_triangles(const WeldedMesh* mesh, uint32_t material_count) {
    const uint32_t *material_ends = mesh->words.items, *indices = mesh->words.items + material_count;
    CHECK_EQ(material_ends[material_count - 1], mesh->words.count - material_count);
    OracleTriangles triangles = {};
    for (uint32_t material_index = 0, i = 0; material_index < material_count; material_index++)
        for (; i < material_ends[material_index]; i += 3) {
            for (uint32_t k = 0; k < 3; k++)
                CHECK_LT(indices[i + k], mesh->vertices.count);
            OracleTriangle triangle = oracle_create_triangle((const float*)mesh->vertices.items,
                                                             sizeof(FloatVertex) / sizeof(float), indices + i);
            triangle.material_index = material_index;
            ARRAY_PUSH(triangles, triangle);
        }
    return triangles;
}

// Checks the triangles and materials of a query's mesh in both weld modes, and frees `expected`.
static void check_welded_triangles(const Query* query, OracleTriangles expected) {
    for (WeldMode mode = WELD_ALL_ATTRIBUTES; mode <= WELD_POSITIONS_ONLY; mode++) {
        WeldedMesh mesh = query_weld_surface(query, mode);
        OracleTriangles triangles = list_welded_triangles(&mesh, query->asset->settings.material_count);
        CHECK_EQ(triangles.count, expected.count);
        CHECK_EQ(oracle_hash_triangles(triangles), oracle_hash_triangles(expected));
        free(triangles.items);
        welded_mesh_destroy(&mesh);
    }
    free(expected.items);
}

static void test_ray_query_hits_source_despite_page_limit(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){.max_page_count = 2, .error_rate = 0.05f});
    OracleTriangles source = oracle_list_source_triangles(model->oracle);
    Hits hits = {};
    for (int i = 0; i < 12; i++) {
        QueryDef def = {.type = QUERY_TYPE_RAY, .ray = test_model_create_random_ray(model)};
        Query* query = streaming_create_query(simulator_get_asset(simulator), &def);
        CHECK_EQ(wait_for_query(simulator, query), QUERY_READY);
        CHECK_LT(query->keys.count, model->page_count / 2);
        hits.count = 0;
        query_get_hits(query, &hits);
        oracle_check_hits(source, &def.ray, &hits);
        streaming_destroy_query(query);
    }
    free(hits.items);
    free(source.items);
    simulator_destroy(simulator);
}

static void test_ray_query_that_misses_is_ready_at_once(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){.is_network_stalled = true});
    QueryDef def = {.type = QUERY_TYPE_RAY, .ray = {{100, 0, 0}, {1, 0, 0}}};
    Query* query = streaming_create_query(simulator_get_asset(simulator), &def);
    CHECK_EQ(query_get_state(query), QUERY_READY);
    Hits hits = {};
    query_get_hits(query, &hits);
    CHECK_EQ(hits.count, 0);
    // The asset destroys the query.
    simulator_destroy(simulator);
}

static void test_surface_query_with_zero_deviation_returns_source(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){.budget_bytes = 1e4});
    check_welded_triangles(load_surface(simulator, 0), oracle_list_source_triangles(model->oracle));
    simulator_destroy(simulator);
}

static void test_surface_query_returns_coarsest_cut_within_deviation(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    const float deviations[] = {INFINITY, 0.3f, 0.03f, 0.003f};
    for (size_t i = 0; i < sizeof deviations / sizeof *deviations; i++) {
        Query* query = load_surface(simulator, deviations[i]);
        check_welded_triangles(query, oracle_list_surface_triangles(model->oracle, deviations[i]));
        streaming_destroy_query(query);
    }
    simulator_destroy(simulator);
}

static int compare_vertices(const void* a, const void* b) {
    return memcmp(a, b, sizeof(FloatVertex));
}

// Checks that every vertex is used, and that no two are equal in their first `key_bytes`. It reorders the vertices.
static void check_vertices_are_unique(WeldedMesh* mesh, uint32_t material_count, size_t key_bytes) {
    bool* is_used = ALLOCATE_ZEROED(bool, mesh->vertices.count);
    for (size_t i = material_count; i < mesh->words.count; i++)
        is_used[mesh->words.items[i]] = true;
    CHECK(!memchr(is_used, false, mesh->vertices.count));
    free(is_used);
    qsort(mesh->vertices.items, mesh->vertices.count, sizeof(FloatVertex), compare_vertices);
    for (size_t i = 1; i < mesh->vertices.count; i++)
        CHECK(bytes_differ(&mesh->vertices.items[i - 1], &mesh->vertices.items[i], key_bytes));
}

static void test_weld_leaves_no_duplicate_or_unused_vertices(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){});
    uint32_t material_count = simulator_get_asset(simulator)->settings.material_count;
    Query* query = load_surface(simulator, 0.01f);
    WeldedMesh with_seams = query_weld_surface(query, WELD_ALL_ATTRIBUTES);
    WeldedMesh without_seams = query_weld_surface(query, WELD_POSITIONS_ONLY);
    CHECK_LE(without_seams.vertices.count, with_seams.vertices.count);
    check_vertices_are_unique(&with_seams, material_count, sizeof(FloatVertex));
    check_vertices_are_unique(&without_seams, material_count, POSITION_BYTES);
    welded_mesh_destroy(&with_seams);
    welded_mesh_destroy(&without_seams);
    simulator_destroy(simulator);
}

static void test_destroying_query_restores_page_limit(TestModel* model) {
    Simulator* simulator = test_model_load(model, (SimulatorDef){.max_page_count = 3});
    Query* query = load_surface(simulator, 0);
    CHECK_GT(simulator_get_totals(simulator).resident_page_count, 3);
    streaming_destroy_query(query);
    SimulatedView view = test_model_create_overview(1e6);
    simulator_run_until_settled(simulator, &view, 1);
    CHECK_LE(simulator_get_totals(simulator).resident_page_count, 3);
    simulator_destroy(simulator);
}

static void test_query_fails_if_server_rejects_every_request(TestModel* model) {
    // The small budget keeps most pages of the head file from being decoded at once.
    Simulator* simulator = test_model_load(model, (SimulatorDef){.budget_bytes = 1e4});
    Asset* asset = simulator_get_asset(simulator);
    Context* context = asset->context;
    Query* query = streaming_create_query(asset, &(QueryDef){.type = QUERY_TYPE_SURFACE});
    // Each client error adds half of the score at which a resource fails.
    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK_EQ(query_get_state(query), QUERY_PENDING);
        for (const PendingRequest* request = streaming_start_next_request(context); request;
             request = streaming_start_next_request(context))
            CHECK_EQ(scheduler_finish_request(context, request->id, OUTCOME_CLIENT_ERROR, 0), OUTCOME_CLIENT_ERROR);
        context->now_ms += 1000;
    }
    CHECK_EQ(query_get_state(query), QUERY_FAILED);
    CHECK_GT(stats_get_progress(asset).failed_count, 0);
    simulator_destroy(simulator);
}

int main() {
    TestModel models[MODEL_COUNT];
    for (size_t seed = 0; seed < MODEL_COUNT; seed++)
        models[seed] = test_model_create(seed, MAX_TRIANGLE_COUNT);
    RUN_ON_MODELS(test_ray_query_hits_source_despite_page_limit, models, MODEL_COUNT);
    RUN_ON_MODELS(test_ray_query_that_misses_is_ready_at_once, models, MODEL_COUNT);
    RUN_ON_MODELS(test_surface_query_with_zero_deviation_returns_source, models, MODEL_COUNT);
    RUN_ON_MODELS(test_surface_query_returns_coarsest_cut_within_deviation, models, MODEL_COUNT);
    RUN_ON_MODELS(test_weld_leaves_no_duplicate_or_unused_vertices, models, MODEL_COUNT);
    RUN_ON_MODELS(test_destroying_query_restores_page_limit, models, MODEL_COUNT);
    RUN_ON_MODELS(test_query_fails_if_server_rejects_every_request, models, MODEL_COUNT);
    for (size_t i = 0; i < MODEL_COUNT; i++)
        test_model_destroy(&models[i]);
}
