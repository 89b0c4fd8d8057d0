// An edge-function rasterizer (Pineda, 1988) that processes four cells at a time.
#include "runtime/cut/occlusion_buffer.h"

// The default and maximum numbers of cells along the longer side of the screen.
constexpr float DEFAULT_CELL_COUNT = 160;
constexpr float MAX_CELL_COUNT = 2048;

// The allowed deviation of occluders. Finer ones cost more to rasterize than their additional culling saves.
constexpr float TOLERANCE_CELLS = 3;

// Triangles are enlarged by 1 / EDGE_TOLERANCE_DIVISOR in barycentric coordinates, so that rounding cannot leave a cell
// on a shared edge outside both triangles.
constexpr float EDGE_TOLERANCE_DIVISOR = 4096;

// An inclusive range of columns and rows. It is empty if a minimum exceeds its maximum.
typedef i32x4 CellRect;

// The lanes of a `CellRect`.
enum {
    MIN_COLUMN,
    MIN_ROW,
    MAX_COLUMN,
    MAX_ROW,
};

// Rows are padded to a multiple of four cells.
static inline ptrdiff_t get_row_stride(const OcclusionBuffer* buffer) {
    return (buffer->width_cells + 3) & ~3;
}

void occlusion_buffer_set_camera(OcclusionBuffer* buffer, const Camera* camera, const OcclusionSettings* settings,
                                 float drawn_deviation_px) {
    float width_px = (float)MAX(camera->width_px, 1), height_px = (float)MAX(camera->height_px, 1);
    float longer_side_px = MAX(width_px, height_px);
    float cell_px = settings->cell_px > 0 ? settings->cell_px : longer_side_px / DEFAULT_CELL_COUNT;
    cell_px = MAX(cell_px, MAX(longer_side_px / MAX_CELL_COUNT, 1));
    buffer->frustum = frustum_create(camera, (FrustumMargins){});
    buffer->tolerance_px = MAX(TOLERANCE_CELLS * cell_px, drawn_deviation_px);
    buffer->bias = settings->bias;
    buffer->tile_cells = (int32_t)MAX(settings->tile_cells, 1);
    buffer->tile_column_count = (int32_t)ceilf(width_px / cell_px / (float)buffer->tile_cells);
    buffer->tile_row_count = (int32_t)ceilf(height_px / cell_px / (float)buffer->tile_cells);
    buffer->width_cells = buffer->tile_column_count * buffer->tile_cells;
    buffer->height_cells = buffer->tile_row_count * buffer->tile_cells;
    // The cells cover the screen exactly, so they may be slightly smaller than `cell_px`. The additional cell of margin
    // covers a gap between occluders that contains no cell center.
    float cells_per_px = MAX((float)buffer->width_cells / width_px, (float)buffer->height_cells / height_px);
    buffer->margin_cells = buffer->tolerance_px * cells_per_px + 1;
    buffer->ndc_to_cells = (f32x4){(float)buffer->width_cells / 2, (float)buffer->height_cells / 2, 0, 0};
}

void occlusion_buffer_begin_render(OcclusionBuffer* buffer) {
    ARRAY_RESIZE(buffer->cells, (size_t)get_row_stride(buffer) * buffer->height_cells);
    for (size_t i = 0; i < buffer->cells.count; i++)
        buffer->cells.items[i] = -INFINITY;
}

static inline float get_reversed_depth(const ViewFrustum* frustum, float depth) {
    bool is_perspective = frustum->eye[3] != 0;
    return is_perspective ? 1 / depth : -depth;
}

static inline f32x4 convert_clip_to_cells(const OcclusionBuffer* buffer, f32x4 clip) {
    return (clip / clip[3] + 1) * buffer->ndc_to_cells;
}

void occlusion_buffer_project_vertices(const OcclusionBuffer* buffer, const float* positions, uint32_t vertex_count,
                                       float depth_bias, RasterVertex* vertices) {
    const ViewFrustum* frustum = &buffer->frustum;
    for (size_t v = 0; v < vertex_count; v++) {
        f32x4 clip = frustum_project_point(frustum, positions + v * 3);
        RasterVertex vertex = convert_clip_to_cells(buffer, clip);
        vertex[2] = get_reversed_depth(frustum, clip[2] + depth_bias * frustum->max_scale);
        vertex[3] = clip[2] > frustum->near;
        vertices[v] = vertex;
    }
}

// A linear function of screen position: its values at four adjacent cells of a row, and its change for each cell.
typedef struct EdgeFunction {
    f32x4 values;
    float column_step, row_step;
} EdgeFunction;

// The function is positive to the left of the edge, and equals twice the area of the triangle (start, end, cell).
static inline EdgeFunction create_edge_function(RasterVertex start, RasterVertex end, f32x4 x, float y) {
    float column_step = start[1] - end[1], row_step = end[0] - start[0];
    return (EdgeFunction){(x - start[0]) * column_step + (y - start[1]) * row_step, column_step, row_step};
}

static inline void rasterize_triangle(OcclusionBuffer* buffer, RasterVertex a, RasterVertex b, RasterVertex c,
                                      float twice_area, CellRect rect) {
    int32_t first_column = rect[MIN_COLUMN] & ~3;
    f32x4 x = (float)first_column + (f32x4){0.5f, 1.5f, 2.5f, 3.5f};
    float y = (float)rect[MIN_ROW] + 0.5f;
    // The edge opposite a vertex gives that vertex's barycentric weight, multiplied by `twice_area`.
    EdgeFunction edge_ca = create_edge_function(c, a, x, y), edge_ab = create_edge_function(a, b, x, y);
    float depth_per_weight_b = (b[2] - a[2]) / twice_area, depth_per_weight_c = (c[2] - a[2]) / twice_area;
    float min_weight = -twice_area / EDGE_TOLERANCE_DIVISOR, max_weight_sum = twice_area - min_weight;
    for (int32_t row = rect[MIN_ROW]; row <= rect[MAX_ROW]; row++) {
        float* cells = buffer->cells.items + row * get_row_stride(buffer);
        f32x4 weight_b = edge_ca.values, weight_c = edge_ab.values;
        for (int32_t column = first_column; column <= rect[MAX_COLUMN]; column += 4) {
            i32x4 is_inside = (f32x4_min(weight_b, weight_c) >= min_weight) & (weight_b + weight_c <= max_weight_sum);
            f32x4 old_depth = f32x4_load(cells + column);
            f32x4 depth = a[2] + weight_b * depth_per_weight_b + weight_c * depth_per_weight_c;
            f32x4_store(cells + column, f32x4_select(is_inside, f32x4_max(old_depth, depth), old_depth));
            weight_b += 4 * edge_ca.column_step;
            weight_c += 4 * edge_ab.column_step;
        }
        edge_ca.values += edge_ca.row_step;
        edge_ab.values += edge_ab.row_step;
    }
}

// Returns the rectangle from floor(min) to floor(max), clamped to a grid of `width` by `height`.
static inline CellRect get_clamped_rect(f32x4 min, f32x4 max, int32_t width, int32_t height) {
    f32x4 rect = __builtin_shufflevector(min, max, 0, 1, 4, 5);
    f32x4 upper_limits = {(float)width, (float)height, (float)width - 1, (float)height - 1};
    rect = f32x4_min(upper_limits, f32x4_max((f32x4){0, 0, -1, -1}, rect));
    // The offset makes the values non-negative, so that truncation rounds down.
    return __builtin_convertvector(rect + 1, i32x4) - 1;
}

void occlusion_buffer_draw_triangles(OcclusionBuffer* buffer, const RasterVertex* vertices, const uint16_t* indices,
                                     uint32_t triangle_count) {
    int second_corner = buffer->frustum.is_mirrored ? 2 : 1;
    for (const uint16_t* corners = indices; corners < indices + (size_t)triangle_count * 3; corners += 3) {
        RasterVertex a = vertices[corners[0]];
        RasterVertex b = vertices[corners[second_corner]];
        RasterVertex c = vertices[corners[3 - second_corner]];
        f32x4 edge_ab = b - a, edge_ac = c - a;
        f32x4 min = f32x4_min(a, f32x4_min(b, c)), max = f32x4_max(a, f32x4_max(b, c));
        float twice_area = edge_ab[0] * edge_ac[1] - edge_ab[1] * edge_ac[0];
        CellRect rect = get_clamped_rect(min + 0.5f, max - 0.5f, buffer->width_cells, buffer->height_cells);
        // A triangle that crosses the near plane is skipped, which is conservative. `&` keeps this to one branch.
        bool is_beyond_near_plane = min[3] > 0;
        if ((twice_area > 0) & is_beyond_near_plane & (rect[MIN_COLUMN] <= rect[MAX_COLUMN]) &
            (rect[MIN_ROW] <= rect[MAX_ROW]))
            rasterize_triangle(buffer, a, b, c, twice_area, rect);
    }
}

void occlusion_buffer_end_render(OcclusionBuffer* buffer) {
    ptrdiff_t tile_cells = buffer->tile_cells, stride = get_row_stride(buffer);
    ARRAY_RESIZE(buffer->tiles, (size_t)buffer->tile_column_count * buffer->tile_row_count);
    float* tile = buffer->tiles.items;
    const float* cells_end = buffer->cells.items + buffer->cells.count;
    for (float* row = buffer->cells.items; row < cells_end; row += tile_cells * stride) {
        // Reduces each column of this row of tiles into its first cell, and then each tile's columns into the tile.
        for (ptrdiff_t offset = stride; offset < tile_cells * stride; offset += stride)
            for (ptrdiff_t column = 0; column < stride; column += 4)
                f32x4_store(row + column, f32x4_min(f32x4_load(row + column), f32x4_load(row + offset + column)));
        for (const float* columns = row; columns < row + buffer->width_cells; columns += tile_cells) {
            float min_depth = columns[0];
            for (ptrdiff_t column = 1; column < tile_cells; column++)
                min_depth = MIN(min_depth, columns[column]);
            *tile++ = min_depth;
        }
    }
    ARRAY_FREE(buffer->cells);
}

bool occlusion_buffer_is_occluded(const OcclusionBuffer* buffer, const Box* box) {
    const ViewFrustum* frustum = &buffer->frustum;
    f32x4 center = frustum_project_point(frustum, box->center), half_axes[3];
    float nearest_depth = center[2];
    for (int axis = 0; axis < 3; axis++) {
        half_axes[axis] = frustum->to_screen[axis] * box->half_size[axis];
        nearest_depth -= fabsf(half_axes[axis][2]);
    }
    nearest_depth -= fabsf(nearest_depth) * buffer->bias;
    if (!(nearest_depth > frustum->near))
        return false;

    f32x4 min = f32x4_splat(INFINITY), max = -min;
    for (int corner = 0; corner < 8; corner++) {
        f32x4 clip = center + (corner & 1 ? half_axes[0] : -half_axes[0]);
        clip += corner & 2 ? half_axes[1] : -half_axes[1];
        clip += corner & 4 ? half_axes[2] : -half_axes[2];
        f32x4 position = convert_clip_to_cells(buffer, clip);
        min = f32x4_min(min, position);
        max = f32x4_max(max, position);
    }
    float tile_cells = (float)buffer->tile_cells;
    CellRect rect =
        get_clamped_rect((min - buffer->margin_cells) / tile_cells, (max + buffer->margin_cells) / tile_cells,
                         buffer->tile_column_count, buffer->tile_row_count);
    float reversed_depth = get_reversed_depth(frustum, nearest_depth);
    for (ptrdiff_t row = rect[MIN_ROW]; row <= rect[MAX_ROW]; row++)
        for (ptrdiff_t column = rect[MIN_COLUMN]; column <= rect[MAX_COLUMN]; column++)
            if (buffer->tiles.items[row * buffer->tile_column_count + column] <= reversed_depth)
                return false;
    return rect[MIN_COLUMN] <= rect[MAX_COLUMN] && rect[MIN_ROW] <= rect[MAX_ROW];
}

void occlusion_buffer_destroy(OcclusionBuffer* buffer) {
    free(buffer->cells.items);
    free(buffer->tiles.items);
}
