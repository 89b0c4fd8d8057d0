// The vertex colors are the area-weighted least-squares fit of a piecewise linear function to the map. That is sharper
// than an average around each vertex, and unlike a point sample at the vertex it does not alias.
//
// The fit solves M c = b for each channel. M is the mass matrix of the barycentric basis functions, and b has the
// integral of each basis function times the map.
#include "builder/bake/bake.h"

#include "texture/sampler.h"

#include <math.h>
#include <string.h>

// A triangle is sampled on a regular subdivision with this many rows.
constexpr int MIN_SAMPLE_ROWS = 2;
constexpr int MAX_SAMPLE_ROWS = 6;

// Each iteration sharpens the colors. A few give most of the benefit, without the ringing of the exact solution.
constexpr int JACOBI_ITERATION_COUNT = 2;

// Baked colors are quantized to multiples of 4, which is invisible on a triangle two pixels wide.
constexpr uint8_t BAKED_COLOR_SHIFT = 2;

// If more than this fraction of the positions is on UV seams, the duplicated vertices cost more bytes and triangles
// than the map is worth.
constexpr float MAX_SEAM_FRACTION = 0.5f;

// The fraction of a triangle's size that counts as error, for each 8-bit step of standard deviation of its colors.
constexpr float BLUR_PER_COLOR_STEP = 0.02f;

// One row of M c = b.
typedef struct ColorFit {
    float lumped_mass;     // the sum of the row of M: a third of the area of the adjacent triangles
    float target[3];       // b
    float mass_product[3]; // M c, accumulated during an iteration
    float color[3];        // c
    bool is_free;          // false if the position was baked at an earlier level, and keeps its color
} ColorFit;

struct Baker {
    const Textures* textures;
    Sampler* sampler;
    double uv_step;
    bool has_bakeable_material;
    IndexArray fit_indices;  // for each vertex, the first vertex with the same position and the same baked material
    ARRAY(ColorFit) fits;    // indexed by `fit_indices`
    IndexArray vertex_remap; // from the input patch to the baked patch
};

static const MaterialBakeInfo* get_material(const Baker* baker, const Patch* patch, uint32_t vertex) {
    return &baker->textures->materials[patch->materials[vertex]];
}

// `vertex` must be the first one at its position.
static bool is_on_uv_seam(const Patch* patch, uint32_t vertex) {
    for (uint32_t wedge = patch->next_wedge[vertex]; wedge != NO_INDEX; wedge = patch->next_wedge[wedge])
        if (memcmp(patch->vertices[wedge].uv, patch->vertices[vertex].uv, sizeof(int32_t[2])) != 0)
            return true;
    return false;
}

BakeRequirement baker_get_requirement(const Baker* baker, const Patch* patch) {
    if (!baker->has_bakeable_material)
        return BAKE_IMPOSSIBLE;
    for (size_t triangle = 0; triangle < patch_get_triangle_count(patch); triangle++) {
        uint16_t material_index = patch_get_triangle_material(patch, triangle);
        if (baker->textures->materials[material_index].baked_material == material_index)
            return BAKE_REQUIRED;
    }
    uint32_t position_count = 0, seam_count = 0;
    bool can_bake = false;
    for (uint32_t vertex = 0; vertex < patch->vertex_count; vertex++) {
        const MaterialBakeInfo* material = get_material(baker, patch, vertex);
        bool has_bakeable_map = material->baked_material != NOT_BAKED && material->map_index != NO_MAP;
        can_bake |= has_bakeable_map;
        if (patch->position_remap[vertex] != vertex)
            continue;
        position_count++;
        seam_count += has_bakeable_map && is_on_uv_seam(patch, vertex);
    }
    if (!can_bake)
        return BAKE_IMPOSSIBLE;
    return (float)seam_count > MAX_SEAM_FRACTION * (float)position_count ? BAKE_REQUIRED : BAKE_OPTIONAL;
}

static void initialize_fits(Baker* baker, const Patch* patch) {
    ARRAY_RESIZE(baker->fit_indices, patch->vertex_count);
    ARRAY_RESIZE(baker->fits, patch->vertex_count);
    for (uint32_t vertex = 0; vertex < patch->vertex_count; vertex++) {
        const uint8_t* color = patch->vertices[vertex].color;
        baker->fits.items[vertex] = (ColorFit){.color = {color[0], color[1], color[2]}};
    }
    for (uint32_t vertex = 0; vertex < patch->vertex_count; vertex++) {
        const MaterialBakeInfo* material = get_material(baker, patch, vertex);
        uint32_t fit_index = patch->position_remap[vertex];
        while (get_material(baker, patch, fit_index)->baked_material != material->baked_material)
            fit_index = patch->next_wedge[fit_index];
        baker->fit_indices.items[vertex] = fit_index;
        if (material->map_index != NO_MAP ||
            memcmp(patch->vertices[fit_index].color, patch->vertices[vertex].color, 3) != 0)
            baker->fits.items[fit_index].is_free = true;
    }
}

// Returns the area in square grid steps, but at least 1/2.
static float get_triangle_area(const Patch* patch, size_t triangle) {
    return MAX(vec3_length(patch_get_triangle_normal(patch, triangle)), 1) / 2;
}

typedef struct SampledTriangle {
    const Pyramid* pyramid; // null if the triangle is already baked
    int row_count, mip_level;
    TexelPoint corners[3];
    const uint8_t* vertex_colors[3];
} SampledTriangle;

// The mip level's texel spacing is at most half of the sample spacing, so that few samples filter texels from outside
// the triangle's UV island.
static SampledTriangle prepare_triangle(const Baker* baker, const Patch* patch, const uint32_t vertex_indices[3]) {
    const MaterialBakeInfo* material = get_material(baker, patch, vertex_indices[0]);
    SampledTriangle triangle = {.row_count = MIN_SAMPLE_ROWS};
    for (int i = 0; i < 3; i++)
        triangle.vertex_colors[i] = patch->vertices[vertex_indices[i]].color;
    if (material->map_index == NO_MAP)
        return triangle;
    TexelPoint* corners = triangle.corners;
    textures_transform_triangle(baker->textures, patch, vertex_indices, baker->uv_step, corners);
    float size_texels = sqrtf(fabsf(texel_get_doubled_area(corners[0], corners[1], corners[2])));
    triangle.pyramid = &baker->textures->maps[material->map_index].pyramid;
    triangle.row_count = (int)MIN(size_texels / 2 + MIN_SAMPLE_ROWS, (float)MAX_SAMPLE_ROWS);
    float max_texel_spacing = MAX(size_texels / (float)triangle.row_count / 2, 1);
    triangle.mip_level = MIN(ilogbf(max_texel_spacing), triangle.pyramid->level_count - 1);
    return triangle;
}

// Computes the vertex color times the map at barycentric `weights`. sRGB is close to a power law, so the product of two
// sRGB values approximates the encoded product of their linear values.
static void sample_color(Sampler* sampler, const SampledTriangle* triangle, const float weights[3], float color[3]) {
    for (int channel = 0; channel < 3; channel++) {
        color[channel] = 0;
        for (int corner = 0; corner < 3; corner++)
            color[channel] += weights[corner] * (float)triangle->vertex_colors[corner][channel];
    }
    if (!triangle->pyramid)
        return;
    TexelPoint position = {};
    for (int corner = 0; corner < 3; corner++) {
        position.x += weights[corner] * triangle->corners[corner].x;
        position.y += weights[corner] * triangle->corners[corner].y;
    }
    float texel[3];
    sampler_read_bilinear(sampler, triangle->pyramid, triangle->mip_level, position, texel);
    for (int channel = 0; channel < 3; channel++)
        color[channel] *= texel[channel];
}

// Adds a triangle's contribution to `fits`, by sampling the centroids of its `row_count`^2 congruent subtriangles.
// Returns the variance of the samples, averaged over the channels.
static float integrate_triangle(Sampler* sampler, const SampledTriangle* triangle, float area,
                                ColorFit* const fits[3]) {
    float row_count = (float)triangle->row_count, sample_count = row_count * row_count;
    float mean[3] = {}, mean_square = 0;
    for (int row = 0; row < triangle->row_count; row++)
        for (int i = 0; i < 2 * (triangle->row_count - row) - 1; i++) {
            int column = i / 2;
            float centroid_offset = i % 2 ? 2.0f / 3 : 1.0f / 3; // every second subtriangle is upside down
            float weights[3] = {((float)row + centroid_offset) / row_count,
                                ((float)column + centroid_offset) / row_count};
            weights[2] = 1 - weights[0] - weights[1];
            float color[3];
            sample_color(sampler, triangle, weights, color);
            for (int channel = 0; channel < 3; channel++) {
                for (int corner = 0; corner < 3; corner++)
                    fits[corner]->target[channel] += area / sample_count * weights[corner] * color[channel];
                mean[channel] += color[channel] / sample_count;
                mean_square += color[channel] * color[channel] / sample_count;
            }
        }
    for (int corner = 0; corner < 3; corner++)
        fits[corner]->lumped_mass += area / 3;
    return MAX(mean_square - mean[0] * mean[0] - mean[1] * mean[1] - mean[2] * mean[2], 0) / 3;
}

// Finds the fits of a triangle's corners. Returns false if the triangle cannot be baked.
static bool get_corner_fits(const Baker* baker, const Patch* patch, size_t triangle, ColorFit* fits[3]) {
    const uint32_t* corners = patch->indices.items + triangle * 3;
    for (int i = 0; i < 3; i++)
        fits[i] = &baker->fits.items[baker->fit_indices.items[corners[i]]];
    return get_material(baker, patch, corners[0])->baked_material != NOT_BAKED;
}

static bool is_solvable(const ColorFit* fit) {
    return fit->is_free && fit->lumped_mass > 0;
}

// Computes b, and starts each color at the weighted average around its vertex. Returns the area-weighted RMS of the
// triangles' blur errors, in grid steps.
static float integrate_patch(Baker* baker, const Patch* patch) {
    float squared_error_sum = 0, total_area = 0;
    for (size_t triangle = 0; triangle < patch_get_triangle_count(patch); triangle++) {
        ColorFit* fits[3];
        if (!get_corner_fits(baker, patch, triangle, fits))
            continue;
        SampledTriangle sampled = prepare_triangle(baker, patch, patch->indices.items + triangle * 3);
        float area = get_triangle_area(patch, triangle);
        float variance = integrate_triangle(baker->sampler, &sampled, area, fits);
        float blur_per_edge = fminf(sqrtf(variance) * BLUR_PER_COLOR_STEP, MAX_BLUR_PER_EDGE);
        squared_error_sum += area * blur_per_edge * blur_per_edge * 2 * area; // the squared edge length is 2 * area
        total_area += area;
    }
    for (size_t i = 0; i < baker->fits.count; i++) {
        ColorFit* fit = &baker->fits.items[i];
        if (is_solvable(fit))
            for (int channel = 0; channel < 3; channel++)
                fit->color[channel] = fit->target[channel] / fit->lumped_mass;
    }
    return sqrtf(squared_error_sum / MAX(total_area, 1));
}

// A triangle contributes area / 6 to the diagonal entries of M, and area / 12 to the others.
static void multiply_by_mass_matrix(Baker* baker, const Patch* patch) {
    for (size_t triangle = 0; triangle < patch_get_triangle_count(patch); triangle++) {
        ColorFit* fits[3];
        if (!get_corner_fits(baker, patch, triangle, fits) ||
            !(fits[0]->is_free || fits[1]->is_free || fits[2]->is_free))
            continue;
        float mass = get_triangle_area(patch, triangle) / 12;
        for (int channel = 0; channel < 3; channel++) {
            float sum = fits[0]->color[channel] + fits[1]->color[channel] + fits[2]->color[channel];
            for (int corner = 0; corner < 3; corner++)
                fits[corner]->mass_product[channel] += mass * (sum + fits[corner]->color[channel]);
        }
    }
}

// One Jacobi iteration with the lumped mass matrix as the diagonal: c += (b - M c) / lumped_mass.
static void run_jacobi_iteration(Baker* baker, const Patch* patch) {
    multiply_by_mass_matrix(baker, patch);
    for (size_t i = 0; i < baker->fits.count; i++) {
        ColorFit* fit = &baker->fits.items[i];
        if (!is_solvable(fit))
            continue;
        for (int channel = 0; channel < 3; channel++) {
            fit->color[channel] += (fit->target[channel] - fit->mass_product[channel]) / fit->lumped_mass;
            fit->mass_product[channel] = 0;
        }
    }
}

// Rounds each channel to a multiple of 2^`shift`, or to 255.
static void set_quantized_color(Vertex* vertex, const float color[3], uint8_t shift) {
    for (int channel = 0; channel < 3; channel++) {
        float clamped = MIN(MAX(color[channel], 0), UINT8_MAX + 1);
        int step_count = (int)(clamped / (float)(1 << shift) + 0.5f);
        vertex->color[channel] =
            (uint8_t)(color[channel] >= UINT8_MAX ? UINT8_MAX : MIN(step_count << shift, UINT8_MAX));
    }
    vertex->shifts.color = shift;
}

static void write_baked_patch(Baker* baker, const Patch* patch, Patch* baked) {
    patch_reset(baked, patch->vertex_count);
    ARRAY_RESIZE(baker->vertex_remap, patch->vertex_count);
    uint32_t* remap = baker->vertex_remap.items;
    for (uint32_t i = 0; i < patch->vertex_count; i++) {
        Vertex vertex = patch->vertices[i];
        uint16_t material_index = patch->materials[i];
        uint16_t baked_material = get_material(baker, patch, i)->baked_material;
        if (baked_material != NOT_BAKED) {
            uint32_t fit_index = baker->fit_indices.items[i];
            const ColorFit* fit = &baker->fits.items[fit_index];
            uint8_t shift = fit->is_free ? BAKED_COLOR_SHIFT : patch->vertices[fit_index].shifts.color;
            set_quantized_color(&vertex, fit->color, shift);
            vertex.uv[0] = 0;
            vertex.uv[1] = 0;
            vertex.shifts.uv = 0;
            material_index = baked_material;
        }
        uint64_t lock_token = patch->position_remap[i] == i ? patch->lock_tokens[i] : 0;
        remap[i] = patch_add_vertex(baked, &vertex, material_index, lock_token);
    }
    for (size_t i = 0; i < patch->indices.count; i += 3) {
        const uint32_t* corners = patch->indices.items + i;
        patch_add_triangle(baked, remap[corners[0]], remap[corners[1]], remap[corners[2]]);
    }
}

float baker_bake_patch(Baker* baker, const Patch* patch, Patch* baked) {
    initialize_fits(baker, patch);
    float blur_error = integrate_patch(baker, patch);
    for (int i = 0; i < JACOBI_ITERATION_COUNT; i++)
        run_jacobi_iteration(baker, patch);
    write_baked_patch(baker, patch, baked);
    return blur_error;
}

Baker* baker_create(Textures* textures, double uv_step) {
    Baker* baker = ALLOCATE(Baker, 1);
    *baker = (Baker){.textures = textures, .sampler = sampler_create(&textures->read_errno), .uv_step = uv_step};
    for (size_t i = 0; i < textures->material_count; i++)
        baker->has_bakeable_material |= textures->materials[i].baked_material != NOT_BAKED;
    return baker;
}

void baker_destroy(Baker* baker) {
    sampler_destroy(baker->sampler);
    free(baker->fit_indices.items);
    free(baker->fits.items);
    free(baker->vertex_remap.items);
    free(baker);
}
