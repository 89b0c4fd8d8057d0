// Projects each drawn triangle, selects its mip level as a GPU would, and adds its screen area to the tiles under it.
// A triangle that spans several levels or many tiles is bisected until its pieces do not.
#include "texture_feedback/feedback.h"

#include <float.h>

/// A slice ends after this many quads, or once the hash table has this many entries.
constexpr uint32_t MAX_SLICE_QUAD_COUNT = 512;
constexpr uint32_t MAX_SLICE_REQUEST_COUNT = TILE_REQUEST_CAPACITY / 4;

constexpr int MAX_BISECTION_DEPTH = 24;

/// A cluster of small triangles is sampled with about one triangle for this many pixels, and at least every eighth.
constexpr float PIXELS_PER_SAMPLE = 16;
constexpr uint32_t MAX_SAMPLE_STRIDE = 8;

/// Tiles are requested up to this distance from the screen's center, in normalized device coordinates.
constexpr float GUARD_BAND_NDC = 1.06f;

/// Multiplies the squared footprint by (2^0.25)^2. A level is thus not requested for the last quarter of its range,
/// where trilinear filtering gives it little weight.
constexpr float SQUARED_FOOTPRINT_BIAS = 1.414f;

/// A triangle above this area is bisected if the clip w of its corners differs by more than this ratio.
constexpr float MAX_AFFINE_AREA_PX = 256;
constexpr float MAX_AFFINE_W_RATIO = 1.25f;

/// A triangle above this area is bisected if it spans more than this many texels of its level.
constexpr float MIN_BISECTED_AREA_PX = 1;
constexpr uint32_t MAX_SPAN_TEXELS = TILE_SIZE_TEXELS / 4;

/// 2^32 divided by the golden ratio, for multiplicative hashing.
constexpr uint32_t HASH_MULTIPLIER = 0x9e3779b1u;

typedef struct Corner {
    f32x4 clip;
    float x, y; ///< in texels from the image's top left corner
} Corner;

/// A displacement on screen in pixels, or in an image in texels.
typedef struct Offset2D {
    float x, y;
} Offset2D;

typedef struct FeedbackPass {
    TileRequest* requests;
    uint32_t request_count;
    f32x4 model_to_clip[4]; ///< matrix columns
    float half_width_px, half_height_px;
    float pixels_per_unit; ///< at w = 1
    bool ignores_orientation;
    const TileMap* map;  ///< the current cluster's
    float sample_weight; ///< the number of triangles that each sampled triangle represents
} FeedbackPass;

static inline float min3(float a, float b, float c) {
    return MIN(a, MIN(b, c));
}

static inline float max3(float a, float b, float c) {
    return MAX(a, MAX(b, c));
}

// The table uses linear probing, so one slot always stays empty. A new key is dropped if only that slot is left.
static void add_request(FeedbackPass* pass, uint32_t key, float pixel_count) {
    TileRequest* requests = pass->requests;
    uint32_t slot = (key * HASH_MULTIPLIER >> 16) % TILE_REQUEST_CAPACITY;
    while (requests[slot].key != 0 && requests[slot].key != key)
        slot = (slot + 1) % TILE_REQUEST_CAPACITY;
    if (requests[slot].key == 0) {
        if (pass->request_count == TILE_REQUEST_CAPACITY - 1)
            return;
        requests[slot].key = key;
        pass->request_count++;
    }
    requests[slot].pixel_count += pixel_count;
}

// Returns the column or row of the tile that contains `texel`, after clamping that to the image.
static inline uint32_t get_tile_coordinate(float texel, float image_start, float image_size, uint32_t level) {
    return (uint32_t)(image_start + MIN(MAX(texel, 0), image_size - 1)) / TILE_SIZE_TEXELS >> level;
}

// Divides `area_px` equally among the tiles under the triangle's bounding box, which spans at most 2 x 2 tiles.
static void request_tiles(FeedbackPass* pass, const Corner* a, const Corner* b, const Corner* c, uint32_t level,
                          float area_px) {
    const TileMap* map = pass->map;
    uint32_t left = get_tile_coordinate(min3(a->x, b->x, c->x), map->left, map->width, level);
    uint32_t right = get_tile_coordinate(max3(a->x, b->x, c->x), map->left, map->width, level);
    uint32_t top = get_tile_coordinate(min3(a->y, b->y, c->y), map->top, map->height, level);
    uint32_t bottom = get_tile_coordinate(max3(a->y, b->y, c->y), map->top, map->height, level);
    uint32_t column_count = right > left ? 2 : 1;
    uint32_t row_count = bottom > top ? 2 : 1;
    float pixels_per_tile = area_px * pass->sample_weight / (float)(column_count * row_count);
    for (uint32_t row = top; row < top + row_count; row++)
        for (uint32_t column = left; column < left + column_count; column++)
            add_request(pass, tile_key_pack(level, row, column), pixels_per_tile);
}

// Returns a bit for each side of the guard band that the point is outside of, and a fifth if it is behind the eye.
static inline uint32_t get_outcode(f32x4 clip) {
    f32x4 xy = __builtin_shufflevector(clip, clip, 0, 1, 0, 1);
    f32x4 outward = __builtin_shufflevector(xy, -xy, 0, 1, 4, 5);
    return i32x4_bitmask(outward > clip[3] * GUARD_BAND_NDC) | (uint32_t)(clip[3] <= 0) << 4;
}

// Rotates the triangle with edges `ab` and `ac` into the xy plane, with `ab` along x.
static inline void rotate_into_screen_plane(f32x4* ab, f32x4* ac) {
    float ab_length = MAX(sqrtf(f32x4_dot3(*ab, *ab)), FLT_MIN);
    f32x4 normal = f32x4_cross(*ab, *ac);
    *ac = (f32x4){f32x4_dot3(*ab, *ac), sqrtf(f32x4_dot3(normal, normal))} / ab_length;
    *ab = (f32x4){ab_length};
}

// Returns floor(log2(footprint)), but at least 0. It reads the float's exponent, since this module has no libm.
static inline uint32_t get_mip_level(float squared_footprint) {
    uint32_t bits;
    memcpy(&bits, &squared_footprint, sizeof bits);
    int exponent = (int)(bits >> (FLT_MANT_DIG - 1) & 0xff) - (FLT_MAX_EXP - 1);
    return (uint32_t)MAX(exponent, 0) / 2;
}

// Returns the extent along one axis of a triangle whose corners are at 0, `b` and `c`.
static inline float get_span(float b, float c) {
    return max3(fabsf(b), fabsf(c), fabsf(b - c));
}

// Requests the triangle's tiles. Returns false instead if one mip level and 2 x 2 tiles do not cover it.
static bool try_request_triangle(FeedbackPass* pass, const Corner* a, const Corner* b, const Corner* c) {
    float min_w = min3(a->clip[3], b->clip[3], c->clip[3]);
    if (!(min_w > 0))
        return false;
    f32x4 a_ndc = a->clip / a->clip[3];
    f32x4 ab_ndc = b->clip / b->clip[3] - a_ndc;
    f32x4 ac_ndc = c->clip / c->clip[3] - a_ndc;
    if (pass->ignores_orientation)
        rotate_into_screen_plane(&ab_ndc, &ac_ndc);
    Offset2D ab_px = {ab_ndc[0] * pass->half_width_px, ab_ndc[1] * pass->half_height_px};
    Offset2D ac_px = {ac_ndc[0] * pass->half_width_px, ac_ndc[1] * pass->half_height_px};
    float twice_area_px = fabsf(ab_px.x * ac_px.y - ab_px.y * ac_px.x);
    float max_w = max3(a->clip[3], b->clip[3], c->clip[3]);
    if (twice_area_px > 2 * MAX_AFFINE_AREA_PX && max_w > MAX_AFFINE_W_RATIO * min_w)
        return false;

    // By Cramer's rule, these are the derivatives of the texel position along screen x and y, times twice the area.
    Offset2D ab_texels = {b->x - a->x, b->y - a->y};
    Offset2D ac_texels = {c->x - a->x, c->y - a->y};
    Offset2D ddx = {ab_texels.x * ac_px.y - ac_texels.x * ab_px.y, ab_texels.y * ac_px.y - ac_texels.y * ab_px.y};
    Offset2D ddy = {ac_texels.x * ab_px.x - ab_texels.x * ac_px.x, ac_texels.y * ab_px.x - ab_texels.y * ac_px.x};
    float squared_footprint = MAX(ddx.x * ddx.x + ddx.y * ddx.y, ddy.x * ddy.x + ddy.y * ddy.y) /
                              (twice_area_px * twice_area_px) * SQUARED_FOOTPRINT_BIAS;
    uint32_t level = MIN(get_mip_level(squared_footprint), (uint32_t)pass->map->coarsest_level);

    float span_texels = MAX(get_span(ab_texels.x, ac_texels.x), get_span(ab_texels.y, ac_texels.y));
    if (span_texels > (float)(MAX_SPAN_TEXELS << level) && twice_area_px > 2 * MIN_BISECTED_AREA_PX)
        return false;
    // Where texels are magnified, a piece can extend far beyond the screen, so its area is limited to a quarter of it.
    request_tiles(pass, a, b, c, level, MIN(twice_area_px / 2, pass->half_width_px * pass->half_height_px));
    return true;
}

static inline float get_squared_clip_distance(const Corner* a, const Corner* b) {
    f32x4 edge = a->clip - b->clip;
    return edge[0] * edge[0] + edge[1] * edge[1] + edge[2] * edge[2] + edge[3] * edge[3];
}

// Bisects the longest edge in clip space until each piece can be requested, or is outside the guard band.
static void measure_triangle(FeedbackPass* pass, const Corner* a, const Corner* b, const Corner* c, int depth) {
    if (get_outcode(a->clip) & get_outcode(b->clip) & get_outcode(c->clip))
        return;
    if (try_request_triangle(pass, a, b, c) || depth == MAX_BISECTION_DEPTH)
        return;

    float ab = get_squared_clip_distance(a, b);
    float bc = get_squared_clip_distance(b, c);
    float ca = get_squared_clip_distance(c, a);
    float longest = max3(ab, bc, ca);
    if (!(longest > 0 && longest < INFINITY))
        return;
    size_t edge_index = 2;
    if (ab == longest)
        edge_index = 0;
    else if (bc == longest)
        edge_index = 1;
    const Corner* corners[] = {a, b, c, a, b};
    const Corner* start = corners[edge_index];
    const Corner* end = corners[edge_index + 1];
    const Corner* apex = corners[edge_index + 2];
    Corner midpoint = {(start->clip + end->clip) / 2, (start->x + end->x) / 2, (start->y + end->y) / 2};
    measure_triangle(pass, start, &midpoint, apex, depth + 1);
    measure_triangle(pass, &midpoint, end, apex, depth + 1);
}

static inline f32x4 project_point(const FeedbackPass* pass, float x, float y, float z) {
    const f32x4* columns = pass->model_to_clip;
    return columns[0] * x + columns[1] * y + columns[2] * z + columns[3];
}

static Corner load_corner(const FeedbackPass* pass, const DecodedPage* page, bool has_float_uvs, size_t vertex_index) {
    const float* position = (const float*)decoded_page_get_section(page, page->positions_offset) + vertex_index * 3;
    const void* uvs = decoded_page_get_section(page, page->uvs_offset);
    float uv[2];
    for (size_t axis = 0; axis < 2; axis++) {
        size_t index = vertex_index * 2 + axis;
        uv[axis] = has_float_uvs ? ((const float*)uvs)[index] : (float)((const uint16_t*)uvs)[index] / UINT16_MAX;
    }
    const TileMap* map = pass->map;
    return (Corner){
        .clip = project_point(pass, position[0], position[1], position[2]),
        .x = map->uv_to_x[0] * uv[0] + map->uv_to_x[1] * uv[1] + map->uv_to_x[2],
        .y = map->uv_to_y[0] * uv[0] + map->uv_to_y[1] * uv[1] + map->uv_to_y[2],
    };
}

// Returns n, such that every nth triangle of the cluster is measured. Its area is estimated as its squared radius.
static uint32_t get_sample_stride(const FeedbackPass* pass, const ClusterQuad* bounds, const DrawnCluster* cluster) {
    uint32_t lane = cluster->next_lane - 1;
    uint32_t triangle_count = cluster->record->triangle_count;
    float w = project_point(pass, bounds->center[0][lane], bounds->center[1][lane], bounds->center[2][lane])[3];
    float inverse_radius_px = w / (bounds->radius[lane] * pass->pixels_per_unit);
    float stride = (float)triangle_count * inverse_radius_px * inverse_radius_px * PIXELS_PER_SAMPLE;
    return (uint32_t)MIN(MAX(stride, 1), (float)MIN(MAX_SAMPLE_STRIDE, triangle_count));
}

static void measure_quad(FeedbackPass* pass, const Graph* graph, const CutQuad* quad, const TileMap* maps) {
    const DecodedPage* page = graph->nodes.items[quad->node_index].page;
    bool has_float_uvs = graph->header.grid.has_tiling_uvs;
    for (DrawnCluster cluster = {}; cut_quad_next_cluster(quad, page, &cluster);) {
        pass->map = &maps[cluster.record->material_index];
        if (pass->map->width == 0)
            continue;
        uint32_t stride = get_sample_stride(pass, cut_quad_get_bounds(graph, quad), &cluster);
        pass->sample_weight = (float)stride;
        for (size_t triangle = stride / 2; triangle < cluster.record->triangle_count; triangle += stride) {
            Corner corners[3];
            for (size_t k = 0; k < 3; k++)
                corners[k] = load_corner(pass, page, has_float_uvs, cluster.indices[triangle * 3 + k]);
            measure_triangle(pass, &corners[0], &corners[1], &corners[2], 0);
        }
    }
}

static void set_camera(FeedbackPass* pass, const Camera* camera, float image_scale) {
    for (int column = 0; column < 4; column++)
        for (int row = 0; row < 4; row++) {
            double sum = 0;
            for (int k = 0; k < 4; k++)
                sum += camera->projection[k * 4 + row] * camera->model_view[column * 4 + k];
            pass->model_to_clip[column][row] = (float)sum;
        }
    pass->half_width_px = (float)camera->width_px / 2 * image_scale;
    pass->half_height_px = (float)camera->height_px / 2 * image_scale;
    const f32x4* columns = pass->model_to_clip;
    f32x4 row_lengths = f32x4_sqrt(columns[0] * columns[0] + columns[1] * columns[1] + columns[2] * columns[2]);
    pass->pixels_per_unit = row_lengths[1] * pass->half_height_px;
}

uint32_t feedback_measure_slice(TileFeedback* feedback, const View* view, uint32_t first_quad_index,
                                float magnification) {
    const Graph* graph = &view->asset->graph;
    memset(feedback->requests, 0, sizeof feedback->requests);
    if (!(graph->header.grid.attributes & ATTRIBUTE_UV))
        return 0;

    FeedbackPass pass = {.requests = feedback->requests, .ignores_orientation = magnification > 0};
    set_camera(&pass, &view->def.camera, magnification > 0 ? magnification : 1);
    uint32_t quad_count = (uint32_t)view->cut.quads.count;
    uint32_t slice_end = MIN(quad_count, first_quad_index + MAX_SLICE_QUAD_COUNT);
    uint32_t quad_index = first_quad_index;
    for (; quad_index < slice_end && pass.request_count < MAX_SLICE_REQUEST_COUNT; quad_index++)
        measure_quad(&pass, graph, &view->cut.quads.items[quad_index], feedback->maps);
    return quad_index < quad_count ? quad_index : 0;
}

uint32_t feedback_get_version(const View* view) {
    const uint8_t* camera_bytes = (const uint8_t*)&view->def.camera;
    uint32_t hash = view->index_rebuild_count;
    for (size_t offset = 0; offset < sizeof(Camera); offset += sizeof hash) {
        uint32_t word;
        memcpy(&word, camera_bytes + offset, sizeof word);
        uint32_t rotated_hash = hash << 13 | hash >> 19;
        hash = (rotated_hash ^ word) * HASH_MULTIPLIER;
    }
    return hash;
}
