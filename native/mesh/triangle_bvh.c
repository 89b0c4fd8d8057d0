#include "mesh/triangle_bvh.h"

constexpr size_t MAX_LEAF_TRIANGLES = 6;
// A subtree gets oriented boxes if it has this many triangles, and if a typical one is longer than this fraction of the
// subtree's diagonal. On a regular tessellation, the fraction is below 1/10.
constexpr uint32_t MIN_OVERLAPPING_TRIANGLES = 256;
constexpr double MIN_OVERLAPPING_LENGTH_FRACTION = 0.33;
// A query descends into at most this many nodes with oriented boxes. It only reaches the limit if thousands of
// triangles are almost equally near, as around a common vertex or edge. Nearer nodes come first, so the rest change
// little.
constexpr int MAX_ORIENTED_VISITS = 512;

// Distances are computed in double precision, because rounding dominates the float normal of a sliver triangle.
typedef struct Vec3d {
    double x, y, z;
} Vec3d;

static inline Vec3d vec3d_subtract(Vec3 a, Vec3 b) {
    return (Vec3d){(double)a.x - b.x, (double)a.y - b.y, (double)a.z - b.z};
}

static inline double vec3d_dot(Vec3d a, Vec3d b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vec3d vec3d_cross(Vec3d a, Vec3d b) {
    return (Vec3d){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// Returns the squared distance from `offset` to the segment from the origin to `edge`.
static inline double get_edge_distance_squared(Vec3d edge, Vec3d offset) {
    double projection = vec3d_dot(offset, edge);
    double length_squared = vec3d_dot(edge, edge);
    double t = 0;
    if (projection > 0)
        t = projection >= length_squared ? 1 : projection / length_squared;
    Vec3d rejection = {offset.x - t * edge.x, offset.y - t * edge.y, offset.z - t * edge.z};
    return vec3d_dot(rejection, rejection);
}

// Returns the squared distance from `point` to `triangle`, or `limit_squared` if that is smaller.
static inline double get_distance_squared(const TriangleBvh* bvh, uint32_t triangle, Vec3 point, double limit_squared) {
    Vec3 a = triangle_bvh_get_corner(bvh, triangle, 0);
    Vec3 b = triangle_bvh_get_corner(bvh, triangle, 1);
    Vec3 c = triangle_bvh_get_corner(bvh, triangle, 2);
    Vec3d edges[3] = {vec3d_subtract(b, a), vec3d_subtract(c, b), vec3d_subtract(a, c)};
    Vec3d offsets[3] = {vec3d_subtract(point, a), vec3d_subtract(point, b), vec3d_subtract(point, c)};
    Vec3d normal = vec3d_cross(edges[0], edges[1]);
    double scaled_height = vec3d_dot(offsets[0], normal);
    double normal_length_squared = vec3d_dot(normal, normal);
    if (scaled_height * scaled_height > limit_squared * normal_length_squared)
        return limit_squared;
    bool projects_inside = true;
    for (int i = 0; i < 3; i++) {
        if (vec3d_dot(vec3d_cross(edges[i], offsets[i]), normal) > 0)
            continue;
        double distance_squared = get_edge_distance_squared(edges[i], offsets[i]);
        limit_squared = MIN(limit_squared, distance_squared);
        projects_inside = false;
    }
    return projects_inside ? scaled_height * scaled_height / normal_length_squared : limit_squared;
}

float triangle_bvh_get_distance(const TriangleBvh* bvh, uint32_t triangle, Vec3 point) {
    return (float)sqrt(get_distance_squared(bvh, triangle, point, INFINITY));
}

// Fills `child_boxes` for the subtree of `node`, and returns the subtree's bounds.
static Aabb compute_boxes(TriangleBvh* bvh, int32_t node) {
    Aabb box = aabb_create_empty();
    if (node < 0) {
        for (uint32_t i = bvh->tree.cell_offsets.items[~node]; i < bvh->tree.cell_offsets.items[~node + 1]; i++)
            for (int corner = 0; corner < 3; corner++)
                aabb_add_point(&box, triangle_bvh_get_corner(bvh, bvh->triangle_order[i], corner));
        return box;
    }
    for (int child = 0; child < 2; child++) {
        Aabb child_box = compute_boxes(bvh, bvh->tree.nodes.items[node].children[child]);
        bvh->child_boxes[node][child] = child_box;
        aabb_add_point(&box, child_box.min);
        aabb_add_point(&box, child_box.max);
    }
    return box;
}

struct OrientedBox {
    Vec3 origin;
    Vec3d axes[3];
    double min[3], max[3];
};

// A range of `triangle_order`.
typedef struct TriangleRange {
    uint32_t first, end;
} TriangleRange;

static TriangleRange get_subtree_range(const TriangleBvh* bvh, int32_t node) {
    int32_t leaves[2] = {node, node};
    for (int child = 0; child < 2; child++)
        while (leaves[child] >= 0)
            leaves[child] = bvh->tree.nodes.items[leaves[child]].children[child];
    return (TriangleRange){bvh->tree.cell_offsets.items[~leaves[0]], bvh->tree.cell_offsets.items[~leaves[1] + 1]};
}

static Vec3d get_edge(const TriangleBvh* bvh, uint32_t triangle, int corner) {
    return vec3d_subtract(triangle_bvh_get_corner(bvh, triangle, (corner + 1) % 3),
                          triangle_bvh_get_corner(bvh, triangle, corner));
}

static Vec3d get_longest_edge(const TriangleBvh* bvh, uint32_t triangle) {
    Vec3d longest = {};
    for (int corner = 0; corner < 3; corner++) {
        Vec3d edge = get_edge(bvh, triangle, corner);
        longest = vec3d_dot(edge, edge) > vec3d_dot(longest, longest) ? edge : longest;
    }
    return longest;
}

// The axes are the longest edge and the normal of the middle triangle, or the coordinate axes if that is degenerate.
static OrientedBox compute_oriented_box(const TriangleBvh* bvh, TriangleRange range) {
    uint32_t middle = bvh->triangle_order[(range.first + range.end) / 2];
    OrientedBox box = {.origin = triangle_bvh_get_corner(bvh, middle, 0), .axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    Vec3d tangent = get_longest_edge(bvh, middle);
    Vec3d bitangent = vec3d_cross(tangent, vec3d_cross(get_edge(bvh, middle, 0), get_edge(bvh, middle, 1)));
    const Vec3d axes[3] = {tangent, bitangent, vec3d_cross(tangent, bitangent)};
    for (int axis = 0; axis < 3 && isnormal(vec3d_dot(axes[2], axes[2])); axis++) {
        double length = sqrt(vec3d_dot(axes[axis], axes[axis]));
        box.axes[axis] = (Vec3d){axes[axis].x / length, axes[axis].y / length, axes[axis].z / length};
    }
    for (uint32_t i = range.first; i < range.end; i++)
        for (int corner = 0; corner < 3; corner++) {
            Vec3d offset = vec3d_subtract(triangle_bvh_get_corner(bvh, bvh->triangle_order[i], corner), box.origin);
            for (int axis = 0; axis < 3; axis++) {
                double coordinate = vec3d_dot(offset, box.axes[axis]);
                box.min[axis] = MIN(box.min[axis], coordinate);
                box.max[axis] = MAX(box.max[axis], coordinate);
            }
        }
    return box;
}

static float get_oriented_distance_squared(const OrientedBox* box, Vec3 point) {
    Vec3d offset = vec3d_subtract(point, box->origin);
    double distance_squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        double coordinate = vec3d_dot(offset, box->axes[axis]);
        double excess = MAX(MAX(box->min[axis] - coordinate, coordinate - box->max[axis]), 0);
        distance_squared += excess * excess;
    }
    return (float)distance_squared;
}

static void orient_subtree(TriangleBvh* bvh, int32_t node) {
    if (node < 0)
        return;
    bvh->oriented_boxes[node] = ALLOCATE(OrientedBox, 2);
    for (int child = 0; child < 2; child++) {
        int32_t child_node = bvh->tree.nodes.items[node].children[child];
        bvh->oriented_boxes[node][child] = compute_oriented_box(bvh, get_subtree_range(bvh, child_node));
        orient_subtree(bvh, child_node);
    }
}

// Tests the first, middle and last triangle, so that one long triangle among small ones does not count.
static bool has_overlapping_boxes(const TriangleBvh* bvh, int32_t node, TriangleRange range) {
    Aabb box = bvh->child_boxes[node][0];
    aabb_add_point(&box, bvh->child_boxes[node][1].min);
    aabb_add_point(&box, bvh->child_boxes[node][1].max);
    Vec3d diagonal = vec3d_subtract(box.max, box.min);
    double min_length = MIN_OVERLAPPING_LENGTH_FRACTION * sqrt(vec3d_dot(diagonal, diagonal));
    const uint32_t samples[3] = {range.first, (range.first + range.end) / 2, range.end - 1};
    int long_count = 0;
    for (int i = 0; i < 3; i++) {
        Vec3d edge = get_longest_edge(bvh, bvh->triangle_order[samples[i]]);
        long_count += vec3d_dot(edge, edge) > min_length * min_length;
    }
    return long_count >= 2;
}

static void orient_overlapping_subtrees(TriangleBvh* bvh, int32_t node) {
    TriangleRange range = get_subtree_range(bvh, node);
    if (node < 0 || range.end - range.first < MIN_OVERLAPPING_TRIANGLES)
        return;
    if (has_overlapping_boxes(bvh, node, range)) {
        if (!bvh->oriented_boxes)
            bvh->oriented_boxes = ALLOCATE_ZEROED(OrientedBox*, bvh->tree.nodes.count);
        orient_subtree(bvh, node);
        return;
    }
    for (int child = 0; child < 2; child++)
        orient_overlapping_subtrees(bvh, bvh->tree.nodes.items[node].children[child]);
}

TriangleBvh triangle_bvh_create(const Vec3* positions, size_t vertex_count, const uint32_t* indices,
                                size_t triangle_count) {
    TriangleBvh bvh = {
        .positions = positions,
        .indices = indices,
        .vertex_count = vertex_count,
        .triangle_count = triangle_count,
        .triangle_order = ALLOCATE(uint32_t, triangle_count),
    };
    // The sum of a triangle's corners sorts like its centroid.
    KdPoint* points = ALLOCATE(KdPoint, triangle_count);
    for (uint32_t t = 0; t < triangle_count; t++) {
        Vec3 sum = vec3_add(vec3_add(triangle_bvh_get_corner(&bvh, t, 0), triangle_bvh_get_corner(&bvh, t, 1)),
                            triangle_bvh_get_corner(&bvh, t, 2));
        points[t] = (KdPoint){{sum.x, sum.y, sum.z}, t};
    }
    kd_tree_build(&bvh.tree, points, triangle_count, MAX_LEAF_TRIANGLES, 0.5f);
    for (size_t i = 0; i < triangle_count; i++)
        bvh.triangle_order[i] = points[i].id;
    free(points);
    bvh.child_boxes = memory_allocate(bvh.tree.nodes.count, sizeof *bvh.child_boxes);
    compute_boxes(&bvh, triangle_bvh_get_root(&bvh));
    orient_overlapping_subtrees(&bvh, triangle_bvh_get_root(&bvh));
    return bvh;
}

void triangle_bvh_destroy(TriangleBvh* bvh) {
    for (size_t node = 0; bvh->oriented_boxes && node < bvh->tree.nodes.count; node++)
        free(bvh->oriented_boxes[node]);
    free((void*)bvh->oriented_boxes);
    kd_tree_destroy(&bvh->tree);
    free(bvh->child_boxes);
    free(bvh->triangle_order);
}

typedef struct NearestQuery {
    const TriangleBvh* bvh;
    Vec3 point;
    uint32_t best_triangle;
    double best_distance_squared;
    double tolerance_squared;
    int oriented_visit_count;
} NearestQuery;

static void search_node(NearestQuery* query, int32_t node) {
    const TriangleBvh* bvh = query->bvh;
    if (node < 0) {
        for (uint32_t i = bvh->tree.cell_offsets.items[~node]; i < bvh->tree.cell_offsets.items[~node + 1]; i++) {
            uint32_t triangle = bvh->triangle_order[i];
            double distance_squared = get_distance_squared(bvh, triangle, query->point, query->best_distance_squared);
            query->best_triangle = distance_squared < query->best_distance_squared ? triangle : query->best_triangle;
            query->best_distance_squared = MIN(distance_squared, query->best_distance_squared);
        }
        return;
    }
    float distances_squared[2] = {aabb_get_distance_squared(&bvh->child_boxes[node][0], query->point),
                                  aabb_get_distance_squared(&bvh->child_boxes[node][1], query->point)};
    if (bvh->oriented_boxes && bvh->oriented_boxes[node]) {
        if (query->oriented_visit_count == MAX_ORIENTED_VISITS)
            return;
        query->oriented_visit_count++;
        for (int child = 0; child < 2; child++) {
            float distance_squared = get_oriented_distance_squared(&bvh->oriented_boxes[node][child], query->point);
            distances_squared[child] = MAX(distances_squared[child], distance_squared);
        }
    }
    int nearer_child = distances_squared[1] < distances_squared[0];
    for (int i = 0; i < 2; i++) {
        int child = nearer_child ^ i;
        bool may_improve = distances_squared[child] < query->best_distance_squared &&
                           query->best_distance_squared > query->tolerance_squared;
        if (!may_improve)
            break;
        search_node(query, bvh->tree.nodes.items[node].children[child]);
    }
}

NearestTriangle triangle_bvh_find_within(const TriangleBvh* bvh, Vec3 point, uint32_t hint, float tolerance) {
    if (bvh->triangle_count == 0)
        return (NearestTriangle){0, INFINITY};
    NearestQuery query = {
        .bvh = bvh,
        .point = point,
        .best_triangle = hint,
        .best_distance_squared = get_distance_squared(bvh, hint, point, INFINITY),
        .tolerance_squared = (double)tolerance * tolerance,
    };
    if (query.best_distance_squared > query.tolerance_squared)
        search_node(&query, triangle_bvh_get_root(bvh));
    return (NearestTriangle){query.best_triangle, (float)sqrt(query.best_distance_squared)};
}
