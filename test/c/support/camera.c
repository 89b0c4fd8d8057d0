#include "support/camera.h"

#include <math.h>
#include <string.h>

// The up direction is slightly tilted, so that it is not parallel to an axis-aligned view direction.
constexpr Point UP_HINT = {0.01, 1, 0.02};

constexpr double MIN_SQUARED_NORMAL_LENGTH = 1e-16;
constexpr double MIN_FACING_COSINE = 0.01;

Point point_normalize(Point a) {
    return point_add_scaled((Point){}, a, 1 / sqrt(point_dot(a, a)));
}

Point point_create_random(Random* random, double extent) {
    float x = random_next_float(random, -1, 1);
    float y = random_next_float(random, -1, 1);
    float z = random_next_float(random, -1, 1);
    return (Point){x * extent, y * extent, z * extent};
}

static void set_orientation(TestCamera* camera, Point back) {
    camera->back = point_normalize(back);
    camera->right = point_normalize(point_cross(UP_HINT, camera->back));
    camera->up = point_cross(camera->back, camera->right);
}

TestCamera camera_create_look_at(Point eye, Point target) {
    TestCamera camera = {.eye = eye, .half_height = 0.45, .width_px = 400, .height_px = 300, .near = 0.02, .far = 100};
    set_orientation(&camera, point_subtract(eye, target));
    return camera;
}

TestCamera camera_create_random(Random* random) {
    Point eye = point_create_random(random, exp2f(random_next_float(random, 0, 3.5f)));
    TestCamera camera = camera_create_look_at(eye, point_create_random(random, 1));
    camera.is_orthographic = random_next_below(random, 5) == 0;
    camera.half_height = random_next_float(random, 0.1f, 1.2f);
    camera.width_px = 100 + random_next_below(random, 400);
    return camera;
}

TestCamera camera_perturb(TestCamera camera, double amount, Random* random) {
    camera.eye = point_add_scaled(camera.eye, point_create_random(random, amount), 1);
    set_orientation(&camera, point_add_scaled(camera.back, point_create_random(random, amount), 1));
    return camera;
}

void camera_get_matrices(const TestCamera* camera, double view[16], double projection[16]) {
    const Point rows[3] = {camera->right, camera->up, camera->back};
    memset(view, 0, 16 * sizeof *view);
    for (int row = 0; row < 3; row++) {
        view[row] = rows[row].x;
        view[4 + row] = rows[row].y;
        view[8 + row] = rows[row].z;
        view[12 + row] = -point_dot(rows[row], camera->eye);
    }
    view[15] = 1;

    double near = camera->near, far = camera->far;
    memset(projection, 0, 16 * sizeof *projection);
    projection[5] = 1 / camera->half_height;
    projection[0] = projection[5] * camera->height_px / camera->width_px;
    if (camera->is_orthographic) {
        projection[10] = 2 / (near - far);
        projection[14] = (far + near) / (near - far);
        projection[15] = 1;
    } else {
        projection[10] = (far + near) / (near - far);
        projection[11] = -1;
        projection[14] = 2 * far * near / (near - far);
    }
}

// Tests a sphere against two opposite side planes. `offset` is its center's view-space x or y.
static bool is_outside_side_planes(const TestCamera* camera, double offset, double half_extent, double depth,
                                   double radius) {
    if (camera->is_orthographic)
        return fabs(offset) - half_extent > radius;
    return fabs(offset) - half_extent * depth > radius * hypot(1, half_extent);
}

double camera_get_sphere_scale(const TestCamera* camera, Point center, double radius) {
    Point to_center = point_subtract(center, camera->eye);
    double depth = -point_dot(to_center, camera->back);
    double half_width = camera->half_height * camera->width_px / camera->height_px;
    if (depth + radius < camera->near || depth - radius > camera->far ||
        is_outside_side_planes(camera, point_dot(to_center, camera->right), half_width, depth, radius) ||
        is_outside_side_planes(camera, point_dot(to_center, camera->up), camera->half_height, depth, radius))
        return 0;
    double nearest_w = camera->is_orthographic ? 1 : fmax(depth - radius, camera->near);
    return camera->height_px / 2 / camera->half_height / nearest_w;
}

bool camera_is_front_facing(const TestCamera* camera, const Point corners[3]) {
    Point normal = point_cross(point_subtract(corners[1], corners[0]), point_subtract(corners[2], corners[0]));
    Point to_eye = camera->is_orthographic ? camera->back : point_subtract(camera->eye, corners[0]);
    return point_dot(normal, normal) > MIN_SQUARED_NORMAL_LENGTH &&
           point_dot(point_normalize(normal), point_normalize(to_eye)) > MIN_FACING_COSINE;
}
