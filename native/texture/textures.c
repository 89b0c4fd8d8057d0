#include "texture/textures.h"

#include "texture/mipmaps.h"

#include <string.h>

// Exporters leave some UVs slightly outside the image. Up to this fraction of its size, plus half a texel, they are
// clamped.
constexpr float UV_CLAMP_TOLERANCE = 0.002f;

uint64_t textures_get_heap_bytes(const Textures* textures) {
    uint64_t heap_bytes = 0;
    for (size_t i = 0; i < textures->map_count; i++)
        heap_bytes += coverage_get_heap_bytes(&textures->maps[i].coverage);
    return heap_bytes;
}

TexelPoint textures_transform_uv(const Textures* textures, const MaterialBakeInfo* material, double u, double v) {
    const MipLevel* mip = &textures->maps[material->map_index].pyramid.levels[0];
    const double* matrix = material->uv_transform;
    return (TexelPoint){(float)((matrix[0] * u + matrix[1] * v + matrix[2]) * mip->width),
                        (float)((matrix[3] * u + matrix[4] * v + matrix[5]) * mip->height)};
}

void textures_transform_triangle(const Textures* textures, const Patch* patch, const uint32_t vertex_indices[3],
                                 double uv_step, TexelPoint corners[3]) {
    const MaterialBakeInfo* material = &textures->materials[patch->materials[vertex_indices[0]]];
    for (int i = 0; i < 3; i++) {
        const int32_t* uv = patch->vertices[vertex_indices[i]].uv;
        corners[i] = textures_transform_uv(textures, material, uv[0] * uv_step, uv[1] * uv_step);
    }
}

static bool is_within_image(float coordinate, int size) {
    float margin = UV_CLAMP_TOLERANCE * (float)size + 0.5f;
    return coordinate >= -margin && coordinate <= (float)size + margin;
}

bool color_map_contains_triangle(const ColorMap* map, const TexelPoint corners[3]) {
    const MipLevel* mip = &map->pyramid.levels[0];
    bool is_inside = true;
    for (int i = 0; i < 3; i++)
        is_inside &= is_within_image(corners[i].x, mip->width) && is_within_image(corners[i].y, mip->height);
    return is_inside;
}

void textures_mark_coverage(const Textures* textures, Patch* patch, double uv_step) {
    for (uint32_t vertex = 0; vertex < patch->vertex_count; vertex++)
        if (textures->materials[patch->materials[vertex]].ignores_vertex_colors)
            memset(patch->vertices[vertex].color, UINT8_MAX, 3);
    for (size_t triangle = 0; triangle < patch_get_triangle_count(patch); triangle++) {
        const MaterialBakeInfo* material = &textures->materials[patch_get_triangle_material(patch, triangle)];
        if (material->map_index == NO_MAP)
            continue;
        ColorMap* map = &textures->maps[material->map_index];
        if (atomic_load_explicit(&map->is_repeating, memory_order_relaxed))
            continue;
        TexelPoint corners[3];
        textures_transform_triangle(textures, patch, patch->indices.items + triangle * 3, uv_step, corners);
        if (color_map_contains_triangle(map, corners))
            coverage_mark_triangle(&map->coverage, corners);
        else
            atomic_store(&map->is_repeating, true);
    }
}

bool textures_build_mipmaps(const Textures* textures, int thread_count, Error* error) {
    if (!textures->wait_for_texels(textures->user_data, textures, error))
        return false;
    for (size_t i = 0; i < textures->map_count; i++) {
        ColorMap* map = &textures->maps[i];
        if (!map->is_repeating && !mipmaps_build(&map->pyramid, &map->coverage, thread_count, error))
            return false;
        coverage_destroy(&map->coverage);
    }
    for (size_t i = 0; i < textures->material_count; i++) {
        MaterialBakeInfo* material = &textures->materials[i];
        if (material->map_index != NO_MAP && textures->maps[material->map_index].is_repeating)
            *material = (MaterialBakeInfo){.map_index = NO_MAP, .baked_material = NOT_BAKED};
    }
    return textures->notify_mipmaps_ready(textures->user_data, error);
}

bool textures_check_reads(const Textures* textures, Error* error) {
    int error_number = atomic_load(&textures->read_errno);
    if (error_number != 0)
        return set_error(error, "cannot read a texture from its temporary file: %s. Try again, or use another disk.",
                         strerror(error_number));
    return true;
}

void textures_destroy(Textures* textures) {
    for (size_t i = 0; i < textures->map_count; i++)
        coverage_destroy(&textures->maps[i].coverage);
    free(textures->maps);
    free(textures->materials);
    *textures = (Textures){};
}
