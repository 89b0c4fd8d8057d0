// A binary bounding volume hierarchy (BVH) over triangles, for nearest-triangle queries.
#pragma once

#include "base/kd_tree.h"
#include "base/vec3.h"

typedef struct Aabb {
    Vec3 min, max;
} Aabb;

typedef struct OrientedBox OrientedBox;

typedef struct TriangleBvh {
    const Vec3* positions;
    const uint32_t* indices;
    size_t vertex_count, triangle_count;
    KdTree tree;              ///< The topology of the BVH: a k-d tree over the centroids, whose cells are the leaves.
    Aabb (*child_boxes)[2];   ///< For each inner node, the bounds of its two children.
    uint32_t* triangle_order; ///< The triangle indices, sorted by leaf.
    /// For each inner node, null or the oriented bounds of its two children. Only subtrees whose axis-aligned boxes
    /// overlap heavily, as in a triangle fan, have them. The array is null if there is no such subtree.
    OrientedBox** oriented_boxes;
} TriangleBvh;

typedef struct NearestTriangle {
    uint32_t triangle;
    float distance;
} NearestTriangle;

static inline Aabb aabb_create_empty() {
    return (Aabb){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

static inline void aabb_add_point(Aabb* box, Vec3 point) {
    box->min = (Vec3){MIN(box->min.x, point.x), MIN(box->min.y, point.y), MIN(box->min.z, point.z)};
    box->max = (Vec3){MAX(box->max.x, point.x), MAX(box->max.y, point.y), MAX(box->max.z, point.z)};
}

static inline float aabb_get_distance_squared(const Aabb* box, Vec3 point) {
    Vec3 above_min = {MAX(point.x, box->min.x), MAX(point.y, box->min.y), MAX(point.z, box->min.z)};
    Vec3 clamped = {MIN(above_min.x, box->max.x), MIN(above_min.y, box->max.y), MIN(above_min.z, box->max.z)};
    return vec3_distance_squared(clamped, point);
}

/// `positions` and `indices` must outlive the BVH.
TriangleBvh triangle_bvh_create(const Vec3* positions, size_t vertex_count, const uint32_t* indices,
                                size_t triangle_count);

void triangle_bvh_destroy(TriangleBvh* bvh);

/// Returns the root as a node reference: the index of an inner node, or the bitwise complement of a leaf index.
static inline int32_t triangle_bvh_get_root(const TriangleBvh* bvh) {
    return bvh->tree.nodes.count > 0 ? 0 : ~0;
}

static inline Vec3 triangle_bvh_get_corner(const TriangleBvh* bvh, size_t triangle, int corner) {
    return bvh->positions[bvh->indices[3 * triangle + corner]];
}

/// Returns the distance from `point` to one triangle.
float triangle_bvh_get_distance(const TriangleBvh* bvh, uint32_t triangle, Vec3 point);

/// Returns the first triangle found within `tolerance` of `point`, or the nearest one if there is none. The search
/// starts at `hint`, which may be any triangle; a nearer one is faster. An empty BVH gives an infinite distance.
/// Among thousands of overlapping triangles at almost the same distance, the result may not be the very nearest.
NearestTriangle triangle_bvh_find_within(const TriangleBvh* bvh, Vec3 point, uint32_t hint, float tolerance);

static inline NearestTriangle triangle_bvh_find_nearest(const TriangleBvh* bvh, Vec3 point, uint32_t hint) {
    return triangle_bvh_find_within(bvh, point, hint, 0);
}
