#include "builder/clustering/cluster.h"

#include "base/hash.h"
#include "builder/clustering/clusterizer.h"

#include <float.h>

// A copy is one cluster's instance of a patch vertex. An orphan is a locked position that no triangle of the patch
// uses.
struct ClusterBuilder {
    RegionLimits limits;
    Clusterizer* clusterizer;
    IndexArray copies;                // The patch vertex of each copy, sorted by cluster.
    IndexArray copy_offsets;          // For each cluster, its offset in `copies`, followed by the total.
    IndexArray last_copies;           // For each vertex, 1 + the index of its latest copy, or 0 if it has none.
    ARRAY(uint16_t) local_indices;    // The index buffers of the clusters.
    IndexArray remaining_copy_counts; // For each position id, the copies that have no lock token yet.
    ARRAY(uint64_t) remaining_tokens; // For each position id, the XOR of the tokens that those copies must get.
    ARRAY(uint64_t) orphans;          // Sorted keys of the form `cluster << 32 | position_id`.
    size_t next_orphan;               // The first element of `orphans` that no cluster has received.
    uint64_t random_state;
    ARRAY(uint64_t) output_words; // The finished clusters, each padded to a multiple of 8 bytes.
};

// Fills `copies`, `copy_offsets`, `local_indices` and `remaining_copy_counts`.
static void assign_vertex_copies(ClusterBuilder* builder, const Patch* patch, Regions regions) {
    ARRAY_RESIZE(builder->last_copies, patch->vertex_count);
    ARRAY_RESIZE(builder->remaining_copy_counts, patch->vertex_count);
    ARRAY_RESERVE(builder->copies, patch->indices.count + 1);
    ARRAY_RESIZE(builder->local_indices, patch->indices.count);
    uint32_t* last_copies = builder->last_copies.items;
    uint32_t* copies = builder->copies.items;
    memset(last_copies, 0, patch->vertex_count * sizeof *last_copies);
    memset(builder->remaining_copy_counts.items, 0, patch->vertex_count * sizeof(uint32_t));
    builder->copy_offsets.count = 0;
    uint32_t copy_count = 0;
    for (uint32_t region = 0; region < regions.count; region++) {
        uint32_t first_copy = copy_count;
        ARRAY_PUSH(builder->copy_offsets, first_copy);
        for (size_t i = regions.offsets[region]; i < regions.offsets[region + 1]; i++)
            for (size_t k = 0; k < 3; k++) {
                uint32_t vertex = patch->indices.items[(size_t)regions.triangles[i] * 3 + k];
                uint32_t last_copy = last_copies[vertex];
                uint32_t is_new = last_copy <= first_copy;
                copies[copy_count] = vertex;
                copy_count += is_new;
                last_copy += (copy_count - last_copy) & (0 - is_new); // A branchless `is_new ? copy_count : last_copy`.
                last_copies[vertex] = last_copy;
                builder->local_indices.items[i * 3 + k] = (uint16_t)(last_copy - 1 - first_copy);
            }
    }
    ARRAY_PUSH(builder->copy_offsets, copy_count);
    for (uint32_t i = 0; i < copy_count; i++)
        builder->remaining_copy_counts.items[patch->position_remap[copies[i]]]++;
}

static int compare_uint64(const void* a, const void* b) {
    uint64_t left = *(const uint64_t*)a;
    uint64_t right = *(const uint64_t*)b;
    return (left > right) - (left < right);
}

// An orphan must still pass on its lock token, or the other copies of its position would stay locked forever. It is
// assigned to the nearest cluster, which is likely to be grouped with those copies soon.
static void assign_orphans(ClusterBuilder* builder, const Patch* patch, uint32_t region_count) {
    builder->orphans.count = 0;
    builder->next_orphan = 0;
    for (uint32_t position_id = 0; position_id < patch->vertex_count; position_id++) {
        if (patch->lock_tokens[position_id] == 0 || builder->remaining_copy_counts.items[position_id] > 0)
            continue;
        uint64_t nearest_region = 0;
        float min_distance_squared = FLT_MAX;
        for (uint32_t region = 0; region < region_count; region++) {
            Vec3 first_position = patch->positions[builder->copies.items[builder->copy_offsets.items[region]]];
            float distance_squared = vec3_distance_squared(first_position, patch->positions[position_id]);
            nearest_region = distance_squared < min_distance_squared ? region : nearest_region;
            min_distance_squared = MIN(min_distance_squared, distance_squared);
        }
        ARRAY_PUSH(builder->orphans, nearest_region << 32 | position_id);
        builder->remaining_copy_counts.items[position_id] = 1;
    }
    if (builder->orphans.count > 1)
        qsort(builder->orphans.items, builder->orphans.count, sizeof(uint64_t), compare_uint64);
}

// Each copy of a position gets a random lock token, except the last, whose token makes them XOR to the patch's token.
static inline void write_vertex_copy(ClusterBuilder* builder, const Patch* patch, uint32_t vertex, Cluster* cluster,
                                     size_t local_index) {
    uint32_t position_id = patch->position_remap[vertex];
    uint64_t* remaining_token = &builder->remaining_tokens.items[position_id];
    builder->random_state++;
    uint64_t random_token = hash_mix(builder->random_state);
    builder->remaining_copy_counts.items[position_id]--;
    uint64_t is_last = builder->remaining_copy_counts.items[position_id] == 0;
    // A branchless `is_last ? *remaining_token : random_token`.
    uint64_t token = random_token ^ ((random_token ^ *remaining_token) & (0 - is_last));
    *remaining_token ^= token;
    cluster->lock_tokens[local_index] = token;
    cluster_get_vertices(cluster)[local_index] = patch->vertices[vertex];
}

// A cluster without vertices gets the position of `fallback`.
static void compute_center(Cluster* cluster, const Vertex* fallback) {
    int64_t sum[3] = {};
    for (uint32_t v = 0; v < cluster->vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += cluster_get_vertices(cluster)[v].position[axis];
    for (int axis = 0; axis < 3; axis++)
        cluster->center[axis] =
            cluster->vertex_count ? (int32_t)(sum[axis] / cluster->vertex_count) : fallback->position[axis];
}

// Appends the cluster for `region` to `output_words`. The pointer is valid until the next call.
static Cluster* append_cluster(ClusterBuilder* builder, const Patch* patch, Regions regions, size_t region) {
    const uint32_t* copies = builder->copies.items + builder->copy_offsets.items[region];
    size_t used_count = builder->copy_offsets.items[region + 1] - builder->copy_offsets.items[region];
    size_t first_orphan = builder->next_orphan;
    while (builder->next_orphan < builder->orphans.count &&
           builder->orphans.items[builder->next_orphan] >> 32 == region)
        builder->next_orphan++;
    size_t vertex_count = used_count + (builder->next_orphan - first_orphan);
    size_t triangle_count = regions.offsets[region + 1] - regions.offsets[region];

    size_t index_bytes = triangle_count * 3 * sizeof(uint16_t);
    size_t error_bytes = patch->accumulated_errors ? used_count : 0;
    size_t bytes = sizeof(Cluster) + vertex_count * (sizeof(uint64_t) + sizeof(Vertex)) + index_bytes + error_bytes;
    size_t first_word = builder->output_words.count;
    size_t end_word = first_word + (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    ARRAY_RESIZE(builder->output_words, end_word);
    builder->output_words.items[end_word - 1] = 0; // Initializes the padding.

    Cluster* cluster = (Cluster*)(builder->output_words.items + first_word);
    *cluster = (Cluster){
        .vertex_count = (uint32_t)vertex_count,
        .used_vertex_count = (uint32_t)used_count,
        .triangle_count = (uint16_t)triangle_count,
        .material = used_count ? patch->materials[copies[0]] : 0,
        .has_accumulated_errors = error_bytes > 0,
    };
    for (size_t i = 0; i < used_count; i++)
        write_vertex_copy(builder, patch, copies[i], cluster, i);
    for (size_t i = used_count; i < vertex_count; i++)
        write_vertex_copy(builder, patch, (uint32_t)builder->orphans.items[first_orphan + i - used_count], cluster, i);
    if (triangle_count > 0)
        memcpy(cluster_get_indices(cluster), builder->local_indices.items + (size_t)regions.offsets[region] * 3,
               index_bytes);
    for (size_t i = 0; i < error_bytes; i++)
        cluster_get_accumulated_errors(cluster)[i] = patch->accumulated_errors[patch->position_remap[copies[i]]];
    compute_center(cluster, &patch->vertices[0]);
    return cluster;
}

ClusterList cluster_builder_split_patch(ClusterBuilder* builder, const Patch* patch, uint32_t producer_group,
                                        uint64_t seed, SpillStore* store) {
    ClusterList list = {.triangle_count = patch_get_triangle_count(patch)};
    if (patch->vertex_count == 0)
        return list;
    Regions regions = clusterizer_split_patch(builder->clusterizer, patch, builder->limits);
    uint32_t nonempty_region_count = regions.count;
    // A patch without triangles gives one empty cluster, which receives all orphans.
    static const uint32_t EMPTY_REGION[] = {0, 0};
    if (regions.count == 0)
        regions = (Regions){1, EMPTY_REGION, EMPTY_REGION};
    assign_vertex_copies(builder, patch, regions);
    assign_orphans(builder, patch, nonempty_region_count);
    ARRAY_RESIZE(builder->remaining_tokens, patch->vertex_count);
    memcpy(builder->remaining_tokens.items, patch->lock_tokens, patch->vertex_count * sizeof(uint64_t));

    builder->random_state = hash_mix(seed);
    builder->output_words.count = 0;
    ARRAY_RESIZE(list.buffers, regions.count);
    ARRAY_RESIZE(list.centers, regions.count);
    for (uint32_t region = 0; region < regions.count; region++) {
        size_t first_word = builder->output_words.count;
        Cluster* cluster = append_cluster(builder, patch, regions, region);
        cluster->producer_group = producer_group;
        list.buffers.items[region].length = (builder->output_words.count - first_word) * sizeof(uint64_t);
        const int32_t* center = cluster->center;
        list.centers.items[region] = (KdPoint){{(float)center[0], (float)center[1], (float)center[2]}, region};
    }
    spill_store_write(store, builder->output_words.items, list.buffers.items, regions.count);
    return list;
}

ClusterBuilder* cluster_builder_create(const BuildDef* def) {
    ClusterBuilder* builder = ALLOCATE_ZEROED(ClusterBuilder, 1);
    builder->limits = (RegionLimits){(uint32_t)def->max_cluster_triangles, (uint32_t)def->max_cluster_vertices};
    builder->clusterizer = clusterizer_create();
    return builder;
}

void cluster_builder_destroy(ClusterBuilder* builder) {
    clusterizer_destroy(builder->clusterizer);
    free(builder->copies.items);
    free(builder->copy_offsets.items);
    free(builder->last_copies.items);
    free(builder->local_indices.items);
    free(builder->remaining_copy_counts.items);
    free(builder->remaining_tokens.items);
    free(builder->orphans.items);
    free(builder->output_words.items);
    free(builder);
}

static void free_list_arrays(ClusterList* list) {
    free(list->buffers.items);
    free(list->centers.items);
    *list = (ClusterList){};
}

void cluster_list_append(ClusterList* list, ClusterList* other) {
    for (size_t i = 0; i < other->buffers.count; i++) {
        other->centers.items[i].id = (uint32_t)list->buffers.count;
        ARRAY_PUSH(list->buffers, other->buffers.items[i]);
        ARRAY_PUSH(list->centers, other->centers.items[i]);
    }
    list->triangle_count += other->triangle_count;
    free_list_arrays(other);
}

void cluster_list_destroy(ClusterList* list, SpillStore* store) {
    for (size_t i = 0; i < list->buffers.count; i++)
        spill_store_free(store, &list->buffers.items[i]);
    free_list_arrays(list);
}
