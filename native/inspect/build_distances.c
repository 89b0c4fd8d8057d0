#include "inspect/build_distances.h"

#include "base/parallel_try.h"
#include "input/loaded_mesh.h"
#include "storage/page_walk.h"

typedef struct Measurement {
    const StoredBuild* build;
    TriangleBvh source;
    LevelDistances* levels;
} Measurement;

// The box of the source triangles that a group approximates, and the group's declared error.
typedef struct Region {
    Aabb box;
    float declared_error;
} Region;

// The surface that is drawn when exactly the groups of `level` and above are open.
typedef struct LevelSurface {
    const StoredBuild* build;
    size_t level;
    ARRAY(Vec3) positions;
    ARRAY(uint32_t) indices;
    ARRAY(float) declared_errors; // One for each triangle.
    ARRAY(Region) regions;        // One for each closed group on the next finer level.
} LevelSurface;

static const GroupRecord* get_child_record(const StoredBuild* build, uint32_t group_index, uint32_t child_index) {
    return &build->groups
                .items[stored_build_get_child_index(build, &build->groups.items[group_index].record, child_index)]
                .record;
}

static Vec3 dequantize_position(const QuantizationGrid* grid, const int32_t steps[3], int offset_steps) {
    float position[3];
    for (int axis = 0; axis < 3; axis++)
        position[axis] = (float)(grid->offset[axis] + grid->step * ((double)steps[axis] + offset_steps));
    return (Vec3){position[0], position[1], position[2]};
}

// Returns the declared error of a cluster in source units. `producer` is null for a source cluster. Rounding moves a
// vertex by up to half the diagonal of a grid cell.
static float get_declared_error(const QuantizationGrid* grid, const GroupRecord* producer) {
    return (float)(((producer ? producer->error : 0) + sqrt(3) / 2) * grid->step);
}

// Returns the largest declared error of the regions that contain `point`.
static float get_declared_error_at(const void* user_data, Vec3 point) {
    const LevelSurface* surface = user_data;
    float max_error = 0;
    for (size_t i = 0; i < surface->regions.count; i++)
        if (aabb_get_distance_squared(&surface->regions.items[i].box, point) == 0)
            max_error = MAX(max_error, surface->regions.items[i].declared_error);
    return max_error;
}

static bool add_page(void* user_data, uint32_t group_index, const VisitedPage* visited,
                     [[maybe_unused]] int thread_index, [[maybe_unused]] Error* error) {
    LevelSurface* surface = user_data;
    const QuantizationGrid* grid = &surface->build->header.grid;
    const Page* page = &visited->page;
    uint32_t first_vertex = (uint32_t)surface->positions.count;
    for (uint32_t v = 0; v < page->vertex_count; v++)
        ARRAY_PUSH(surface->positions, dequantize_position(grid, page->vertices[v].position, 0));
    const uint16_t* corners = page->indices;
    for (const PageCluster* cluster = page->clusters; cluster < page->clusters + page->cluster_count; cluster++) {
        const GroupRecord* child = cluster->child_index == NO_CHILD
                                       ? nullptr
                                       : get_child_record(surface->build, group_index, cluster->child_index);
        for (int t = 0; t < cluster->triangle_count && (!child || child->level < surface->level); t++) {
            for (int i = 0; i < 3; i++)
                ARRAY_PUSH(surface->indices, first_vertex + corners[3 * t + i]);
            ARRAY_PUSH(surface->declared_errors, get_declared_error(grid, child));
        }
        corners += 3 * (size_t)cluster->triangle_count;
    }
    return true;
}

static bool read_level(LevelSurface* surface, Error* error) {
    const StoredBuild* build = surface->build;
    ARRAY(uint32_t) groups = {};
    for (uint32_t group_index = 0; group_index < build->groups.count; group_index++) {
        const GroupRecord* record = &build->groups.items[group_index].record;
        bool is_drawn = record->level == surface->level;
        for (uint32_t i = 0; i < record->child_count && record->level > surface->level; i++)
            is_drawn |= get_child_record(build, group_index, i)->level < surface->level;
        if (record->level + 1u == surface->level) {
            const QuantizationGrid* grid = &build->header.grid;
            Aabb box = {dequantize_position(grid, record->bounds.min, -1),
                        dequantize_position(grid, record->bounds.max, 1)};
            ARRAY_PUSH(surface->regions, (Region){box, get_declared_error(grid, record)});
        }
        if (is_drawn)
            ARRAY_PUSH(groups, group_index);
    }
    bool is_read =
        groups.count == 0 || stored_build_walk_pages(build, groups.items, groups.count, 1, add_page, surface, error);
    free(groups.items);
    if (is_read && surface->declared_errors.count == 0)
        return set_error(error, "level %zu of the build has no triangles to measure", surface->level);
    return is_read;
}

static bool measure_level(void* user_data, size_t level_index, [[maybe_unused]] int thread_index, Error* error) {
    const Measurement* measurement = user_data;
    LevelSurface surface = {.build = measurement->build, .level = level_index};
    bool is_read = read_level(&surface, error);
    if (is_read) {
        TriangleBvh tree = triangle_bvh_create(surface.positions.items, surface.positions.count, surface.indices.items,
                                               surface.declared_errors.count);
        LevelDistances* level = &measurement->levels[level_index];
        DeclaredErrors declared = {surface.declared_errors.items, get_declared_error_at, &surface};
        *level = (LevelDistances){INFINITY, 0, surface_distance_measure(&measurement->source, &tree, &declared)};
        for (size_t t = 0; t < surface.declared_errors.count; t++) {
            level->min_declared_error = MIN(level->min_declared_error, surface.declared_errors.items[t]);
            level->max_declared_error = MAX(level->max_declared_error, surface.declared_errors.items[t]);
        }
        triangle_bvh_destroy(&tree);
    }
    free(surface.positions.items);
    free(surface.indices.items);
    free(surface.declared_errors.items);
    free(surface.regions.items);
    return is_read;
}

bool measure_level_distances(const StoredBuild* build, const MeshSource* source, int thread_count,
                             LevelDistances* levels, int* level_count, Error* error) {
    LoadedMesh mesh;
    bool is_measured = loaded_mesh_read(&mesh, source, build->header.origin, "the source", error);
    if (is_measured) {
        Measurement measurement = {
            build, triangle_bvh_create(mesh.positions, mesh.vertex_count, mesh.indices, mesh.triangle_count), levels};
        *level_count = build->groups.items[0].record.level + 1;
        is_measured = parallel_try_for(thread_count, (size_t)*level_count, measure_level, &measurement, error);
        triangle_bvh_destroy(&measurement.source);
    }
    loaded_mesh_destroy(&mesh);
    return is_measured;
}
