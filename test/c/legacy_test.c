#include "base/hash.h"
#include "inspect/inspect.h"
#include "repack/requantize.h"
#include "storage/page_walk.h"
#include "storage/writer.h"
#include "support/check.h"
#include "support/legacy.h"
#include "support/oracle.h"
#include "support/shapes.h"

#include <math.h>
#include <string.h>

// Structures that occur in legacy builds, but that the current builder does not produce.
typedef enum Variant {
    VARIANT_DEFAULT,
    VARIANT_MANY_ROOTS,
    VARIANT_SOURCE_ABOVE_LEVEL_0, // Some source clusters are above level 0, and one level is empty.
    VARIANT_COUNT,
} Variant;

static BuildResult build_shape(ShapeDef shape, int cluster_triangles) {
    Mesh mesh = shape_create(shape);
    BuildDef def = build_get_default_def();
    def.position_bits = 16;
    def.max_cluster_triangles = cluster_triangles;
    def.group_cluster_count = 4;
    BuildResult result = mesh_build(&mesh, &def);
    mesh_destroy(&mesh);
    return result;
}

static void remove_levels_above(Hierarchy* hierarchy, int level) {
    Group* groups = hierarchy->groups.items;
    for (; groups[hierarchy->groups.count - 1].record.level > level; hierarchy->groups.count--) {
        free(groups[hierarchy->groups.count - 1].child_indices);
        free(groups[hierarchy->groups.count - 1].page_bytes);
    }
    for (size_t i = 0; i < hierarchy->groups.count; i++)
        if (groups[i].record.level == level)
            groups[i].record.error = INFINITY;
}

// Detaches every third group of level 0, so that its output becomes source clusters on level 1, and inserts an empty
// level 2.
static void move_source_to_level_1(Hierarchy* hierarchy) {
    PageDecoder* decoder = page_decoder_create();
    PageEncoder* encoder = page_encoder_create();
    for (Group* group = hierarchy->groups.items; group < hierarchy->groups.items + hierarchy->groups.count; group++) {
        if (group->record.level == 1) {
            uint16_t child_remap[PAGE_MAX_CLUSTERS];
            uint16_t retained_count = 0;
            for (uint32_t k = 0; k < group->record.child_count; k++) {
                child_remap[k] = group->child_indices[k] % 3 ? retained_count : NO_CHILD;
                if (child_remap[k] != NO_CHILD)
                    group->child_indices[retained_count++] = group->child_indices[k];
            }
            Page page = group_decode_page(group, decoder, hierarchy->header.grid.attributes);
            for (uint32_t i = 0; i < page.cluster_count; i++)
                page.clusters[i].child_index = child_remap[page.clusters[i].child_index];
            group->record.child_count = retained_count;
            group_encode_page(group, encoder, &page, hierarchy->header.grid.attributes);
        }
        group->record.level += group->record.level > 1;
    }
    page_decoder_destroy(decoder);
    page_encoder_destroy(encoder);
}

static LegacyBuild create_legacy_build(BuildResult result, int version, Variant variant) {
    Hierarchy hierarchy = load_hierarchy(result);
    if (variant == VARIANT_MANY_ROOTS)
        remove_levels_above(&hierarchy, 1);
    if (variant == VARIANT_SOURCE_ABOVE_LEVEL_0)
        move_source_to_level_1(&hierarchy);
    LegacyBuild build;
    Error error;
    CHECK_THAT(legacy_build_create(&build, &hierarchy, version, &error), "%s", error.message);
    hierarchy_destroy(&hierarchy);
    return build;
}

// Writes and destroys `hierarchy`, and checks every invariant of the result.
static BuildResult write_and_inspect(Hierarchy* hierarchy) {
    BuildResult result = {.files = memory_store_create()};
    InspectDef def = inspect_get_default_def();
    InspectionResult inspection;
    Error error;
    CHECK_THAT(hierarchy_write(hierarchy, &result.files->store, 2, &result.report, &error), "%s", error.message);
    CHECK_THAT(inspect_build(&result.files->store, result.report.head_hash, &def, &inspection, &error), "%s",
               error.message);
    hierarchy_destroy(hierarchy);
    result.report = inspection.report;
    return result;
}

static BuildResult repack(const LegacyBuild* build, int position_bits, LegacyTotals* totals) {
    Hierarchy hierarchy;
    NestingViolations violations;
    Error error;
    CHECK_THAT(legacy_load_hierarchy(build, 2, nullptr, &hierarchy, totals, &violations, &error), "%s", error.message);
    CHECK_EQ(violations.unnested_sphere_count, 0);
    CHECK_EQ(violations.saturated_sphere_count, 0);
    CHECK_EQ(violations.unnested_error_count, 0);
    requantize_legacy_hierarchy(&hierarchy, position_bits, 2);
    return write_and_inspect(&hierarchy);
}

typedef struct Summary {
    StoredBuild build;
    uint64_t triangle_hash; // An order-independent hash of the quantized triangles of level 0.
    double error_sum;       // The sum of all finite group errors, in source units.
} Summary;

static bool summarize_page(void* user_data, uint32_t group, const VisitedPage* visited,
                           [[maybe_unused]] int thread_index, [[maybe_unused]] Error* error) {
    Summary* summary = user_data;
    const GroupRecord* record = &summary->build.groups.items[group].record;
    const Page* page = &visited->page;
    summary->error_sum += isinf(record->error) ? 0 : record->error * summary->build.header.grid.step;
    for (uint32_t i = 0; record->level == 0 && i < 3 * page->triangle_count; i++)
        summary->triangle_hash +=
            hash_mix(3 * hash_position(page->vertices[page->indices[i]].position) +
                     hash_position(page->vertices[page->indices[i - i % 3 + (i + 1) % 3]].position));
    return true;
}

static Summary summarize_build(BuildResult result) {
    Summary summary = {};
    Error error;
    CHECK_THAT(stored_build_open(&summary.build, &result.files->store, result.report.head_hash, 1, &error), "%s",
               error.message);
    CHECK_THAT(stored_build_walk_pages(&summary.build, nullptr, 0, 1, summarize_page, &summary, &error), "%s",
               error.message);
    stored_build_close(&summary.build);
    return summary;
}

static void test_round_trip_preserves_clusters_groups_and_errors_in_each_format() {
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++) {
        BuildResult result = build_shape((ShapeDef){.shape = shape, .triangle_count = 3000, .has_uvs = shape % 2}, 32);
        for (int version = 2; version <= 4; version++) {
            LegacyBuild legacy = create_legacy_build(result, version, VARIANT_DEFAULT);
            LegacyTotals totals;
            BuildResult repacked = repack(&legacy, 0, &totals);
            for (int level = 0; level < result.report.level_count; level++)
                CHECK_BYTES_EQ(&repacked.report.levels[level], &result.report.levels[level],
                               offsetof(LevelTotals, bytes));
            Summary before = summarize_build(result);
            Summary after = summarize_build(repacked);
            CHECK_EQ(after.triangle_hash, before.triangle_hash);
            CHECK_LT(fabs(after.error_sum / before.error_sum - 1), 0.01);
            memory_store_destroy(repacked.files);
            legacy_build_destroy(&legacy);
        }
        memory_store_destroy(result.files);
    }
}

static void check_requantized(BuildResult before, BuildResult after, int bits) {
    CHECK_EQ(after.report.levels[0].triangle_count, before.report.levels[0].triangle_count);
    CHECK_LT(after.report.total_bytes, before.report.total_bytes);
    double longest_extent = 0, step = after.report.grid_step;
    for (int axis = 0; axis < 3; axis++) {
        CHECK_NEAR(after.report.min[axis], before.report.min[axis], step / 2);
        CHECK_NEAR(after.report.max[axis], before.report.max[axis], step / 2);
        longest_extent = fmax(longest_extent, after.report.max[axis] - after.report.min[axis]);
    }
    CHECK_EQ(lrint(longest_extent / step) >> (bits - 1), 1);
    CHECK_LT(fabs(summarize_build(after).error_sum / summarize_build(before).error_sum - 1), 0.01);
    memory_store_destroy(after.files);
}

static void test_requantization_preserves_triangles_bounds_and_errors() {
    BuildResult result = build_shape((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 4000}, 64);
    Hierarchy hierarchy = load_hierarchy(result);
    requantize_hierarchy(&hierarchy, 11, 2);
    check_requantized(result, write_and_inspect(&hierarchy), 11);
    LegacyBuild legacy = create_legacy_build(result, 4, VARIANT_DEFAULT);
    check_requantized(result, repack(&legacy, 11, &(LegacyTotals){}), 11);
    legacy_build_destroy(&legacy);
    memory_store_destroy(result.files);
}

static void stream_until_idle(Simulator* simulator, const SimulatedView* view) {
    for (int frame_count = 0, idle_frame_count = 0; idle_frame_count < 8; frame_count++) {
        idle_frame_count = simulator_run_frame(simulator, view, 1) ? 0 : idle_frame_count + 1;
        CHECK_LT(frame_count, 3000);
        CHECK_GT(simulator_get_drawn_triangles(simulator, 0).triangle_count, 0);
        CHECK(drawn_triangles_are_closed(simulator_get_drawn_triangles(simulator, 0)));
    }
}

static void check_streaming(Simulator* simulator, uint64_t source_triangles, Random* random) {
    for (int i = 0; i < 3; i++)
        stream_until_idle(
            simulator,
            &(SimulatedView){.camera = camera_create_random(random), .pixel_error = 2, .draws_outside_frustum = true});
    stream_until_idle(
        simulator, &(SimulatedView){.camera = camera_create_look_at((Point){1, 3, 5}, (Point){}), .pixel_error = 1e-6});
    CHECK_EQ(simulator_get_drawn_triangles(simulator, 0).triangle_count, source_triangles);
    simulator_destroy(simulator);
}

static void test_every_frame_is_watertight_when_transcoded_or_repacked() {
    Random random = {1};
    BuildResult result = build_shape((ShapeDef){.shape = SHAPE_TORUS, .triangle_count = 5000, .has_uvs = true}, 16);
    for (int i = 0; i < 3 * VARIANT_COUNT; i++) {
        LegacyBuild legacy = create_legacy_build(result, 2 + i % 3, (Variant)(i / 3));
        LegacyTotals totals;
        BuildResult repacked = repack(&legacy, 0, &totals);
        CHECK_EQ(repacked.report.levels[0].triangle_count + repacked.report.carried_triangle_count,
                 totals.source_triangle_count);
        CHECK_EQ((repacked.report.carried_triangle_count > 0), (i / 3 == VARIANT_SOURCE_ABOVE_LEVEL_0));
        SimulatorDef def = {.seed = (uint64_t)i, .error_rate = 0.05f};
        check_streaming(simulator_create(repacked, def), totals.source_triangle_count, &random);
        LegacyServer server;
        check_streaming(legacy_simulator_create(&server, &legacy, def), totals.source_triangle_count, &random);
        transcoder_destroy(server.transcoder);
        memory_store_destroy(repacked.files);
        legacy_build_destroy(&legacy);
    }
    memory_store_destroy(result.files);
}

static void test_coarse_view_reads_few_pages() {
    BuildResult result = build_shape((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 20000}, 16);
    LegacyBuild legacy = create_legacy_build(result, 4, VARIANT_DEFAULT);
    LegacyServer server;
    Simulator* simulator = legacy_simulator_create(&server, &legacy, (SimulatorDef){});
    stream_until_idle(simulator,
                      &(SimulatedView){.camera = camera_create_look_at((Point){1, 3, 5}, (Point){}), .pixel_error = 4});
    CHECK_GT(server.page_read_count, 1);
    CHECK_LT(server.page_read_count, legacy.format.page_count / 4);
    simulator_destroy(simulator);
    transcoder_destroy(server.transcoder);
    legacy_build_destroy(&legacy);
    memory_store_destroy(result.files);
}

static void test_close_view_has_as_much_detail_as_in_format_5() {
    Random random = {3};
    BuildResult result = build_shape((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 12000}, 16);
    LegacyBuild legacy = create_legacy_build(result, 4, VARIANT_DEFAULT);
    for (int i = 0; i < 4; i++) {
        SimulatedView view = {
            .camera = camera_create_random(&random), .pixel_error = 0.5, .draws_outside_frustum = true};
        view.camera.half_height = 0.05;
        LegacyServer server;
        Simulator* simulators[] = {simulator_create(result, (SimulatorDef){}),
                                   legacy_simulator_create(&server, &legacy, (SimulatorDef){})};
        for (int k = 0; k < 2; k++)
            stream_until_idle(simulators[k], &view);
        CHECK_GT(simulator_get_drawn_triangles(simulators[1], 0).triangle_count,
                 simulator_get_drawn_triangles(simulators[0], 0).triangle_count * 9 / 10);
        for (int k = 0; k < 2; k++)
            simulator_destroy(simulators[k]);
        transcoder_destroy(server.transcoder);
    }
    legacy_build_destroy(&legacy);
    memory_store_destroy(result.files);
}

static void test_roots_that_fill_several_pages_load_with_the_head_file() {
    BuildResult result = build_shape((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 56000}, 8);
    LegacyBuild legacy = create_legacy_build(result, 4, VARIANT_MANY_ROOTS);
    LegacyTotals totals;
    BuildResult repacked = repack(&legacy, 0, &totals);
    CHECK_GT(legacy.roots.count, 900);
    CHECK_GT(totals.root_triangle_count, PAGE_MAX_TRIANGLES);
    LegacyServer server;
    Simulator* simulator = legacy_simulator_create(&server, &legacy, (SimulatorDef){});
    SimulatedView coarse = {.camera = camera_create_look_at((Point){1, 3, 5}, (Point){}), .pixel_error = 1e6};
    for (int frame_count = 0; simulator_run_frame(simulator, &coarse, 1); frame_count++) {
        CHECK_LT(frame_count, 100);
        CHECK_EQ(simulator_get_totals(simulator).request_count, 0);
    }
    CHECK_EQ(simulator_get_drawn_triangles(simulator, 0).triangle_count, totals.root_triangle_count);
    CHECK(drawn_triangles_are_closed(simulator_get_drawn_triangles(simulator, 0)));
    simulator_destroy(simulator);
    transcoder_destroy(server.transcoder);
    memory_store_destroy(repacked.files);
    legacy_build_destroy(&legacy);
    memory_store_destroy(result.files);
}

static void expect_write_error(Mesh mesh, int cluster_triangles, const char* expected_message) {
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = cluster_triangles;
    BuildResult result = mesh_build(&mesh, &def);
    Hierarchy hierarchy = load_hierarchy(result);
    Error error;
    CHECK(!legacy_build_create(&(LegacyBuild){}, &hierarchy, 4, &error));
    CHECK_CONTAINS(error.message, expected_message);
    hierarchy_destroy(&hierarchy);
    memory_store_destroy(result.files);
    mesh_destroy(&mesh);
}

static void test_writer_names_the_unsupported_feature() {
    expect_write_error(shape_create((ShapeDef){.triangle_count = 500, .has_colors = true}), 64, "vertex colors");
    expect_write_error(shape_create((ShapeDef){.triangle_count = 500, .material_count = 2}), 64, "several materials");
    expect_write_error(shape_create((ShapeDef){.triangle_count = 5000}), 512, "--max-verts");
    Mesh tiled = shape_create((ShapeDef){.triangle_count = 500, .has_uvs = true});
    tiled.vertices.items[tiled.indices.items[0]].uv[0] = 3;
    expect_write_error(tiled, 64, "tiling UVs");
}

int main() {
    RUN(test_round_trip_preserves_clusters_groups_and_errors_in_each_format);
    RUN(test_requantization_preserves_triangles_bounds_and_errors);
    RUN(test_every_frame_is_watertight_when_transcoded_or_repacked);
    RUN(test_coarse_view_reads_few_pages);
    RUN(test_close_view_has_as_much_detail_as_in_format_5);
    RUN(test_roots_that_fill_several_pages_load_with_the_head_file);
    RUN(test_writer_names_the_unsupported_feature);
}
