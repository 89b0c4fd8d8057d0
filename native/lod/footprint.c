#include "lod/footprint.h"

// The side of the raster, and the empty margin around the projection, in cells.
constexpr int RASTER_SIZE = 512;
constexpr int RASTER_MARGIN = 2;
// In source units. It avoids a division by zero.
constexpr float MIN_EXTENT = 1e-30f;

typedef enum CellState : uint8_t {
    CELL_INTERIOR,
    CELL_EDGE,
    CELL_EXTERIOR,
} CellState;

static int find_dominant_axis(const LodMesh* mesh) {
    double normal_sum[3] = {};
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        Vec3 normal = lod_mesh_get_triangle_normal(mesh, mesh->indices + 3 * t);
        for (int axis = 0; axis < 3; axis++)
            normal_sum[axis] += get_coordinate(normal, axis);
    }
    int axis = fabs(normal_sum[0]) > fabs(normal_sum[1]) ? 0 : 1;
    return fabs(normal_sum[2]) > fabs(normal_sum[axis]) ? 2 : axis;
}

// Returns raster coordinates in x and y.
static Vec3 project_point(const Footprint* footprint, Vec3 point) {
    Vec3 scaled = vec3_scale(vec3_sub(point, footprint->origin), footprint->cells_per_unit);
    return (Vec3){get_coordinate(scaled, (footprint->axis + 1) % 3), get_coordinate(scaled, (footprint->axis + 2) % 3),
                  0};
}

static int get_cell_index(Vec3 raster_point) {
    return ((int)raster_point.y + RASTER_MARGIN) * RASTER_SIZE + (int)raster_point.x + RASTER_MARGIN;
}

static void rasterize_edge(Footprint* footprint, Vec3 start, Vec3 end) {
    Vec3 direction = vec3_sub(end, start);
    int step_count = (int)MAX(fabsf(direction.x), fabsf(direction.y)) + 1;
    for (int step = 0; step < step_count; step++)
        footprint->cells[get_cell_index(vec3_add_scaled(start, direction, (float)step / (float)step_count))] =
            CELL_EDGE;
}

// The fill is 4-connected, so it cannot leak between the cells of a line that touch only at their corners.
static void flood_fill_exterior(uint8_t* cells) {
    // A step past the end of a row arrives in the margin of the next, which is exterior too.
    static const int NEIGHBOR_OFFSETS[] = {-RASTER_SIZE, RASTER_SIZE, -1, 1};
    ARRAY(int) stack = {};
    ARRAY_PUSH(stack, 0);
    while (stack.count > 0) {
        int cell = stack.items[--stack.count];
        if (cell < 0 || cell >= RASTER_SIZE * RASTER_SIZE || cells[cell] != CELL_INTERIOR)
            continue;
        cells[cell] = CELL_EXTERIOR;
        for (int i = 0; i < 4; i++)
            ARRAY_PUSH(stack, cell + NEIGHBOR_OFFSETS[i]);
    }
    free(stack.items);
}

Footprint footprint_create(const LodMesh* mesh) {
    constexpr size_t CELL_COUNT = (size_t)RASTER_SIZE * RASTER_SIZE;
    Footprint footprint = {
        .axis = find_dominant_axis(mesh),
        .origin = mesh->box.min,
        .cells_per_unit = (RASTER_SIZE - 2 * RASTER_MARGIN - 1) / MAX(lod_mesh_get_extent(mesh), MIN_EXTENT),
        .cells = ALLOCATE_ZEROED(uint8_t, CELL_COUNT),
    };
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        Vec3 corners[3];
        for (int k = 0; k < 3; k++)
            corners[k] = project_point(&footprint, mesh->positions[mesh->indices[3 * t + k]]);
        for (int k = 0; k < 3; k++)
            rasterize_edge(&footprint, corners[k], corners[(k + 1) % 3]);
    }
    flood_fill_exterior(footprint.cells);
    return footprint;
}

void footprint_destroy(Footprint* footprint) {
    free(footprint->cells);
}

bool footprint_is_on_outline(const Footprint* footprint, Vec3 point) {
    int cell = get_cell_index(project_point(footprint, point));
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (footprint->cells[cell + dy * RASTER_SIZE + dx] == CELL_EXTERIOR)
                return true;
    return false;
}
