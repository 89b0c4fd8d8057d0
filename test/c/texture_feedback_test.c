// Streams a textured square, and compares its tile requests with those that follow analytically from the camera.
#include "support/check.h"
#include "support/simulator.h"
#include "texture_feedback/feedback.h"

/// `create_front_camera` shows the square at this size.
constexpr float SQUARE_SIDE_PX = 200;
constexpr float SQUARE_AREA_PX = SQUARE_SIDE_PX * SQUARE_SIDE_PX;
constexpr uint32_t MAX_TEXTURE_SIZE = 1 << 17;

/// A square from -1 to 1 in x and y. Its UVs go from 0 to `uv_scale` along both axes.
typedef struct SquareDef {
    uint32_t cells_per_side;
    float uv_scale;  ///< zero for a mesh without UVs
    float roughness; ///< the limit on a random offset in z, which prevents simplification
} SquareDef;

typedef struct Scene {
    BuildResult build;
    Simulator* simulator;
} Scene;

typedef struct Tile {
    uint32_t level, row, column;
} Tile;

typedef struct Measurement {
    ARRAY(TileRequest) requests; ///< of all slices, so a key may occur more than once
    uint32_t slice_count;
    uint32_t min_level, max_level;
    double pixel_count;
} Measurement;

constexpr SquareDef FLAT_SQUARE = {.cells_per_side = 1, .uv_scale = 1};

static Scene create_scene(SquareDef square) {
    Mesh mesh = {.attributes = square.uv_scale > 0 ? ATTRIBUTE_UV : 0};
    mesh_add_grid(&mesh, (Vec3){-1, -1, 0}, (Vec3){2, 0, 0}, (Vec3){0, 2, 0}, square.cells_per_side);
    Random random = {1};
    for (size_t i = 0; i < mesh.vertices.count; i++) {
        SourceVertex* vertex = &mesh.vertices.items[i];
        for (int axis = 0; axis < 2; axis++)
            vertex->uv[axis] = (float)(vertex->position[axis] + 1) / 2 * square.uv_scale;
        vertex->position[2] = random_next_float(&random, -1, 1) * square.roughness;
    }
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = 8;
    Scene scene = {.build = mesh_build(&mesh, &def)};
    mesh_destroy(&mesh);
    scene.simulator = simulator_create(scene.build, (SimulatorDef){.seed = 1});
    CHECK(scene.simulator);
    return scene;
}

static void destroy_scene(Scene scene) {
    simulator_destroy(scene.simulator);
    memory_store_destroy(scene.build.files);
}

// Streams the finest level for `camera`, and returns the core's view.
static const View* settle_view(Scene scene, TestCamera camera) {
    SimulatedView view = {.camera = camera, .pixel_error = 1e-4};
    simulator_run_until_settled(scene.simulator, &view, 1);
    return simulator_get_view(scene.simulator, 0);
}

static TestCamera create_orthographic_camera(Point eye) {
    TestCamera camera = camera_create_look_at(eye, (Point){});
    camera.is_orthographic = true;
    camera.half_height = camera.height_px / SQUARE_SIDE_PX;
    return camera;
}

static TestCamera create_front_camera() {
    return create_orthographic_camera((Point){0, 0, 5});
}

// Returns the map of a square image at the origin of the virtual texture, whose mip chain ends at one texel.
static TileMap create_map(uint32_t size_texels) {
    float size = (float)size_texels;
    return (TileMap){
        .uv_to_x = {size, 0, 0},
        .uv_to_y = {0, size, 0},
        .width = size,
        .height = size,
        .coarsest_level = log2f(size),
    };
}

static Tile unpack_key(uint32_t key) {
    return (Tile){
        .level = key >> TILE_KEY_LEVEL_SHIFT & TILE_KEY_LEVEL_MASK,
        .row = key >> TILE_KEY_ROW_SHIFT & TILE_KEY_COORDINATE_MASK,
        .column = key & TILE_KEY_COORDINATE_MASK,
    };
}

// Runs all slices. The caller frees `requests.items`.
static Measurement measure_view(const View* view, TileMap map, float magnification) {
    TileFeedback* feedback = malloc(sizeof *feedback + sizeof map);
    CHECK(feedback);
    feedback->maps[0] = map;
    Measurement measurement = {.min_level = UINT32_MAX};
    uint32_t quad_index = 0;
    do {
        uint32_t next_quad_index = feedback_measure_slice(feedback, view, quad_index, magnification);
        if (next_quad_index != 0)
            CHECK_GT(next_quad_index, quad_index);
        quad_index = next_quad_index;
        measurement.slice_count++;
        for (uint32_t slot = 0; slot < TILE_REQUEST_CAPACITY; slot++) {
            TileRequest request = feedback->requests[slot];
            if (request.key == 0)
                continue;
            ARRAY_PUSH(measurement.requests, request);
            measurement.min_level = MIN(measurement.min_level, unpack_key(request.key).level);
            measurement.max_level = MAX(measurement.max_level, unpack_key(request.key).level);
            measurement.pixel_count += request.pixel_count;
        }
    } while (quad_index != 0);
    free(feedback);
    return measurement;
}

// Returns the pixels of the requests for `tile` and for the finer tiles under it.
static double count_tile_pixels(const Measurement* measurement, Tile tile) {
    double pixel_count = 0;
    for (size_t i = 0; i < measurement->requests.count; i++) {
        Tile requested = unpack_key(measurement->requests.items[i].key);
        if (requested.level > tile.level)
            continue;
        uint32_t shift = tile.level - requested.level;
        if (requested.row >> shift == tile.row && requested.column >> shift == tile.column)
            pixel_count += measurement->requests.items[i].pixel_count;
    }
    return pixel_count;
}

// A level is requested from a quarter of a level before its range starts. `footprint` is in texels per pixel.
static uint32_t get_expected_level(double footprint) {
    return (uint32_t)MAX(floor(log2(footprint) + 0.25), 0);
}

static void check_uniform_level(const View* view, TileMap map, float magnification, uint32_t expected_level,
                                double expected_pixel_count) {
    Measurement measurement = measure_view(view, map, magnification);
    CHECK_EQ(measurement.min_level, expected_level);
    CHECK_EQ(measurement.max_level, expected_level);
    CHECK_NEAR(measurement.pixel_count, expected_pixel_count, expected_pixel_count * 1e-3);
    free(measurement.requests.items);
}

static void check_no_requests(const View* view, TileMap map) {
    Measurement measurement = measure_view(view, map, 0);
    CHECK_EQ(measurement.requests.count, 0);
    CHECK_EQ(measurement.slice_count, 1);
    free(measurement.requests.items);
}

static void test_level_follows_footprint_and_pixels_sum_to_area() {
    Scene scene = create_scene(FLAT_SQUARE);
    const View* view = settle_view(scene, create_front_camera());
    // Sizes of 1300 and 1400 are on either side of the threshold of level 3.
    const uint32_t sizes[] = {16, 256, 512, 1300, 1400, 4096, MAX_TEXTURE_SIZE};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        uint32_t expected_level = get_expected_level((float)sizes[i] / SQUARE_SIDE_PX);
        check_uniform_level(view, create_map(sizes[i]), 0, expected_level, SQUARE_AREA_PX);
    }
    destroy_scene(scene);
}

static void test_float_uvs_give_same_requests() {
    constexpr float UV_SCALE = 8;
    Scene scene = create_scene((SquareDef){.cells_per_side = 1, .uv_scale = UV_SCALE});
    TileMap map = create_map(4096);
    map.uv_to_x[0] /= UV_SCALE;
    map.uv_to_y[1] /= UV_SCALE;
    const View* view = settle_view(scene, create_front_camera());
    check_uniform_level(view, map, 0, get_expected_level(4096 / SQUARE_SIDE_PX), SQUARE_AREA_PX);
    destroy_scene(scene);
}

static void test_requests_stay_within_image_rectangle_and_levels() {
    Scene scene = create_scene(FLAT_SQUARE);
    // At level 1, the image is the 2 x 2 tiles from row 2 and column 6. The UVs overshoot it by 20 texels on each side.
    TileMap map = {
        .uv_to_x = {1064, 0, -20},
        .uv_to_y = {0, 1064, -20},
        .left = 3072,
        .top = 1024,
        .width = 1024,
        .height = 1024,
        .coarsest_level = 1,
    };
    Measurement measurement = measure_view(settle_view(scene, create_front_camera()), map, 0);
    CHECK_EQ(measurement.requests.count, 4);
    for (uint32_t row = 2; row < 4; row++)
        for (uint32_t column = 6; column < 8; column++)
            CHECK_NEAR(count_tile_pixels(&measurement, (Tile){1, row, column}), SQUARE_AREA_PX / 4,
                       SQUARE_AREA_PX / 20);
    free(measurement.requests.items);
    destroy_scene(scene);
}

static void test_no_requests_without_map_uvs_or_visibility() {
    Scene scene = create_scene(FLAT_SQUARE);
    check_no_requests(settle_view(scene, create_front_camera()), (TileMap){});
    check_no_requests(settle_view(scene, camera_create_look_at((Point){0, 0, 5}, (Point){0, 0, 10})), create_map(1024));
    destroy_scene(scene);

    scene = create_scene((SquareDef){.cells_per_side = 1});
    check_no_requests(settle_view(scene, create_front_camera()), create_map(1024));
    destroy_scene(scene);
}

// Intersects the ray through a pixel of a perspective camera with the plane z = 0, and stores the UV in `uv`. Returns
// whether the intersection is in front of the camera and inside the square.
static bool trace_pixel(const TestCamera* camera, double x_px, double y_px, double uv[2]) {
    double units_per_px = 2 * camera->half_height / camera->height_px;
    Point direction = point_add_scaled((Point){}, camera->back, -1);
    direction = point_add_scaled(direction, camera->right, (x_px - camera->width_px / 2) * units_per_px);
    direction = point_add_scaled(direction, camera->up, (y_px - camera->height_px / 2) * units_per_px);
    double depth = -camera->eye.z / direction.z;
    Point hit = point_add_scaled(camera->eye, direction, depth);
    uv[0] = (hit.x + 1) / 2;
    uv[1] = (hit.y + 1) / 2;
    return depth > 0 && fabs(hit.x) < 1 && fabs(hit.y) < 1;
}

// Checks that the tile under each sampled pixel is requested at the pixel's level, give or take one level.
static void check_against_ray_tracing(const TestCamera* camera, const Measurement* measurement, uint32_t size_texels) {
    constexpr int STEP_PX = 7;
    uint32_t hit_count = 0;
    uint32_t min_expected_level = UINT32_MAX;
    for (int y = 0; y <= camera->height_px; y += STEP_PX)
        for (int x = 0; x <= camera->width_px; x += STEP_PX) {
            double uv[2], right_uv[2], upper_uv[2];
            if (!trace_pixel(camera, x, y, uv) || !trace_pixel(camera, x + 1, y, right_uv) ||
                !trace_pixel(camera, x, y + 1, upper_uv))
                continue;
            double uv_step =
                MAX(hypot(right_uv[0] - uv[0], right_uv[1] - uv[1]), hypot(upper_uv[0] - uv[0], upper_uv[1] - uv[1]));
            uint32_t expected_level = get_expected_level(uv_step * size_texels);
            min_expected_level = MIN(min_expected_level, expected_level);
            Tile tile = {.level = expected_level + 1};
            tile.column = (uint32_t)(uv[0] * size_texels) / TILE_SIZE_TEXELS >> tile.level;
            tile.row = (uint32_t)(uv[1] * size_texels) / TILE_SIZE_TEXELS >> tile.level;
            CHECK_THAT(count_tile_pixels(measurement, tile) > 0, "pixel (%d, %d) has no tile at level %u or finer", x,
                       y, tile.level);
            hit_count++;
        }
    CHECK_GT(hit_count, 100);
    CHECK_GE(measurement->min_level + 1, min_expected_level);
}

// The cameras are low above the square, so its two triangles span many levels and extend behind the eye.
static void test_perspective_requests_match_ray_tracing() {
    constexpr uint32_t SIZE_TEXELS = 16384;
    Scene scene = create_scene(FLAT_SQUARE);
    Random random = {7};
    for (int i = 0; i < 20; i++) {
        Point eye = {};
        eye.x = random_next_float(&random, -0.5f, 0.5f);
        eye.y = random_next_float(&random, -0.5f, 0.5f);
        eye.z = exp2f(random_next_float(&random, -4, 0));
        double heading = random_next_float(&random, 0, 6.28f);
        double distance = sqrt(eye.z) * random_next_float(&random, 0, 1);
        TestCamera camera =
            camera_create_look_at(eye, (Point){eye.x + distance * cos(heading), eye.y + distance * sin(heading), 0});
        Measurement measurement = measure_view(settle_view(scene, camera), create_map(SIZE_TEXELS), 0);
        check_against_ray_tracing(&camera, &measurement, SIZE_TEXELS);
        free(measurement.requests.items);
    }
    destroy_scene(scene);
}

static void test_magnification_scales_image_and_ignores_orientation() {
    Scene scene = create_scene(FLAT_SQUARE);
    // The lengths of triangles are measured in normalized device coordinates, so those must have one scale on all axes.
    TestCamera camera = create_orthographic_camera((Point){4, 0, 1});
    camera.width_px = camera.height_px;
    camera.near = sqrt(17) - camera.half_height;
    camera.far = sqrt(17) + camera.half_height;
    const View* view = settle_view(scene, camera);
    double cosine = 1 / sqrt(17);
    TileMap map = create_map(4096);
    check_uniform_level(view, map, 0, get_expected_level(4096 / SQUARE_SIDE_PX / cosine), SQUARE_AREA_PX * cosine);
    check_uniform_level(view, map, 4, get_expected_level(4096 / SQUARE_SIDE_PX / 4), SQUARE_AREA_PX * 16);
    destroy_scene(scene);
}

static void test_slices_of_sampled_triangles_sum_to_area() {
    Scene scene = create_scene((SquareDef){.cells_per_side = 100, .uv_scale = 1, .roughness = 0.005f});
    Measurement measurement = measure_view(settle_view(scene, create_front_camera()), create_map(4096), 0);
    CHECK_GT(measurement.slice_count, 1);
    CHECK_EQ(measurement.min_level, get_expected_level(4096 / SQUARE_SIDE_PX));
    CHECK_EQ(measurement.max_level, measurement.min_level);
    CHECK_NEAR(measurement.pixel_count, SQUARE_AREA_PX, SQUARE_AREA_PX * 0.1);
    free(measurement.requests.items);
    destroy_scene(scene);
}

static void test_full_table_drops_further_tiles() {
    Scene scene = create_scene(FLAT_SQUARE);
    TestCamera camera = create_front_camera();
    // The square is 12,800 pixels wide and requires all 64 x 64 tiles of level 0.
    camera.width_px *= 64;
    camera.height_px *= 64;
    Measurement measurement = measure_view(settle_view(scene, camera), create_map(16384), 0);
    CHECK_EQ(measurement.slice_count, 1);
    CHECK_EQ(measurement.requests.count, TILE_REQUEST_CAPACITY - 1);
    free(measurement.requests.items);
    destroy_scene(scene);
}

static void test_version_changes_only_with_camera_or_cut() {
    Scene scene = create_scene((SquareDef){.cells_per_side = 20, .uv_scale = 1, .roughness = 0.01f});
    TestCamera camera = create_front_camera();
    simulator_run_frame(scene.simulator, &(SimulatedView){.camera = camera, .pixel_error = 1e-4}, 1);
    uint32_t coarse_version = feedback_get_version(simulator_get_view(scene.simulator, 0));
    uint32_t settled_version = feedback_get_version(settle_view(scene, camera));
    CHECK_NE(settled_version, coarse_version);
    CHECK_EQ(feedback_get_version(settle_view(scene, camera)), settled_version);
    camera.eye.x += 1e-6;
    CHECK_NE(feedback_get_version(settle_view(scene, camera)), settled_version);
    destroy_scene(scene);
}

int main() {
    RUN(test_level_follows_footprint_and_pixels_sum_to_area);
    RUN(test_float_uvs_give_same_requests);
    RUN(test_requests_stay_within_image_rectangle_and_levels);
    RUN(test_no_requests_without_map_uvs_or_visibility);
    RUN(test_perspective_requests_match_ray_tracing);
    RUN(test_magnification_scales_image_and_ignores_orientation);
    RUN(test_slices_of_sampled_triangles_sum_to_area);
    RUN(test_full_table_drops_further_tiles);
    RUN(test_version_changes_only_with_camera_or_cut);
}
