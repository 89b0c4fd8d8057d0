// The distance is a maximum, so most functions take the largest squared distance found so far, `max_squared`, skip
// every query that cannot exceed it, and return the new maximum.
#include "builder/simplify/error_estimator.h"

#include "base/hash.h"
#include "format/normal.h"
#include "mesh/brute_force_search.h"
#include "mesh/mesh_walker.h"

#include <float.h>

// Converts an 8-bit color difference to radians of normal deviation. A change in all three channels then counts about
// four times as much as a normal deviation with the same effect on brightness, because an RMS underrates sharp color
// edges.
constexpr float RADIANS_PER_COLOR_STEP = 3.0f / 255;
// On a smooth surface, the distance of a triangle's centroid from it is 1/6 of the sum of the centroid's distances from
// the corners' tangent planes. This factor is twice that.
constexpr float CENTROID_DISTANCE_FACTOR = 0.33f;
// An exact closest point replaces that of a walk only if it is this many times closer.
constexpr float MIN_REPLACEMENT_RATIO = 4;
// In coarse edge lengths. Beyond this UV error the texel is simply wrong, and a larger one looks no worse.
constexpr float MAX_UV_ERROR_EDGES = 4;

typedef struct BoundarySegment {
    Vec3 start, direction;
} BoundarySegment;

struct ErrorEstimator {
    AttributeFlags attributes;
    const Patch *fine, *coarse;
    const PatchAnalysis* analysis;
    const uint32_t* coarse_vertices;
    Vec3 fine_to_coarse; // The translation between the two patches' `positions`.
    MeshWalker walker;
    BruteForceSearch coarse_search, fine_search;
    Adjacency adjacency;           // The coarse patch's adjacency, which does not cross seams.
    ARRAY(Vec3) coarse_normals;    // For each coarse vertex.
    ARRAY(uint8_t) coarse_flags;   // For each coarse position id, the combined flags of its fine vertices.
    IndexArray incident_triangles; // For each coarse vertex, one of its triangles. An extra element holds NO_INDEX.
    IndexArray start_triangles; // For each fine vertex, a nearby coarse triangle, or NO_INDEX in a removed component.
    IndexArray scratch_indices;
    ARRAY(Walk) walks;
    ARRAY(ClosestPoint) closest_points; // For each fine vertex.
    ARRAY(BoundarySegment) coarse_boundary;
};

// Returns the position of `fine_vertex` in the coarse patch's space.
static Vec3 get_fine_position(const ErrorEstimator* estimator, uint32_t fine_vertex) {
    return vec3_add(estimator->fine->positions[fine_vertex], estimator->fine_to_coarse);
}

static const uint32_t* get_coarse_corners(const ErrorEstimator* estimator, const ClosestPoint* closest) {
    return estimator->coarse->indices.items + (size_t)closest->triangle * 3;
}

static void transfer_vertex_flags(ErrorEstimator* estimator) {
    const Patch* coarse = estimator->coarse;
    const uint8_t* fine_flags = estimator->analysis->flags.items;
    ARRAY_RESIZE(estimator->coarse_flags, coarse->vertex_count);
    uint8_t* coarse_flags = estimator->coarse_flags.items;
    memset(coarse_flags, 0, coarse->vertex_count);
    uint32_t* flagged_vertices = estimator->scratch_indices.items;
    uint32_t flagged_count = 0;
    for (uint32_t v = 0; v < estimator->fine->vertex_count; v++) {
        flagged_vertices[flagged_count] = v;
        flagged_count += (estimator->coarse_vertices[v] != NO_INDEX) & (fine_flags[v] != 0);
    }
    for (uint32_t i = 0; i < flagged_count; i++) {
        uint32_t v = flagged_vertices[i];
        coarse_flags[coarse->position_remap[estimator->coarse_vertices[v]]] |= fine_flags[v];
    }
}

static void prepare_queries(ErrorEstimator* estimator) {
    const Patch* coarse = estimator->coarse;
    mesh_walker_prepare(&estimator->walker, coarse);
    brute_force_search_reset(&estimator->coarse_search, coarse);
    brute_force_search_reset(&estimator->fine_search, estimator->fine);
    adjacency_build(&estimator->adjacency, coarse, ADJACENCY_BY_VERTEX);
    estimator->fine_to_coarse = patch_get_local_position(coarse, estimator->fine->vertices[0].position);
    ARRAY_RESIZE(estimator->coarse_normals, coarse->vertex_count);
    normals_decode(coarse->vertices, coarse->vertex_count, estimator->coarse_normals.items);
    ARRAY_RESIZE(estimator->incident_triangles, (size_t)coarse->vertex_count + 1);
    indices_clear(estimator->incident_triangles.items, estimator->incident_triangles.count);
    for (uint32_t t = 0; t < patch_get_triangle_count(coarse); t++)
        for (size_t k = 0; k < 3; k++)
            estimator->incident_triangles.items[coarse->indices.items[(size_t)t * 3 + k]] = t;
    ARRAY_RESIZE(estimator->scratch_indices, MAX(estimator->fine->vertex_count, coarse->indices.count));
    transfer_vertex_flags(estimator);
}

// Returns a triangle at the coarse vertex that `fine_vertex` became, or NO_INDEX.
static uint32_t get_incident_triangle(const ErrorEstimator* estimator, uint32_t fine_vertex) {
    uint32_t coarse_vertex = hash_slot_get_or(estimator->coarse_vertices[fine_vertex], estimator->coarse->vertex_count);
    return estimator->incident_triangles.items[coarse_vertex];
}

// Each fine vertex starts its walk at a retained vertex, on its own side of any seam if possible.
static void find_start_triangles(ErrorEstimator* estimator) {
    const Patch* fine = estimator->fine;
    ARRAY_RESIZE(estimator->start_triangles, fine->vertex_count);
    uint32_t* start_triangles = estimator->start_triangles.items;
    for (uint32_t v = 0; v < fine->vertex_count; v++)
        start_triangles[v] = get_incident_triangle(estimator, v);
    mesh_walker_propagate_starts(&estimator->walker, fine, start_triangles);
}

// Returns the coarse vertex that `fine_vertex` became, as a point on one of its triangles.
static ClosestPoint get_retained_vertex_point(const ErrorEstimator* estimator, uint32_t fine_vertex) {
    uint32_t coarse_vertex = estimator->coarse_vertices[fine_vertex];
    ClosestPoint closest = {
        .triangle = get_incident_triangle(estimator, fine_vertex),
        .distance_squared = vec3_distance_squared(estimator->coarse->positions[coarse_vertex],
                                                  get_fine_position(estimator, fine_vertex)),
    };
    for (int k = 0; k < 3; k++)
        closest.weights[k] = (float)(int)(get_coarse_corners(estimator, &closest)[k] == coarse_vertex);
    return closest;
}

// Fills `closest_points`. A retained vertex that was at most rounded, and not optimized, needs no walk.
static void find_closest_points(ErrorEstimator* estimator) {
    const uint32_t vertex_count = estimator->fine->vertex_count;
    ARRAY_RESIZE(estimator->closest_points, vertex_count);
    ARRAY_RESIZE(estimator->walks, vertex_count);
    ClosestPoint* closest_points = estimator->closest_points.items;
    memset(closest_points, 0, vertex_count * sizeof *closest_points);
    uint32_t* rounded_vertices = estimator->scratch_indices.items;
    uint32_t rounded_count = 0;
    uint32_t walk_count = 0;
    uint32_t start = 0;
    for (uint32_t v = 0; v < vertex_count; v++) {
        // A vertex of a removed component reuses the previous start triangle.
        start = estimator->start_triangles.items[v] == NO_INDEX ? start : estimator->start_triangles.items[v];
        bool is_used = estimator->analysis->areas.items[v] > 0;
        bool is_constrained = estimator->analysis->flags.items[v] & (VERTEX_LOCKED | VERTEX_SEAM | VERTEX_FLAT);
        bool is_rounded = is_constrained & (get_incident_triangle(estimator, v) != NO_INDEX);
        Walk* walk = &estimator->walks.items[walk_count];
        walk->point = get_fine_position(estimator, v);
        walk->result_index = v;
        walk->path[0] = start;
        rounded_vertices[rounded_count] = v;
        walk_count += is_used & !is_rounded;
        rounded_count += is_used & is_rounded;
    }
    for (uint32_t i = 0; i < rounded_count; i++)
        closest_points[rounded_vertices[i]] = get_retained_vertex_point(estimator, rounded_vertices[i]);
    mesh_walker_run_walks(&estimator->walker, &estimator->adjacency, estimator->walks.items, walk_count,
                          closest_points);
}

static uint32_t find_farthest_vertex(const ErrorEstimator* estimator) {
    const ClosestPoint* closest_points = estimator->closest_points.items;
    uint32_t farthest = 0;
    float max_squared = 0;
    for (uint32_t v = 0; v < estimator->fine->vertex_count; v++)
        if (closest_points[v].distance_squared > max_squared) {
            max_squared = closest_points[v].distance_squared;
            farthest = v;
        }
    return farthest;
}

// Returns the squared distance between the unit normals at `closest` and at `fine_vertex`, which approximates angle^2.
static float get_normal_error_squared(const ErrorEstimator* estimator, const ClosestPoint* closest,
                                      uint32_t fine_vertex) {
    const uint32_t* corners = get_coarse_corners(estimator, closest);
    Vec3 normal = {};
    for (int k = 0; k < 3; k++)
        normal = vec3_add_scaled(normal, estimator->coarse_normals.items[corners[k]], closest->weights[k]);
    return vec3_distance_squared(vec3_normalize(normal), estimator->analysis->normals.items[fine_vertex]);
}

static bool has_same_material(const ErrorEstimator* estimator, const ClosestPoint* closest, uint32_t fine_vertex) {
    uint32_t coarse_vertex = get_coarse_corners(estimator, closest)[0];
    return estimator->coarse->materials[coarse_vertex] == estimator->fine->materials[fine_vertex];
}

// Returns whether `candidate` lies across a material seam or a hard edge from `current`, as seen from `fine_vertex`.
static bool is_across_seam(const ErrorEstimator* estimator, uint32_t fine_vertex, const ClosestPoint* current,
                           const ClosestPoint* candidate) {
    if (has_same_material(estimator, current, fine_vertex) && !has_same_material(estimator, candidate, fine_vertex))
        return true;
    return estimator->analysis->flags.items[fine_vertex] & VERTEX_HARD_EDGE &&
           get_normal_error_squared(estimator, candidate, fine_vertex) >
               get_normal_error_squared(estimator, current, fine_vertex);
}

// Verifies the distance of `fine_vertex` with an exhaustive search if it exceeds the maximum. The result of the walk is
// on the vertex's own side of any seam, so it is kept for comparing attributes unless it is a distant local minimum.
static float verify_vertex_distance(ErrorEstimator* estimator, uint32_t fine_vertex, float max_squared) {
    ClosestPoint* closest = &estimator->closest_points.items[fine_vertex];
    if (closest->distance_squared <= max_squared)
        return max_squared;
    Vec3 point = get_fine_position(estimator, fine_vertex);
    ClosestPoint exact = brute_force_search_find(&estimator->coarse_search, *closest, point, max_squared, ANY_MATERIAL);
    if (exact.distance_squared * (MIN_REPLACEMENT_RATIO * MIN_REPLACEMENT_RATIO) < closest->distance_squared &&
        !is_across_seam(estimator, fine_vertex, closest, &exact))
        *closest = exact;
    return MAX(max_squared, exact.distance_squared);
}

// The farthest vertex is verified first, because a large maximum lets the others skip their searches.
static float measure_vertex_distances(ErrorEstimator* estimator) {
    float max_squared = verify_vertex_distance(estimator, find_farthest_vertex(estimator), 0);
    for (uint32_t v = 0; v < estimator->fine->vertex_count; v++)
        max_squared = verify_vertex_distance(estimator, v, max_squared);
    return max_squared;
}

static inline float get_segment_distance_squared(BoundarySegment segment, Vec3 point) {
    float length_squared = MAX(vec3_dot(segment.direction, segment.direction), 1);
    float t = vec3_dot(vec3_sub(point, segment.start), segment.direction) / length_squared;
    return vec3_distance_squared(vec3_add_scaled(segment.start, segment.direction, MIN(MAX(t, 0), 1)), point);
}

// Collects the open edges of the coarse patch, and its boundary positions as segments of zero length. Those positions
// are all that remains of a hole that was closed.
static void collect_coarse_boundary(ErrorEstimator* estimator) {
    const Patch* coarse = estimator->coarse;
    const uint8_t* flags = estimator->coarse_flags.items;
    uint32_t* unpaired_edges = estimator->scratch_indices.items;
    uint32_t unpaired_count = 0;
    for (uint32_t edge = 0; edge < coarse->indices.count; edge++) {
        unpaired_edges[unpaired_count] = edge;
        unpaired_count += estimator->adjacency.neighbors.items[edge] == NO_INDEX;
    }
    ARRAY_RESERVE(estimator->coarse_boundary, (size_t)unpaired_count + coarse->vertex_count);
    BoundarySegment* segments = estimator->coarse_boundary.items;
    size_t count = 0;
    for (uint32_t i = 0; i < unpaired_count; i++) {
        uint32_t edge = unpaired_edges[i];
        uint32_t next_edge = edge + 1 - 3 * (edge % 3 == 2);
        uint32_t start = coarse->indices.items[edge];
        uint32_t end = coarse->indices.items[next_edge];
        segments[count] =
            (BoundarySegment){coarse->positions[start], vec3_sub(coarse->positions[end], coarse->positions[start])};
        count += (flags[coarse->position_remap[start]] & flags[coarse->position_remap[end]] & VERTEX_BOUNDARY) != 0;
    }
    for (uint32_t position_id = 0; position_id < coarse->vertex_count; position_id++) {
        segments[count] = (BoundarySegment){.start = coarse->positions[position_id]};
        count += (flags[position_id] & VERTEX_BOUNDARY) != 0;
    }
    estimator->coarse_boundary.count = count;
}

// Measures from the removed boundary vertices to the coarse boundary. If a notch or hole has been covered, its vertices
// still lie on the surface, but far from any boundary.
static float measure_boundary_distances(ErrorEstimator* estimator, float max_squared) {
    bool is_boundary_collected = false;
    size_t segment = 0; // Each search starts where the previous one ended, which is probably close.
    for (uint32_t v = 0; v < estimator->fine->vertex_count; v++) {
        bool is_free_boundary =
            (estimator->analysis->flags.items[v] & (VERTEX_BOUNDARY | VERTEX_LOCKED)) == VERTEX_BOUNDARY;
        bool is_removed = estimator->coarse_vertices[v] == NO_INDEX;
        bool has_component = estimator->start_triangles.items[v] != NO_INDEX;
        if (!(is_free_boundary & is_removed & has_component))
            continue;
        if (!is_boundary_collected)
            collect_coarse_boundary(estimator);
        is_boundary_collected = true;
        // The distance is limited to that of the farthest corner of the triangle that now covers the vertex.
        Vec3 point = get_fine_position(estimator, v);
        const uint32_t* corners = get_coarse_corners(estimator, &estimator->closest_points.items[v]);
        float min_squared = 0;
        for (int k = 0; k < 3; k++)
            min_squared = MAX(min_squared, vec3_distance_squared(estimator->coarse->positions[corners[k]], point));
        size_t segment_count = estimator->coarse_boundary.count;
        for (size_t i = 0; i < segment_count && min_squared > max_squared; i++) {
            if (i > 0)
                segment = segment + 1 < segment_count ? segment + 1 : 0;
            float distance_squared = get_segment_distance_squared(estimator->coarse_boundary.items[segment], point);
            min_squared = MIN(min_squared, distance_squared);
        }
        max_squared = MAX(max_squared, min_squared);
    }
    return max_squared;
}

// Measures from the coarse centroids to the fine patch, since a triangle can span a concavity without any vertex below
// it. A centroid is only far away if the corners' normals diverge from the face, or a corner is on a boundary or hard
// edge, so the other triangles are skipped.
static float measure_centroid_distances(ErrorEstimator* estimator, float max_squared) {
    const Patch* coarse = estimator->coarse;
    for (size_t t = 0; t < patch_get_triangle_count(coarse); t++) {
        const uint32_t* corners = coarse->indices.items + t * 3;
        Vec3 centroid = patch_get_triangle_centroid(coarse, t);
        float corner_distance_squared = FLT_MAX;
        float smooth_distance = 0;
        uint32_t flags = 0;
        for (int k = 0; k < 3; k++) {
            Vec3 offset = vec3_sub(centroid, coarse->positions[corners[k]]);
            corner_distance_squared = MIN(corner_distance_squared, vec3_dot(offset, offset));
            smooth_distance +=
                fabsf(vec3_dot(offset, estimator->coarse_normals.items[corners[k]])) * CENTROID_DISTANCE_FACTOR;
            // A locked boundary is only the boundary of the group.
            uint8_t corner_flags = estimator->coarse_flags.items[coarse->position_remap[corners[k]]];
            flags |= corner_flags & VERTEX_LOCKED ? corner_flags & ~VERTEX_BOUNDARY : corner_flags;
        }
        float bound_squared =
            flags & (VERTEX_BOUNDARY | VERTEX_HARD_EDGE) ? corner_distance_squared : smooth_distance * smooth_distance;
        if (bound_squared <= max_squared)
            continue;
        // Simplification preserves the order of the triangles, so the proportional index is a good start.
        ClosestPoint start = {
            .triangle = (uint32_t)(t * estimator->fine->indices.count / coarse->indices.count),
            .distance_squared = FLT_MAX,
        };
        Vec3 point = vec3_sub(centroid, estimator->fine_to_coarse);
        ClosestPoint closest =
            brute_force_search_find(&estimator->fine_search, start, point, max_squared, ANY_MATERIAL);
        max_squared = MAX(max_squared, closest.distance_squared);
    }
    return max_squared;
}

// The result is in squared UV steps.
static float get_uv_error_squared(const ErrorEstimator* estimator, const ClosestPoint* closest, const Vertex* vertex) {
    float u_error = 0;
    float v_error = 0;
    for (int k = 0; k < 3; k++) {
        const int32_t* uv = estimator->coarse->vertices[get_coarse_corners(estimator, closest)[k]].uv;
        u_error += (float)(uv[0] - vertex->uv[0]) * closest->weights[k];
        v_error += (float)(uv[1] - vertex->uv[1]) * closest->weights[k];
    }
    return u_error * u_error + v_error * v_error;
}

// The result is in squared 8-bit steps, summed over the four channels.
static float get_color_error_squared(const ErrorEstimator* estimator, const ClosestPoint* closest,
                                     const Vertex* vertex) {
    const uint32_t* corners = get_coarse_corners(estimator, closest);
    float sum = 0;
    for (int channel = 0; channel < 4; channel++) {
        float error = -(float)vertex->color[channel];
        for (int k = 0; k < 3; k++)
            error += (float)estimator->coarse->vertices[corners[k]].color[channel] * closest->weights[k];
        sum += error * error;
    }
    return sum;
}

// Returns the squared distance of `fine_vertex` from its own material. If another material covers it, the estimate is
// the area of its triangles. A walk can stop early on a jagged material seam, so a new maximum there is verified.
static float get_material_error_squared(ErrorEstimator* estimator, uint32_t fine_vertex, float max_squared) {
    const ClosestPoint* closest = &estimator->closest_points.items[fine_vertex];
    if (!has_same_material(estimator, closest, fine_vertex))
        return 3 * estimator->analysis->areas.items[fine_vertex];
    if (!(estimator->analysis->flags.items[fine_vertex] & VERTEX_MATERIAL_SEAM))
        return 0;
    ClosestPoint exact =
        brute_force_search_find(&estimator->coarse_search, *closest, get_fine_position(estimator, fine_vertex),
                                max_squared, estimator->fine->materials[fine_vertex]);
    return exact.distance_squared;
}

static void measure_attribute_errors(ErrorEstimator* estimator, SimplificationError* error) {
    const PatchAnalysis* analysis = estimator->analysis;
    const float uv_limit_squared = MAX_UV_ERROR_EDGES * MAX_UV_ERROR_EDGES * (error->edge_length * error->edge_length);
    // These four are sums of area * error^2.
    float normal_sum = 0;
    float color_sum = 0;
    float uv_sum = 0;
    float unclamped_uv_sum = 0;
    float max_material_squared = 0;
    for (uint32_t v = 0; v < estimator->fine->vertex_count; v++) {
        float area = analysis->areas.items[v];
        if (area == 0)
            continue;
        const ClosestPoint* closest = &estimator->closest_points.items[v];
        const Vertex* vertex = &estimator->fine->vertices[v];
        normal_sum += area * get_normal_error_squared(estimator, closest, v);
        if (estimator->attributes & ATTRIBUTE_COLOR)
            color_sum += area * get_color_error_squared(estimator, closest, vertex) *
                         (RADIANS_PER_COLOR_STEP * RADIANS_PER_COLOR_STEP);
        if (analysis->steps_per_uv > 0) {
            float uv_squared =
                get_uv_error_squared(estimator, closest, vertex) * analysis->steps_per_uv * analysis->steps_per_uv;
            uv_sum += area * MIN(uv_squared, uv_limit_squared);
            unclamped_uv_sum += area * uv_squared;
        }
        if (analysis->has_multiple_materials) {
            float material_squared = get_material_error_squared(estimator, v, max_material_squared);
            max_material_squared = MAX(max_material_squared, material_squared);
        }
    }
    error->shading_error = sqrtf((normal_sum + color_sum) / analysis->total_area) * error->edge_length;
    error->color_error = sqrtf(color_sum / analysis->total_area) * error->edge_length;
    error->uv_error = sqrtf(uv_sum / analysis->total_area);
    error->unclamped_uv_error = sqrtf(unclamped_uv_sum / analysis->total_area);
    error->material_error = sqrtf(max_material_squared);
}

// The error of removing all of `fine` is its size: the largest distance from its first corner.
static SimplificationError get_removal_error(const Patch* fine) {
    const uint32_t* indices = fine->indices.items;
    float max_squared = 0;
    for (size_t i = 0; i < fine->indices.count; i++)
        max_squared = MAX(max_squared, vec3_distance_squared(fine->positions[indices[i]], fine->positions[indices[0]]));
    return (SimplificationError){.distance = sqrtf(max_squared)};
}

SimplificationError error_estimator_measure(ErrorEstimator* estimator, const Patch* fine, const PatchAnalysis* analysis,
                                            const Patch* coarse, const uint32_t* coarse_vertices) {
    if (coarse->indices.count == 0)
        return get_removal_error(fine);
    estimator->fine = fine;
    estimator->coarse = coarse;
    estimator->analysis = analysis;
    estimator->coarse_vertices = coarse_vertices;
    prepare_queries(estimator);
    find_start_triangles(estimator);
    find_closest_points(estimator);
    float max_squared = measure_vertex_distances(estimator);
    max_squared = measure_boundary_distances(estimator, max_squared);
    max_squared = measure_centroid_distances(estimator, max_squared);
    SimplificationError error = {
        .distance = sqrtf(max_squared),
        .edge_length = sqrtf(2 * estimator->walker.area / (float)patch_get_triangle_count(coarse)),
        .closest_points = estimator->closest_points.items,
    };
    measure_attribute_errors(estimator, &error);
    return error;
}

ErrorEstimator* error_estimator_create(AttributeFlags attributes) {
    ErrorEstimator* estimator = ALLOCATE_ZEROED(ErrorEstimator, 1);
    estimator->attributes = attributes;
    return estimator;
}

void error_estimator_destroy(ErrorEstimator* estimator) {
    mesh_walker_destroy(&estimator->walker);
    brute_force_search_destroy(&estimator->coarse_search);
    brute_force_search_destroy(&estimator->fine_search);
    adjacency_destroy(&estimator->adjacency);
    free(estimator->coarse_normals.items);
    free(estimator->coarse_flags.items);
    free(estimator->incident_triangles.items);
    free(estimator->start_triangles.items);
    free(estimator->scratch_indices.items);
    free(estimator->walks.items);
    free(estimator->closest_points.items);
    free(estimator->coarse_boundary.items);
    free(estimator);
}
