#include "lod/source_textures.h"

#include "texture/mipmaps.h"

#include <limits.h>
#include <stdio.h>

// A triangle needs this many texels to show a color of its own.
constexpr double MIN_TEXELS_PER_TRIANGLE = 4;

static const MaterialBakeInfo* get_bake_info(const SourceTextures* source, size_t triangle) {
    const LodMesh* mesh = source->mesh;
    return &source->textures.materials[mesh->materials[mesh->indices[3 * triangle]]];
}

static void get_texel_corners(const SourceTextures* source, size_t triangle, TexelPoint corners[3]) {
    for (size_t k = 0; k < 3; k++) {
        const float* uv = source->mesh->attributes[source->mesh->indices[3 * triangle + k]].uv;
        corners[k] = textures_transform_uv(&source->textures, get_bake_info(source, triangle), uv[0], uv[1]);
    }
}

// Sets `texel_size` and `detail_size`. Returns false if the mesh cannot be baked.
static bool measure_texel_density(SourceTextures* source) {
    const LodMesh* mesh = source->mesh;
    // Both areas are doubled.
    double surface_area = 0;
    double texel_area = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        const MaterialBakeInfo* info = get_bake_info(source, t);
        if (info->baked_material == NOT_BAKED || info->baked_material != get_bake_info(source, 0)->baked_material)
            return false;
        TexelPoint corners[3];
        get_texel_corners(source, t, corners);
        if (!color_map_contains_triangle(&source->textures.maps[info->map_index], corners))
            return false;
        surface_area += vec3_length(lod_mesh_get_triangle_normal(mesh, mesh->indices + 3 * t));
        texel_area += fabsf(texel_get_doubled_area(corners[0], corners[1], corners[2]));
    }
    double min_texel_area = 2 * MIN_TEXELS_PER_TRIANGLE * (double)mesh->triangle_count;
    source->texel_size = (float)sqrt(surface_area / MAX(texel_area, 1));
    source->detail_size = (float)sqrt(surface_area / MAX(texel_area, min_texel_area));
    return true;
}

SourceTextures source_textures_create(const LodMesh* mesh, const Textures* textures) {
    SourceTextures source = {.mesh = mesh, .baked_material = NOT_BAKED};
    if (textures->map_count == 0 || !(mesh->attribute_flags & ATTRIBUTE_UV))
        return source;
    source.textures.materials = textures->materials;
    source.textures.map_count = textures->map_count;
    source.textures.maps = ALLOCATE_ZEROED(ColorMap, textures->map_count);
    for (size_t i = 0; i < textures->map_count; i++) {
        source.textures.maps[i].pyramid = textures->maps[i].pyramid;
        source.textures.maps[i].pyramid.path = nullptr;
    }
    if (measure_texel_density(&source))
        source.baked_material = get_bake_info(&source, 0)->baked_material;
    return source;
}

bool source_textures_load(SourceTextures* source, const TextureProvider* provider, const char* directory,
                          size_t mesh_index, int thread_count, Error* error) {
    for (size_t t = 0; t < source->mesh->triangle_count; t++) {
        ColorMap* map = &source->textures.maps[get_bake_info(source, t)->map_index];
        if (!map->coverage.words)
            map->coverage = coverage_create(map->pyramid.levels[0].width, map->pyramid.levels[0].height);
        TexelPoint corners[3];
        get_texel_corners(source, t, corners);
        coverage_mark_triangle(&map->coverage, corners);
    }
    for (size_t map_index = 0; map_index < source->textures.map_count; map_index++) {
        ColorMap* map = &source->textures.maps[map_index];
        if (!map->coverage.words)
            continue;
        char* path = ALLOCATE(char, PATH_MAX);
        snprintf(path, PATH_MAX, "%s/%zu-%zu.v", directory, mesh_index, map_index);
        map->pyramid.path = path;
        if (!provider->decode_map(provider->user_data, mesh_index, map_index, error) ||
            !mipmaps_build(&map->pyramid, &map->coverage, thread_count, error))
            return false;
    }
    return true;
}

void source_textures_sample_color(const SourceTextures* source, Sampler* sampler, SurfacePoint point, int mip_level,
                                  float color[3]) {
    TexelPoint corners[3];
    get_texel_corners(source, point.triangle, corners);
    const Pyramid* pyramid = &source->textures.maps[get_bake_info(source, point.triangle)->map_index].pyramid;
    TexelPoint position = {vec3_dot(point.weights, (Vec3){corners[0].x, corners[1].x, corners[2].x}),
                           vec3_dot(point.weights, (Vec3){corners[0].y, corners[1].y, corners[2].y})};
    sampler_read_bilinear(sampler, pyramid, MIN(mip_level, pyramid->level_count - 1), position, color);
}

void source_textures_destroy(SourceTextures* source) {
    for (size_t i = 0; i < source->textures.map_count; i++) {
        ColorMap* map = &source->textures.maps[i];
        if (map->pyramid.path)
            remove(map->pyramid.path);
        free((char*)map->pyramid.path);
        coverage_destroy(&map->coverage);
    }
    free(source->textures.maps);
}
