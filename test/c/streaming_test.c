// Each test streams several random meshes, and checks every frame against the oracle. The first argument, if there is
// one, is the number of meshes.
#include "support/check.h"
#include "support/test_model.h"

constexpr size_t DEFAULT_MODEL_COUNT = 6;
constexpr uint32_t MAX_TRIANGLE_COUNT = 14000;
// A still view must settle within this many frames, and has settled after this many consecutive idle ones.
constexpr int MAX_FRAME_COUNT = 3000;
constexpr int IDLE_FRAME_COUNT = 8;

// One model that is being streamed to some views.
typedef struct Session {
    TestModel* model;
    SimulatorDef def;
    Simulator* simulator;
    SimulatedView views[SIMULATOR_MAX_VIEW_COUNT];
    size_t view_count;
} Session;

static Session start_session(TestModel* model, SimulatorDef def, SimulatedView view) {
    return (Session){
        .model = model, .def = def, .simulator = test_model_load(model, def), .views = {view}, .view_count = 1};
}

static void end_session(Session* session) {
    simulator_destroy(session->simulator);
}

static SimulatorTotals get_totals(const Session* session) {
    return simulator_get_totals(session->simulator);
}

// Returns whether the frame had any work.
static bool run_frame(Session* session) {
    bool is_busy = simulator_run_frame(session->simulator, session->views, session->view_count);
    for (size_t i = 0; i < session->view_count; i++)
        oracle_check_frame(session->model->oracle, session->simulator, i, &session->views[i]);
    SimulatorTotals totals = get_totals(session);
    if (session->def.max_page_count > 0)
        CHECK_LE(totals.resident_page_count, session->def.max_page_count);
    // The root page is resident even if it exceeds the budget.
    if (session->def.budget_bytes > 0 && totals.resident_page_count != 1)
        CHECK_LE(totals.resident_bytes, session->def.budget_bytes);
    return is_busy;
}

// Returns the hash of the first view's cut.
static uint64_t run_until_settled(Session* session) {
    for (int frame_count = 0, idle_count = 0; idle_count < IDLE_FRAME_COUNT; frame_count++) {
        CHECK_LT(frame_count, MAX_FRAME_COUNT);
        idle_count = run_frame(session) ? 0 : idle_count + 1;
    }
    return oracle_hash_cut(session->model->oracle, session->simulator, 0);
}

// Returns the hash of the cut at which a view settles in a new session.
static uint64_t get_settled_cut_hash(TestModel* model, SimulatorDef def, SimulatedView view) {
    Session session = start_session(model, def, view);
    uint64_t cut_hash = run_until_settled(&session);
    end_session(&session);
    return cut_hash;
}

// In each frame a camera jumps, turns sharply, drifts or stays still. Occasionally a view is added or removed.
static void run_random_frames(Session* session, int frame_count) {
    Random* random = &session->model->random;
    bool culls_occluded_groups = session->views[0].culls_occluded_groups;
    for (int frame = 0; frame < frame_count; frame++) {
        size_t view_count = session->view_count;
        if (random_next_below(random, 30) == 0)
            view_count = 1 + random_next_below(random, SIMULATOR_MAX_VIEW_COUNT);
        for (size_t i = 0; i < view_count; i++) {
            SimulatedView* view = &session->views[i];
            uint32_t roll = random_next_below(random, 25);
            if (roll == 0 || i >= session->view_count)
                *view = test_model_create_random_view(session->model);
            else if (roll < 3)
                view->camera = camera_perturb(view->camera, 0.7, random);
            else if (roll < 20)
                view->camera = camera_perturb(view->camera, 0.02, random);
            view->culls_occluded_groups = culls_occluded_groups;
        }
        session->view_count = view_count;
        run_frame(session);
    }
}

static void test_still_view_settles_at_brute_force_cut_in_any_arrival_order(TestModel* model) {
    for (int i = 0; i < 3; i++) {
        Session session = start_session(model, (SimulatorDef){}, test_model_create_random_view(model));
        uint64_t cut_hash = run_until_settled(&session);
        oracle_check_fine_enough(model->oracle, session.simulator, 0, &session.views[0]);
        oracle_check_coarse_enough(model->oracle, session.simulator, 0, &session.views[0]);
        CHECK_EQ(get_settled_cut_hash(model, (SimulatorDef){.max_request_count = 3}, session.views[0]), cut_hash);
        end_session(&session);
    }
}

static void test_tiny_pixel_error_draws_entire_source(TestModel* model) {
    Session session = start_session(model, (SimulatorDef){}, test_model_create_overview(1e-6));
    run_until_settled(&session);
    CHECK_EQ(simulator_get_drawn_triangles(session.simulator, 0).triangle_count,
             model->build.report.levels[0].triangle_count);
    end_session(&session);
}

static void test_failed_and_corrupt_responses_do_not_change_final_cut(TestModel* model) {
    SimulatedView view = test_model_create_overview(1);
    uint64_t cut_hash_with_errors = get_settled_cut_hash(model, (SimulatorDef){.error_rate = 0.2f}, view);
    CHECK_EQ(cut_hash_with_errors, get_settled_cut_hash(model, (SimulatorDef){}, view));
}

static void test_moving_views_meet_pixel_error_at_rest(TestModel* model) {
    SimulatedView view = test_model_create_random_view(model);
    Session session =
        start_session(model, (SimulatorDef){.max_request_count = 1 + random_next_below(&model->random, 30)}, view);
    for (int rest = 0; rest < 2; rest++) {
        run_random_frames(&session, 50);
        run_until_settled(&session);
        for (size_t i = 0; i < session.view_count; i++)
            oracle_check_fine_enough(model->oracle, session.simulator, i, &session.views[i]);
    }
    end_session(&session);
}

static void test_limits_hold_and_settled_view_makes_no_requests(TestModel* model) {
    for (int i = 0; i < 4; i++) {
        float fraction = exp2f(random_next_float(&model->random, -7, -1));
        SimulatorDef def = {.max_page_count = 1 + (uint32_t)(fraction * (float)model->page_count), .error_rate = 0.05f};
        if (i % 2)
            def = (SimulatorDef){.budget_bytes = fraction * 1e6};
        Session session = start_session(model, def, test_model_create_random_view(model));
        session.views[0].culls_occluded_groups = i >= 2;
        run_random_frames(&session, 70);
        run_until_settled(&session);
        SimulatorTotals before = get_totals(&session);
        for (int frame = 0; frame < 20; frame++)
            run_frame(&session);
        SimulatorTotals after = get_totals(&session);
        CHECK_EQ(after.request_count, before.request_count);
        CHECK_EQ(after.index_upload_count, before.index_upload_count);
        end_session(&session);
    }
}

static void test_pages_in_flight_count_against_budget(TestModel* model) {
    Session session = start_session(model, (SimulatorDef){.budget_bytes = 3e5}, test_model_create_overview(0.01));
    for (int jump = 0; jump < 6; jump++) {
        run_until_settled(&session);
        session.views[0].camera = camera_create_random(&model->random);
        run_frame(&session);
        SimulatorTotals totals = get_totals(&session);
        CHECK_LE(totals.reserved_bytes, totals.page_budget_bytes);
    }
    end_session(&session);
}

static void test_second_view_reserves_memory_for_its_indices(TestModel* model) {
    Session session = start_session(model, (SimulatorDef){.budget_bytes = 2e5}, test_model_create_overview(0.01));
    run_until_settled(&session);
    double single_view_bytes = get_totals(&session).reserved_bytes;
    session.views[1] = session.views[0];
    session.view_count = 2;
    run_until_settled(&session);
    // A mesh that uses less than half of the budget is not limited by it.
    if (single_view_bytes >= 1e5)
        CHECK_LT(get_totals(&session).reserved_bytes, single_view_bytes);
    end_session(&session);
}

static void test_arena_shrinks_with_budget(TestModel* model) {
    Session session = start_session(model, (SimulatorDef){}, test_model_create_overview(1e-6));
    run_until_settled(&session);
    double budget_bytes = get_totals(&session).resident_bytes;
    for (int step = 0; step < 10; step++) {
        budget_bytes *= 0.95;
        simulator_set_budget(session.simulator, budget_bytes);
        run_until_settled(&session);
        SimulatorTotals totals = get_totals(&session);
        CHECK_LE(totals.arena_capacity, 1024 + totals.resident_vertex_count * 1.38);
    }
    end_session(&session);
}

static void test_small_page_limit_is_mostly_used(TestModel* model) {
    Session session =
        start_session(model, (SimulatorDef){.max_page_count = model->page_count / 4}, test_model_create_overview(0.01));
    run_until_settled(&session);
    CHECK_GE(get_totals(&session).resident_page_count, session.def.max_page_count * 3 / 4);
    end_session(&session);
}

// A model whose pages are all in its head file makes no requests, so this is checked over all models.
static uint32_t total_aborted_count;

static void test_unneeded_requests_are_aborted_after_grace_period(TestModel* model) {
    Session session =
        start_session(model, (SimulatorDef){.is_network_stalled = true}, test_model_create_overview(1e-6));
    run_frame(&session);
    session.views[0] = test_model_create_overview(1e6);
    for (int frame = 0; frame < 30; frame++) {
        if (frame <= 10)
            CHECK_EQ(get_totals(&session).aborted_count, 0);
        run_frame(&session);
    }
    SimulatorTotals totals = get_totals(&session);
    CHECK_EQ(totals.aborted_count, totals.request_count);
    total_aborted_count += totals.aborted_count;
    end_session(&session);
}

static void test_limited_cut_does_not_depend_on_camera_history(TestModel* model) {
    const SimulatorDef defs[] = {{.budget_bytes = 3e5}, {.max_page_count = model->page_count / 5}};
    for (int i = 0; i < 2; i++) {
        SimulatedView overview = test_model_create_overview(0.01);
        Session session = start_session(model, defs[i], overview);
        uint64_t cut_hash = run_until_settled(&session);
        run_random_frames(&session, 40);
        run_until_settled(&session);
        session.view_count = 1;
        session.views[0] = overview;
        CHECK_EQ(run_until_settled(&session), cut_hash);
        end_session(&session);
    }
}

int main(int argument_count, char** arguments) {
    size_t model_count = argument_count > 1 ? strtoul(arguments[1], nullptr, 10) : DEFAULT_MODEL_COUNT;
    TestModel* models = ALLOCATE(TestModel, model_count);
    for (size_t seed = 0; seed < model_count; seed++)
        models[seed] = test_model_create(seed, MAX_TRIANGLE_COUNT);
    RUN_ON_MODELS(test_still_view_settles_at_brute_force_cut_in_any_arrival_order, models, model_count);
    RUN_ON_MODELS(test_tiny_pixel_error_draws_entire_source, models, model_count);
    RUN_ON_MODELS(test_failed_and_corrupt_responses_do_not_change_final_cut, models, model_count);
    RUN_ON_MODELS(test_moving_views_meet_pixel_error_at_rest, models, model_count);
    RUN_ON_MODELS(test_limits_hold_and_settled_view_makes_no_requests, models, model_count);
    RUN_ON_MODELS(test_pages_in_flight_count_against_budget, models, model_count);
    RUN_ON_MODELS(test_second_view_reserves_memory_for_its_indices, models, model_count);
    RUN_ON_MODELS(test_arena_shrinks_with_budget, models, model_count);
    RUN_ON_MODELS(test_small_page_limit_is_mostly_used, models, model_count);
    RUN_ON_MODELS(test_unneeded_requests_are_aborted_after_grace_period, models, model_count);
    CHECK_GT(total_aborted_count, 0);
    RUN_ON_MODELS(test_limited_cut_does_not_depend_on_camera_history, models, model_count);
    for (size_t i = 0; i < model_count; i++)
        test_model_destroy(&models[i]);
    free(models);
}
