#include "runtime/directory/cluster_bounds.h"

#include "base/vec3.h"

// A `cone_cutoff` with which the backface test never passes.
constexpr float NO_CONE_CUTOFF = 2;

// Four 3D vectors in structure-of-arrays form.
typedef struct Vec3x4 {
    f32x4 x, y, z;
} Vec3x4;

// The fourth lane of each corner is unused.
typedef struct MinMaxBox {
    f32x4 min, max;
} MinMaxBox;

static inline Vec3x4 transpose_vectors(const f32x4 vectors[4]) {
    f32x4 xy01 = __builtin_shufflevector(vectors[0], vectors[1], 0, 4, 1, 5);
    f32x4 xy23 = __builtin_shufflevector(vectors[2], vectors[3], 0, 4, 1, 5);
    f32x4 z01 = __builtin_shufflevector(vectors[0], vectors[1], 2, 6, 3, 7);
    f32x4 z23 = __builtin_shufflevector(vectors[2], vectors[3], 2, 6, 3, 7);
    return (Vec3x4){__builtin_shufflevector(xy01, xy23, 0, 1, 4, 5), __builtin_shufflevector(xy01, xy23, 2, 3, 6, 7),
                    __builtin_shufflevector(z01, z23, 0, 1, 4, 5)};
}

// Returns the unit normals of the next four triangles, and extends `box` by their vertices. If fewer remain, the last
// one is repeated. A degenerate triangle's normal is NaN, which `f32x4_min` and `f32x4_max` ignore.
static inline Vec3x4 compute_four_normals(const float* positions, const uint16_t* indices, uint32_t remaining_count,
                                          float edge_scale, MinMaxBox* box) {
    f32x4 edges_ab[4], edges_ac[4];
    for (uint32_t lane = 0; lane < 4; lane++) {
        const uint16_t* corners = indices + (size_t)MIN(lane, remaining_count - 1) * 3;
        f32x4 a = f32x4_load(positions + (size_t)corners[0] * 3);
        f32x4 b = f32x4_load(positions + (size_t)corners[1] * 3);
        f32x4 c = f32x4_load(positions + (size_t)corners[2] * 3);
        box->min = f32x4_min(box->min, f32x4_min(a, f32x4_min(b, c)));
        box->max = f32x4_max(box->max, f32x4_max(a, f32x4_max(b, c)));
        edges_ab[lane] = (b - a) * edge_scale;
        edges_ac[lane] = (c - a) * edge_scale;
    }
    Vec3x4 u = transpose_vectors(edges_ab), v = transpose_vectors(edges_ac);
    Vec3x4 normal = {u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x};
    f32x4 inverse_length = 1 / f32x4_sqrt(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
    return (Vec3x4){normal.x * inverse_length, normal.y * inverse_length, normal.z * inverse_length};
}

// Uses the center of the normals' bounding box, which is closer to the axis of the narrowest cone than their mean is.
static Vec3 compute_cone_axis(const Vec3x4* normals, uint32_t quad_count) {
    Vec3x4 min = {f32x4_splat(1), f32x4_splat(1), f32x4_splat(1)};
    Vec3x4 max = {-min.x, -min.y, -min.z};
    for (const Vec3x4* normal = normals; normal < normals + quad_count; normal++) {
        min = (Vec3x4){f32x4_min(min.x, normal->x), f32x4_min(min.y, normal->y), f32x4_min(min.z, normal->z)};
        max = (Vec3x4){f32x4_max(max.x, normal->x), f32x4_max(max.y, normal->y), f32x4_max(max.z, normal->z)};
    }
    return vec3_normalize((Vec3){f32x4_reduce_min(min.x) - f32x4_reduce_min(-max.x),
                                 f32x4_reduce_min(min.y) - f32x4_reduce_min(-max.y),
                                 f32x4_reduce_min(min.z) - f32x4_reduce_min(-max.z)});
}

static float compute_cone_cutoff(const Vec3x4* normals, uint32_t quad_count, Vec3 axis) {
    f32x4 min_cosines = f32x4_splat(1);
    for (const Vec3x4* normal = normals; normal < normals + quad_count; normal++)
        min_cosines = f32x4_min(min_cosines, normal->x * axis.x + normal->y * axis.y + normal->z * axis.z);
    float cosine = f32x4_reduce_min(min_cosines);
    return cosine > 0 ? sqrtf(1 - cosine * cosine) : NO_CONE_CUTOFF;
}

void cluster_bounds_compute(DecodedPage* page, float steps_per_unit) {
    const PageCluster* clusters = decoded_page_get_clusters(page);
    const uint16_t* indices = decoded_page_get_indices(page, 0);
    const float* positions = decoded_page_get_positions(page);
    // The last quad may have unused lanes.
    memset(&page->quads[(page->cluster_count - 1) / 4], 0, sizeof(ClusterQuad));
    for (uint32_t cluster_index = 0; cluster_index < page->cluster_count; cluster_index++) {
        Vec3x4 normals[CLUSTER_MAX_TRIANGLES / 4];
        MinMaxBox box = {f32x4_splat(INFINITY), f32x4_splat(-INFINITY)};
        uint32_t triangle_count = clusters[cluster_index].triangle_count, normal_quad_count = 0;
        for (uint32_t t = 0; t < triangle_count; t += 4)
            normals[normal_quad_count++] =
                compute_four_normals(positions, indices + (size_t)t * 3, triangle_count - t, steps_per_unit, &box);
        indices += (size_t)triangle_count * 3;

        ClusterQuad* quad = &page->quads[cluster_index / 4];
        uint32_t lane = cluster_index % 4;
        f32x4 center = (box.min + box.max) / 2;
        f32x4 half_size = f32x4_max(box.max - center, center - box.min);
        Vec3 cone_axis = compute_cone_axis(normals, normal_quad_count);
        for (int axis = 0; axis < 3; axis++) {
            quad->center[axis][lane] = center[axis];
            quad->half_size[axis][lane] = half_size[axis];
        }
        quad->radius[lane] = vec3_length((Vec3){half_size[0], half_size[1], half_size[2]});
        quad->cone_axis[0][lane] = cone_axis.x;
        quad->cone_axis[1][lane] = cone_axis.y;
        quad->cone_axis[2][lane] = cone_axis.z;
        quad->cone_cutoff[lane] = compute_cone_cutoff(normals, normal_quad_count, cone_axis);
    }
}
