// Edge collapse only selects among the triangulations that it can reach, and estimates their colors from quadrics. This
// module samples the fine patch instead, and minimizes
//
//     E = sum over samples of weight * (|color residual|^2 + height_weight * height^2)
//
// where `height` is a sample's distance from the plane of its coarse triangle. It alternates between three sets of
// variables: the vertex colors, the diagonals of quads, and the vertex positions.
#include "builder/simplify/appearance_fit.h"

#include "mesh/mesh_walker.h"

#include <string.h>

// More rounds give no improvement on scans.
constexpr int ROUND_COUNT = 2;

// A vertex with any of these flags keeps the position that it has in the fine patch.
constexpr int FIXED_POSITION_FLAGS = VERTEX_LOCKED | VERTEX_SEAM | VERTEX_FLAT;

// A height of one fine edge length costs as much as a color residual of this many 8-bit steps in one channel.
constexpr float COLOR_STEPS_PER_EDGE = 100;

// Lumping the off-diagonal terms into the diagonal overestimates a vertex's stiffness by about this factor.
constexpr float OVER_RELAXATION = 1.5f;

// This fraction of the Hessian's trace is added to its diagonal, which fixes a vertex in unconstrained directions.
constexpr float DAMPING = 0.05f;

// A vertex moves at most this fraction of the distance to the nearest opposite edge, so that no triangle is inverted.
constexpr float MAX_MOVE_FRACTION = 0.4f;

// If the new diagonal crosses the old one within this fraction of an end, a flip would create a sliver.
constexpr float MIN_CROSSING_FRACTION = 0.1f;

// The minimum weight of a sample, as a fraction of its area. A sample that is perpendicular to the coarse triangle, or
// under an overhang, is still visible from the side.
constexpr float MIN_WEIGHT_FRACTION = 0.05f;

// The unit vector of brightness in RGB space.
static const f32x4 GRAY_DIRECTION = {0.57735f, 0.57735f, 0.57735f, 0};

// The centroid of a fine triangle.
typedef struct SurfaceSample {
    f32x4 color;
    Vec3 position;
    Vec3 area_normal; // its length is proportional to the triangle's area
    float weight;
    uint32_t next_sample; // the next one on the same coarse triangle, or NO_INDEX
} SurfaceSample;

// The state of one position of the coarse patch.
typedef struct FitVertex {
    f32x4 color;
    f32x4 descent;    // the negative gradient of E, summed over the adjacent samples
    f32x4 hessian[3]; // the Gauss-Newton approximation with respect to the position
    float max_move;
    uint32_t first_corner; // the head of a list that `next_corners` links, or NO_INDEX
    bool has_new_edge;     // a flip in the current pass has added an edge here
} FitVertex;

struct AppearanceFitter {
    const Patch* fine;
    const uint8_t* flags; // for each vertex
    Patch coarse;         // owns none of its arrays
    MeshWalker walker;
    Adjacency adjacency;
    float height_weight;
    f32x4 min_color, max_color; // of the fine patch. Clamping to them prevents ringing at a vertex with few samples
    ARRAY(FitVertex) vertices;  // indexed by the first vertex at each position
    IndexArray corner_vertices; // for each coarse corner, an index into `vertices`
    IndexArray start_triangles; // for each fine vertex, the coarse triangle at which its walk starts
    IndexArray next_corners;    // for each coarse corner, the next corner at the same position
    IndexArray first_samples;   // for each coarse triangle, the head of its list of samples
    ARRAY(SurfaceSample) samples;
    ARRAY(ClosestPoint) matches; // for each sample, its closest point on the coarse patch
    ARRAY(Walk) walks;
    ARRAY(bool) is_flipped; // for each coarse triangle
};

static inline f32x4 load_color(const Vertex* vertex) {
    return (f32x4){vertex->color[0], vertex->color[1], vertex->color[2], 0};
}

// A GPU interpolates linear colors, which are approximately the squares of sRGB values.
static inline f32x4 interpolate_color(f32x4 a, f32x4 b, f32x4 c, const float weights[3]) {
    return f32x4_sqrt(f32x4_abs(a * a * weights[0] + b * b * weights[1] + c * c * weights[2]));
}

static inline f32x4 interpolate_edge_color(f32x4 a, f32x4 b, float fraction) {
    return interpolate_color(a, b, (f32x4){}, (float[]){1 - fraction, fraction, 0});
}

static inline FitVertex* get_corner_vertex(const AppearanceFitter* fitter, uint32_t triangle, int corner) {
    return &fitter->vertices.items[fitter->corner_vertices.items[(size_t)triangle * 3 + corner]];
}

// Returns the color of a sample minus the color of the coarse patch at its closest point.
static inline f32x4 get_color_residual(const AppearanceFitter* fitter, size_t sample_index) {
    const ClosestPoint* match = &fitter->matches.items[sample_index];
    f32x4 coarse_color = interpolate_color(get_corner_vertex(fitter, match->triangle, 0)->color,
                                           get_corner_vertex(fitter, match->triangle, 1)->color,
                                           get_corner_vertex(fitter, match->triangle, 2)->color, match->weights);
    return fitter->samples.items[sample_index].color - coarse_color;
}

// Returns the spatial gradient of the barycentric weight of `corner`, which is 1 or 2.
static inline f32x4 get_weight_gradient(const TriangleFrame* facet, int corner) {
    int lane = corner - 1;
    return (f32x4){facet->gradients[0][lane], facet->gradients[1][lane], facet->gradients[2][lane], 0};
}

static inline f32x4 get_unit_normal(const TriangleFrame* facet) {
    return (f32x4){facet->gradients[0][2], facet->gradients[1][2], facet->gradients[2][2], 0};
}

static void update_connectivity(AppearanceFitter* fitter) {
    const Patch* coarse = &fitter->coarse;
    adjacency_build(&fitter->adjacency, coarse, ADJACENCY_BY_POSITION);
    ARRAY_RESIZE(fitter->corner_vertices, coarse->indices.count);
    for (size_t i = 0; i < coarse->indices.count; i++)
        fitter->corner_vertices.items[i] = coarse->position_remap[coarse->indices.items[i]];
}

typedef enum SampleSubset {
    SAMPLES_ALL,
    SAMPLES_ON_FLIPPED_TRIANGLES,
} SampleSubset;

// Finds the closest coarse point of each sample, by a walk from its previous triangle. The weight of a sample is its
// area projected onto the triangle that it reaches.
static void update_matches(AppearanceFitter* fitter, SampleSubset subset) {
    mesh_walker_prepare(&fitter->walker, &fitter->coarse);
    ARRAY_RESIZE(fitter->walks, fitter->samples.count);
    ClosestPoint* matches = fitter->matches.items;
    uint32_t walk_count = 0;
    for (uint32_t i = 0; i < fitter->samples.count; i++) {
        // To avoid a branch, the walk is always written, and then overwritten if it is not counted.
        Walk* walk = &fitter->walks.items[walk_count];
        walk->point = fitter->samples.items[i].position;
        walk->result_index = i;
        walk->path[0] = matches[i].triangle;
        walk_count += subset == SAMPLES_ALL || fitter->is_flipped.items[matches[i].triangle];
    }
    mesh_walker_run_walks(&fitter->walker, &fitter->adjacency, fitter->walks.items, walk_count, matches);
    for (uint32_t i = 0; i < walk_count; i++) {
        uint32_t sample_index = fitter->walks.items[i].result_index;
        SurfaceSample* sample = &fitter->samples.items[sample_index];
        f32x4 normal = get_unit_normal(&fitter->walker.frames.items[matches[sample_index].triangle]);
        float projected_area = f32x4_dot3(f32x4_from_vec3(sample->area_normal), normal);
        sample->weight = MAX(projected_area, MIN_WEIGHT_FRACTION * vec3_length(sample->area_normal));
    }
}

// Creates one sample for each fine triangle, except in the components that simplification has removed.
static void create_samples(AppearanceFitter* fitter) {
    constexpr float one_third = 1.0f / 3;
    const float centroid_weights[3] = {one_third, one_third, one_third};
    const Patch *fine = fitter->fine, *coarse = &fitter->coarse;
    ARRAY_RESIZE(fitter->start_triangles, fine->vertex_count);
    uint32_t* start_triangles = fitter->start_triangles.items;
    memset(start_triangles, 0xff, fine->vertex_count * sizeof *start_triangles); // NO_INDEX
    for (size_t i = 0; i < coarse->indices.count; i++)
        start_triangles[coarse->indices.items[i]] = (uint32_t)(i / 3);
    mesh_walker_propagate_starts(&fitter->walker, fine, start_triangles);
    ARRAY_RESIZE(fitter->samples, patch_get_triangle_count(fine));
    ARRAY_RESIZE(fitter->matches, patch_get_triangle_count(fine));
    size_t sample_count = 0;
    for (size_t triangle = 0; triangle < patch_get_triangle_count(fine); triangle++) {
        const uint32_t* corners = fine->indices.items + triangle * 3;
        const Vertex* vertices = fine->vertices;
        const Vec3* positions = fine->positions;
        Vec3 position_sum = vec3_add(vec3_add(positions[corners[0]], positions[corners[1]]), positions[corners[2]]);
        fitter->samples.items[sample_count] = (SurfaceSample){
            .color = interpolate_color(load_color(&vertices[corners[0]]), load_color(&vertices[corners[1]]),
                                       load_color(&vertices[corners[2]]), centroid_weights),
            .position = vec3_scale(position_sum, one_third),
            .area_normal = patch_get_triangle_normal(fine, triangle)};
        fitter->matches.items[sample_count].triangle = start_triangles[corners[0]];
        sample_count += start_triangles[corners[0]] != NO_INDEX;
    }
    fitter->samples.count = sample_count;
    update_matches(fitter, SAMPLES_ALL);
}

// Runs one Jacobi iteration on the colors, with the lumped mass matrix. Lane 3 of `descent` accumulates the mass.
static void fit_colors(AppearanceFitter* fitter) {
    for (size_t i = 0; i < fitter->samples.count; i++) {
        const ClosestPoint* match = &fitter->matches.items[i];
        f32x4 descent = (get_color_residual(fitter, i) + (f32x4){0, 0, 0, 1}) * fitter->samples.items[i].weight;
        for (int corner = 0; corner < 3; corner++)
            get_corner_vertex(fitter, match->triangle, corner)->descent += descent * match->weights[corner];
    }
    for (size_t i = 0; i < fitter->vertices.count; i++) {
        FitVertex* vertex = &fitter->vertices.items[i];
        float mass = vertex->descent[3];
        if (mass > 0 && !(fitter->flags[i] & FIXED_COLOR_FLAGS)) {
            f32x4 color = vertex->color + vertex->descent * (OVER_RELAXATION / mass);
            vertex->color = f32x4_min(f32x4_max(color, fitter->min_color), fitter->max_color);
        }
        vertex->descent = f32x4_splat(0);
    }
}

// Accumulates `descent` and `hessian` with respect to the positions. A tangential move shifts the colors, and a normal
// move changes the height. The color term of the Hessian uses only the brightness.
static void accumulate_position_derivatives(AppearanceFitter* fitter) {
    for (size_t i = 0; i < fitter->samples.count; i++) {
        const SurfaceSample* sample = &fitter->samples.items[i];
        const ClosestPoint* match = &fitter->matches.items[i];
        const TriangleFrame* facet = &fitter->walker.frames.items[match->triangle];
        f32x4 first_color = get_corner_vertex(fitter, match->triangle, 0)->color;
        f32x4 residual = get_color_residual(fitter, i);
        f32x4 normal = get_unit_normal(facet);
        f32x4 weighted_normal = normal * fitter->height_weight;
        float height = f32x4_dot3(f32x4_from_vec3(vec3_sub(sample->position, facet->origin)), normal);
        f32x4 descent = weighted_normal * height;
        f32x4 brightness_gradient = {};
        for (int corner = 1; corner < 3; corner++) {
            f32x4 color_difference = get_corner_vertex(fitter, match->triangle, corner)->color - first_color;
            descent -= get_weight_gradient(facet, corner) * f32x4_dot3(residual, color_difference);
            brightness_gradient += get_weight_gradient(facet, corner) * f32x4_dot3(color_difference, GRAY_DIRECTION);
        }
        for (int corner = 0; corner < 3; corner++) {
            FitVertex* vertex = get_corner_vertex(fitter, match->triangle, corner);
            float weight = sample->weight * match->weights[corner];
            vertex->descent += descent * weight;
            for (int axis = 0; axis < 3; axis++)
                vertex->hessian[axis] +=
                    (brightness_gradient * brightness_gradient[axis] + weighted_normal * normal[axis]) * weight;
        }
    }
}

// Returns a damped Gauss-Newton step for one vertex, with its neighbors held fixed. The 3 x 3 system is scaled so that
// the damping term is the identity, and solved by Cramer's rule.
static Vec3 compute_position_step(const FitVertex* vertex) {
    float trace = vertex->hessian[0][0] + vertex->hessian[1][1] + vertex->hessian[2][2];
    float scale = 1 / (trace * DAMPING);
    f32x4 x = vertex->hessian[0] * scale + (f32x4){1, 0, 0};
    f32x4 y = vertex->hessian[1] * scale + (f32x4){0, 1, 0};
    f32x4 z = vertex->hessian[2] * scale + (f32x4){0, 0, 1};
    f32x4 descent = vertex->descent * scale;
    float determinant = f32x4_dot3(x, f32x4_cross(y, z));
    f32x4 step = (f32x4_cross(y, z) * descent[0] + f32x4_cross(z, x) * descent[1] + f32x4_cross(x, y) * descent[2]) *
                 (OVER_RELAXATION / determinant);
    float length = sqrtf(f32x4_dot3(step, step));
    if (!isnormal(length))
        return (Vec3){0, 0, 0};
    return vec3_scale((Vec3){step[0], step[1], step[2]}, MIN(vertex->max_move / length, 1));
}

static void fit_positions(AppearanceFitter* fitter) {
    accumulate_position_derivatives(fitter);
    // The distance from a corner to the opposite edge is 1 divided by the length of its weight's gradient.
    for (uint32_t triangle = 0; triangle < fitter->walker.frames.count; triangle++) {
        const TriangleFrame* facet = &fitter->walker.frames.items[triangle];
        f32x4 second = get_weight_gradient(facet, 1), third = get_weight_gradient(facet, 2);
        const f32x4 gradients[3] = {second + third, second, third};
        for (int corner = 0; corner < 3; corner++) {
            FitVertex* vertex = get_corner_vertex(fitter, triangle, corner);
            float max_move = MAX_MOVE_FRACTION / sqrtf(f32x4_dot3(gradients[corner], gradients[corner]));
            vertex->max_move = MIN(vertex->max_move, max_move);
        }
    }
    for (size_t i = 0; i < fitter->vertices.count; i++) {
        FitVertex* vertex = &fitter->vertices.items[i];
        Vec3* position = &fitter->coarse.positions[i];
        if (vertex->max_move < FLT_MAX && !(fitter->flags[i] & (FIXED_POSITION_FLAGS | VERTEX_BOUNDARY)))
            *position = vec3_add(*position, compute_position_step(vertex));
        *vertex = (FitVertex){.color = vertex->color, .max_move = FLT_MAX};
    }
    update_matches(fitter, SAMPLES_ALL);
}

// The triangles (a, b, c) and (b, a, d). A flip replaces the diagonal ab with cd.
typedef struct FlipQuad {
    uint32_t triangles[2];
    uint32_t a, b, c, d;
} FlipQuad;

// Both arguments are indices into `fitter->vertices`.
static bool has_edge(const AppearanceFitter* fitter, uint32_t start, uint32_t end) {
    for (uint32_t i = fitter->vertices.items[start].first_corner; i != NO_INDEX; i = fitter->next_corners.items[i]) {
        const uint32_t* corners = fitter->corner_vertices.items + (i - i % 3);
        if (corners[0] == end || corners[1] == end || corners[2] == end)
            return true;
    }
    return false;
}

// Returns how much a flip would reduce E, or 0 if the flip is invalid. A flip adds a multiple of a hat function to both
// the color and the height. The hat is 1 where the two diagonals cross, and 0 on the boundary of the quad.
static float compute_flip_gain(const AppearanceFitter* fitter, const FlipQuad* quad) {
    const Vec3* positions = fitter->coarse.positions;
    Vec3 ab = vec3_sub(positions[quad->b], positions[quad->a]);
    Vec3 cd = vec3_sub(positions[quad->d], positions[quad->c]);
    Vec3 ac = vec3_sub(positions[quad->c], positions[quad->a]);
    Vec3 normal = vec3_cross(ab, cd);
    float inverse_length_squared = 1 / vec3_dot(normal, normal);
    float ab_fraction = vec3_dot(vec3_cross(ac, cd), normal) * inverse_length_squared;
    float cd_fraction = vec3_dot(vec3_cross(ac, ab), normal) * inverse_length_squared;
    bool do_diagonals_cross = ab_fraction > MIN_CROSSING_FRACTION && ab_fraction < 1 - MIN_CROSSING_FRACTION &&
                              cd_fraction > 0 && cd_fraction < 1;
    if (!do_diagonals_cross)
        return 0;

    const FitVertex* vertices = fitter->vertices.items;
    const uint32_t* remap = fitter->coarse.position_remap;
    f32x4 color_change =
        interpolate_edge_color(vertices[remap[quad->c]].color, vertices[remap[quad->d]].color, cd_fraction) -
        interpolate_edge_color(vertices[remap[quad->a]].color, vertices[remap[quad->b]].color, ab_fraction);
    Vec3 position_change = vec3_scale(normal, vec3_dot(ac, normal) * inverse_length_squared);
    float change_squared =
        f32x4_dot3(color_change, color_change) + fitter->height_weight * vec3_dot(position_change, position_change);
    float gain = 0;
    for (int side = 0; side < 2; side++) {
        uint32_t triangle = quad->triangles[side];
        const uint32_t* corners = fitter->coarse.indices.items + (size_t)triangle * 3;
        int a_corner = (corners[1] == quad->a) + 2 * (corners[2] == quad->a);
        int b_corner = (a_corner + 1 + side) % 3;
        for (uint32_t i = fitter->first_samples.items[triangle]; i != NO_INDEX;
             i = fitter->samples.items[i].next_sample) {
            const SurfaceSample* sample = &fitter->samples.items[i];
            const float* weights = fitter->matches.items[i].weights;
            float hat = MIN(weights[a_corner] / (1 - ab_fraction), weights[b_corner] / ab_fraction);
            Vec3 position_residual = sample->position;
            for (int corner = 0; corner < 3; corner++)
                position_residual = vec3_add_scaled(position_residual, positions[corners[corner]], -weights[corner]);
            float residual_dot_change = f32x4_dot3(get_color_residual(fitter, i), color_change) +
                                        fitter->height_weight * vec3_dot(position_residual, position_change);
            // This is |residual|^2 - |residual - hat * change|^2.
            gain += sample->weight * hat * (2 * residual_dot_change - hat * change_squared);
        }
    }
    return gain;
}

// Flips the edge that starts at corner `edge`, and that `other_triangle` shares, if that is valid and reduces E.
static void try_flip_edge(AppearanceFitter* fitter, uint32_t edge, uint32_t other_triangle) {
    uint32_t triangle = edge / 3;
    uint32_t* first = fitter->coarse.indices.items + (size_t)triangle * 3;
    uint32_t* second = fitter->coarse.indices.items + (size_t)other_triangle * 3;
    FlipQuad quad = {.triangles = {triangle, other_triangle},
                     .a = first[edge % 3],
                     .b = first[(edge + 1) % 3],
                     .c = first[(edge + 2) % 3],
                     .d = NO_INDEX};
    for (int i = 0; i < 3; i++)
        if (second[i] == quad.b && second[(i + 1) % 3] == quad.a)
            quad.d = second[(i + 2) % 3];
    // An edge between two locked vertices may also belong to a neighboring patch, so it is neither removed nor created.
    const uint8_t* flags = fitter->flags;
    if (quad.d == NO_INDEX || (flags[quad.a] & flags[quad.b] & (VERTEX_LOCKED | VERTEX_SEAM)) ||
        (flags[quad.c] & flags[quad.d] & VERTEX_LOCKED))
        return;
    // The edge cd must not exist already. `has_edge` does not see the edges that this pass has added.
    uint32_t c = fitter->coarse.position_remap[quad.c], d = fitter->coarse.position_remap[quad.d];
    FitVertex* vertices = fitter->vertices.items;
    if ((vertices[c].has_new_edge && vertices[d].has_new_edge) || compute_flip_gain(fitter, &quad) <= 0 ||
        has_edge(fitter, c, d))
        return;
    memcpy(first, (uint32_t[]){quad.c, quad.a, quad.d}, 3 * sizeof *first);
    memcpy(second, (uint32_t[]){quad.d, quad.b, quad.c}, 3 * sizeof *second);
    fitter->is_flipped.items[triangle] = true;
    fitter->is_flipped.items[other_triangle] = true;
    vertices[c].has_new_edge = true;
    vertices[d].has_new_edge = true;
}

static void link_corners_by_vertex(AppearanceFitter* fitter) {
    size_t corner_count = fitter->coarse.indices.count;
    ARRAY_RESIZE(fitter->next_corners, corner_count);
    for (size_t i = 0; i < fitter->vertices.count; i++) {
        fitter->vertices.items[i].first_corner = NO_INDEX;
        fitter->vertices.items[i].has_new_edge = false;
    }
    for (uint32_t i = 0; i < corner_count; i++) {
        FitVertex* vertex = &fitter->vertices.items[fitter->corner_vertices.items[i]];
        fitter->next_corners.items[i] = vertex->first_corner;
        vertex->first_corner = i;
    }
}

static void link_samples_by_triangle(AppearanceFitter* fitter) {
    size_t triangle_count = patch_get_triangle_count(&fitter->coarse);
    ARRAY_RESIZE(fitter->first_samples, triangle_count);
    uint32_t* first_samples = fitter->first_samples.items;
    memset(first_samples, 0xff, triangle_count * sizeof *first_samples); // NO_INDEX
    for (uint32_t i = 0; i < fitter->samples.count; i++) {
        uint32_t triangle = fitter->matches.items[i].triangle;
        fitter->samples.items[i].next_sample = first_samples[triangle];
        first_samples[triangle] = i;
    }
}

// Runs one pass of edge flips, in which each triangle is flipped at most once.
static void fit_diagonals(AppearanceFitter* fitter) {
    size_t triangle_count = patch_get_triangle_count(&fitter->coarse);
    link_corners_by_vertex(fitter);
    link_samples_by_triangle(fitter);
    ARRAY_RESIZE(fitter->is_flipped, triangle_count);
    bool* is_flipped = fitter->is_flipped.items;
    memset(is_flipped, 0, triangle_count);
    for (uint32_t edge = 0; edge < triangle_count * 3; edge++) {
        uint32_t triangle = edge / 3, other_triangle = fitter->adjacency.neighbors.items[edge];
        if (other_triangle != NO_INDEX && other_triangle > triangle && !is_flipped[triangle] &&
            !is_flipped[other_triangle])
            try_flip_edge(fitter, edge, other_triangle);
    }
    update_connectivity(fitter);
    update_matches(fitter, SAMPLES_ON_FLIPPED_TRIANGLES);
}

static void initialize_vertices(AppearanceFitter* fitter) {
    const Patch* fine = fitter->fine;
    fitter->min_color = load_color(&fine->vertices[0]);
    fitter->max_color = fitter->min_color;
    ARRAY_RESIZE(fitter->vertices, fine->vertex_count);
    for (uint32_t i = 0; i < fine->vertex_count; i++) {
        f32x4 color = load_color(&fine->vertices[i]);
        fitter->min_color = f32x4_min(fitter->min_color, color);
        fitter->max_color = f32x4_max(fitter->max_color, color);
        fitter->vertices.items[i] = (FitVertex){.color = color, .max_move = FLT_MAX};
        if (fitter->flags[i] & FIXED_POSITION_FLAGS)
            fitter->coarse.positions[i] = fine->positions[i];
    }
}

void appearance_fitter_fit_patch(AppearanceFitter* fitter, const Patch* fine, const PatchAnalysis* vertex_flags,
                                 CollapseResult* result) {
    if (result->indices.count == 0)
        return;
    fitter->fine = fine;
    fitter->flags = vertex_flags->flags.items;
    fitter->coarse = *fine;
    fitter->coarse.positions = result->positions.items;
    fitter->coarse.indices = result->indices;
    fitter->height_weight =
        COLOR_STEPS_PER_EDGE * COLOR_STEPS_PER_EDGE / (vertex_flags->edge_length * vertex_flags->edge_length);
    initialize_vertices(fitter);
    update_connectivity(fitter);
    create_samples(fitter);
    fit_colors(fitter);
    for (int round = 0; round < ROUND_COUNT; round++) {
        fit_colors(fitter);
        fit_diagonals(fitter);
        fit_positions(fitter);
    }
    fit_colors(fitter);
    fit_colors(fitter);
    for (uint32_t i = 0; i < fine->vertex_count; i++)
        memcpy(result->attributes.items[i].color, &fitter->vertices.items[fine->position_remap[i]].color,
               3 * sizeof(float));
}

AppearanceFitter* appearance_fitter_create() {
    return ALLOCATE_ZEROED(AppearanceFitter, 1);
}

void appearance_fitter_destroy(AppearanceFitter* fitter) {
    mesh_walker_destroy(&fitter->walker);
    adjacency_destroy(&fitter->adjacency);
    free(fitter->vertices.items);
    free(fitter->corner_vertices.items);
    free(fitter->start_triangles.items);
    free(fitter->next_corners.items);
    free(fitter->first_samples.items);
    free(fitter->samples.items);
    free(fitter->matches.items);
    free(fitter->walks.items);
    free(fitter->is_flipped.items);
    free(fitter);
}
