#include "lod/chain.h"

#include "base/parallel_try.h"
#include "lod/atlas_baker.h"
#include "lod/primitives.h"

#include <limits.h>
#include <stdio.h>

// A level with a larger fraction of its positions on seams consists mostly of the outlines of UV islands, and is baked.
constexpr double MAX_SEAM_FRACTION = 0.75;
// Simplification across seams is accepted if its measured error is at most this multiple of the target error. Each
// attempt halves the error that it requests.
constexpr float MAX_SEAMLESS_ERROR_RATIO = 2;
constexpr int MAX_SEAMLESS_ATTEMPTS = 3;
// The finest level is only baked if its texels would be at least this many times as large as the source's.
constexpr float MIN_FINEST_TEXEL_RATIO = 2;
// In mesh extents. Smaller texels would fit in no atlas.
constexpr float MIN_TEXEL_SIZE_EXTENTS = 1e-5f;
// In source units. The square of this error is still finite in float32.
constexpr double MAX_TARGET_ERROR = 1e18;

typedef struct ChainBuilder {
    const ChainTask* task;
    LodLevel* levels;
    SourceTextures source_textures;
    LodSimplifier simplifier;
    LodSimplifier seamless_simplifier; // This ignores UV and material seams. It is unused if the mesh cannot be baked.
    Atlas atlases[LOD_MAX_LEVELS];
} ChainBuilder;

static bool format_level_path(const ChainTask* task, size_t level_index, const char* extension, char path[PATH_MAX],
                              Error* error) {
    const char* directory = task->def->output_directory;
    int length = snprintf(path, PATH_MAX, "%s/%zu-%zu%s", directory, task->mesh_index, level_index, extension);
    if (length >= PATH_MAX)
        return set_error(error, "an output path has %d bytes, and the limit is %d. Use a shorter directory than %s",
                         length, PATH_MAX - 1, directory);
    return true;
}

// A texel covers one pixel at the distance from which the level is adequate, unless the source has no detail that fine.
static float choose_texel_size(const ChainBuilder* builder, const LodLevelReport* report) {
    float pixel_size = MIN(report->target_error, report->measured.max) / builder->task->def->texels_per_error;
    float min_size = MIN_TEXEL_SIZE_EXTENTS * lod_mesh_get_extent(builder->task->mesh);
    return MAX(pixel_size, MAX(builder->source_textures.detail_size, min_size));
}

// Simplifies `level` further, ignoring its seams. They may have been all that preserved a thin feature, so it retries
// with smaller errors. The result is empty if every attempt deviates too far.
static IndexArray simplify_across_seams(const ChainBuilder* builder, const IndexArray* level,
                                        const LodLevelReport* report, LodLevelReport* new_report) {
    for (int attempt = 0; attempt < MAX_SEAMLESS_ATTEMPTS; attempt++) {
        float target_error = report->target_error / (float)(1 << attempt);
        IndexArray indices = lod_simplifier_build_level(&builder->seamless_simplifier, level, target_error, new_report);
        new_report->target_error = report->target_error;
        new_report->reported_error = MAX(new_report->reported_error, report->reported_error);
        if (new_report->measured.max <= MAX(MAX_SEAMLESS_ERROR_RATIO * report->target_error, report->measured.max))
            return indices;
        free(indices.items);
    }
    return (IndexArray){};
}

// Decides whether to bake a level. If so, it creates the level's atlas and replaces its report.
static BakeStatus try_create_atlas(ChainBuilder* builder, size_t level_index, const IndexArray* level) {
    LodLevelReport* report = &builder->levels[level_index].report;
    if (report->target_error == 0 ||
        (double)report->seam_position_count <= MAX_SEAM_FRACTION * (double)report->position_count)
        return BAKE_STATUS_UNNECESSARY;
    if (builder->source_textures.baked_material == NOT_BAKED)
        return BAKE_STATUS_UNSUPPORTED;
    float target_texel_size = report->target_error / builder->task->def->texels_per_error;
    if (level_index == 0 && target_texel_size < MIN_FINEST_TEXEL_RATIO * builder->source_textures.texel_size)
        return BAKE_STATUS_FINEST_LEVEL;

    LodLevelReport seamless_report;
    IndexArray seamless = simplify_across_seams(builder, level, report, &seamless_report);
    BakeStatus status = BAKE_STATUS_INEFFECTIVE;
    if (seamless.count > 0 && 2 * seamless.count <= level->count) {
        float texel_size = choose_texel_size(builder, &seamless_report);
        bool fits = atlas_create(&builder->atlases[level_index], builder->task->mesh, &seamless, texel_size);
        status = fits ? BAKE_STATUS_BAKED : BAKE_STATUS_ATLAS_TOO_LARGE;
    }
    free(seamless.items);
    if (status == BAKE_STATUS_BAKED)
        *report = seamless_report;
    return status;
}

static bool write_baked_geometry(const ChainBuilder* builder, size_t level_index, const char* path, Error* error) {
    IndexArray indices;
    LodMesh vertices = atlas_create_vertices(&builder->atlases[level_index], builder->task->mesh,
                                             builder->source_textures.baked_material, &indices);
    bool is_written = primitives_write_level(&vertices, &indices, path, error);
    lod_mesh_destroy(&vertices);
    free(indices.items);
    return is_written;
}

static bool build_level_geometry(void* user_data, size_t level_index, [[maybe_unused]] int thread_index, Error* error) {
    ChainBuilder* builder = user_data;
    const ChainTask* task = builder->task;
    char path[PATH_MAX];
    if (!format_level_path(task, level_index, "", path, error))
        return false;
    double error_unit = task->def->are_errors_relative ? lod_mesh_get_extent(task->mesh) : 1;
    float target_error = (float)MIN(task->def->target_errors[level_index] * error_unit, MAX_TARGET_ERROR);
    LodLevel* level = &builder->levels[level_index];
    *level = (LodLevel){};
    IndexArray indices = lod_simplifier_build_level(&builder->simplifier, nullptr, target_error, &level->report);
    level->bake_status = try_create_atlas(builder, level_index, &indices);
    bool is_written = level->bake_status == BAKE_STATUS_BAKED
                          ? write_baked_geometry(builder, level_index, path, error)
                          : primitives_write_level(task->mesh, &indices, path, error);
    free(indices.items);
    task->on_level_simplified(task->user_data, task->mesh_index);
    return is_written;
}

static bool bake_level_texture(ChainBuilder* builder, size_t level_index, Error* error) {
    LodLevel* level = &builder->levels[level_index];
    const Atlas* atlas = &builder->atlases[level_index];
    level->texture_width = atlas->width;
    level->texture_height = atlas->height;
    Texel* image = atlas_bake_image(atlas, &builder->source_textures, choose_texel_size(builder, &level->report),
                                    level->report.measured.max, builder->task->thread_count);
    char path[PATH_MAX];
    bool is_written = textures_check_reads(&builder->source_textures.textures, error) &&
                      format_level_path(builder->task, level_index, ".rgb", path, error) &&
                      primitives_write_texture(image, (size_t)atlas->width * (size_t)atlas->height, path, error);
    free(image);
    return is_written;
}

// The color maps are only decoded if a level is baked.
static bool bake_textures(ChainBuilder* builder, Error* error) {
    const ChainTask* task = builder->task;
    bool is_loaded = false;
    for (size_t i = 0; i < (size_t)task->def->level_count; i++) {
        if (builder->levels[i].bake_status != BAKE_STATUS_BAKED)
            continue;
        if (!is_loaded &&
            !source_textures_load(&builder->source_textures, &task->def->texture_provider, task->def->output_directory,
                                  task->mesh_index, task->thread_count, error))
            return false;
        is_loaded = true;
        if (!bake_level_texture(builder, i, error))
            return false;
    }
    return true;
}

bool chain_build_levels(const ChainTask* task, LodLevel* levels, Error* error) {
    const LodDef* def = task->def;
    ChainBuilder builder = {
        .task = task,
        .levels = levels,
        .source_textures = source_textures_create(task->mesh, def->texture_provider.textures),
        .simplifier = lod_simplifier_create(task->mesh, &def->level),
    };
    if (builder.source_textures.baked_material != NOT_BAKED) {
        LodLevelDef seamless_def = def->level;
        seamless_def.uv_weight = 0;
        seamless_def.crosses_materials = true;
        builder.seamless_simplifier = lod_simplifier_create(task->mesh, &seamless_def);
    }
    bool is_built =
        parallel_try_for(task->thread_count, (size_t)def->level_count, build_level_geometry, &builder, error) &&
        bake_textures(&builder, error);
    for (int i = 0; i < def->level_count; i++)
        atlas_destroy(&builder.atlases[i]);
    lod_simplifier_destroy(&builder.simplifier);
    lod_simplifier_destroy(&builder.seamless_simplifier);
    source_textures_destroy(&builder.source_textures);
    return is_built;
}
