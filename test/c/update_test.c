// The operations that connect views to their asset: shadow casters, freezing, settings, progress and statistics. It
// also checks that `asset_validate` detects broken invariants.
#include "runtime/streaming/stats.h"
#include "runtime/streaming/update.h"
#include "runtime/streaming/validate.h"
#include "support/check.h"
#include "support/test_model.h"

constexpr size_t MODEL_COUNT = 3;
constexpr uint32_t MAX_TRIANGLE_COUNT = 14000;

static Simulator* load_and_settle(TestModel* model, SimulatorDef def, SimulatedView view) {
    Simulator* simulator = test_model_load(model, def);
    simulator_run_until_settled(simulator, &view, 1);
    return simulator;
}

static void test_receiver_follows_only_its_own_caster(TestModel* model) {
    Simulator* simulator = load_and_settle(model, (SimulatorDef){}, test_model_create_overview(0.1));
    Asset* asset = simulator_get_asset(simulator);
    View *caster = view_create(asset), *receiver = view_create(asset), *other_receiver = view_create(asset);
    // The two ids are equal if they are truncated to 32 bits or to an integer.
    ViewDef caster_def = simulator_get_view(simulator, 0)->def, receiver_def = caster_def;
    caster_def.settings.caster_id = 0x1p40 + 0.25;
    receiver_def.settings.pixel_error = 1e6f;
    ViewDef other_def = receiver_def;
    receiver_def.settings.receiver_id = caster_def.settings.caster_id;
    other_def.settings.receiver_id = 0x1p40 + 0.5;
    streaming_update_view(receiver, &receiver_def);
    streaming_update_view(other_receiver, &other_def);
    uint32_t coarse_count = receiver->draw_list.triangle_count;
    CHECK(!view_needs_update(receiver));

    streaming_update_view(caster, &caster_def);
    CHECK(view_needs_update(receiver));
    CHECK(!view_needs_update(other_receiver));
    CHECK(streaming_update_view(receiver, &receiver_def));
    CHECK_EQ(receiver->draw_list.triangle_count, caster->draw_list.triangle_count);
    CHECK_GT(receiver->draw_list.triangle_count, coarse_count);
    CHECK(!view_needs_update(receiver));

    streaming_destroy_view(caster);
    CHECK(view_needs_update(receiver));
    CHECK(streaming_update_view(receiver, &receiver_def));
    CHECK_EQ(receiver->draw_list.triangle_count, coarse_count);
    simulator_destroy(simulator);
}

static void test_frozen_view_keeps_its_pages_until_next_update(TestModel* model) {
    Simulator* simulator = load_and_settle(model, (SimulatorDef){}, test_model_create_overview(0.1));
    Asset* asset = simulator_get_asset(simulator);
    View* view = view_create(asset);
    CHECK(!streaming_freeze_view(view));
    ViewDef def = simulator_get_view(simulator, 0)->def;
    streaming_update_view(view, &def);
    uint32_t triangle_count = view->draw_list.triangle_count;
    CHECK(streaming_freeze_view(view));
    CHECK(!streaming_freeze_view(view));

    simulator_set_budget(simulator, 1e4);
    SimulatedView other_view = test_model_create_overview(1e6);
    simulator_run_until_settled(simulator, &other_view, 1);
    view_refresh_draw_list(view);
    CHECK_EQ(view->draw_list.triangle_count, triangle_count);
    for (size_t i = 0; i < view->cut.open_nodes.count; i++)
        CHECK_EQ(asset->graph.nodes.items[view->cut.open_nodes.items[i]].resource.state, RESOURCE_RESIDENT);
    CHECK(view_needs_update(view));
    CHECK(streaming_update_view(view, &def));
    CHECK_LT(view->draw_list.triangle_count, triangle_count);
    simulator_destroy(simulator);
}

static void test_page_limit_holds_in_arrival_order_mode(TestModel* model) {
    uint32_t max_page_count = model->page_count / 4;
    SimulatedView view = test_model_create_overview(0.01);
    Simulator* simulator = load_and_settle(model, (SimulatorDef){.max_page_count = max_page_count}, view);
    Asset* asset = simulator_get_asset(simulator);
    streaming_configure_asset(asset, false, 0);
    simulator_run_until_settled(simulator, &view, 1);
    Stats stats;
    stats_collect(asset, nullptr, &stats);
    CHECK_EQ(stats.resident_page_count, max_page_count);
    CHECK_EQ(stats.candidate_page_count - stats.rejected_page_count, max_page_count);
    CHECK_GT(stats.error_scale, 1);
    simulator_destroy(simulator);
}

static void test_mirroring_view_matrix_disables_culling() {
    ViewDef def = {.camera = {.width_px = 400, .height_px = 300},
                   .settings = {.culls_backfaces = true, .culls_occluded_groups = true}};
    TestCamera camera = test_model_create_overview(1).camera;
    double view_matrix[16];
    camera_get_matrices(&camera, view_matrix, def.camera.projection);
    for (size_t i = 0; i < 4; i++)
        def.camera.model_view[5 * i] = 1;
    ViewDef mirrored_def = def;
    view_def_apply_view_matrix(&def, view_matrix);
    for (size_t i = 0; i < 16; i++)
        CHECK_EQ(def.camera.model_view[i], view_matrix[i]);
    CHECK(def.settings.culls_backfaces);
    CHECK(def.settings.culls_occluded_groups);

    for (size_t column = 0; column < 4; column++)
        view_matrix[4 * column] *= -1;
    view_def_apply_view_matrix(&mirrored_def, view_matrix);
    CHECK(!mirrored_def.settings.culls_backfaces);
    CHECK(!mirrored_def.settings.culls_occluded_groups);
}

static void count_resource(const Resource* resource, LoadProgress* progress) {
    if (resource->priority > 0) {
        progress->resident_count += resource->state == RESOURCE_RESIDENT;
        progress->pending_count += resource->state >= RESOURCE_ABSENT && resource->state <= RESOURCE_DECODED;
    }
}

static void test_progress_matches_resource_states_in_every_frame(TestModel* model) {
    Simulator* simulator =
        test_model_load(model, (SimulatorDef){.max_request_count = 2, .max_page_count = model->page_count / 2});
    const Asset* asset = simulator_get_asset(simulator);
    SimulatedView view = test_model_create_overview(0.01);
    uint32_t max_pending_count = 0;
    for (int frame_count = 0; simulator_run_frame(simulator, &view, 1); frame_count++) {
        CHECK_LT(frame_count, 3000);
        LoadProgress progress = stats_get_progress(asset), expected = {};
        for (size_t i = 0; i < asset->graph.nodes.count; i++)
            count_resource(&asset->graph.nodes.items[i].resource, &expected);
        for (size_t i = 0; i < asset->graph.header.block_count; i++)
            count_resource(&asset->graph.blocks[i].resource, &expected);
        CHECK_EQ(progress.resident_count, expected.resident_count);
        CHECK_EQ(progress.pending_count, expected.pending_count);
        CHECK_EQ(progress.failed_count, 0);
        CHECK_EQ(progress.undecodable_count, 0);
        max_pending_count = MAX(max_pending_count, progress.pending_count);
    }
    CHECK_GT(max_pending_count, 0);
    CHECK_EQ(stats_get_progress(asset).pending_count, 0);
    simulator_destroy(simulator);
}

static void test_stats_account_for_every_cluster_of_cut(TestModel* model) {
    SimulatedView test_view = {
        .camera = camera_create_look_at((Point){0.5, 1.2, 1.5}, (Point){}), .pixel_error = 1, .culls_backfaces = true};
    test_view.camera.half_height = 0.2;
    Simulator* simulator = load_and_settle(model, (SimulatorDef){}, test_view);
    const View* view = simulator_get_view(simulator, 0);
    Graph* graph = &view->asset->graph;
    Stats stats;
    stats_collect(view->asset, view, &stats);

    Cut unculled_cut = {};
    DrawList unculled_list = {};
    cut_build(&unculled_cut, graph, &view->selected, CUT_USE_ADMITTED_PAGES);
    cut_cull(&unculled_cut, graph, &(CullDef){.frustum = &FRUSTUM_UNBOUNDED});
    draw_list_build(&unculled_list, &unculled_cut, graph);
    CHECK_GT(stats.frustum_culled_count, 0);
    CHECK_EQ(stats.drawn_cluster_count + stats.frustum_culled_count + stats.backface_culled_count,
             unculled_list.cluster_count);
    draw_list_destroy(&unculled_list);
    cut_destroy(&unculled_cut, graph);

    uint32_t level_sum = 0;
    for (size_t level = 0; level < MAX_LEVELS; level++)
        level_sum += stats.level_cluster_counts[level];
    CHECK_EQ(level_sum, stats.drawn_cluster_count);
    CHECK_EQ(stats.drawn_triangle_count, simulator_get_drawn_triangles(simulator, 0).triangle_count);
    CHECK_EQ(stats.completed_count, stats.request_count);
    CHECK_EQ(stats.error_scale, 1);
    simulator_destroy(simulator);
}

static void check_violation(const Asset* asset, const char* expected_text) {
    const char* violation = asset_validate(asset);
    CHECK(violation);
    CHECK_CONTAINS(violation, expected_text);
}

static void test_validation_detects_broken_invariants(TestModel* model) {
    Simulator* simulator = load_and_settle(model, (SimulatorDef){}, test_model_create_overview(1));
    Asset* asset = simulator_get_asset(simulator);
    Node* root = &asset->graph.nodes.items[ROOT_NODE];

    asset->context->resident_bytes++;
    check_violation(asset, "resident_bytes");
    asset->context->resident_bytes--;

    asset->decode_queue.page_count++;
    check_violation(asset, "decode_queue.page_count");
    asset->decode_queue.page_count--;

    root->first_vertex++;
    check_violation(asset, "covered_count");
    root->first_vertex--;

    root->open_cut_count++;
    check_violation(asset, "open_cut_count");
    root->open_cut_count--;

    CHECK(!asset_validate(asset));
    simulator_destroy(simulator);
}

int main() {
    TestModel models[MODEL_COUNT];
    for (size_t seed = 0; seed < MODEL_COUNT; seed++)
        models[seed] = test_model_create(seed, MAX_TRIANGLE_COUNT);
    RUN_ON_MODELS(test_receiver_follows_only_its_own_caster, models, MODEL_COUNT);
    RUN_ON_MODELS(test_frozen_view_keeps_its_pages_until_next_update, models, MODEL_COUNT);
    RUN_ON_MODELS(test_page_limit_holds_in_arrival_order_mode, models, MODEL_COUNT);
    RUN(test_mirroring_view_matrix_disables_culling);
    RUN_ON_MODELS(test_progress_matches_resource_states_in_every_frame, models, MODEL_COUNT);
    RUN_ON_MODELS(test_stats_account_for_every_cluster_of_cut, models, MODEL_COUNT);
    RUN_ON_MODELS(test_validation_detects_broken_invariants, models, MODEL_COUNT);
    for (size_t i = 0; i < MODEL_COUNT; i++)
        test_model_destroy(&models[i]);
}
