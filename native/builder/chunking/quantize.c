#include "builder/chunking/quantize.h"

#include "base/kd_tree.h"
#include "builder/chunking/geographic.h"
#include "format/normal.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

// The range of the automatic position grid.
constexpr uint32_t MIN_POSITION_BITS = 16;
constexpr uint32_t MAX_POSITION_BITS = 24;
// If a triangle's longest edge spans this many steps, rounding moves a vertex by at most about 1/20 of that edge.
constexpr int MIN_STEPS_PER_EDGE = 16;
constexpr size_t SAMPLES_PER_REGION = 32;

// With `lock_border` and no `precision`, every tile rounds its open border to multiples of this step, in source units.
// In meters it is 0.24 mm, and a grid of MAX_POSITION_BITS spans 4 km.
constexpr double BORDER_STEP = 0x1p-12;
// Half of the border's edges must span this many border steps.
constexpr int MIN_STEPS_PER_BORDER_EDGE = 4;

// The range of a mesh's extent in source units. The runtime squares distances in float32.
constexpr double MIN_EXTENT = 1e-12;
constexpr double MAX_EXTENT = 1e15;

// GPUs receive UVs in [0, 1] as 16-bit normalized integers.
constexpr int UNORM16_MAX = 65535;
// The UV step in units of 1 / UNORM16_MAX, for textures of up to DEFAULT_TEXTURE_SIZE texels. Rounding to it moves a UV
// by less than a quarter of a texel. It is odd, also after halving, which keeps a UV of 1 from rounding up.
constexpr uint32_t DEFAULT_UV_STEP_UNITS = 7;
constexpr uint32_t DEFAULT_TEXTURE_SIZE = 4096;
// Out-of-range UVs are outliers, and are repaired, up to this count or this percentage of the vertices.
constexpr uint64_t MAX_OUTLIER_UV_COUNT = 16;
constexpr uint64_t MAX_OUTLIER_UV_PERCENT = 1;
// The largest sizes at which a UV in [0, 1] is within a quarter of a texel as a 16-bit integer and as a float32.
constexpr uint32_t MAX_UNORM16_TEXTURE_SIZE = 1 << 15;
constexpr uint32_t MAX_FLOAT_TEXTURE_SIZE = 1 << 22;

static double get_step_count(int bits) {
    return (double)((1 << bits) - 1);
}

// Returns 0 if the length of any edge is zero or not finite.
static double get_longest_edge(const TriangleSample* sample) {
    double max_length_squared = 0;
    for (int k = 0; k < 3; k++) {
        const double* a = sample->corners[k];
        const double* b = sample->corners[(k + 1) % 3];
        double length_squared =
            (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
        if (!(length_squared > 0 && isfinite(length_squared)))
            return 0;
        max_length_squared = MAX(max_length_squared, length_squared);
    }
    return sqrt(max_length_squared);
}

static uint32_t get_required_bits(double edge_length, double extent) {
    uint32_t bits = MIN_POSITION_BITS;
    while (bits < MAX_POSITION_BITS && edge_length * get_step_count((int)bits) < extent * MIN_STEPS_PER_EDGE)
        bits++;
    return bits;
}

// Returns the fewest bits that suffice for half of the triangles in every small region. The scattered tiny triangles
// of any scan then do not refine the grid, but a finely scanned area does, however small it is.
static int choose_position_bits(const SourceStats* stats, double extent) {
    KdPoint* points = ALLOCATE(KdPoint, stats->sample_count); // The id of a point is the bits that it requires.
    size_t point_count = 0;
    for (size_t i = 0; i < stats->sample_count; i++) {
        const TriangleSample* sample = &stats->samples[i];
        double edge_length = get_longest_edge(sample);
        if (edge_length == 0)
            continue;
        KdPoint* point = &points[point_count++];
        for (int axis = 0; axis < 3; axis++)
            point->position[axis] = (float)(sample->corners[0][axis] - stats->bounds.min[axis]);
        point->id = get_required_bits(edge_length, extent);
    }

    KdTree regions = {};
    kd_tree_build(&regions, points, point_count, SAMPLES_PER_REGION, 0.5f);
    uint32_t bits = MIN_POSITION_BITS;
    for (uint32_t region = 0; region < kd_tree_get_cell_count(&regions);) {
        uint32_t first = regions.cell_offsets.items[region];
        uint32_t end = regions.cell_offsets.items[region + 1];
        uint32_t unsatisfied_count = 0;
        for (uint32_t i = first; i < end; i++)
            unsatisfied_count += points[i].id > bits;
        if (unsatisfied_count * 2 > end - first)
            bits++;
        else
            region++;
    }
    kd_tree_destroy(&regions);
    free(points);
    return (int)bits;
}

static double get_max_extent(const AttributeBounds* bounds) {
    double extent = 0;
    for (int axis = 0; axis < 3; axis++)
        extent = MAX(extent, bounds->max[axis] - bounds->min[axis]);
    return extent;
}

// Aligning the grid may add two steps.
static bool fits_aligned_grid(double extent, double step) {
    return extent / step + 2 <= get_step_count(MAX_POSITION_BITS);
}

static double choose_position_step(const SourceStats* stats, const BuildDef* def, double extent) {
    if (def->precision > 0)
        return def->precision;
    // Models are often split into halves, thirds and quarters. With 255 * 2^n steps, those seams lie on the grid, and
    // not midway between two steps, where noise would round their two sides differently.
    double step_count =
        def->position_bits ? get_step_count(def->position_bits) : ldexp(255, choose_position_bits(stats, extent) - 8);
    double step = extent / step_count;
    if (!def->lock_border)
        return step;
    // A power of two is a divisor or a multiple of BORDER_STEP.
    double power_of_two = ldexp(1, ilogb(step));
    return fits_aligned_grid(extent, power_of_two) ? power_of_two : 2 * power_of_two;
}

// Returns whether more than a quarter of the triangles are smaller than `step`, as when an outlier inflates the bounds.
static bool is_step_too_coarse(const SourceStats* stats, double step) {
    size_t collapsed_count = 0;
    for (size_t i = 0; i < stats->sample_count; i++) {
        double edge_length = get_longest_edge(&stats->samples[i]);
        collapsed_count += edge_length > 0 && edge_length < step;
    }
    return collapsed_count > stats->sample_count / 4;
}

// The grid starts at the minimum of `bounds`. If other builds may need the same grid, it starts at a multiple of
// `step`.
static void init_position_grid(Quantizer* quantizer, const AttributeBounds* bounds, const BuildDef* def, double step) {
    bool is_aligned = def->precision > 0 || def->lock_border;
    BuildHeader* header = &quantizer->header;
    header->grid.step = step;
    quantizer->steps_per_unit = 1 / step;
    double max_magnitude = 0;
    for (int axis = 0; axis < 3; axis++) {
        double min = bounds->min[axis];
        max_magnitude = MAX(max_magnitude, MAX(-min, bounds->max[axis]));
        quantizer->grid_min[axis] = is_aligned ? MIN(floor(min / step) * step, min) : min;
        quantizer->grid_min_steps[axis] = round(quantizer->grid_min[axis] / step);
    }
    quantizer->rounds_absolute_positions = def->lock_border;
    // The origin is zero if float32 represents the coordinates within a quarter of a step, and otherwise the center.
    bool is_float_sufficient = ldexp(FLT_EPSILON / 2, ilogb(max_magnitude)) <= step / 4;
    uint32_t fixed_max[3];
    quantize_position(quantizer, bounds->max, fixed_max);
    for (int axis = 0; axis < 3; axis++) {
        header->size_steps[axis] = fixed_max[axis] >> FRACTION_BITS;
        header->origin[axis] =
            is_float_sufficient ? 0 : quantizer->grid_min[axis] + (header->size_steps[axis] >> 1) * step;
        header->grid.offset[axis] = quantizer->grid_min[axis] - header->origin[axis];
    }
}

// Halves the step for each doubling of `texture_size`, as long as the quantized UVs stay within `UV_MAX`.
static void init_uv_grid(QuantizationGrid* grid, const AttributeBounds* bounds, uint32_t texture_size) {
    uint32_t step_units = DEFAULT_UV_STEP_UNITS;
    double max_units = MAX(-bounds->min_uv, bounds->max_uv) * UNORM16_MAX;
    for (uint32_t size = DEFAULT_TEXTURE_SIZE; size < texture_size && max_units < (double)(step_units >> 1) * UV_MAX;
         size *= 2)
        step_units /= 2;
    grid->uv_step = (double)step_units / UNORM16_MAX;
    grid->has_tiling_uvs = bounds->min_uv < -grid->uv_step / 2 || bounds->max_uv > 1 + grid->uv_step / 4;
    // A finer step than 1 / UNORM16_MAX requires the float32 vertex format, which `has_tiling_uvs` selects.
    double max_uv_magnitude = MAX(-bounds->min_uv, bounds->max_uv);
    for (uint32_t size = MAX_UNORM16_TEXTURE_SIZE;
         size < MIN(texture_size, MAX_FLOAT_TEXTURE_SIZE) && max_uv_magnitude < grid->uv_step / 2 * UV_MAX; size *= 2) {
        grid->uv_step /= 2;
        grid->has_tiling_uvs = true;
    }
}

// Removes the alpha or color from `attributes` if it is 255 at every vertex. Alpha is only stored with a color.
static uint32_t get_stored_attributes(const AttributeBounds* bounds, uint32_t attributes) {
    if (attributes & ATTRIBUTE_ALPHA && bounds->min_alpha < UINT8_MAX)
        return attributes | ATTRIBUTE_COLOR;
    return attributes & (bounds->min_color < UINT8_MAX ? ATTRIBUTE_UV | ATTRIBUTE_COLOR : ATTRIBUTE_UV);
}

static bool validate_uvs(const UvCounts* counts, Error* error) {
    uint64_t max_outlier_count = MAX(MAX_OUTLIER_UV_COUNT, counts->total * MAX_OUTLIER_UV_PERCENT / 100);
    if (counts->out_of_range <= MIN(max_outlier_count, counts->total / 2))
        return true;
    return set_error(error,
                     "texture coordinates must be within ±%d, but those of %" PRIu64 " of %" PRIu64
                     " vertices are not. Move the UVs closer to zero and export the mesh again.",
                     MAX_UV_MAGNITUDE, counts->out_of_range, counts->total);
}

static bool validate_bounds(double extent, const BuildDef* def, Error* error) {
    if (extent == 0)
        return set_error(error, "the mesh has no triangle with a nonzero area. Check that it was exported with faces.");
    if (extent < MIN_EXTENT || extent > MAX_EXTENT)
        return set_error(
            error, "the mesh extent must be from 1e-12 to 1e15 units, got %g. Scale it and export it again.", extent);
    double min_step = extent / (get_step_count(MAX_POSITION_BITS) - 2);
    // The message adds 1% to the minimum, so that the value is still valid after rounding to three digits.
    if (def->precision > 0 && (def->precision < min_step || def->precision > extent))
        return set_error(error, "--precision must be from %.3g to the mesh extent of %g units, got %g.",
                         min_step * 1.01, extent, def->precision);
    return true;
}

bool quantizer_init(Quantizer* quantizer, const SourceStats* stats, uint32_t attributes, const BuildDef* def,
                    Error* error) {
    AttributeBounds bounds = stats->bounds;
    if (!(attributes & ATTRIBUTE_UV)) {
        bounds.min_uv = 0;
        bounds.max_uv = 0;
    }
    double extent = get_max_extent(&bounds);
    if (!validate_bounds(extent, def, error))
        return false;
    if (attributes & ATTRIBUTE_UV && !validate_uvs(&stats->uv_counts, error))
        return false;

    bool is_automatic = def->precision == 0 && def->position_bits == 0;
    if (is_automatic && !geographic_reject_degrees(stats, error))
        return false;
    double step = choose_position_step(stats, def, extent);
    if (is_automatic && is_step_too_coarse(stats, step))
        return set_error(error,
                         "over 25%% of the triangles are smaller than the grid step of %.3g that the mesh extent of %g "
                         "units allows. Remove any outliers far from the model, build it as tiles, or accept the loss "
                         "with --position-bits 24.",
                         step, extent);

    *quantizer = (Quantizer){.header.grid.attributes = get_stored_attributes(&bounds, attributes)};
    init_position_grid(quantizer, &bounds, def, step);
    init_uv_grid(&quantizer->header.grid, &bounds, def->texture_size);
    return true;
}

static double round_to_border_step(double coordinate) {
    return floor(coordinate / BORDER_STEP + 0.5) * BORDER_STEP;
}

// The quantizer's step must be at most BORDER_STEP.
static bool is_border_aligned(const Quantizer* quantizer, const Patch* positions) {
    for (uint32_t v = 0; v < positions->vertex_count; v++)
        for (int axis = 0; axis < 3; axis++) {
            double coordinate =
                quantizer->grid_min[axis] + positions->vertices[v].position[axis] * quantizer->header.grid.step;
            if (coordinate != round_to_border_step(coordinate))
                return false;
        }
    return true;
}

void open_border_add_edge(OpenBorder* border, const Vertex* start, const Vertex* end) {
    patch_add_vertex(&border->positions, start, 0, 0);
    double length_squared = 0;
    for (int axis = 0; axis < 3; axis++)
        length_squared += pow(end->position[axis] - start->position[axis], 2);
    double length = sqrt(length_squared) * border->quantizer.header.grid.step;
    border->edge_count++;
    border->short_edge_count += length < MIN_STEPS_PER_BORDER_EDGE * BORDER_STEP;
}

bool quantizer_align_border(Quantizer* quantizer, const OpenBorder* border, const SourceStats* stats,
                            const BuildDef* def, Error* error) {
    double step = quantizer->header.grid.step;
    if (border->edge_count == 0 || (step <= BORDER_STEP && is_border_aligned(quantizer, &border->positions)))
        return true;

    AttributeBounds bounds = stats->bounds;
    for (int axis = 0; axis < 3; axis++) {
        bounds.min[axis] = fmin(bounds.min[axis], round_to_border_step(bounds.min[axis]));
        bounds.max[axis] = fmax(bounds.max[axis], round_to_border_step(bounds.max[axis]));
    }
    double extent = get_max_extent(&bounds);
    bool is_too_large = !fits_aligned_grid(extent, BORDER_STEP);
    if (is_too_large || border->short_edge_count > border->edge_count / 2)
        return set_error(error,
                         "--lock-border rounds the borders of all tiles to a step of %g units, which is too %s. Build "
                         "every tile with the same --precision, such as %.17g.",
                         BORDER_STEP, is_too_large ? "fine for a tile over 4096 units" : "coarse for this tile's edges",
                         step);

    step = fmin(step, BORDER_STEP);
    while (!fits_aligned_grid(extent, step))
        step *= 2;
    init_position_grid(quantizer, &bounds, def, step);
    quantizer->border = step < BORDER_STEP ? border : nullptr;
    return true;
}

// Rounds `position` to BORDER_STEP if it is on `border`.
static void snap_border_position(const OpenBorder* border, double position[3]) {
    uint32_t fixed_position[3];
    quantize_position(&border->quantizer, position, fixed_position);
    Vertex vertex = round_to_grid_vertex(fixed_position);
    if (patch_find_position(&border->positions, vertex.position) != NO_INDEX)
        for (int axis = 0; axis < 3; axis++)
            position[axis] = round_to_border_step(position[axis]);
}

double quantize_vertex(const Quantizer* quantizer, const SourceVertex* source, QuantizedVertex* result) {
    const QuantizationGrid* grid = &quantizer->header.grid;
    *result = (QuantizedVertex){.normal = {NO_NORMAL}};
    double position[3] = {source->position[0], source->position[1], source->position[2]};
    if (quantizer->border)
        snap_border_position(quantizer->border, position);
    quantize_position(quantizer, position, result->fixed_position);
    if (normal_is_valid(source->normal))
        normal_encode((Vec3){source->normal[0], source->normal[1], source->normal[2]}, 0, result->normal);
    if (grid->attributes & ATTRIBUTE_UV)
        for (int k = 0; k < 2; k++) {
            double steps = sanitize_uv(source->uv[k]) / grid->uv_step;
            result->uv[k] = (int32_t)(steps + copysign(0.5, steps));
        }
    if (grid->attributes & ATTRIBUTE_COLOR)
        memcpy(result->color, source->color, grid->attributes & ATTRIBUTE_ALPHA ? 4 : 3);

    double error_squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        double steps = (source->position[axis] - quantizer->grid_min[axis]) * quantizer->steps_per_unit;
        double error = steps - (result->fixed_position[axis] >> FRACTION_BITS);
        error_squared += error * error;
    }
    return error_squared;
}
