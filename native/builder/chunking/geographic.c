// A site in degrees has the bounding box of a thin pole. The triangles tell them apart: those of a pole are vertical
// faces around the outline of its footprint, whereas those of a site are spread over the footprint, or form gentle
// slopes once the degrees are converted to meters.
#include "builder/chunking/geographic.h"

constexpr double METERS_PER_DEGREE = 111320;
constexpr double MAX_LATITUDE = 90;
constexpr double MAX_LONGITUDE = 360;

// The limits on the footprint's size divided by the height. Between them, a tapered pole is plausible, so only terrain
// that fills its bounding rectangle counts.
constexpr double MAX_TERRAIN_ASPECT = 1e-2;
constexpr double MAX_SITE_ASPECT = 1e-3;
// No real object is thinner than this, whereas one building in degrees is about 1e-5.
constexpr double MIN_OBJECT_ASPECT = 1e-4;

// The footprint is divided into this many cells on each axis. An outline touches at most 25% of them, and a disk 88%.
constexpr int FOOTPRINT_CELLS = 16;
constexpr double MIN_SITE_OCCUPANCY = 0.375;
constexpr double MIN_TERRAIN_OCCUPANCY = 0.92;

// A ground triangle is nearly vertical in source units, has a moderate slope in meters, and is not a sliver from above.
constexpr double MIN_SOURCE_SLOPE = 100;
constexpr double MAX_GROUND_SLOPE = 3;
constexpr double MAX_GROUND_ELONGATION = 8;
constexpr double MIN_GROUND_FRACTION = 0.25;

typedef struct Axes {
    int horizontal[2];
    int vertical;
} Axes;

static double get_extent(const AttributeBounds* bounds, int axis) {
    return bounds->max[axis] - bounds->min[axis];
}

static double get_max_magnitude(const AttributeBounds* bounds, int axis) {
    return fmax(-bounds->min[axis], bounds->max[axis]);
}

static bool is_ground_triangle(const TriangleSample* sample, Axes axes) {
    double x[3], y[3], z[3]; // The components of the three edges.
    double max_length_squared = 0;
    for (int k = 0; k < 3; k++) {
        const double* start = sample->corners[k];
        const double* end = sample->corners[(k + 1) % 3];
        x[k] = end[axes.horizontal[0]] - start[axes.horizontal[0]];
        y[k] = end[axes.horizontal[1]] - start[axes.horizontal[1]];
        z[k] = end[axes.vertical] - start[axes.vertical];
        max_length_squared = fmax(max_length_squared, x[k] * x[k] + y[k] * y[k]);
    }
    double doubled_area = fabs(x[0] * y[1] - y[0] * x[1]);
    if (!(doubled_area * MAX_GROUND_ELONGATION > max_length_squared))
        return false;
    double slope = hypot(y[0] * z[1] - z[0] * y[1], z[0] * x[1] - x[0] * z[1]) / doubled_area;
    return slope > MIN_SOURCE_SLOPE && slope < MAX_GROUND_SLOPE * METERS_PER_DEGREE;
}

static bool has_ground(const SourceStats* stats, Axes axes) {
    size_t ground_count = 0;
    for (size_t i = 0; i < stats->sample_count; i++)
        ground_count += is_ground_triangle(&stats->samples[i], axes);
    return (double)ground_count > MIN_GROUND_FRACTION * (double)stats->sample_count;
}

static int get_cell_index(const AttributeBounds* bounds, const double position[3], int axis) {
    double fraction = (position[axis] - bounds->min[axis]) / get_extent(bounds, axis);
    return (int)fmin(fmax(fraction * FOOTPRINT_CELLS, 0), FOOTPRINT_CELLS - 1);
}

// Returns the fraction of the footprint's cells that contain a sampled vertex.
static double measure_occupancy(const SourceStats* stats, Axes axes) {
    bool is_occupied[FOOTPRINT_CELLS][FOOTPRINT_CELLS] = {};
    int occupied_count = 0;
    for (size_t i = 0; i < stats->sample_count; i++)
        for (int k = 0; k < 3; k++) {
            int row = get_cell_index(&stats->bounds, stats->samples[i].corners[k], axes.horizontal[0]);
            int column = get_cell_index(&stats->bounds, stats->samples[i].corners[k], axes.horizontal[1]);
            occupied_count += !is_occupied[row][column];
            is_occupied[row][column] = true;
        }
    return (double)occupied_count / (FOOTPRINT_CELLS * FOOTPRINT_CELLS);
}

static bool is_in_degrees(const SourceStats* stats, Axes axes) {
    const AttributeBounds* bounds = &stats->bounds;
    double footprint_size = fmax(get_extent(bounds, axes.horizontal[0]), get_extent(bounds, axes.horizontal[1]));
    double aspect = footprint_size / get_extent(bounds, axes.vertical);
    double first_magnitude = get_max_magnitude(bounds, axes.horizontal[0]);
    double second_magnitude = get_max_magnitude(bounds, axes.horizontal[1]);
    double max_magnitude = fmax(first_magnitude, second_magnitude);
    bool is_in_range = max_magnitude <= MAX_LONGITUDE && fmin(first_magnitude, second_magnitude) <= MAX_LATITUDE;
    // Objects are usually modeled around their own axis, and the point at 0° N, 0° E is in the ocean.
    bool is_offset = max_magnitude > 2 * footprint_size;
    if (!(aspect < MAX_TERRAIN_ASPECT && is_in_range && is_offset))
        return false;
    if (aspect > 0 && aspect < MIN_OBJECT_ASPECT)
        return true;
    if (aspect < MAX_SITE_ASPECT)
        return has_ground(stats, axes) || measure_occupancy(stats, axes) > MIN_SITE_OCCUPANCY;
    return has_ground(stats, axes) && measure_occupancy(stats, axes) > MIN_TERRAIN_OCCUPANCY;
}

bool geographic_reject_degrees(const SourceStats* stats, Error* error) {
    for (int vertical = 0; vertical < 3; vertical++) {
        Axes axes = {{(vertical + 1) % 3, (vertical + 2) % 3}, vertical};
        if (is_in_degrees(stats, axes))
            return set_error(error,
                             "the coordinates appear to be degrees of longitude and latitude: the mesh spans %.3g by "
                             "%.3g units, but is %.3g units high. Export it in a projected coordinate system such as "
                             "UTM, with one unit for all axes. If it really is this thin, add --position-bits 24.",
                             get_extent(&stats->bounds, axes.horizontal[0]),
                             get_extent(&stats->bounds, axes.horizontal[1]), get_extent(&stats->bounds, vertical));
    }
    return true;
}
