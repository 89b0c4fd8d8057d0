// Tests the position grid of tiles with locked borders, and the rejection of coordinates in degrees.
#include "support/check.h"
#include "support/levels.h"
#include "support/random.h"
#include "support/shapes.h"

#include <math.h>

constexpr uint32_t BORDER_SEGMENTS = 24;
constexpr double TAU = 6.283185307179586;

// A tile that starts at the edge from `origin` to `origin` + (0, `length`, 0), and extends by `width` along x.
typedef struct TileDef {
    double origin[3];
    double length, width;
    uint32_t column_count;
    double precision;
} TileDef;

typedef struct Border {
    double positions[BORDER_SEGMENTS + 1][3];
} Border;

// Adds the triangles of a grid whose vertices, in row-major order, are the last ones in `mesh`.
static void add_quads(Mesh* mesh, uint32_t row_count, uint32_t column_count) {
    uint32_t stride = column_count + 1;
    uint32_t first = (uint32_t)mesh->vertices.count - (row_count + 1) * stride;
    for (uint32_t row = 0; row < row_count; row++)
        for (uint32_t column = 0; column < column_count; column++) {
            uint32_t corner = first + row * stride + column;
            mesh_add_triangle(mesh, corner, corner + 1, corner + stride + 1);
            mesh_add_triangle(mesh, corner, corner + stride + 1, corner + stride);
        }
}

// With a precision, heights are multiples of half of it, so that every second one is a rounding tie.
static Mesh create_tile(TileDef tile) {
    Mesh mesh = {};
    for (uint32_t row = 0; row <= BORDER_SEGMENTS; row++)
        for (uint32_t column = 0; column <= tile.column_count; column++) {
            double x = tile.width * column / tile.column_count;
            double y = tile.length * row / BORDER_SEGMENTS;
            double z = tile.origin[2] + x / 3 + tile.length / 20 * sin((9 * x + 7 * y) / tile.length);
            if (tile.precision > 0)
                z = round(z / tile.precision * 2) * tile.precision / 2;
            mesh_add_vertex(&mesh, tile.origin[0] + x, tile.origin[1] + y, z);
        }
    add_quads(&mesh, BORDER_SEGMENTS, tile.column_count);
    return mesh;
}

// Returns the shared edge of one level in source coordinates.
static Border decode_border(const Levels* levels, int level, TileDef tile) {
    Border border = {};
    uint32_t found_rows = 0;
    for (size_t corner = 0; corner < 3 * levels->triangles[level].count; corner++) {
        double position[3];
        levels_get_precise_position(levels, &levels->triangles[level].items[corner / 3].corners[corner % 3], position);
        if (fabs(position[0] - tile.origin[0]) > MAX(tile.precision / 2, 0x1p-13))
            continue;
        long row = lround((position[1] - tile.origin[1]) / tile.length * BORDER_SEGMENTS);
        memcpy(border.positions[row], position, sizeof position);
        found_rows |= 1u << row;
    }
    CHECK_EQ(found_rows, (2u << BORDER_SEGMENTS) - 1);
    return border;
}

static BuildDef get_tile_build_def(TileDef tile) {
    BuildDef def = build_get_default_def();
    def.lock_border = true;
    def.precision = tile.precision;
    return def;
}

static void check_tiles_meet(const TileDef tiles[2]) {
    // A decimal step is not exact in binary, so the same grid position decodes with different rounding errors.
    double tolerance = tiles[0].precision * 1e-6;
    Border expected = {};
    for (int i = 0; i < 2; i++) {
        Mesh mesh = create_tile(tiles[i]);
        BuildDef def = get_tile_build_def(tiles[i]);
        Levels* levels = levels_build(&mesh, &def);
        CHECK_EQ(levels->report.dropped_triangle_count, 0);
        if (i == 0)
            expected = decode_border(levels, 0, tiles[i]);
        for (int level = 0; level < levels->count; level++) {
            Border actual = decode_border(levels, level, tiles[i]);
            for (uint32_t row = 0; row <= BORDER_SEGMENTS; row++)
                for (int axis = 0; axis < 3; axis++)
                    CHECK_LE(fabs(actual.positions[row][axis] - expected.positions[row][axis]), tolerance);
        }
        levels_destroy(levels);
        mesh_destroy(&mesh);
    }
}

static void test_tiles_of_unlike_size_and_density_meet_exactly() {
    Random random = {19};
    for (int pair = 0; pair < 24; pair++) {
        TileDef tile = {.length = exp2((double)random_next_float(&random, -1, 7))};
        for (int axis = 0; axis < 3; axis++)
            tile.origin[axis] = random_next_float(&random, -1, 1) * (pair % 3 == 0 ? 5000000.1 : tile.length);
        TileDef tiles[2] = {tile, tile};
        for (int i = 0; i < 2; i++) {
            tiles[i].width = (i == 0 ? -1 : 1) * tile.length * exp2((double)random_next_float(&random, -1, 4));
            tiles[i].column_count = 2 + random_next_below(&random, 60);
        }
        check_tiles_meet(tiles);
    }
}

static void test_tiles_with_decimal_precision_round_ties_identically() {
    const TileDef tiles[2] = {{{0, 0, 0.3}, 10, -37, 9, 0.001}, {{0, 0, 0.3}, 10, 11, 20, 0.001}};
    check_tiles_meet(tiles);
}

static void test_tile_outside_range_of_border_step_requires_precision() {
    static const double LENGTHS[] = {0.0037, 9001};
    for (int i = 0; i < 2; i++) {
        TileDef tile = {.length = LENGTHS[i], .width = LENGTHS[i], .column_count = BORDER_SEGMENTS};
        Mesh mesh = create_tile(tile);
        BuildDef def = get_tile_build_def(tile);
        Error error = expect_build_failure(&mesh, &def);
        CHECK_CONTAINS(error.message, "the same --precision");
        def.precision = tile.length / 50000;
        levels_destroy(levels_build(&mesh, &def));
        mesh_destroy(&mesh);
    }
}

static void test_closed_mesh_of_any_size_accepts_lock_border() {
    Mesh mesh = shape_create((ShapeDef){.triangle_count = 500});
    for (size_t v = 0; v < mesh.vertices.count; v++)
        for (int axis = 0; axis < 3; axis++)
            mesh.vertices.items[v].position[axis] *= 1e6;
    BuildDef def = get_tile_build_def((TileDef){});
    levels_destroy(levels_build(&mesh, &def));
    mesh_destroy(&mesh);
}

static void rotate_axes(Mesh* mesh) {
    for (size_t v = 0; v < mesh->vertices.count; v++) {
        double* position = mesh->vertices.items[v].position;
        const double rotated[3] = {position[2], -position[0], -position[1]};
        memcpy(position, rotated, sizeof rotated);
    }
}

static Mesh create_hill(double x, double y, double size, double height, uint32_t resolution) {
    Mesh mesh = {};
    for (uint32_t row = 0; row <= resolution; row++)
        for (uint32_t column = 0; column <= resolution; column++) {
            double u = (double)column / resolution;
            double v = (double)row / resolution;
            mesh_add_vertex(&mesh, x + size * u, y + size * v, 8 * height + height * sin(3 * u) * cos(2 * v));
        }
    add_quads(&mesh, resolution, resolution);
    return mesh;
}

// Returns 400 vertical walls, 10 m high, on a site of 0.002 degrees.
static Mesh create_town() {
    Mesh mesh = {};
    Random random = {7};
    for (int wall = 0; wall < 400; wall++) {
        double x = 13.4 + random_next_float(&random, 0, 0.002f);
        double y = 52.5 + random_next_float(&random, 0, 0.002f);
        for (int corner = 0; corner < 4; corner++)
            mesh_add_vertex(&mesh, x + corner % 2 * 0.0001, y, corner < 2 ? 30 : 40);
        add_quads(&mesh, 1, 1);
    }
    return mesh;
}

// Returns a pole that is 10 units high.
static Mesh create_pole(double offset, double base_radius, double top_radius, uint32_t resolution) {
    Mesh mesh = {};
    for (uint32_t row = 0; row <= resolution; row++)
        for (uint32_t column = 0; column <= resolution; column++) {
            double radius = base_radius + (top_radius - base_radius) * row / resolution;
            double angle = TAU * (column % resolution) / resolution;
            mesh_add_vertex(&mesh, offset + radius * cos(angle), offset + radius * sin(angle), 10.0 * row / resolution);
        }
    add_quads(&mesh, resolution, resolution);
    return mesh;
}

static void test_coordinates_in_degrees_are_rejected_for_any_vertical_axis() {
    Mesh meshes[] = {create_hill(11.25, 46.5, 0.0006, 12, 20), create_hill(-122.4, -37.8, 1, 2000, 3),
                     create_hill(4.9, 52.3, 0.02, 4, 30), create_town(), create_pole(47.37, 0.0002, 0.0002, 4)};
    for (size_t i = 0; i < sizeof meshes / sizeof *meshes; i++) {
        BuildDef def = build_get_default_def();
        for (int rotation = 0; rotation < 3; rotation++) {
            Error error = expect_build_failure(&meshes[i], &def);
            CHECK_CONTAINS(error.message, "degrees of longitude and latitude");
            rotate_axes(&meshes[i]);
        }
        def.position_bits = 24;
        memory_store_destroy(mesh_build(&meshes[i], &def).files);
        mesh_destroy(&meshes[i]);
    }
}

static void test_thin_and_small_meshes_are_not_taken_for_degrees() {
    Mesh meshes[] = {create_pole(20, 0.002, 0.002, 32), create_pole(20, 0.04, 0.02, 8),
                     create_pole(20, 0.03, 0, 32),      create_pole(0, 0.002, 0, 16),
                     create_pole(500000, 0.002, 0, 16), create_hill(11.25, 46.5, 0.0006, 0.001, 20)};
    for (size_t i = 0; i < sizeof meshes / sizeof *meshes; i++) {
        BuildDef def = build_get_default_def();
        for (int rotation = 0; rotation < 3; rotation++) {
            memory_store_destroy(mesh_build(&meshes[i], &def).files);
            rotate_axes(&meshes[i]);
        }
        mesh_destroy(&meshes[i]);
    }
}

int main() {
    RUN(test_tiles_of_unlike_size_and_density_meet_exactly);
    RUN(test_tiles_with_decimal_precision_round_ties_identically);
    RUN(test_tile_outside_range_of_border_step_requires_precision);
    RUN(test_closed_mesh_of_any_size_accepts_lock_border);
    RUN(test_coordinates_in_degrees_are_rejected_for_any_vertical_axis);
    RUN(test_thin_and_small_meshes_are_not_taken_for_degrees);
}
