// Compares LOD selection with a brute-force computation, and the staged records with a simulated GPU buffer.
#include "instancing/instance_view_uniforms.h"
#include "instancing/records.h"
#include "support/camera.h"
#include "support/check.h"

// Not a multiple of 4, so that the BVH has unused lanes.
constexpr uint32_t INSTANCE_COUNT = 3001;

constexpr InstanceSphere MESH_BOUNDS = {{0.01f, -0.02f, 0}, 0.03f};

static const float GROUP_ERRORS[] = {INFINITY, 0.02f, 0.006f, 0.018f, 0.0058f, 0.0055f, 0.0001f, 0};
constexpr size_t GROUP_ERROR_COUNT = sizeof GROUP_ERRORS / sizeof *GROUP_ERRORS;

// Within this relative distance of a threshold, rounding may decide a test either way.
constexpr double TOLERANCE = 1e-3;

typedef struct TestScene {
    Random random;
    InstanceSet* set;
    float matrices[INSTANCE_COUNT][16];
    float colors[INSTANCE_COUNT][3];
    double max_scales[INSTANCE_COUNT]; // 0 for a hidden instance
    uint32_t active_count;
    float* gpu_buffer;
    RecordUpload upload;
} TestScene;

// Gives an instance a random color, position, rotation and non-uniform scale. 25% of the matrices are mirrored, 2% are
// 30 times larger, 1% have a scale of 0, and 1% contain a NaN.
static void randomize_instance(TestScene* scene, uint32_t instance_id) {
    Random* random = &scene->random;
    TestCamera rotation = camera_create_random(random);
    const Point axes[3] = {rotation.right, rotation.up, rotation.back};
    uint32_t percentile = random_next_below(random, 100);
    double base_scale = 1;
    if (percentile == 0)
        base_scale = 0;
    else if (percentile < 3)
        base_scale = 30;

    float* matrix = scene->matrices[instance_id];
    scene->max_scales[instance_id] = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        double scale = random_next_float(random, 0.8f, 1.2f) * base_scale;
        scene->max_scales[instance_id] = fmax(scene->max_scales[instance_id], scale);
        if (axis == 1 && percentile % 4 == 0)
            scale = -scale;
        matrix[4 * axis] = (float)(axes[axis].x * scale);
        matrix[4 * axis + 1] = (float)(axes[axis].y * scale);
        matrix[4 * axis + 2] = (float)(axes[axis].z * scale);
        matrix[12 + axis] = random_next_float(random, -4, 4) * (axis == 1 ? 0.1f : 1);
        scene->colors[instance_id][axis] = random_next_float(random, 0, 1);
    }
    matrix[15] = 1;
    if (percentile == 99) {
        matrix[13] = NAN;
        scene->max_scales[instance_id] = 0;
    }
    instance_set_write_matrices(scene->set, instance_id, 1, matrix);
}

static TestScene* create_scene(uint64_t seed) {
    TestScene* scene = ALLOCATE_ZEROED(TestScene, 1);
    scene->random.state = seed;
    scene->set = instance_set_create(INSTANCE_COUNT, MESH_BOUNDS, GROUP_ERRORS, GROUP_ERROR_COUNT);
    scene->active_count = INSTANCE_COUNT;
    for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++)
        randomize_instance(scene, instance_id);
    return scene;
}

static void destroy_scene(TestScene* scene) {
    instance_set_destroy(scene->set);
    record_upload_destroy(&scene->upload);
    free(scene->gpu_buffer);
    free(scene);
}

static Point get_center(const TestScene* scene, uint32_t instance_id) {
    const float* matrix = scene->matrices[instance_id];
    Point center = {matrix[12], matrix[13], matrix[14]};
    for (size_t axis = 0; axis < 3; axis++) {
        Point column = {matrix[4 * axis], matrix[4 * axis + 1], matrix[4 * axis + 2]};
        center = point_add_scaled(center, column, MESH_BOUNDS.center[axis]);
    }
    return center;
}

static double get_radius(const TestScene* scene, uint32_t instance_id) {
    return instance_id < scene->active_count ? MESH_BOUNDS.radius * scene->max_scales[instance_id] : 0;
}

static double get_length(Point vector) {
    return sqrt(vector.x * vector.x + vector.y * vector.y + vector.z * vector.z);
}

static InstanceViewDef create_view_def(const TestCamera* camera, float error_px) {
    InstanceViewDef def = {
        .camera = {.model_view = {[0] = 1, [5] = 1, [10] = 1, [15] = 1},
                   .width_px = camera->width_px,
                   .height_px = camera->height_px,
                   .near = camera->near},
        .error_px = error_px,
        .max_distance = INFINITY,
    };
    camera_get_matrices(camera, def.world_to_view, def.camera.projection);
    memcpy(def.world_to_viewer, def.world_to_view, sizeof def.world_to_viewer);
    return def;
}

// Returns an upper bound on the projected size if `tolerance` is positive, and a lower bound if it is negative.
static double get_expected_size(const TestScene* scene, const TestCamera* camera, const InstanceViewDef* def,
                                uint32_t instance_id, double tolerance) {
    double radius = get_radius(scene, instance_id) * (1 + tolerance);
    Point center = get_center(scene, instance_id);
    double radius_px = radius > 0 ? radius * camera_get_sphere_scale(camera, center, radius) : 0;
    double distance = get_length(point_add_scaled(center, camera->eye, -1));
    bool is_drawn = radius_px >= def->min_radius_px && distance * (1 + tolerance) >= def->min_distance &&
                    distance * (1 - tolerance) < def->max_distance;
    return is_drawn ? radius_px / def->error_px : 0;
}

// Returns the LOD index of the batch that contains the instance, or `LOD_CULLED`.
static LodIndex get_batched_lod(const TestScene* scene, const InstanceView* view, uint32_t instance_id) {
    return view->lod_indices[scene->set->bvh.leaf_indices[instance_id]];
}

// Returns the number of instances that have a dedicated cut.
static uint32_t check_lod_indices(const TestScene* scene, const InstanceView* view, const TestCamera* camera) {
    const float* max_sizes = scene->set->lod_table.max_projected_sizes;
    double min_dedicated_size = INFINITY;
    double max_shared_size = 0;
    uint32_t dedicated_count = 0;
    for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++) {
        double min_size = get_expected_size(scene, camera, &view->def, instance_id, -TOLERANCE);
        double max_size = get_expected_size(scene, camera, &view->def, instance_id, TOLERANCE);
        LodIndex lod_index = get_batched_lod(scene, view, instance_id);
        if (lod_index == LOD_CULLED) {
            CHECK_EQ(min_size, 0);
            continue;
        }
        CHECK_GT(max_size, 0);
        if (lod_index >= FIRST_DEDICATED_LOD) {
            const InstanceBatch* batches = &view->batches[instance_view_get_batch_index(lod_index, false)];
            CHECK_EQ(batches[0].instance_ids.count + batches[1].instance_ids.count, 1);
            min_dedicated_size = fmin(min_dedicated_size, max_size);
            dedicated_count++;
        } else {
            CHECK_LE(min_size, max_sizes[lod_index]);
            if (lod_index > 1)
                CHECK_GE(max_size * 1.01, max_sizes[lod_index - 1]);
            max_shared_size = fmax(max_shared_size, min_size);
        }
    }
    CHECK_LE(max_shared_size,
             dedicated_count == MAX_DEDICATED_CUTS ? min_dedicated_size : MIN_DEDICATED_PROJECTED_SIZE);
    return dedicated_count;
}

static void copy_records(float* destination, const float* source, const CopyRegions* regions, size_t record_floats) {
    for (size_t i = 0; i < regions->count; i++) {
        const CopyRegion* region = &regions->items[i];
        memcpy(destination + region->destination_index * record_floats, source + region->source_index * record_floats,
               region->count * record_floats * sizeof(float));
    }
}

// Applies the staged changes to `gpu_buffer`, and returns the number of uploaded records.
static size_t upload_records(TestScene* scene) {
    const RecordUpload* upload = &scene->upload;
    records_stage_upload(scene->set, &scene->upload);
    size_t record_floats = upload->record_floats;
    if (upload->is_reallocated) {
        size_t float_count = upload->record_capacity * record_floats;
        float* new_buffer = ALLOCATE_ZEROED(float, float_count);
        copy_records(new_buffer, scene->gpu_buffer, &upload->retained_regions, record_floats);
        free(scene->gpu_buffer);
        scene->gpu_buffer = new_buffer;
    }
    copy_records(scene->gpu_buffer, upload->floats.items, &upload->uploaded_regions, record_floats);
    return upload->floats.count / record_floats;
}

static void check_record(const TestScene* scene, const float* record, uint32_t instance_id, bool is_mirrored) {
    for (uint32_t i = 0; i < INSTANCE_MATRIX_FLOATS; i++) {
        float sign = is_mirrored && i % 4 == 0 ? -1 : 1;
        CHECK_EQ(record[i], scene->matrices[instance_id][i] * sign);
    }
    float determinant = f32x4_dot3(f32x4_cross(f32x4_load(record), f32x4_load(record + 4)), f32x4_load(record + 8));
    CHECK_GT(determinant, 0);
    if (!scene->set->colors)
        return;
    for (uint32_t i = 0; i < INSTANCE_COLOR_FLOATS; i++)
        CHECK_EQ(record[INSTANCE_MATRIX_FLOATS + i], scene->colors[instance_id][i]);
}

// Checks that the view's draws cover exactly the instances that are not culled, with current records.
static void check_draws(const TestScene* scene, const InstanceView* view) {
    InstanceDraws draws = {};
    instance_view_list_draws(view, &draws);
    size_t drawn_count = 0;
    for (size_t draw_index = 0; draw_index < draws.count; draw_index++) {
        const InstanceDraw* draw = &draws.items[draw_index];
        const InstanceBatch* batch = &view->batches[instance_view_get_batch_index(draw->lod_index, draw->is_mirrored)];
        CHECK_GT(draw->instance_count, 0);
        CHECK_EQ(draw->instance_count, batch->instance_ids.count);
        CHECK_EQ(draw->first_instance_id, batch->instance_ids.items[0]);
        if (draw_index > 0)
            CHECK_LE(draw->lod_index, draws.items[draw_index - 1].lod_index);
        for (size_t slot = 0; slot < draw->instance_count; slot++) {
            uint32_t instance_id = batch->instance_ids.items[slot];
            CHECK_EQ(get_batched_lod(scene, view, instance_id), draw->lod_index);
            CHECK_EQ(view->slots[instance_id], slot);
            const float* record = scene->gpu_buffer + (draw->first_record + slot) * scene->set->buffer.record_floats;
            check_record(scene, record, instance_id, draw->is_mirrored);
        }
        drawn_count += draw->instance_count;
    }
    size_t expected_count = 0;
    for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++)
        expected_count += get_batched_lod(scene, view, instance_id) != LOD_CULLED;
    CHECK_EQ(drawn_count, expected_count);
    free(draws.items);
}

static void test_coarsest_classes_end_at_group_errors() {
    LodTable table;
    lod_table_build(&table, 1, GROUP_ERRORS, GROUP_ERROR_COUNT);
    const float class_errors[] = {0.02f, 0.018f, 0.006f, 0.0055f, 0.0055f / 4, 0.0055f / 16, 0.0001f, 0.0001f / 1.2f};
    for (size_t i = 0; i < sizeof class_errors / sizeof *class_errors; i++)
        CHECK_EQ(table.max_projected_sizes[i + 1], 1 / class_errors[i]);
    i32x4 classes = lod_table_get_classes(&table, (f32x4){0, 1e-20f, 51, INFINITY});
    CHECK_EQ(classes[0], LOD_CULLED);
    CHECK_EQ(classes[1], 1);
    CHECK_EQ(classes[2], 2);
    CHECK_GT(classes[3], 50);
}

static void test_classes_start_at_radius_without_finite_group_errors() {
    LodTable table;
    lod_table_build(&table, 1, (float[]){INFINITY}, 1);
    CHECK_EQ(table.max_projected_sizes[1], 1);
    CHECK_GT(table.max_projected_sizes[LOD_CLASS_COUNT], 1e7f);
}

// Moves none, a few or all of the instances, changes the active count periodically, and adds colors after frame 80.
static void animate_scene(TestScene* scene, uint32_t frame) {
    uint32_t move_count = frame % 50 == 49 ? INSTANCE_COUNT : frame % 3 * 10;
    for (uint32_t i = 0; i < move_count; i++)
        randomize_instance(scene, random_next_below(&scene->random, INSTANCE_COUNT));
    if (frame % 20 == 10) {
        scene->active_count = frame % 40 == 10 ? random_next_below(&scene->random, INSTANCE_COUNT) : INSTANCE_COUNT;
        instance_set_set_active_count(scene->set, scene->active_count);
    }
    if (frame > 80)
        instance_set_write_colors(scene->set, 0, INSTANCE_COUNT, scene->colors[0]);
}

static void test_incremental_selection_matches_brute_force() {
    TestScene* scene = create_scene(1);
    Random* random = &scene->random;
    InstanceView* views[2] = {instance_set_add_view(scene->set), instance_set_add_view(scene->set)};
    TestCamera cameras[2];
    uint32_t saturated_count = 0; // selections that use all dedicated cuts
    for (uint32_t frame = 0; frame < 160; frame++) {
        animate_scene(scene, frame);
        for (int i = 0; i < 2; i++) {
            cameras[i] = frame % 8 == 0 ? camera_create_random(random) : camera_perturb(cameras[i], 0.02, random);
            InstanceViewDef def = create_view_def(&cameras[i], i == 0 ? 1.5f : 0.1f);
            if (frame / 8 % 3 == 1) {
                def.min_radius_px = 2;
                def.min_distance = 1;
                def.max_distance = 5;
            }
            instance_set_select(scene->set, views[i], &def);
            saturated_count += check_lod_indices(scene, views[i], &cameras[i]) == MAX_DEDICATED_CUTS;
        }
        upload_records(scene);
        check_draws(scene, views[0]);
        check_draws(scene, views[1]);
    }
    CHECK_GT(saturated_count, 20);
    destroy_scene(scene);
}

static void test_upload_contains_only_changed_records() {
    TestScene* scene = create_scene(2);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 6, 12}, (Point){});
    InstanceViewDef def = create_view_def(&camera, 0.2f);
    instance_set_select(scene->set, view, &def);
    CHECK_GT(upload_records(scene), INSTANCE_COUNT / 2);

    instance_set_write_matrices(scene->set, 0, INSTANCE_COUNT, scene->matrices[0]);
    CHECK(!instance_set_select(scene->set, view, &def));
    CHECK_EQ(upload_records(scene), 0);

    randomize_instance(scene, 7);
    CHECK(instance_set_select(scene->set, view, &def));
    CHECK_LT(upload_records(scene), 40);
    check_draws(scene, view);
    destroy_scene(scene);
}

static void test_invalidated_buffer_is_uploaded_entirely() {
    TestScene* scene = create_scene(2);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 6, 12}, (Point){});
    InstanceViewDef def = create_view_def(&camera, 1.5f);
    instance_set_select(scene->set, view, &def);
    size_t record_count = upload_records(scene);

    records_invalidate_buffer(scene->set);
    CHECK_EQ(upload_records(scene), record_count);
    CHECK(scene->upload.is_reallocated);
    CHECK_EQ(scene->upload.retained_regions.count, 0);
    check_draws(scene, view);
    destroy_scene(scene);
}

static void test_records_follow_removed_and_restored_colors() {
    TestScene* scene = create_scene(2);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 6, 12}, (Point){});
    InstanceViewDef def = create_view_def(&camera, 1.5f);
    instance_set_write_colors(scene->set, 0, INSTANCE_COUNT, scene->colors[0]);
    instance_set_select(scene->set, view, &def);
    upload_records(scene);

    // Black equals the initial value of a new color array, so no comparison detects this change.
    memset(scene->colors, 0, sizeof scene->colors);
    instance_set_remove_colors(scene->set);
    instance_set_write_colors(scene->set, 0, INSTANCE_COUNT, scene->colors[0]);
    upload_records(scene);
    check_draws(scene, view);

    instance_set_remove_colors(scene->set);
    upload_records(scene);
    CHECK_EQ(scene->set->buffer.record_floats, INSTANCE_MATRIX_FLOATS);
    check_draws(scene, view);
    destroy_scene(scene);
}

static void test_new_batch_is_appended_without_reallocation() {
    TestScene* scene = create_scene(2);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 6, 12}, (Point){});
    InstanceViewDef def = create_view_def(&camera, 1.5f);
    instance_set_select(scene->set, view, &def);
    upload_records(scene);
    uint32_t old_allocated_count = scene->set->buffer.allocated_record_count;

    def.error_px = 0.7f;
    instance_set_select(scene->set, view, &def);
    upload_records(scene);
    CHECK_GT(scene->set->buffer.allocated_record_count, old_allocated_count);
    CHECK(!scene->upload.is_reallocated);
    check_draws(scene, view);
    destroy_scene(scene);
}

static void test_shadow_receiver_is_as_fine_as_caster_and_draws_same_instances() {
    TestScene* scene = create_scene(3);
    InstanceView* receiver = instance_set_add_view(scene->set);
    InstanceView* caster = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 3, 8}, (Point){2, 0, 0});
    TestCamera light_camera = camera_create_look_at((Point){1, 4, 0.1}, (Point){});
    InstanceViewDef receiver_def = create_view_def(&camera, 1.5f);
    InstanceViewDef caster_def = create_view_def(&light_camera, 1.5f);
    receiver_def.is_shadow_receiver = true;
    caster_def.is_shadow_caster = true;
    instance_set_select(scene->set, receiver, &receiver_def);
    LodIndex lods_without_caster[INSTANCE_COUNT];
    for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++)
        lods_without_caster[instance_id] = get_batched_lod(scene, receiver, instance_id);

    instance_set_select(scene->set, caster, &caster_def);
    instance_set_select(scene->set, receiver, &receiver_def);
    uint32_t raised_count = 0;
    for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++) {
        LodIndex old_lod = lods_without_caster[instance_id];
        LodIndex receiver_lod = get_batched_lod(scene, receiver, instance_id);
        LodIndex caster_lod = get_batched_lod(scene, caster, instance_id);
        if (caster_lod < FIRST_DEDICATED_LOD)
            CHECK_EQ(receiver_lod, old_lod == LOD_CULLED ? LOD_CULLED : MAX(old_lod, caster_lod));
        raised_count += receiver_lod > old_lod;
    }
    CHECK_GT(raised_count, 50);

    instance_set_remove_view(scene->set, caster);
    instance_set_select(scene->set, receiver, &receiver_def);
    check_lod_indices(scene, receiver, &camera);
    destroy_scene(scene);
}

static void test_instances_below_min_size_have_lod_index_but_no_batch() {
    TestScene* scene = create_scene(3);
    InstanceView* full_view = instance_set_add_view(scene->set);
    InstanceView* filtered_view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 3, 8}, (Point){2, 0, 0});
    InstanceViewDef def = create_view_def(&camera, 1.5f);
    instance_set_select(scene->set, full_view, &def);
    def.min_projected_size = 60;
    instance_set_select(scene->set, filtered_view, &def);

    uint32_t filtered_count = 0;
    for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++) {
        LodIndex expected_lod = get_batched_lod(scene, full_view, instance_id);
        CHECK_EQ(instance_set_get_lod_index(scene->set, filtered_view, instance_id), expected_lod);
        if (get_batched_lod(scene, filtered_view, instance_id) != LOD_CULLED) {
            CHECK_GE(get_expected_size(scene, &camera, &def, instance_id, TOLERANCE), def.min_projected_size);
        } else {
            CHECK_LT(get_expected_size(scene, &camera, &def, instance_id, -TOLERANCE), def.min_projected_size);
            filtered_count += expected_lod != LOD_CULLED;
        }
    }
    CHECK_GT(filtered_count, 50);
    destroy_scene(scene);
}

static void test_reselect_keeps_camera_and_changes_min_size() {
    TestScene* scene = create_scene(3);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 3, 8}, (Point){2, 0, 0});
    InstanceViewDef def = create_view_def(&camera, 1.5f);
    def.min_projected_size = 60;
    instance_set_select(scene->set, view, &def);

    instance_set_reselect(scene->set, view, 0);
    CHECK_EQ(view->def.min_projected_size, 0);
    check_lod_indices(scene, view, &camera);
    destroy_scene(scene);
}

static void test_uniforms_have_frustum_of_each_dedicated_instance() {
    TestScene* scene = create_scene(3);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 3, 8}, (Point){2, 0, 0});
    InstanceViewDef def = create_view_def(&camera, 0.1f);
    InstanceViewUniforms uniforms;
    instance_set_select(scene->set, view, &def);
    instance_view_write_uniforms(view, scene->set, &uniforms);
    CHECK_EQ(uniforms.active_count, INSTANCE_COUNT);
    CHECK(isfinite(uniforms.frustums[0].max_distance));
    for (uint32_t cut_index = 0; cut_index < MAX_DEDICATED_CUTS; cut_index++) {
        uint32_t instance_id = uniforms.dedicated_instance_ids[cut_index];
        CHECK_LT(instance_id, INSTANCE_COUNT);
        CHECK_EQ(get_batched_lod(scene, view, instance_id), FIRST_DEDICATED_LOD + cut_index);
        // The instance's matrix must transform the eye of its frustum to the position of the camera.
        const float* matrix = scene->matrices[instance_id];
        f32x4 local_eye = uniforms.frustums[FIRST_DEDICATED_FRUSTUM + cut_index].eye;
        f32x4 eye = {};
        for (size_t column = 0; column < 4; column++)
            eye += f32x4_load(matrix + 4 * column) * local_eye[column];
        CHECK_NEAR(eye[0], camera.eye.x, 1e-3);
        CHECK_NEAR(eye[1], camera.eye.y, 1e-3);
        CHECK_NEAR(eye[2], camera.eye.z, 1e-3);
    }

    def.error_px = 100;
    instance_set_select(scene->set, view, &def);
    instance_view_write_uniforms(view, scene->set, &uniforms);
    for (uint32_t cut_index = 0; cut_index < MAX_DEDICATED_CUTS; cut_index++)
        CHECK_EQ(uniforms.dedicated_instance_ids[cut_index], UINT32_MAX);
    destroy_scene(scene);
}

static void test_uniforms_of_receiver_have_limited_caster_frustums() {
    TestScene* scene = create_scene(3);
    InstanceView* view = instance_set_add_view(scene->set);
    TestCamera camera = camera_create_look_at((Point){0, 3, 8}, (Point){2, 0, 0});
    InstanceViewDef def = create_view_def(&camera, 1.5f);
    InstanceViewDef caster_def = create_view_def(&camera, 4);
    def.is_shadow_receiver = true;
    caster_def.is_shadow_caster = true;
    InstanceViewUniforms uniforms;
    for (uint32_t caster_count = 1; caster_count <= MAX_CASTER_FRUSTUMS + 1; caster_count++) {
        instance_set_select(scene->set, instance_set_add_view(scene->set), &caster_def);
        instance_set_select(scene->set, view, &def);
        instance_view_write_uniforms(view, scene->set, &uniforms);
        CHECK_EQ(uniforms.frustum_count, FIRST_CASTER_FRUSTUM + MIN(caster_count, MAX_CASTER_FRUSTUMS));
        CHECK_EQ(uniforms.frustums[uniforms.frustum_count - 1].error_px, caster_def.error_px);
    }

    def.is_shadow_receiver = false;
    instance_set_select(scene->set, view, &def);
    instance_view_write_uniforms(view, scene->set, &uniforms);
    CHECK_EQ(uniforms.frustum_count, FIRST_CASTER_FRUSTUM);
    destroy_scene(scene);
}

static void test_raycast_finds_every_intersected_sphere() {
    TestScene* scene = create_scene(4);
    InstanceHits hits = {};
    size_t total_hit_count = 0;
    for (int iteration = 0; iteration < 100; iteration++) {
        randomize_instance(scene, random_next_below(&scene->random, INSTANCE_COUNT));
        TestCamera camera = camera_create_random(&scene->random);
        Point eye = camera.eye;
        Point back = camera.back;
        instance_set_raycast(scene->set, &(Ray){{eye.x, eye.y, eye.z}, {-back.x, -back.y, -back.z}}, &hits);
        bool is_hit[INSTANCE_COUNT] = {};
        for (size_t i = 0; i < hits.count; i++)
            is_hit[hits.items[i].instance_id] = true;

        for (uint32_t instance_id = 0; instance_id < INSTANCE_COUNT; instance_id++) {
            Point to_center = point_add_scaled(get_center(scene, instance_id), eye, -1);
            double ray_parameter = fmax(-(to_center.x * back.x + to_center.y * back.y + to_center.z * back.z), 0);
            double distance_to_ray = get_length(point_add_scaled(to_center, back, ray_parameter));
            double radius = get_radius(scene, instance_id);
            if (is_hit[instance_id])
                CHECK_LT(distance_to_ray, 1.5 * radius);
            else if (!isnan(distance_to_ray))
                CHECK_GE(distance_to_ray, radius * (1 - TOLERANCE));
        }
        total_hit_count += hits.count;
    }
    CHECK_GT(total_hit_count, 200);
    free(hits.items);
    destroy_scene(scene);
}

int main() {
    RUN(test_coarsest_classes_end_at_group_errors);
    RUN(test_classes_start_at_radius_without_finite_group_errors);
    RUN(test_incremental_selection_matches_brute_force);
    RUN(test_upload_contains_only_changed_records);
    RUN(test_invalidated_buffer_is_uploaded_entirely);
    RUN(test_records_follow_removed_and_restored_colors);
    RUN(test_new_batch_is_appended_without_reallocation);
    RUN(test_shadow_receiver_is_as_fine_as_caster_and_draws_same_instances);
    RUN(test_instances_below_min_size_have_lod_index_but_no_batch);
    RUN(test_reselect_keeps_camera_and_changes_min_size);
    RUN(test_uniforms_have_frustum_of_each_dedicated_instance);
    RUN(test_uniforms_of_receiver_have_limited_caster_frustums);
    RUN(test_raycast_finds_every_intersected_sphere);
}
