#include "lod/atlas_baker.h"

#include "base/parallel.h"

// An atlas texel is supersampled on a square grid with up to this many samples along each axis.
constexpr int MAX_SAMPLES_PER_AXIS = 4;
// The target distance between samples, in source texels. Samples read mip level 0 or 1, because coarser levels mix the
// source's UV islands.
constexpr int SAMPLE_SPACING_TEXELS = 4;
constexpr uint8_t UNUSED_TEXEL_GRAY = 128;
// Texels up to this far outside a chart show the surface that continues beyond its edge, for bilinear filtering.
constexpr float FRINGE_TEXELS = 1;
// In squared texels. Below this doubled area, rounding dominates a triangle's barycentric coordinates.
constexpr float MIN_DOUBLED_AREA = 1e-3f;
// Rays follow a vertex's smooth normal only if it is within this angle of the triangle's normal.
constexpr float MIN_RAY_COSINE = 0.5f;

// The triangle that a texel of a chart's rectangle is baked from.
typedef struct TexelOwner {
    uint32_t first_corner; // An offset into `Atlas.indices`, or NO_INDEX.
    float edge_distance;   // The signed distance in texels from the triangle's nearest edge, positive inside.
} TexelOwner;

typedef struct BakeThreadState {
    Sampler* sampler;
    ARRAY(TexelOwner) owners;
    IndexArray filled_texels; // Indices into `owners`. It is also the queue of `fill_gutter`.
    SurfacePoint last_hit;    // The hint for the next nearest-triangle query.
} BakeThreadState;

typedef struct AtlasBake {
    const Atlas* atlas;
    const SourceTextures* source;
    Vec3* smooth_normals; // For each position id. Rays along them leave no gaps between the level's triangles.
    float ray_half_length;
    int samples_per_axis;
    int mip_level;
    BakeThreadState* thread_states;
    Texel* image;
} AtlasBake;

// Returns the barycentric coordinates of `point`, multiplied by the triangle's doubled area.
static Vec3 evaluate_edge_functions(const TexelPoint corners[3], TexelPoint point) {
    return (Vec3){texel_get_doubled_area(corners[1], corners[2], point),
                  texel_get_doubled_area(corners[2], corners[0], point),
                  texel_get_doubled_area(corners[0], corners[1], point)};
}

// Assigns the texels in and around one triangle to it, unless they lie deeper inside another.
static void rasterize_triangle(TexelOwner* owners, const Chart* chart, const TexelPoint* coords,
                               uint32_t first_corner) {
    const TexelPoint* corners = coords + first_corner;
    if (texel_get_doubled_area(corners[0], corners[1], corners[2]) < MIN_DOUBLED_AREA)
        return;
    Aabb box = aabb_create_empty();
    float edge_lengths[3]; // Edge `k` is opposite corner `k`.
    for (int k = 0; k < 3; k++) {
        TexelPoint start = corners[(k + 1) % 3];
        TexelPoint end = corners[(k + 2) % 3];
        edge_lengths[k] = vec3_length((Vec3){start.x - end.x, start.y - end.y, 0});
        aabb_add_point(&box, (Vec3){corners[k].x, corners[k].y, 0});
    }
    for (int y = (int)(box.min.y - FRINGE_TEXELS); y <= (int)(box.max.y + FRINGE_TEXELS); y++)
        for (int x = (int)(box.min.x - FRINGE_TEXELS); x <= (int)(box.max.x + FRINGE_TEXELS); x++) {
            Vec3 areas = evaluate_edge_functions(corners, (TexelPoint){(float)x + 0.5f, (float)y + 0.5f});
            float distance = MIN(areas.x / edge_lengths[0], MIN(areas.y / edge_lengths[1], areas.z / edge_lengths[2]));
            TexelOwner* owner = &owners[y * chart->width + x];
            if (distance > owner->edge_distance)
                *owner = (TexelOwner){first_corner, distance};
        }
}

static Vec3 interpolate_vectors(const Vec3 values[3], Vec3 weights) {
    Vec3 sum = vec3_scale(values[0], weights.x);
    sum = vec3_add_scaled(sum, values[1], weights.y);
    return vec3_add_scaled(sum, values[2], weights.z);
}

// Returns barycentric coordinates that are nonnegative and sum to 1.
static Vec3 clamp_weights(Vec3 weights) {
    Vec3 clamped = {MAX(weights.x, 0), MAX(weights.y, 0), MAX(weights.z, 0)};
    float sum = clamped.x + clamped.y + clamped.z;
    return sum > 0 ? (Vec3){clamped.x / sum, clamped.y / sum, clamped.z / sum} : (Vec3){1, 0, 0};
}

static SurfacePoint find_nearest_point(const TriangleBvh* bvh, Vec3 point, uint32_t hint) {
    uint32_t triangle = triangle_bvh_find_nearest(bvh, point, hint).triangle;
    Vec3 a = triangle_bvh_get_corner(bvh, triangle, 0);
    Vec3 b = triangle_bvh_get_corner(bvh, triangle, 1);
    Vec3 c = triangle_bvh_get_corner(bvh, triangle, 2);
    Vec3 normal = vec3_normalize(triangle_get_area_normal(a, b, c));
    Vec3 areas = {vec3_dot(triangle_get_area_normal(point, b, c), normal),
                  vec3_dot(triangle_get_area_normal(a, point, c), normal),
                  vec3_dot(triangle_get_area_normal(a, b, point), normal)};
    return (SurfacePoint){triangle, clamp_weights(areas)};
}

// The samples are averaged as squares, which approximates linear light.
static Texel bake_texel(const AtlasBake* atlas_bake, BakeThreadState* state, uint32_t first_corner, int x, int y) {
    const LodMesh* mesh = atlas_bake->source->mesh;
    const uint32_t* corners = atlas_bake->atlas->indices.items + first_corner;
    const TexelPoint* coords = atlas_bake->atlas->chart_coords + first_corner;
    Vec3 origin = mesh->positions[corners[0]];
    Vec3 face_normal = vec3_normalize(lod_mesh_get_triangle_normal(mesh, corners));
    Vec3 offsets[3];
    Vec3 normals[3];
    for (int k = 0; k < 3; k++) {
        Vec3 smooth_normal = atlas_bake->smooth_normals[mesh->position_remap[corners[k]]];
        offsets[k] = vec3_sub(mesh->positions[corners[k]], origin);
        normals[k] = vec3_dot(smooth_normal, face_normal) > MIN_RAY_COSINE ? smooth_normal : face_normal;
    }

    float inverse_area = 1 / texel_get_doubled_area(coords[0], coords[1], coords[2]);
    float samples_per_axis = (float)atlas_bake->samples_per_axis;
    float square_sums[3] = {};
    for (int row = 0; row < atlas_bake->samples_per_axis; row++)
        for (int column = 0; column < atlas_bake->samples_per_axis; column++) {
            TexelPoint sample = {(float)x + ((float)column + 0.5f) / samples_per_axis,
                                 (float)y + ((float)row + 0.5f) / samples_per_axis};
            Vec3 weights = vec3_scale(evaluate_edge_functions(coords, sample), inverse_area);
            Vec3 point = vec3_add(origin, interpolate_vectors(offsets, weights));
            Vec3 normal = vec3_normalize(interpolate_vectors(normals, clamp_weights(weights)));
            Vec3 half_ray = vec3_scale(normal, atlas_bake->ray_half_length);
            if (!ray_cast_segment(&mesh->bvh, vec3_add(point, half_ray), vec3_sub(point, half_ray), &state->last_hit))
                state->last_hit = find_nearest_point(&mesh->bvh, point, state->last_hit.triangle);
            float color[3];
            source_textures_sample_color(atlas_bake->source, state->sampler, state->last_hit, atlas_bake->mip_level,
                                         color);
            for (int k = 0; k < 3; k++)
                square_sums[k] += color[k] * color[k];
        }
    Texel texel;
    for (int k = 0; k < 3; k++) {
        float rms = sqrtf(square_sums[k]) / samples_per_axis;
        texel.color[k] = (uint8_t)MIN(rms * UINT8_MAX + 0.5f, UINT8_MAX);
    }
    return texel;
}

// `x` and `y` are relative to the rectangle of `chart`.
static Texel* get_chart_texel(const AtlasBake* atlas_bake, const Chart* chart, int x, int y) {
    return atlas_bake->image + (size_t)(chart->top + y) * (size_t)atlas_bake->atlas->width + chart->left + x;
}

// Gives the rest of the rectangle the color of the nearest baked texel, with a breadth-first flood fill.
static void fill_gutter(const AtlasBake* atlas_bake, BakeThreadState* state, const Chart* chart) {
    for (size_t i = 0; i < state->filled_texels.count; i++) {
        int x = (int)state->filled_texels.items[i] % chart->width;
        int y = (int)state->filled_texels.items[i] / chart->width;
        const int neighbors[4][2] = {{MAX(x - 1, 0), y},
                                     {MIN(x + 1, chart->width - 1), y},
                                     {x, MAX(y - 1, 0)},
                                     {x, MIN(y + 1, chart->height - 1)}};
        for (int k = 0; k < 4; k++) {
            int neighbor_x = neighbors[k][0];
            int neighbor_y = neighbors[k][1];
            uint32_t neighbor = (uint32_t)(neighbor_y * chart->width + neighbor_x);
            if (state->owners.items[neighbor].first_corner != NO_INDEX)
                continue;
            state->owners.items[neighbor].first_corner = 0; // Any owner marks the texel as filled.
            *get_chart_texel(atlas_bake, chart, neighbor_x, neighbor_y) = *get_chart_texel(atlas_bake, chart, x, y);
            ARRAY_PUSH(state->filled_texels, neighbor);
        }
    }
}

static void bake_chart(void* user_data, size_t chart_index, int thread_index) {
    const AtlasBake* atlas_bake = user_data;
    const Chart* chart = &atlas_bake->atlas->charts.items[chart_index];
    BakeThreadState* state = &atlas_bake->thread_states[thread_index];
    // The hint breaks ties between equally near triangles, so it must not depend on the thread's previous chart.
    state->last_hit.triangle = 0;
    state->filled_texels.count = 0;
    ARRAY_RESIZE(state->owners, (size_t)chart->width * (size_t)chart->height);
    TexelOwner* owners = state->owners.items;
    for (size_t i = 0; i < state->owners.count; i++)
        owners[i] = (TexelOwner){NO_INDEX, -FRINGE_TEXELS};
    for (size_t corner = chart->first_corner; corner < chart->end_corner; corner += 3)
        rasterize_triangle(owners, chart, atlas_bake->atlas->chart_coords, (uint32_t)corner);
    for (uint32_t i = 0; i < state->owners.count; i++) {
        if (owners[i].first_corner == NO_INDEX)
            continue;
        int x = (int)i % chart->width;
        int y = (int)i / chart->width;
        *get_chart_texel(atlas_bake, chart, x, y) = bake_texel(atlas_bake, state, owners[i].first_corner, x, y);
        ARRAY_PUSH(state->filled_texels, i);
    }
    fill_gutter(atlas_bake, state, chart);
}

// Returns the area-weighted normal of `level` for each position id.
static Vec3* compute_smooth_normals(const LodMesh* mesh, const IndexArray* level) {
    Vec3* normals = ALLOCATE_ZEROED(Vec3, mesh->vertex_count);
    for (size_t i = 0; i < level->count; i++) {
        Vec3* normal = &normals[mesh->position_remap[level->items[i]]];
        *normal = vec3_add(*normal, lod_mesh_get_triangle_normal(mesh, level->items + i / 3 * 3));
    }
    for (size_t i = 0; i < level->count; i++) {
        Vec3* normal = &normals[mesh->position_remap[level->items[i]]];
        *normal = vec3_normalize(*normal);
    }
    return normals;
}

Texel* atlas_bake_image(const Atlas* atlas, SourceTextures* source, float texel_size, float max_distance,
                        int thread_count) {
    size_t texel_count = (size_t)atlas->width * (size_t)atlas->height;
    float texel_size_ratio = texel_size / source->texel_size;
    float samples_per_axis = MIN(ceilf(texel_size_ratio / SAMPLE_SPACING_TEXELS), MAX_SAMPLES_PER_AXIS);
    AtlasBake atlas_bake = {
        .atlas = atlas,
        .source = source,
        .smooth_normals = compute_smooth_normals(source->mesh, &atlas->indices),
        .ray_half_length = max_distance + texel_size,
        .samples_per_axis = (int)samples_per_axis,
        .mip_level = texel_size_ratio / samples_per_axis >= 2 ? 1 : 0,
        .thread_states = ALLOCATE_ZEROED(BakeThreadState, (size_t)thread_count),
        .image = ALLOCATE(Texel, texel_count),
    };
    memset(atlas_bake.image, UNUSED_TEXEL_GRAY, texel_count * sizeof(Texel));
    for (int i = 0; i < thread_count; i++)
        atlas_bake.thread_states[i].sampler = sampler_create(&source->textures.read_errno);
    parallel_for(thread_count, atlas->charts.count, bake_chart, &atlas_bake);
    for (int i = 0; i < thread_count; i++) {
        BakeThreadState* state = &atlas_bake.thread_states[i];
        sampler_destroy(state->sampler);
        free(state->owners.items);
        free(state->filled_texels.items);
    }
    free(atlas_bake.thread_states);
    free(atlas_bake.smooth_normals);
    return atlas_bake.image;
}
