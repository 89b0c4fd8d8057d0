// Builds level by level: clusters are grouped, and each group is stored as a page and simplified into the clusters of
// the next level. Karis, "A Deep Dive into Nanite Virtualized Geometry", 2021.
#include "builder/build.h"

#include "builder/clustering/leaf_clusters.h"
#include "builder/clustering/partition.h"
#include "builder/level.h"
#include "builder/memory_budget.h"
#include "storage/writer.h"
#include "texture/textures.h"

#include <inttypes.h>
#include <time.h>

// Clusters of 80 triangles are culled a tenth more tightly than clusters of 128.
constexpr int DEFAULT_CLUSTER_TRIANGLES = 80;
// This gives pages of about 1,700 triangles, which balances the bytes spent on their boundaries against the bytes
// fetched outside a view.
constexpr int DEFAULT_GROUP_CLUSTERS = 24;

// The build fails after this many consecutive stalled passes. The batch boundaries repeat after three.
constexpr int MAX_STALLED_PASSES = 4;
// A pass has stalled if it removes less than this fraction of the triangles whose removal keeps groups from growing.
constexpr double MIN_PROGRESS_FRACTION = 0.125;
// Decimation aims slightly below `target_triangle_count`, so that rounding does not require another pass.
constexpr double DECIMATION_TARGET_FRACTION = 0.9999;

typedef struct Builder {
    BuildDef def;
    SpillContext spill;
    Progress progress;
    Hierarchy hierarchy;
    LevelBuilder level;
    uint32_t base_group_size; // The target group size before it is scaled up for small clusters.
    uint32_t max_group_size;  // The limit on the target group size.
    int stalled_pass_count;
    uint64_t leaf_triangle_count;
    uint64_t repaired_uv_count;
    double max_rounding_error; // In source units.
    double stage_start_seconds;
    double stage_seconds[BUILD_STAGE_COUNT];
} Builder;

static double get_time_seconds() {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void end_stage(Builder* builder, BuildStage stage) {
    double now_seconds = get_time_seconds();
    builder->stage_seconds[stage] = now_seconds - builder->stage_start_seconds;
    builder->stage_start_seconds = now_seconds;
}

// Open edges are only known after welding, so finding them takes an additional pass over the source.
static bool align_locked_border(Builder* builder, const MeshSource* source, const SourceStats* stats,
                                Quantizer* quantizer, OpenBorder* border, Error* error) {
    const BuildDef* def = &builder->def;
    if (!def->lock_border || def->precision > 0)
        return true;
    BuildDef silent_def = *def;
    silent_def.on_progress = nullptr;
    Progress silent_progress;
    progress_init(&silent_progress, &silent_def, source->triangle_count);
    ChunkSet chunks = chunk_set_create(source, stats, quantizer, def->thread_count, &silent_progress, &builder->spill);
    border->quantizer = *quantizer;
    leaf_clusters_find_open_border(&chunks, def->thread_count, border);
    chunk_set_destroy(&chunks);
    progress_destroy(&silent_progress);
    return spill_context_check(&builder->spill, error) && quantizer_align_border(quantizer, border, stats, def, error);
}

static bool build_leaf_level(Builder* builder, const MeshSource* source, Error* error) {
    const BuildDef* def = &builder->def;
    SourceStats stats;
    Quantizer quantizer;
    OpenBorder border = {};
    if (!source_stats_compute(&stats, source, def->thread_count, &builder->spill, error) ||
        !quantizer_init(&quantizer, &stats, source->attributes, def, error) ||
        !align_locked_border(builder, source, &stats, &quantizer, &border, error)) {
        patch_destroy(&border.positions);
        source_stats_destroy(&stats);
        return false;
    }
    if (def->textures)
        quantizer.header.grid.attributes |= ATTRIBUTE_COLOR;
    ChunkSet chunks =
        chunk_set_create(source, &stats, &quantizer, def->thread_count, &builder->progress, &builder->spill);
    builder->repaired_uv_count = source->attributes & ATTRIBUTE_UV ? stats.uv_counts.repaired : 0;
    bool has_missing_normals = stats.bounds.has_missing_normals;
    patch_destroy(&border.positions);
    source_stats_destroy(&stats);
    end_stage(builder, BUILD_STAGE_READING);

    builder->level.clusters = leaf_clusters_build(&chunks, &quantizer.header.grid, has_missing_normals, def,
                                                  &builder->progress, builder->level.store);
    builder->hierarchy.header = quantizer.header;
    builder->max_rounding_error = chunks.max_rounding_error * quantizer.header.grid.step;
    builder->leaf_triangle_count = builder->level.clusters.triangle_count;
    chunk_set_destroy(&chunks);
    if (!spill_context_check(&builder->spill, error))
        return false;
    if (builder->leaf_triangle_count == 0)
        return set_error(error,
                         "no triangle has a nonzero area after quantization to a step of %g. Check the mesh, or raise "
                         "--position-bits.",
                         quantizer.header.grid.step);
    if (def->textures && !textures_build_mipmaps(def->textures, def->thread_count, error))
        return false;
    end_stage(builder, BUILD_STAGE_CLUSTERING);
    return true;
}

// Many materials make clusters small. If they are at most a quarter full, groups get proportionally more of them.
static uint32_t choose_group_size(const Builder* builder) {
    const ClusterList* clusters = &builder->level.clusters;
    uint64_t triangle_capacity = clusters->buffers.count * (uint32_t)builder->def.max_cluster_triangles;
    uint64_t scale = MAX(triangle_capacity / (2 * clusters->triangle_count + 1), 1);
    return (uint32_t)MIN(builder->base_group_size * scale, builder->max_group_size);
}

// Decimates if `decimation_ratio` is positive, and otherwise builds a level. Returns whether another pass may succeed.
static bool run_level_pass(Builder* builder, float decimation_ratio) {
    LevelBuilder* level = &builder->level;
    uint64_t input_count = level->clusters.triangle_count;
    uint32_t group_size = choose_group_size(builder);
    level->target_group_size = group_size;
    if (decimation_ratio > 0)
        level_decimate(level, decimation_ratio);
    else
        level_build(level);

    // A group that is mostly locked boundary cannot shrink, and a larger group has proportionally less boundary. Groups
    // therefore grow by half if the pass achieved less than half of the nominal reduction.
    double retained_ratio = (double)level->clusters.triangle_count / (double)MAX(input_count, 1);
    double growth_threshold = (1 + MAX(decimation_ratio, 0.5)) / 2;
    if (retained_ratio > growth_threshold)
        builder->base_group_size = MIN(group_size + (group_size + 1) / 2, builder->max_group_size);
    double stall_threshold = 1 - (1 - growth_threshold) * MIN_PROGRESS_FRACTION;
    bool has_stalled = retained_ratio > stall_threshold && group_size == builder->max_group_size;
    builder->stalled_pass_count = has_stalled ? builder->stalled_pass_count + 1 : 0;
    return builder->stalled_pass_count < MAX_STALLED_PASSES && !spill_context_has_failed(&builder->spill);
}

static bool decimate_source(Builder* builder, Error* error) {
    const ClusterList* clusters = &builder->level.clusters;
    uint32_t target_count = builder->def.target_triangle_count;
    uint32_t initial_group_size = builder->base_group_size;
    for (int i = 0; i < MAX_LEVELS && target_count > 0 && clusters->triangle_count > target_count; i++) {
        double ratio = target_count * DECIMATION_TARGET_FRACTION / (double)clusters->triangle_count;
        if (!run_level_pass(builder, (float)ratio))
            break;
    }
    builder->base_group_size = initial_group_size;
    builder->stalled_pass_count = 0;
    if (!spill_context_check(&builder->spill, error))
        return false;
    if (clusters->triangle_count == 0)
        return set_error(error, "decimation to %u triangles removed the entire mesh. Raise --target-tris.",
                         target_count);
    return true;
}

static bool set_stall_error(const Builder* builder, Error* error) {
    const BuildDef* def = &builder->def;
    if (def->lock_border)
        return set_error(error,
                         "the locked open borders need more than the %d triangles that the root page can hold. Build "
                         "without --lock-border, or in smaller tiles.",
                         PAGE_MAX_TRIANGLES);
    if (def->max_group_cluster_count)
        return set_error(error, "groups of %d clusters are too small to simplify this mesh. Raise --max-group.",
                         def->max_group_cluster_count);
    const Group* last_group = &builder->hierarchy.groups.items[builder->hierarchy.groups.count - 1];
    return set_error(error,
                     "simplification stalled at level %d with %" PRIu64 " triangles: the mesh may be non-manifold. "
                     "Check its index buffer.",
                     last_group->record.level + 1, builder->level.clusters.triangle_count);
}

// The limit is the largest target for which the partitioner's groups fit in a page and in `max_group_cluster_count`.
static void init_group_sizes(Builder* builder) {
    const BuildDef* def = &builder->def;
    uint32_t page_cluster_count = PAGE_MAX_TRIANGLES / (uint32_t)def->max_cluster_triangles;
    uint32_t max_cluster_count = page_cluster_count;
    if (def->max_group_cluster_count)
        max_cluster_count = MIN((uint32_t)def->max_group_cluster_count, page_cluster_count);
    builder->max_group_size = page_cluster_count;
    while (partition_get_max_group_size(builder->max_group_size) > max_cluster_count)
        builder->max_group_size--;
    builder->base_group_size = MIN((uint32_t)def->group_cluster_count, builder->max_group_size);
}

static bool build_levels(Builder* builder, Error* error) {
    const BuildDef* def = &builder->def;
    LevelBuilder* level = &builder->level;
    init_group_sizes(builder);
    level->group_builders = ALLOCATE(GroupBuilder*, (size_t)def->thread_count);
    for (int i = 0; i < def->thread_count; i++)
        level->group_builders[i] = group_builder_create(&builder->hierarchy.header, def);

    bool is_decimated = decimate_source(builder, error);
    for (int i = 0; is_decimated && i < MAX_LEVELS && level->clusters.buffers.count > 0; i++)
        if (!run_level_pass(builder, 0))
            break;

    for (int i = 0; i < def->thread_count; i++)
        group_builder_destroy(level->group_builders[i]);
    free((void*)level->group_builders);
    reference_level_destroy(&level->reference);
    end_stage(builder, BUILD_STAGE_LEVELS);
    if (!is_decimated || !spill_context_check(&builder->spill, error))
        return false;
    if (def->textures && !textures_check_reads(def->textures, error))
        return false;
    // Only the root has no output clusters.
    return level->clusters.buffers.count == 0 || set_stall_error(builder, error);
}

// Returns the finest level that was simplified across UV or color seams, or 0. The root's output is never used.
static int find_first_seam_level(const Hierarchy* hierarchy) {
    for (size_t i = 0; i + 1 < hierarchy->groups.count; i++)
        if (hierarchy->groups.items[i].crosses_seams)
            return hierarchy->groups.items[i].record.level + 1;
    return 0;
}

static bool write_build(Builder* builder, const MeshSource* source, const Store* store, BuildReport* report,
                        Error* error) {
    if (!hierarchy_write(&builder->hierarchy, store, builder->def.thread_count, report, error))
        return false;
    end_stage(builder, BUILD_STAGE_WRITING);
    report->dropped_triangle_count = source->triangle_count - builder->leaf_triangle_count;
    report->repaired_uv_count = builder->repaired_uv_count;
    report->max_displacement = builder->max_rounding_error;
    report->spilled_bytes = atomic_load(&builder->spill.written_bytes);
    report->seam_level = find_first_seam_level(&builder->hierarchy);
    memcpy(report->stage_seconds, builder->stage_seconds, sizeof report->stage_seconds);
    return true;
}

static bool validate_def(const BuildDef* def, Error* error) {
    const struct {
        const char* flag;
        int value, min, max;
        bool is_optional; // The value may also be 0.
    } ranges[] = {
        {"--position-bits", def->position_bits, 4, 24, true},
        {"--max-tris", def->max_cluster_triangles, 8, CLUSTER_MAX_TRIANGLES, false},
        {"--max-verts", def->max_cluster_vertices, 8, 3 * CLUSTER_MAX_TRIANGLES, true},
        {"--max-group", def->max_group_cluster_count, 2, PAGE_MAX_CLUSTERS, true},
        {"--group", def->group_cluster_count, 2, 32, false},
        {"--threads", def->thread_count, 0, 1024, false},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        int value = ranges[i].value;
        bool is_unset = ranges[i].is_optional && value == 0;
        if (!is_unset && (value < ranges[i].min || value > ranges[i].max))
            return set_error(error, "%s must be an integer from %d to %d, got %d", ranges[i].flag, ranges[i].min,
                             ranges[i].max, value);
    }
    if (def->max_group_cluster_count && def->group_cluster_count > def->max_group_cluster_count)
        return set_error(error, "--group %d exceeds --max-group %d. Lower --group, or raise --max-group.",
                         def->group_cluster_count, def->max_group_cluster_count);
    return true;
}

BuildDef build_get_default_def() {
    return (BuildDef){.max_cluster_triangles = DEFAULT_CLUSTER_TRIANGLES,
                      .group_cluster_count = DEFAULT_GROUP_CLUSTERS};
}

bool builder_build_hierarchy(const MeshSource* source, const BuildDef* def, const Store* store, BuildReport* report,
                             Error* error) {
    MemoryBudget budget;
    if (!validate_def(def, error) || !memory_budget_compute(&budget, source, def, error))
        return false;
    Builder builder = {
        .def = *def,
        .spill = {.directory = def->temp_directory,
                  .error_hint = "Choose another directory with --temp, or raise --memory.",
                  .max_heap_bytes = budget.max_heap_bytes},
        .stage_start_seconds = get_time_seconds(),
    };
    builder.def.thread_count = budget.thread_count;
    builder.hierarchy.spill_store = spill_store_create(&builder.spill);
    builder.level = (LevelBuilder){
        .store = spill_store_create(&builder.spill),
        .max_loaded_bytes = budget.max_loaded_bytes,
        .thread_count = budget.thread_count,
        .hierarchy = &builder.hierarchy,
        .progress = &builder.progress,
    };
    progress_init(&builder.progress, def, source->triangle_count);

    bool is_built = build_leaf_level(&builder, source, error) && build_levels(&builder, error) &&
                    write_build(&builder, source, store, report, error);
    if (is_built)
        progress_complete(&builder.progress);
    progress_destroy(&builder.progress);
    cluster_list_destroy(&builder.level.clusters, builder.level.store);
    spill_store_destroy(builder.level.store);
    hierarchy_destroy(&builder.hierarchy);
    return is_built;
}
