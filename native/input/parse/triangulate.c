#include "input/parse/triangulate.h"

#include "base/memory.h"

#include <math.h>

// A simple polygon requires only one pass.
constexpr int MAX_CLIPPING_PASSES = 4;

// The tangent of the smallest turning angle of a convex corner. A straighter corner is treated as collinear with its
// neighbors, because its ear would be a sliver that quantization makes degenerate.
constexpr double MIN_TURN_TANGENT = 1e-5;

typedef struct Point2 {
    double x, y;
} Point2;

// A corner of the projected polygon, in a circular doubly linked list.
typedef struct PolygonNode {
    Point2 point;
    uint32_t previous, next;
    size_t queue_index; // the node's latest entry in the queue; earlier entries are stale
    bool is_clipped;
} PolygonNode;

typedef struct BvhNode {
    Point2 min, max;
    uint32_t polygon_node; // valid only in a leaf
} BvhNode;

typedef struct EarClipper {
    PolygonNode* nodes;
    uint32_t remaining_count; // of nodes that are not clipped
    uint32_t first_node;      // any node that is not clipped
    // A bounding volume hierarchy over the non-convex corners, which are the only ones that can lie inside an ear. The
    // root is at index 1, and the children of i are at 2i and 2i + 1. The leaves are in polygon order, which is
    // spatially coherent without sorting.
    BvhNode* bvh;
    size_t first_leaf;
    ARRAY(uint32_t) queue; // the nodes to test
    uint32_t* next_indices;
} EarClipper;

// Adds (b - a) x (c - a), which is the triangle's normal scaled by twice its area, to `sum`.
static void add_area_vector(const double a[3], const double b[3], const double c[3], double sum[3]) {
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        sum[axis] += (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]);
    }
}

static void write_triangle(uint32_t indices[3], uint32_t a, uint32_t b, uint32_t c) {
    indices[0] = a;
    indices[1] = b;
    indices[2] = c;
}

// Returns the dot product of the area vectors of the two triangles that share the diagonal from corner `first`. It is
// positive if they face the same way.
static double get_diagonal_alignment(const double (*quad)[3], uint32_t first) {
    double a[3] = {}, b[3] = {};
    add_area_vector(quad[first], quad[first + 1], quad[first + 2], a);
    add_area_vector(quad[first], quad[first + 2], quad[(first + 3) % 4], b);
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// Uses the diagonal from corner 0, unless only the other diagonal avoids a fold.
static void triangulate_quad(const double (*quad)[3], uint32_t indices[6]) {
    uint32_t first = get_diagonal_alignment(quad, 0) <= 0 && get_diagonal_alignment(quad, 1) > 0 ? 1 : 0;
    write_triangle(indices, first, first + 1, first + 2);
    write_triangle(indices + 3, first, first + 2, (first + 3) % 4);
}

// Projects the polygon onto the coordinate plane in which its area is largest, with counterclockwise winding.
static void project_polygon(const double (*positions)[3], uint32_t count, PolygonNode* nodes) {
    double area[3] = {};
    for (uint32_t i = 2; i < count; i++)
        add_area_vector(positions[0], positions[i - 1], positions[i], area);
    int normal_axis = fabs(area[0]) > fabs(area[1]) ? 0 : 1;
    normal_axis = fabs(area[normal_axis]) > fabs(area[2]) ? normal_axis : 2;
    int x_axis = (normal_axis + (area[normal_axis] < 0 ? 2 : 1)) % 3;
    int y_axis = 3 - normal_axis - x_axis;
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (PolygonNode){
            .point = {positions[i][x_axis] - positions[0][x_axis], positions[i][y_axis] - positions[0][y_axis]},
            .previous = i > 0 ? i - 1 : count - 1,
            .next = i + 1 < count ? i + 1 : 0};
}

// Returns twice the signed area of the triangle, which is positive if it is counterclockwise.
static double get_orientation(Point2 a, Point2 b, Point2 c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static bool are_points_equal(Point2 a, Point2 b) {
    return a.x == b.x && a.y == b.y;
}

static bool is_convex(const PolygonNode* nodes, uint32_t node) {
    Point2 a = nodes[nodes[node].previous].point, b = nodes[node].point, c = nodes[nodes[node].next].point;
    double edge_dot_product = (b.x - a.x) * (c.x - b.x) + (b.y - a.y) * (c.y - b.y);
    return get_orientation(a, b, c) > MAX(edge_dot_product, 0) * MIN_TURN_TANGENT;
}

static void build_bvh(EarClipper* clipper, size_t leaf_count) {
    size_t first_leaf = 1;
    while (first_leaf < leaf_count)
        first_leaf *= 2;
    BvhNode* bvh = ALLOCATE(BvhNode, 2 * first_leaf);
    size_t leaf = first_leaf;
    for (uint32_t i = 0; i < clipper->remaining_count; i++)
        if (!is_convex(clipper->nodes, i))
            bvh[leaf++] = (BvhNode){clipper->nodes[i].point, clipper->nodes[i].point, i};
    while (leaf < 2 * first_leaf)
        bvh[leaf++] = (BvhNode){.min = {INFINITY, INFINITY}, .max = {-INFINITY, -INFINITY}};
    for (size_t i = first_leaf - 1; i > 0; i--) {
        const BvhNode *a = &bvh[2 * i], *b = &bvh[2 * i + 1];
        bvh[i] = (BvhNode){.min = {fmin(a->min.x, b->min.x), fmin(a->min.y, b->min.y)},
                           .max = {fmax(a->max.x, b->max.x), fmax(a->max.y, b->max.y)}};
    }
    clipper->bvh = bvh;
    clipper->first_leaf = first_leaf;
}

// A separating axis test, on the two coordinate axes and the three edge normals.
static bool box_intersects_triangle(const BvhNode* box, const Point2 triangle[3]) {
    bool do_bounds_overlap = MAX(triangle[0].x, MAX(triangle[1].x, triangle[2].x)) >= box->min.x &&
                             MIN(triangle[0].x, MIN(triangle[1].x, triangle[2].x)) <= box->max.x &&
                             MAX(triangle[0].y, MAX(triangle[1].y, triangle[2].y)) >= box->min.y &&
                             MIN(triangle[0].y, MIN(triangle[1].y, triangle[2].y)) <= box->max.y;
    if (!do_bounds_overlap)
        return false;
    for (int i = 0; i < 3; i++) {
        Point2 a = triangle[i], b = triangle[(i + 1) % 3];
        Point2 innermost_corner = {b.y > a.y ? box->min.x : box->max.x, b.x > a.x ? box->max.y : box->min.y};
        if (get_orientation(a, b, innermost_corner) < 0)
            return false;
    }
    return true;
}

// Returns whether `triangle` contains an unclipped corner from the subtree at `bvh_index`. Corners that coincide with
// one of its own are ignored.
static bool contains_corner(const EarClipper* clipper, size_t bvh_index, const Point2 triangle[3]) {
    const BvhNode* box = &clipper->bvh[bvh_index];
    if (are_points_equal(box->min, box->max) &&
        (are_points_equal(box->min, triangle[0]) || are_points_equal(box->min, triangle[1]) ||
         are_points_equal(box->min, triangle[2])))
        return false;
    if (!box_intersects_triangle(box, triangle))
        return false;
    if (bvh_index >= clipper->first_leaf)
        return !clipper->nodes[box->polygon_node].is_clipped;
    return contains_corner(clipper, 2 * bvh_index, triangle) || contains_corner(clipper, 2 * bvh_index + 1, triangle);
}

static bool is_ear(const EarClipper* clipper, uint32_t node) {
    const PolygonNode* nodes = clipper->nodes;
    Point2 ear[3] = {nodes[nodes[node].previous].point, nodes[node].point, nodes[nodes[node].next].point};
    if (are_points_equal(ear[0], ear[1]) || are_points_equal(ear[1], ear[2]) || are_points_equal(ear[2], ear[0]))
        return true;
    return is_convex(nodes, node) && !contains_corner(clipper, 1, ear);
}

static void enqueue_node(EarClipper* clipper, uint32_t node) {
    clipper->nodes[node].queue_index = clipper->queue.count;
    ARRAY_PUSH(clipper->queue, node);
}

static void emit_triangle(EarClipper* clipper, uint32_t a, uint32_t b, uint32_t c) {
    write_triangle(clipper->next_indices, a, b, c);
    clipper->next_indices += 3;
}

// Clipping an ear can change the status of only its two neighbors. They move to the back of the queue, which keeps the
// triangles small.
static void clip_ears(EarClipper* clipper) {
    PolygonNode* nodes = clipper->nodes;
    clipper->queue.count = 0;
    for (uint32_t i = 0, node = clipper->first_node; i < clipper->remaining_count; i++) {
        enqueue_node(clipper, node);
        node = nodes[node].next;
    }
    for (size_t i = 0; i < clipper->queue.count && clipper->remaining_count > 3; i++) {
        uint32_t node = clipper->queue.items[i];
        if (nodes[node].queue_index != i || !is_ear(clipper, node))
            continue;
        uint32_t previous = nodes[node].previous, next = nodes[node].next;
        emit_triangle(clipper, previous, node, next);
        nodes[node].is_clipped = true;
        nodes[previous].next = next;
        nodes[next].previous = previous;
        clipper->first_node = next;
        clipper->remaining_count--;
        enqueue_node(clipper, previous);
        enqueue_node(clipper, next);
    }
}

void triangulate_polygon(const double (*positions)[3], uint32_t corner_count, uint32_t* indices) {
    if (corner_count == 4) {
        triangulate_quad(positions, indices);
        return;
    }
    PolygonNode* nodes = ALLOCATE(PolygonNode, corner_count);
    EarClipper clipper = {.nodes = nodes, .remaining_count = corner_count, .next_indices = indices};
    project_polygon(positions, corner_count, nodes);
    size_t non_convex_count = 0;
    for (uint32_t i = 0; i < corner_count; i++)
        non_convex_count += !is_convex(nodes, i);
    if (non_convex_count > 0) {
        build_bvh(&clipper, non_convex_count);
        for (int pass = 0; pass < MAX_CLIPPING_PASSES && clipper.remaining_count > 3; pass++)
            clip_ears(&clipper);
    }
    // What remains is a convex polygon, a last triangle, or self-intersecting. It becomes a fan.
    uint32_t first = clipper.first_node;
    for (uint32_t node = nodes[first].next; nodes[node].next != first; node = nodes[node].next)
        emit_triangle(&clipper, first, node, nodes[node].next);
    free(clipper.queue.items);
    free(clipper.bvh);
    free(nodes);
}
