#include "input/loaded_mesh.h"

#include "base/memory.h"

#include <meshoptimizer.h>
#include <string.h>

constexpr size_t BATCH_VERTEX_COUNT = 1024;

// At this distance from the origin, in multiples of the mesh's extent, a float still resolves the extent to 20 bits.
constexpr double MAX_ORIGIN_DISTANCE_IN_EXTENTS = 16;

// The fourth power of a length must fit in a float.
constexpr double MAX_COORDINATE = 1e9;

void mesh_source_for_each_vertex(const MeshSource* source, SourceVertexVisitor* visit, void* user_data) {
    SourceVertex vertices[BATCH_VERTEX_COUNT];
    for (size_t first = 0; first < source->vertex_count; first += BATCH_VERTEX_COUNT) {
        uint32_t count = (uint32_t)MIN(BATCH_VERTEX_COUNT, source->vertex_count - first);
        source->read_vertices(source->user_data, (uint32_t)first, count, vertices);
        for (uint32_t i = 0; i < count; i++)
            visit(user_data, (uint32_t)first + i, &vertices[i]);
    }
}

typedef struct SourceBounds {
    double min[3], max[3];
} SourceBounds;

static void extend_bounds(void* user_data, [[maybe_unused]] uint32_t vertex_index, const SourceVertex* vertex) {
    SourceBounds* bounds = user_data;
    for (int axis = 0; axis < 3 && isfinite(vertex->position[axis]); axis++) {
        bounds->min[axis] = MIN(bounds->min[axis], vertex->position[axis]);
        bounds->max[axis] = MAX(bounds->max[axis], vertex->position[axis]);
    }
}

// The origin is a multiple of a power of two, so a coordinate that was exact as a float stays exact relative to it.
static void choose_origin(const MeshSource* source, double origin[3]) {
    SourceBounds bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    mesh_source_for_each_vertex(source, extend_bounds, &bounds);
    double extent = 0;
    for (int axis = 0; axis < 3; axis++)
        extent = MAX(extent, bounds.max[axis] - bounds.min[axis]);
    double step = exp2(floor(log2(extent)));
    for (int axis = 0; axis < 3; axis++) {
        double center = (bounds.min[axis] + bounds.max[axis]) / 2;
        bool is_far = extent > 0 && fabs(center) > MAX_ORIGIN_DISTANCE_IN_EXTENTS * extent;
        origin[axis] = is_far ? round(center / step) * step : 0;
    }
}

// Returns infinity for a finite coordinate beyond the limit, which is an error, and NaN for a non-finite coordinate,
// whose triangles are dropped.
static float narrow_coordinate(double coordinate) {
    if (fabs(coordinate) <= MAX_COORDINATE)
        return (float)coordinate;
    return isfinite(coordinate) ? INFINITY : NAN;
}

static void store_position(void* user_data, uint32_t vertex_index, const SourceVertex* vertex) {
    LoadedMesh* mesh = user_data;
    float position[3];
    for (int axis = 0; axis < 3; axis++) // adding 0.0 converts a negative zero to a positive zero
        position[axis] = narrow_coordinate(vertex->position[axis] - mesh->origin[axis] + 0.0);
    mesh->positions[vertex_index] = (Vec3){position[0], position[1], position[2]};
}

// The sum is finite only if all nine coordinates of the triangle are finite.
static float sum_coordinates(const LoadedMesh* mesh, const uint32_t corners[3]) {
    Vec3 sum =
        vec3_add(vec3_add(mesh->positions[corners[0]], mesh->positions[corners[1]]), mesh->positions[corners[2]]);
    return sum.x + sum.y + sum.z;
}

static bool remove_degenerate_triangles(LoadedMesh* mesh, size_t source_triangle_count, const char* name,
                                        Error* error) {
    for (size_t triangle = 0; triangle < source_triangle_count; triangle++) {
        const uint32_t* corners = mesh->indices + 3 * triangle;
        uint32_t a = mesh->position_remap[corners[0]], b = mesh->position_remap[corners[1]],
                 c = mesh->position_remap[corners[2]];
        float coordinate_sum = sum_coordinates(mesh, corners);
        if (isinf(coordinate_sum))
            return set_error(error,
                             "%s: triangle %zu exceeds the limit of %g units from the center. Scale the mesh down",
                             name, triangle, MAX_COORDINATE);
        if (a == b || b == c || c == a || isnan(coordinate_sum))
            continue;
        memmove(mesh->indices + 3 * mesh->triangle_count, corners, 3 * sizeof *corners);
        mesh->materials[mesh->triangle_count++] = mesh->materials[triangle];
    }
    if (mesh->triangle_count == 0)
        return set_error(error, "%s has no triangle with any area. Export it again", name);
    return true;
}

static void generate_position_remap(LoadedMesh* mesh) {
    // NaN never compares equal, so each NaN key would probe past all earlier ones in meshoptimizer's hash table.
    Vec3* keys = ALLOCATE(Vec3, mesh->vertex_count);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        Vec3 position = mesh->positions[i];
        keys[i] = isnan(position.x + position.y + position.z) ? (Vec3){INFINITY, INFINITY, INFINITY} : position;
    }
    meshopt_generatePositionRemap(mesh->position_remap, &keys->x, mesh->vertex_count, sizeof *keys);
    free(keys);
}

bool loaded_mesh_read(LoadedMesh* mesh, const MeshSource* source, const double* origin, const char* name,
                      Error* error) {
    *mesh = (LoadedMesh){.vertex_count = source->vertex_count,
                         .positions = ALLOCATE(Vec3, source->vertex_count),
                         .position_remap = ALLOCATE(uint32_t, source->vertex_count),
                         .indices = ALLOCATE(uint32_t, 3 * (size_t)source->triangle_count),
                         .materials = ALLOCATE_ZEROED(uint16_t, source->triangle_count)};
    if (!source->read_triangles(source->user_data, 0, source->triangle_count, mesh->indices, error))
        return false;
    if (source->material_count > 1)
        source->read_materials(source->user_data, 0, source->triangle_count, mesh->materials);
    if (origin)
        memcpy(mesh->origin, origin, sizeof mesh->origin);
    else
        choose_origin(source, mesh->origin);
    mesh_source_for_each_vertex(source, store_position, mesh);
    generate_position_remap(mesh);
    return remove_degenerate_triangles(mesh, source->triangle_count, name, error);
}

void loaded_mesh_destroy(LoadedMesh* mesh) {
    free(mesh->positions);
    free(mesh->position_remap);
    free(mesh->indices);
    free(mesh->materials);
}
