#include "builder/simplify/vertex_clustering.h"

// The cell size is found by bisection on a logarithmic scale.
constexpr int BISECTION_STEP_COUNT = 10;
// In grid steps. This size merges nothing.
constexpr float MIN_CELL_SIZE = 0.5f;
// In radii of the patch around vertex 0. This size puts all positions in one cell.
constexpr float MAX_CELL_SIZE_RADII = 2.5f;

typedef struct VertexClustering {
    const Patch* patch;
    const uint32_t* indices;
    size_t index_count;
    Patch cells;               // Serves as a hash map from cell coordinates to a cell index.
    uint32_t* cell_indices;    // For each vertex.
    uint32_t* representatives; // For each cell, the vertex into which it is merged.
} VertexClustering;

// The representative of a cell is a locked vertex if it has any.
static void assign_cells(VertexClustering* clustering, float cell_size) {
    const Patch* patch = clustering->patch;
    patch_reset(&clustering->cells, patch->vertex_count);
    indices_clear(clustering->cell_indices, patch->vertex_count);
    indices_clear(clustering->representatives, patch->vertex_count);
    for (size_t i = 0; i < clustering->index_count; i++) {
        uint32_t vertex = clustering->indices[i];
        if (clustering->cell_indices[vertex] != NO_INDEX)
            continue;
        Vec3 scaled = vec3_scale(patch->positions[patch->position_remap[vertex]], 1 / cell_size);
        Vertex key = {.position = {(int32_t)lrintf(scaled.x), (int32_t)lrintf(scaled.y), (int32_t)lrintf(scaled.z)}};
        uint32_t cell = patch_add_vertex(&clustering->cells, &key, 0, 0);
        clustering->cell_indices[vertex] = cell;
        if (clustering->representatives[cell] == NO_INDEX || patch_is_locked(patch, vertex))
            clustering->representatives[cell] = vertex;
    }
}

// Returns the number of indices that remain with `cell_size`, and writes them to `result` unless it is null.
static size_t merge_cells(VertexClustering* clustering, float cell_size, uint32_t* result) {
    const Patch* patch = clustering->patch;
    assign_cells(clustering, cell_size);
    size_t result_count = 0;
    for (size_t i = 0; i < clustering->index_count; i += 3) {
        uint32_t corners[3];
        uint32_t ids[3];
        for (size_t k = 0; k < 3; k++) {
            uint32_t vertex = clustering->indices[i + k];
            uint32_t representative = clustering->representatives[clustering->cell_indices[vertex]];
            bool is_retained = patch_is_locked(patch, vertex) ||
                               patch->position_remap[vertex] == patch->position_remap[representative];
            corners[k] = is_retained ? vertex : representative;
            ids[k] = patch->position_remap[corners[k]];
        }
        if (ids[0] == ids[1] || ids[1] == ids[2] || ids[2] == ids[0])
            continue;
        if (result)
            memcpy(result + result_count, corners, sizeof corners);
        result_count += 3;
    }
    return result_count;
}

size_t vertex_clustering_simplify(const Patch* patch, uint32_t* indices, size_t index_count,
                                  size_t target_index_count) {
    VertexClustering clustering = {
        .patch = patch,
        .indices = indices,
        .index_count = index_count,
        .cell_indices = ALLOCATE(uint32_t, patch->vertex_count),
        .representatives = ALLOCATE(uint32_t, patch->vertex_count),
    };
    float radius = 1;
    for (size_t i = 0; i < index_count; i++)
        radius = MAX(radius, vec3_length(patch->positions[indices[i]]));

    float lower_size = MIN_CELL_SIZE;
    float upper_size = MAX_CELL_SIZE_RADII * radius;
    size_t min_index_count = merge_cells(&clustering, upper_size, nullptr);
    target_index_count = MAX(target_index_count, min_index_count);
    for (int step = 0; step < BISECTION_STEP_COUNT; step++) {
        float middle_size = sqrtf(lower_size * upper_size);
        if (merge_cells(&clustering, middle_size, nullptr) <= target_index_count)
            upper_size = middle_size;
        else
            lower_size = middle_size;
    }
    size_t result_count = merge_cells(&clustering, upper_size, indices);

    patch_destroy(&clustering.cells);
    free(clustering.cell_indices);
    free(clustering.representatives);
    return result_count;
}
