// Frustum planes are linear combinations of the rows of the model-to-clip matrix (Gribb and Hartmann, 2001).
#include "geometry/view_frustum.h"

// One row or column of a 4x4 matrix.
typedef double f64x4 __attribute__((vector_size(32), aligned(8), may_alias));

// Keeps divisions by w finite when the near plane is at the eye.
constexpr double MIN_CLIP_W = 1e-30;

static void get_rows(const double matrix[16], f64x4 rows[4]) {
    for (int i = 0; i < 16; i++)
        rows[i % 4][i / 4] = matrix[i];
}

// Computes sums[s] = the sum over v of vectors[v] * weights[s * sum_stride + v * vector_stride].
static void combine_vectors(const double weights[16], int vector_stride, int sum_stride, const f64x4 vectors[4],
                            f64x4 sums[4]) {
    memset(sums, 0, 4 * sizeof *sums);
    for (int i = 0; i < 16; i++) {
        int sum_index = i / 4, vector_index = i % 4;
        sums[sum_index] += vectors[vector_index] * weights[sum_index * sum_stride + vector_index * vector_stride];
    }
}

static double dot3(const f64x4* a, const f64x4* b) {
    return (*a)[0] * (*b)[0] + (*a)[1] * (*b)[1] + (*a)[2] * (*b)[2];
}

// Writes the cofactor matrix of the upper 3x3 part, which is its inverse transpose times its determinant. Returns the
// determinant.
static double compute_cofactors(const f64x4 rows[4], f64x4 cofactors[3]) {
    for (int i = 0; i < 9; i++) {
        const f64x4 *a = &rows[(i / 3 + 1) % 3], *b = &rows[(i / 3 + 2) % 3];
        cofactors[i / 3][i % 3] = (*a)[(i + 1) % 3] * (*b)[(i + 2) % 3] - (*a)[(i + 2) % 3] * (*b)[(i + 1) % 3];
    }
    return dot3(&rows[0], &cofactors[0]);
}

// Transforms four clip-space planes, each given as (x, y, z, w) coefficients, to model space.
static void transform_planes(const double clip_planes[16], const f64x4 clip_rows[4], Planes* planes) {
    f64x4 equations[4];
    combine_vectors(clip_planes, 1, 4, clip_rows, equations);
    for (int lane = 0; lane < 4; lane++) {
        planes->x[lane] = (float)equations[lane][0];
        planes->y[lane] = (float)equations[lane][1];
        planes->z[lane] = (float)equations[lane][2];
        planes->offset[lane] = (float)equations[lane][3];
        planes->normal_length[lane] = (float)sqrt(dot3(&equations[lane], &equations[lane]));
    }
}

bool camera_apply_view_matrix(Camera* camera, const double view_matrix[16]) {
    const f64x4* view_columns = (const f64x4*)view_matrix;
    f64x4 model_view[4], cofactors[3];
    combine_vectors(camera->model_view, 1, 4, view_columns, model_view);
    memcpy(camera->model_view, model_view, sizeof model_view);
    return compute_cofactors(view_columns, cofactors) * camera->projection[0] * camera->projection[5] < 0;
}

// Returns the smallest view depth at which the camera's axis has clip z = w or clip z = -w. Which of the two is the
// near plane depends on whether the depth buffer is reversed.
static double get_near_depth(const double projection[16]) {
    bool is_orthographic = projection[11] == 0;
    double near_depth = INFINITY;
    for (int sign = -1; sign <= 1; sign += 2) {
        double depth = (projection[14] - sign * projection[15]) / (projection[10] - sign * projection[11]);
        if (is_orthographic || depth > 0)
            near_depth = MIN(near_depth, depth);
    }
    return near_depth;
}

static void set_planes(ViewFrustum* frustum, const Camera* camera, float screen_margin, const f64x4 clip_rows[4]) {
    double max_y = 1 + screen_margin;
    double max_x = 1 + screen_margin * camera->height_px / MAX(camera->width_px, 1);
    const double side_planes[] = {1, 0, 0, max_x, -1, 0, 0, max_x, 0, 1, 0, max_y, 0, -1, 0, max_y};
    // Every depth convention clips at least what lies outside -w <= z <= w.
    static const double depth_planes[] = {0, 0, 1, 1, 0, 0, -1, 1, 0, 0, 0, 1, 0, 0, 0, 0};
    transform_planes(side_planes, clip_rows, &frustum->side_planes);
    transform_planes(depth_planes, clip_rows, &frustum->depth_planes);
}

ViewFrustum frustum_create(const Camera* camera, FrustumMargins margins) {
    const double* projection = camera->projection;
    f64x4 view_rows[4], clip_rows[4], cofactors[3];
    get_rows(camera->model_view, view_rows);
    combine_vectors(projection, 4, 1, view_rows, clip_rows);
    double determinant = compute_cofactors(view_rows, cofactors);
    double max_scale = matrix_get_max_scale(camera->model_view);
    double near_depth = get_near_depth(projection);
    double focal_px = MAX(fabs(projection[0]) * camera->width_px, fabs(projection[5]) * camera->height_px) / 2;
    bool is_oblique = projection[2] != 0 || projection[6] != 0;
    bool is_perspective = projection[11] != 0;
    double near_w = projection[15] - projection[11] * (is_oblique ? camera->near : near_depth);
    ViewFrustum frustum = {
        .min_w = (float)MAX(near_w, MIN_CLIP_W),
        .pixels_per_unit = (float)(focal_px * max_scale),
        .eye[3] = is_perspective,
        .backface_margin = margins.backface_radians,
        .max_scale = (float)max_scale,
        .near = is_oblique ? INFINITY : (float)MAX(near_depth, camera->near),
        .is_mirrored = determinant * projection[0] * projection[5] < 0,
    };
    set_planes(&frustum, camera, margins.screen_fraction, clip_rows);

    // The inverse of the model-view matrix maps the view-space origin, or else the +z direction, to the eye.
    for (int axis = 0; axis < 3; axis++) {
        double translation = cofactors[0][axis] * view_rows[0][3] + cofactors[1][axis] * view_rows[1][3] +
                             cofactors[2][axis] * view_rows[2][3];
        frustum.eye[axis] = (float)((is_perspective ? -translation : cofactors[2][axis]) / determinant);
    }
    for (int i = 0; i < 16; i++) {
        int column = i / 4, row = i % 4;
        frustum.to_screen[column][row] = (float)(row == 2 ? -view_rows[2][column] : clip_rows[row][column]);
    }
    return frustum;
}
