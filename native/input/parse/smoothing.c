// A flat face has the area-weighted normal of its triangles. A smooth vertex has the angle-weighted normal of its
// group's triangles, which does not depend on how polygons were triangulated (Thürmer and Wüthrich, 1998).
//
// The sums are accumulated in triangle order, so the result does not depend on how the file was divided into blocks.
#include "input/parse/smoothing.h"

#include <math.h>
#include <meshoptimizer.h>
#include <string.h>

constexpr uint32_t BATCH_TRIANGLE_COUNT = 1024;
constexpr uint32_t NO_SUM = UINT32_MAX;

// Exporters duplicate a vertex both at a UV seam, which must stay smooth, and to make an edge hard. Duplicates in one
// group share a normal if the cosine of the angle between theirs exceeds this.
constexpr double MIN_SEAM_COSINE = 0.5; // 60°

typedef struct NormalSum {
    double vector[3];
} NormalSum;

static double get_dot_product(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void add_scaled_vector(NormalSum* sum, const double vector[3], double scale) {
    for (int axis = 0; axis < 3; axis++)
        sum->vector[axis] += vector[axis] * scale;
}

typedef struct Smoother {
    const VertexTable* table;
    const SmoothingVertex* vertices;
    size_t vertex_count;
    uint32_t* sum_indices; // for each vertex
    NormalSum* sums;       // one for each distinct key
    size_t sum_count;
} Smoother;

static void accumulate_triangle(const Smoother* smoother, const uint32_t corners[3]) {
    double positions[3][3], edges[3][3]; // edge k runs from corner k to the next corner
    for (int k = 0; k < 3; k++)
        vertex_table_get_position(smoother->table, smoother->vertices[corners[k]].table_index, positions[k]);
    for (int k = 0; k < 3; k++)
        for (int axis = 0; axis < 3; axis++)
            edges[k][axis] = positions[(k + 1) % 3][axis] - positions[k][axis];
    const double *a = edges[0], *b = edges[1];
    double cross_product[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    double length = sqrt(get_dot_product(cross_product, cross_product));
    if (!isnormal(length))
        return;
    for (int k = 0; k < 3; k++) {
        uint32_t group = smoother->vertices[corners[k]].key.group;
        if (group == SMOOTHING_UNSPECIFIED)
            continue;
        double weight = 1;
        if (group != SMOOTHING_FLAT)
            weight = atan2(length, -get_dot_product(edges[k], edges[(k + 2) % 3])) / length;
        add_scaled_vector(&smoother->sums[smoother->sum_indices[corners[k]]], cross_product, weight);
    }
}

static void accumulate_triangles(const Smoother* smoother, const MeshSource* source) {
    uint32_t indices[3 * BATCH_TRIANGLE_COUNT];
    Error unused_error;
    for (size_t first = 0; first < source->triangle_count; first += BATCH_TRIANGLE_COUNT) {
        uint32_t count = (uint32_t)MIN(BATCH_TRIANGLE_COUNT, source->triangle_count - first);
        source->read_triangles(source->user_data, (uint32_t)first, count, indices, &unused_error);
        for (size_t i = 0; i < count; i++)
            accumulate_triangle(smoother, indices + 3 * i);
    }
}

// Returns an index for each sum, which is equal for the sums of one smooth group at one position.
static uint32_t* create_position_indices(const Smoother* smoother) {
    typedef struct PositionKey {
        double position[3];
        uint32_t group;
        uint32_t flat_face;
    } PositionKey;
    PositionKey* keys = ALLOCATE_ZEROED(PositionKey, smoother->sum_count);
    for (size_t i = 0; i < smoother->vertex_count; i++) {
        const SmoothingVertex* vertex = &smoother->vertices[i];
        PositionKey* key = &keys[smoother->sum_indices[i]];
        key->group = vertex->key.group;
        key->flat_face = vertex->key.group == SMOOTHING_FLAT ? vertex->key.owner : 0;
        vertex_table_get_position(smoother->table, vertex->table_index, key->position);
        for (int axis = 0; axis < 3; axis++)
            key->position[axis] += 0.0; // converts a negative zero to a positive zero
    }
    uint32_t* position_indices = ALLOCATE(uint32_t, smoother->sum_count);
    meshopt_generateVertexRemap(position_indices, nullptr, smoother->sum_count, keys, smoother->sum_count,
                                sizeof *keys);
    free(keys);
    return position_indices;
}

static bool is_smooth_seam(const double a[3], const double b[3]) {
    return get_dot_product(a, b) >= MIN_SEAM_COSINE * sqrt(get_dot_product(a, a)) * sqrt(get_dot_product(b, b));
}

// Merges each sum into the first similar one at its position. The unmerged sums of a position form a linked list, which
// is short because their directions are at least 60° apart.
static void merge_seams(const Smoother* smoother) {
    NormalSum* sums = smoother->sums;
    uint32_t* position_indices = create_position_indices(smoother);
    uint32_t* list_heads = ALLOCATE(uint32_t, smoother->sum_count);
    uint32_t* next_sums = ALLOCATE(uint32_t, smoother->sum_count);
    uint32_t* merge_targets = ALLOCATE(uint32_t, smoother->sum_count);
    memset(list_heads, 0xff, smoother->sum_count * sizeof *list_heads);
    for (uint32_t i = 0; i < smoother->sum_count; i++) {
        merge_targets[i] = i;
        if (!isnormal(get_dot_product(sums[i].vector, sums[i].vector)))
            continue;
        uint32_t* link = &list_heads[position_indices[i]];
        while (*link != NO_SUM && !is_smooth_seam(sums[*link].vector, sums[i].vector))
            link = &next_sums[*link];
        if (*link == NO_SUM) {
            *link = i;
            next_sums[i] = NO_SUM;
        }
        merge_targets[i] = *link;
    }
    for (uint32_t i = 0; i < smoother->sum_count; i++)
        if (merge_targets[i] != i)
            add_scaled_vector(&sums[merge_targets[i]], sums[i].vector, 1);
    for (size_t i = 0; i < smoother->vertex_count; i++)
        smoother->sum_indices[i] = merge_targets[smoother->sum_indices[i]];
    free(merge_targets);
    free(next_sums);
    free(list_heads);
    free(position_indices);
}

void smoothing_generate_normals(const MeshSource* source, const VertexTable* table, const SmoothingVertex* vertices,
                                float (*normals)[3]) {
    size_t vertex_count = source->vertex_count;
    Smoother smoother = {.table = table,
                         .vertices = vertices,
                         .vertex_count = vertex_count,
                         .sum_indices = ALLOCATE(uint32_t, vertex_count)};
    struct meshopt_Stream keys = {&vertices->key, sizeof vertices->key, sizeof *vertices};
    smoother.sum_count =
        meshopt_generateVertexRemapMulti(smoother.sum_indices, nullptr, vertex_count, vertex_count, &keys, 1);
    smoother.sums = ALLOCATE_ZEROED(NormalSum, smoother.sum_count);
    accumulate_triangles(&smoother, source);
    merge_seams(&smoother);
    for (size_t i = 0; i < vertex_count; i++) {
        const double* sum = smoother.sums[smoother.sum_indices[i]].vector;
        double length = sqrt(get_dot_product(sum, sum));
        for (int axis = 0; axis < 3; axis++)
            normals[i][axis] = isnormal(length) ? (float)(sum[axis] / length) : 0;
    }
    free(smoother.sums);
    free(smoother.sum_indices);
}
