// A camera in model space, with simple double-precision arithmetic that serves as a reference for the runtime.
#pragma once

#include "support/random.h"

typedef struct Point {
    double x, y, z;
} Point;

typedef struct TestCamera {
    Point eye;
    Point right, up, back; ///< orthonormal axes. The camera looks along -`back`
    bool is_orthographic;
    double half_height; ///< half the height of the image plane at a distance of one unit
    double width_px, height_px;
    double near, far;
} TestCamera;

/// Returns `a + b * factor`.
static inline Point point_add_scaled(Point a, Point b, double factor) {
    return (Point){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

static inline Point point_subtract(Point a, Point b) {
    return point_add_scaled(a, b, -1);
}

static inline double point_dot(Point a, Point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Point point_cross(Point a, Point b) {
    return (Point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

Point point_normalize(Point a);

/// Returns a point whose coordinates are uniformly distributed in [-`extent`, `extent`].
Point point_create_random(Random* random, double extent);

/// Returns a perspective camera with a viewport of 400 by 300 pixels.
TestCamera camera_create_look_at(Point eye, Point target);

/// Returns a camera inside or near a test shape that looks at a point of it. One in five is orthographic.
TestCamera camera_create_random(Random* random);

/// Returns `camera` with its position and direction changed randomly by about `amount`.
TestCamera camera_perturb(TestCamera camera, double amount, Random* random);

/// Writes column-major matrices with the conventions of three.js.
void camera_get_matrices(const TestCamera* camera, double view[16], double projection[16]);

/// Returns the maximum number of pixels that one unit spans within a sphere, or zero if the sphere is outside a frustum
/// plane. A negative radius requires the center to be that far inside the frustum.
double camera_get_sphere_scale(const TestCamera* camera, Point center, double radius);

/// Returns whether a triangle faces the camera, by a margin that rounding errors cannot reverse.
bool camera_is_front_facing(const TestCamera* camera, const Point corners[3]);
