#include "lod/lod_simplifier.h"

#include "base/hash.h"
#include "lod/lod_collapse.h"
#include "lod/non_manifold.h"

#include <meshoptimizer.h>

// A component that keeps less than this fraction of its area counts as lost, and not as simplified.
constexpr double MIN_RETAINED_AREA_FRACTION = 0.5;
// A lost component is simplified again up to MAX_RETRIES times, and each retry divides the target error by this factor.
constexpr float RETRY_ERROR_DIVISOR = 3;
constexpr int MAX_RETRIES = 10;
// In mesh extents. It keeps the coordinates of a cell within an int32_t.
constexpr float MIN_CELL_SIZE_EXTENTS = 1e-6f;
// At most this many wedges of a position are examined, so that the apex of a faceted cone is not quadratic.
constexpr int MAX_PROBED_WEDGES = 16;

typedef enum ComponentFilter : uint8_t {
    RETAINED_COMPONENTS,
    LOST_COMPONENTS,
} ComponentFilter;

LodSimplifier lod_simplifier_create(const LodMesh* mesh, const LodLevelDef* def) {
    float uv_weight = mesh->attribute_flags & ATTRIBUTE_UV ? def->uv_weight : 0;
    float color_weight = mesh->attribute_flags & ATTRIBUTE_COLOR ? 1 : 0;
    float alpha_weight = mesh->attribute_flags & ATTRIBUTE_ALPHA ? 1 : 0;
    bool protects_uvs = uv_weight > 0;
    bool protects_materials = !def->crosses_materials;
    LodSimplifier simplifier = {
        .mesh = mesh,
        .lock_border = def->lock_border,
        .has_seams = protects_uvs,
        .vertex_locks = ALLOCATE_ZEROED(uint8_t, mesh->vertex_count),
        .attribute_weights = {def->normal_weight, def->normal_weight, def->normal_weight, uv_weight, uv_weight,
                              color_weight, color_weight, color_weight, alpha_weight},
    };
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        uint32_t position_id = mesh->position_remap[v];
        const float* uv = mesh->attributes[v].uv;
        const float* first_uv = mesh->attributes[position_id].uv;
        bool is_material_seam = mesh->materials[v] != mesh->materials[position_id];
        bool is_uv_seam = uv[0] != first_uv[0] || uv[1] != first_uv[1];
        simplifier.has_seams |= protects_materials && mesh->materials[v] != mesh->materials[0];
        if ((protects_materials && is_material_seam) || (protects_uvs && is_uv_seam))
            simplifier.vertex_locks[position_id] |= meshopt_SimplifyVertex_Protect;
        if (def->lock_border && mesh->is_on_border[position_id])
            simplifier.vertex_locks[position_id] |= meshopt_SimplifyVertex_Lock;
    }
    for (size_t v = 0; v < mesh->vertex_count; v++)
        simplifier.vertex_locks[v] = simplifier.vertex_locks[mesh->position_remap[v]];
    return simplifier;
}

void lod_simplifier_destroy(LodSimplifier* simplifier) {
    free(simplifier->vertex_locks);
}

// Appends the triangles whose components match `filter`. To filter in place, `indices` may be the elements of `result`
// after its count has been reset.
static void append_components(const LodMesh* mesh, const uint32_t* indices, size_t index_count, const bool* is_lost,
                              ComponentFilter filter, IndexArray* result) {
    for (size_t i = 0; i < index_count; i++)
        if (is_lost[mesh->component_indices[indices[i]]] == (filter == LOST_COMPONENTS))
            ARRAY_PUSH(*result, indices[i]);
}

// Clears `is_lost` for each component that keeps enough of its area in `indices`.
static void clear_retained_components(const LodMesh* mesh, const IndexArray* indices, bool* is_lost) {
    double* areas = ALLOCATE_ZEROED(double, mesh->component_count);
    for (size_t i = 0; i < indices->count; i += 3) {
        const uint32_t* corners = indices->items + i;
        areas[mesh->component_indices[corners[0]]] += vec3_length(lod_mesh_get_triangle_normal(mesh, corners)) / 2;
    }
    for (size_t i = 0; i < mesh->component_count; i++)
        is_lost[i] &= areas[i] == 0 || areas[i] < MIN_RETAINED_AREA_FRACTION * mesh->components[i].area;
    free(areas);
}

static bool has_lost_components(const LodMesh* mesh, const bool* is_lost) {
    return memchr(is_lost, true, mesh->component_count) != nullptr;
}

static TriangleBvh create_level_bvh(const LodMesh* mesh, const IndexArray* level) {
    return triangle_bvh_create(mesh->positions, mesh->vertex_count, level->items, level->count / 3);
}

// Clears `is_lost` for each component whose vertices all lie within `target_error` of the retained components.
static void allow_removal_of_near_components(const LodMesh* mesh, const IndexArray* level, float target_error,
                                             bool* is_lost) {
    IndexArray retained = {};
    append_components(mesh, level->items, level->count, is_lost, RETAINED_COMPONENTS, &retained);
    TriangleBvh bvh = create_level_bvh(mesh, &retained);
    bool* is_far = ALLOCATE_ZEROED(bool, mesh->component_count);
    NearestTriangle nearest = {};
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        uint32_t component = mesh->component_indices[v];
        if (is_lost[component] && !is_far[component]) {
            nearest = triangle_bvh_find_nearest(&bvh, mesh->positions[v], nearest.triangle);
            is_far[component] = nearest.distance > target_error;
        }
    }
    memcpy(is_lost, is_far, mesh->component_count * sizeof *is_far);
    free(is_far);
    triangle_bvh_destroy(&bvh);
    free(retained.items);
}

// Clears `is_lost` for all but the first of the small components in each cell of a grid. Their diagonals are at most
// 1/2 of `target_error` and a cell's side is 1/3 of it, so the others lie within about `target_error` of the first.
static void allow_removal_of_redundant_components(const LodMesh* mesh, float target_error, bool* is_lost) {
    size_t slot_count = 4 * mesh->component_count;
    uint64_t* cell_keys = ALLOCATE_ZEROED(uint64_t, slot_count); // A hash set, in which 0 marks an empty slot.
    float cell_size = MAX(target_error / 3, lod_mesh_get_extent(mesh) * MIN_CELL_SIZE_EXTENTS);
    for (size_t i = 0; i < mesh->component_count; i++) {
        const Aabb* box = &mesh->components[i].box;
        Vec3 diagonal = vec3_sub(box->max, box->min);
        if (!is_lost[i] || vec3_length(diagonal) > target_error / 2)
            continue;
        Vec3 center = vec3_sub(vec3_add_scaled(box->min, diagonal, 0.5f), mesh->box.min);
        const int32_t cell[3] = {(int32_t)(center.x / cell_size), (int32_t)(center.y / cell_size),
                                 (int32_t)(center.z / cell_size)};
        uint64_t key = hash_position(cell) | 1;
        size_t slot = (key >> 1) % slot_count;
        while (cell_keys[slot] != 0 && cell_keys[slot] != key)
            slot = (slot + 1) % slot_count;
        is_lost[i] = cell_keys[slot] == 0;
        cell_keys[slot] = key;
    }
    free(cell_keys);
}

// A quadric measures distances to planes, so a thin or tiny component can be removed with almost no reported error.
// Each lost component that must stay is simplified again with decreasing target errors, and finally restored unchanged.
static void restore_lost_components(const LodSimplifier* simplifier, IndexArray* level, float target_error) {
    const LodMesh* mesh = simplifier->mesh;
    bool* is_lost = ALLOCATE(bool, mesh->component_count);
    memset(is_lost, true, mesh->component_count);
    clear_retained_components(mesh, level, is_lost);
    if (has_lost_components(mesh, is_lost)) {
        allow_removal_of_near_components(mesh, level, target_error, is_lost);
        allow_removal_of_redundant_components(mesh, target_error, is_lost);
        size_t index_count = level->count;
        level->count = 0;
        append_components(mesh, level->items, index_count, is_lost, RETAINED_COMPONENTS, level);
    }
    IndexArray attempt = {ALLOCATE(uint32_t, 3), 0, 3};
    for (int retry = 1; has_lost_components(mesh, is_lost); retry++) {
        attempt.count = 0;
        append_components(mesh, mesh->indices, 3 * mesh->triangle_count, is_lost, LOST_COMPONENTS, &attempt);
        if (retry <= MAX_RETRIES) {
            float retry_error = MIN(target_error, lod_mesh_get_extent(mesh)) * powf(RETRY_ERROR_DIVISOR, (float)-retry);
            lod_collapse_edges(mesh, simplifier->vertex_locks, simplifier->attribute_weights, &attempt, retry_error,
                               meshopt_SimplifySparse);
            clear_retained_components(mesh, &attempt, is_lost);
        } else {
            memset(is_lost, false, mesh->component_count);
        }
        append_components(mesh, attempt.items, attempt.count, is_lost, RETAINED_COMPONENTS, level);
    }
    free(attempt.items);
    free(is_lost);
}

// A locked position never moves, but it disappears if all of its triangles collapse onto it, as those of a narrow
// protrusion can. This restores the source's triangles at such positions.
static void restore_lost_border(const LodSimplifier* simplifier, IndexArray* level) {
    const LodMesh* mesh = simplifier->mesh;
    bool* is_used = ALLOCATE_ZEROED(bool, mesh->vertex_count);
    for (size_t i = 0; i < level->count; i++)
        is_used[mesh->position_remap[level->items[i]]] = true;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t* corners = mesh->indices + 3 * t;
        bool has_lost_corner = false;
        for (int k = 0; k < 3; k++) {
            bool is_locked = simplifier->vertex_locks[corners[k]] & meshopt_SimplifyVertex_Lock;
            has_lost_corner |= is_locked && !is_used[mesh->position_remap[corners[k]]];
        }
        if (has_lost_corner)
            for (int k = 0; k < 3; k++)
                ARRAY_PUSH(*level, corners[k]);
    }
    free(is_used);
}

// Compares the UVs and colors bit for bit, and the materials.
static bool differ_only_in_normal(const LodMesh* mesh, uint32_t vertex_a, uint32_t vertex_b) {
    const VertexAttributes* a = &mesh->attributes[vertex_a];
    const VertexAttributes* b = &mesh->attributes[vertex_b];
    return mesh->materials[vertex_a] == mesh->materials[vertex_b] && !bytes_differ(a->uv, b->uv, sizeof a->uv) &&
           !bytes_differ(a->color, b->color, sizeof a->color);
}

// A collapse across a hard edge can leave a triangle with the normal of the adjacent face. This replaces each corner
// with the wedge whose normal is closest to the triangle's.
static void repair_normals(const LodMesh* mesh, IndexArray* level) {
    for (size_t i = 0; i < level->count; i += 3) {
        uint32_t* corners = level->items + i;
        Vec3 face_normal = lod_mesh_get_triangle_normal(mesh, corners);
        for (int k = 0; k < 3; k++) {
            uint32_t wedge = mesh->position_remap[corners[k]];
            for (int probe = 0; wedge != NO_INDEX && probe < MAX_PROBED_WEDGES; probe++) {
                bool is_closer = vec3_dot(mesh->attributes[wedge].normal, face_normal) >
                                 vec3_dot(mesh->attributes[corners[k]].normal, face_normal);
                if (is_closer && differ_only_in_normal(mesh, corners[k], wedge))
                    corners[k] = wedge;
                wedge = mesh->next_wedge[wedge];
            }
        }
    }
}

static void count_positions(const LodSimplifier* simplifier, const IndexArray* level, LodLevelReport* report) {
    const LodMesh* mesh = simplifier->mesh;
    bool* is_counted = ALLOCATE_ZEROED(bool, mesh->vertex_count);
    for (size_t i = 0; i < level->count; i++) {
        uint32_t position_id = mesh->position_remap[level->items[i]];
        if (is_counted[position_id])
            continue;
        is_counted[position_id] = true;
        report->position_count++;
        report->border_position_count += mesh->is_on_border[position_id];
        report->seam_position_count += (simplifier->vertex_locks[position_id] & meshopt_SimplifyVertex_Protect) != 0;
    }
    free(is_counted);
}

static SurfaceDistances measure_level(const LodMesh* mesh, const IndexArray* level) {
    TriangleBvh bvh = create_level_bvh(mesh, level);
    SurfaceDistances distances = surface_distance_measure(&mesh->bvh, &bvh, nullptr);
    triangle_bvh_destroy(&bvh);
    return distances;
}

// Vertex clustering gives poorly shaped triangles, so its result replaces `level` only if it has at most half as many
// triangles, and its measured error is within the target or no worse than before.
static void try_vertex_clustering(const LodSimplifier* simplifier, IndexArray* level, LodLevelReport* report) {
    IndexArray clustered =
        non_manifold_cluster_vertices(simplifier->mesh, level, report->target_error / 2, simplifier->lock_border);
    restore_lost_border(simplifier, &clustered);
    if (clustered.count > 0 && 2 * clustered.count <= level->count) {
        SurfaceDistances measured = measure_level(simplifier->mesh, &clustered);
        if (measured.max <= MAX(report->target_error, report->measured.max)) {
            free(level->items);
            *level = clustered;
            report->measured = measured;
            return;
        }
    }
    free(clustered.items);
}

IndexArray lod_simplifier_build_level(const LodSimplifier* simplifier, const IndexArray* input, float target_error,
                                      LodLevelReport* report) {
    const LodMesh* mesh = simplifier->mesh;
    size_t index_count = input ? input->count : 3 * mesh->triangle_count;
    IndexArray level = {ALLOCATE(uint32_t, index_count), index_count, index_count};
    memcpy(level.items, input ? input->items : mesh->indices, index_count * sizeof(uint32_t));
    unsigned options = input ? meshopt_SimplifySparse | meshopt_SimplifyLockBorder : 0;
    float reported_error = lod_collapse_edges(mesh, simplifier->vertex_locks, simplifier->attribute_weights, &level,
                                              target_error, options);
    *report = (LodLevelReport){.target_error = target_error, .reported_error = reported_error};
    if (target_error > 0) {
        restore_lost_components(simplifier, &level, target_error);
        restore_lost_border(simplifier, &level);
        report->measured = measure_level(mesh, &level);
        if (!simplifier->has_seams && has_many_non_manifold_edges(mesh, &level))
            try_vertex_clustering(simplifier, &level, report);
        repair_normals(mesh, &level);
    }
    report->triangle_count = level.count / 3;
    count_positions(simplifier, &level, report);
    return level;
}
