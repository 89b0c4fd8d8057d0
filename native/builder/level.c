// A level is divided into spatial batches, which are partitioned into groups independently. A batch range is as many
// consecutive batches as fit in memory together. The ranges affect only the order of the work, never the result.
#include "builder/level.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "builder/clustering/partition.h"

// The cluster limit of a batch is the larger of MAX_BATCH_CLUSTERS and MIN_GROUPS_PER_BATCH groups.
constexpr size_t MAX_BATCH_CLUSTERS = 2048;
constexpr size_t MIN_GROUPS_PER_BATCH = 4;

// No group spans two batches, so the boundaries between them stay locked. Successive passes cycle through these k-d
// tree split fractions to move those boundaries. The chunks were split at 0.5.
static const float SPLIT_FRACTIONS[] = {0.44f, 0.57f, 0.5f};
constexpr size_t SPLIT_FRACTION_COUNT = sizeof SPLIT_FRACTIONS / sizeof *SPLIT_FRACTIONS;

typedef struct LevelPass {
    LevelBuilder* level;
    float decimation_ratio; // 0 in a pass that builds a level.
    uint8_t level_index;
    KdTree batches;
    uint32_t* cluster_indices; // Indices into the level's clusters, sorted by batch and then by group.
    bool* is_group_start;      // For each element of `cluster_indices`.
    ClusterList output;
    SpillStore* output_store;
    uint64_t completed_group_count;

    // The current batch range:
    size_t first_batch;
    IndexArray group_offsets;   // For each group, its offset in `cluster_indices`, followed by the end of the last.
    size_t first_group_index;   // The index of its first group in the hierarchy.
    ClusterList* group_outputs; // For each group.
} LevelPass;

static void load_and_partition_batch(void* user_data, size_t index_in_range, [[maybe_unused]] int thread_index) {
    const LevelPass* pass = user_data;
    LevelBuilder* level = pass->level;
    size_t batch = pass->first_batch + index_in_range;
    size_t offset = pass->batches.cell_offsets.items[batch];
    size_t count = pass->batches.cell_offsets.items[batch + 1] - offset;

    // Sort the clusters in the order of their creation, which is also their order in the spill file.
    SortEntry* entries = ALLOCATE(SortEntry, count);
    for (size_t i = 0; i < count; i++)
        entries[i] = (SortEntry){level->clusters.centers.items[offset + i].id, 0};
    sort_entries(entries, count);
    uint32_t* cluster_indices = pass->cluster_indices + offset;
    for (size_t i = 0; i < count; i++)
        cluster_indices[i] = (uint32_t)entries[i].key;
    free(entries);

    if (spill_store_load(level->store, level->clusters.buffers.items, cluster_indices, count))
        partition_clusters(level->clusters.buffers.items, cluster_indices, count, level->target_group_size,
                           pass->is_group_start + offset);
}

static void process_group(void* user_data, size_t index_in_range, int thread_index) {
    const LevelPass* pass = user_data;
    LevelBuilder* level = pass->level;
    SpillBuffer* buffers = level->clusters.buffers.items;
    const uint32_t* cluster_indices = pass->cluster_indices + pass->group_offsets.items[index_in_range];
    size_t member_count = pass->group_offsets.items[index_in_range + 1] - pass->group_offsets.items[index_in_range];
    const Cluster* members[PAGE_MAX_CLUSTERS];
    size_t triangle_count = 0;
    for (size_t i = 0; i < member_count; i++) {
        spill_buffer_prefetch(&buffers[cluster_indices[i]]);
        members[i] = buffers[cluster_indices[i]].bytes;
        triangle_count += members[i]->triangle_count;
    }

    GroupTask task = {
        .members = members,
        .member_count = member_count,
        .is_entire_level = member_count == level->clusters.buffers.count,
        .seed = (uint64_t)level->pass_count << 32 | (pass->completed_group_count + index_in_range),
        .output_store = pass->output_store,
        .reference = &level->reference,
    };
    GroupBuilder* builder = level->group_builders[thread_index];
    if (pass->decimation_ratio > 0) {
        pass->group_outputs[index_in_range] = group_builder_decimate(builder, &task, pass->decimation_ratio);
    } else {
        uint32_t group_index = (uint32_t)(pass->first_group_index + index_in_range);
        level->hierarchy->groups.items[group_index] = (Group){.record.level = pass->level_index};
        pass->group_outputs[index_in_range] = group_builder_build(builder, &task, level->hierarchy, group_index);
    }
    for (size_t i = 0; i < member_count; i++)
        spill_store_free(level->store, &buffers[cluster_indices[i]]);
    progress_add(level->progress, PROGRESS_GROUPING, triangle_count);
}

// Returns the end of the range that starts at `first_batch`. It grows until its spilled clusters reach the limit.
static size_t find_batch_range_end(const LevelPass* pass) {
    const ClusterList* clusters = &pass->level->clusters;
    size_t end_batch = pass->first_batch;
    size_t spilled_bytes = 0;
    do {
        for (size_t i = pass->batches.cell_offsets.items[end_batch];
             i < pass->batches.cell_offsets.items[end_batch + 1]; i++) {
            const SpillBuffer* buffer = &clusters->buffers.items[clusters->centers.items[i].id];
            spilled_bytes += buffer->bytes ? 0 : buffer->length;
        }
        end_batch++;
    } while (end_batch < kd_tree_get_cell_count(&pass->batches) && spilled_bytes < pass->level->max_loaded_bytes);
    return end_batch;
}

static void process_batch_range(LevelPass* pass, size_t end_batch) {
    LevelBuilder* level = pass->level;
    parallel_for(level->thread_count, end_batch - pass->first_batch, load_and_partition_batch, pass);
    if (spill_context_has_failed(level->store->context))
        return;

    uint32_t end_offset = pass->batches.cell_offsets.items[end_batch];
    pass->group_offsets.count = 0;
    for (uint32_t offset = pass->batches.cell_offsets.items[pass->first_batch]; offset < end_offset; offset++)
        if (pass->is_group_start[offset])
            ARRAY_PUSH(pass->group_offsets, offset);
    size_t group_count = pass->group_offsets.count;
    ARRAY_PUSH(pass->group_offsets, end_offset);

    pass->first_group_index = level->hierarchy->groups.count;
    if (pass->decimation_ratio == 0)
        ARRAY_RESIZE(level->hierarchy->groups, pass->first_group_index + group_count);
    pass->group_outputs = ALLOCATE(ClusterList, group_count);
    parallel_for(level->thread_count, group_count, process_group, pass);
    for (size_t i = 0; i < group_count; i++)
        cluster_list_append(&pass->output, &pass->group_outputs[i]);
    free(pass->group_outputs);
    pass->completed_group_count += group_count;
}

static void run_pass(LevelPass* pass) {
    LevelBuilder* level = pass->level;
    size_t cluster_count = level->clusters.buffers.count;
    pass->cluster_indices = ALLOCATE(uint32_t, cluster_count);
    pass->is_group_start = ALLOCATE_ZEROED(bool, cluster_count);
    pass->output_store = spill_store_create(level->store->context);
    size_t max_batch_size = MAX(MAX_BATCH_CLUSTERS, MIN_GROUPS_PER_BATCH * level->target_group_size);
    float split_fraction = SPLIT_FRACTIONS[level->pass_count % SPLIT_FRACTION_COUNT];
    kd_tree_build(&pass->batches, level->clusters.centers.items, cluster_count, max_batch_size, split_fraction);
    while (pass->first_batch < kd_tree_get_cell_count(&pass->batches) &&
           !spill_context_has_failed(level->store->context)) {
        size_t end_batch = find_batch_range_end(pass);
        process_batch_range(pass, end_batch);
        pass->first_batch = end_batch;
    }

    cluster_list_destroy(&level->clusters, level->store);
    spill_store_destroy(level->store);
    level->clusters = pass->output;
    level->store = pass->output_store;
    level->pass_count++;
    kd_tree_destroy(&pass->batches);
    free(pass->cluster_indices);
    free(pass->is_group_start);
    free(pass->group_offsets.items);
}

void level_build(LevelBuilder* level) {
    const Hierarchy* hierarchy = level->hierarchy;
    size_t group_count = hierarchy->groups.count;
    uint8_t level_index = group_count > 0 ? hierarchy->groups.items[group_count - 1].record.level + 1 : 0;
    run_pass(&(LevelPass){.level = level, .level_index = level_index});
}

void level_decimate(LevelBuilder* level, float ratio) {
    run_pass(&(LevelPass){.level = level, .decimation_ratio = ratio});
}
