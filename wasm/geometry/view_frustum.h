// A camera's frustum in the mesh's model space, where all culling and error tests run. The tests are valid under any
// affine transform of the mesh, and for both perspective and orthographic projections.
#pragma once

#include "base/memory.h"
#include "geometry/cluster_quad.h"

/// Matrices are column-major, and the camera looks along -z in view space.
typedef struct Camera {
    double model_view[16], projection[16];
    double width_px, height_px;
    double near; ///< the camera's near distance, which cannot be recovered from an oblique projection
} Camera;

/// Replaces `camera->model_view` with `view_matrix * model_view`. Returns whether `view_matrix` and the projection
/// together reverse the winding of triangles.
bool camera_apply_view_matrix(Camera* camera, const double view_matrix[16]);

/// Returns an upper bound on the factor by which `matrix` lengthens any vector. It is exact unless the matrix shears.
/// It applies Gershgorin's bound to the largest eigenvalue of transpose(M) * M, the square of the largest singular
/// value. It is inline because the instancing module calls it for each changed matrix.
static inline double matrix_get_max_scale(const double matrix[16]) {
    double max_row_sum = 0;
    for (size_t i = 0; i < 3; i++) {
        double row_sum = 0;
        for (size_t k = 0; k < 3; k++) {
            const double *a = matrix + 4 * i, *b = matrix + 4 * k;
            row_sum += fabs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2]);
        }
        max_row_sum = MAX(max_row_sum, row_sum);
    }
    return sqrt(max_row_sum);
}

/// How much a frustum is widened beyond what the camera sees.
typedef struct FrustumMargins {
    float screen_fraction;  ///< added to each side, as a fraction of half the screen's height
    float backface_radians; ///< how far past edge-on a cluster must face before it is culled
} FrustumMargins;

/// Four planes, one in each lane. A point p is inside a plane if `x * p.x + y * p.y + z * p.z + offset` is positive.
typedef struct Planes {
    f32x4 x, y, z, offset;
    f32x4 normal_length; ///< the length of (x, y, z)
} Planes;

/// The lane of `ViewFrustum.depth_planes` that evaluates to the clip-space w of a point.
constexpr int FRUSTUM_CLIP_W_LANE = 2;

typedef struct ViewFrustum {
    Planes side_planes;
    /// Lanes 0 and 1 are the near and far planes, in either order. Lane 2 is clip w, and lane 3 is zero.
    Planes depth_planes;
    float min_w;           ///< clip w at the near plane
    float pixels_per_unit; ///< the screen size of a model-space unit at w = 1, in the direction of the largest scale
    /// The homogeneous eye position. For an orthographic camera, w is 0 and xyz is the direction toward the camera.
    float eye[4];
    float backface_margin; ///< in radians
    f32x4 to_screen[4];    ///< the columns of the matrix that `frustum_project_point` applies
    float max_scale;       ///< `matrix_get_max_scale` of the model-view matrix
    /// Geometry at this view depth or less may be clipped. It is infinite if the near plane is oblique.
    float near;
    bool is_mirrored; ///< whether triangles that face the eye are clockwise on screen
} ViewFrustum;

ViewFrustum frustum_create(const Camera* camera, FrustumMargins margins);

/// A frustum that contains all of space, at one pixel for each unit.
static const ViewFrustum FRUSTUM_UNBOUNDED = {.min_w = 1, .pixels_per_unit = 1};

/// Returns the signed distance of `point` from each plane, multiplied by that plane's `normal_length`.
static inline f32x4 planes_evaluate(const Planes* planes, const float point[3]) {
    return planes->x * point[0] + planes->y * point[1] + planes->z * point[2] + planes->offset;
}

/// Returns how much `planes_evaluate` can differ between the center of a box and any point in it.
static inline f32x4 planes_get_box_extent(const Planes* planes, const float half_size[3]) {
    return f32x4_abs(planes->x) * half_size[0] + f32x4_abs(planes->y) * half_size[1] +
           f32x4_abs(planes->z) * half_size[2];
}

/// The common part of the next two functions. It takes each set of planes evaluated at a volume's center, and the
/// volume's extent toward them.
static inline float frustum_get_volume_scale(const ViewFrustum* frustum, f32x4 side_distances, f32x4 side_extents,
                                             f32x4 depth_distances, f32x4 depth_extents) {
    if (i32x4_bitmask((side_distances + side_extents < 0) | (depth_distances + depth_extents < 0)))
        return 0;
    float nearest_w = depth_distances[FRUSTUM_CLIP_W_LANE] - depth_extents[FRUSTUM_CLIP_W_LANE];
    return frustum->pixels_per_unit / MAX(nearest_w, frustum->min_w);
}

/// Returns the maximum number of pixels that one unit spans within a sphere, or zero if it is outside the frustum.
static inline float frustum_get_sphere_scale(const ViewFrustum* frustum, const float center[3], float radius) {
    const Planes *sides = &frustum->side_planes, *depths = &frustum->depth_planes;
    return frustum_get_volume_scale(frustum, planes_evaluate(sides, center), sides->normal_length * radius,
                                    planes_evaluate(depths, center), depths->normal_length * radius);
}

/// Returns the maximum number of pixels that one unit spans within a box, or zero if it is outside the frustum.
static inline float frustum_get_box_scale(const ViewFrustum* frustum, const Box* box) {
    const Planes *sides = &frustum->side_planes, *depths = &frustum->depth_planes;
    return frustum_get_volume_scale(frustum, planes_evaluate(sides, box->center),
                                    planes_get_box_extent(sides, box->half_size), planes_evaluate(depths, box->center),
                                    planes_get_box_extent(depths, box->half_size));
}

/// Returns (clip x, clip y, depth in view units, clip w).
static inline f32x4 frustum_project_point(const ViewFrustum* frustum, const float point[3]) {
    const f32x4* columns = frustum->to_screen;
    return columns[0] * point[0] + columns[1] * point[1] + columns[2] * point[2] + columns[3];
}

/// Returns whether the entire box is inside the frustum.
static inline bool frustum_contains_box(const ViewFrustum* frustum, const Box* box) {
    const Planes *sides = &frustum->side_planes, *depths = &frustum->depth_planes;
    i32x4 crosses_side = planes_evaluate(sides, box->center) < planes_get_box_extent(sides, box->half_size);
    i32x4 crosses_depth = planes_evaluate(depths, box->center) < planes_get_box_extent(depths, box->half_size);
    return !i32x4_bitmask(crosses_side | crosses_depth);
}

/// Returns a lane mask of the clusters whose boxes are entirely outside the plane in lane `plane_index`.
ALWAYS_INLINE i32x4 planes_cull_clusters(const Planes* planes, int plane_index, const ClusterQuad* quad) {
    f32x4 x = f32x4_splat(planes->x[plane_index]);
    f32x4 y = f32x4_splat(planes->y[plane_index]);
    f32x4 z = f32x4_splat(planes->z[plane_index]);
    f32x4 center_distance =
        quad->center[0] * x + quad->center[1] * y + quad->center[2] * z + planes->offset[plane_index];
    f32x4 max_distance = center_distance + quad->half_size[0] * f32x4_abs(x) + quad->half_size[1] * f32x4_abs(y) +
                         quad->half_size[2] * f32x4_abs(z);
    return max_distance < 0;
}

/// Returns a bit for each cluster that is outside the frustum.
static inline uint32_t frustum_cull_clusters(const ViewFrustum* frustum, const ClusterQuad* quad) {
    i32x4 is_outside = {};
    for (int plane = 0; plane < 6; plane++)
        is_outside |= planes_cull_clusters(plane < 4 ? &frustum->side_planes : &frustum->depth_planes, plane % 4, quad);
    return i32x4_bitmask(is_outside);
}

/// Returns a bit for each cluster whose triangles all face away from the eye. With v = center - eye, the test is
/// dot(v, cone_axis) > (cone_cutoff + margin) * |v| + radius. An orthographic camera needs no radius term.
ALWAYS_INLINE uint32_t frustum_cull_backfaces(const ViewFrustum* frustum, const ClusterQuad* quad) {
    const float* eye = frustum->eye;
    f32x4 x = quad->center[0] * eye[3] - eye[0];
    f32x4 y = quad->center[1] * eye[3] - eye[1];
    f32x4 z = quad->center[2] * eye[3] - eye[2];
    f32x4 along_axis = x * quad->cone_axis[0] + y * quad->cone_axis[1] + z * quad->cone_axis[2];
    f32x4 distance = f32x4_sqrt(x * x + y * y + z * z);
    return i32x4_bitmask(along_axis >
                         (quad->cone_cutoff + frustum->backface_margin) * distance + quad->radius * eye[3]);
}
