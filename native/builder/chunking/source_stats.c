#include "builder/chunking/source_stats.h"

#include "base/buckets.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/parallel_try.h"
#include "builder/chunking/slices.h"
#include "format/normal.h"

constexpr uint32_t TARGET_SAMPLE_COUNT = 16384;
// This still gives each chunk enough samples to choose its bounds from.
constexpr uint32_t MAX_TRIANGLES_PER_SAMPLE = 256;

// The triangle pass sends this to the vertex pass, which reads the position.
typedef struct SampleRequest {
    uint32_t vertex;
    uint32_t sample_corner; // 3 * sample index + corner
} SampleRequest;

typedef struct ThreadStats {
    AttributeBounds bounds;
    UvCounts uv_counts;
    bool is_indexed;
} ThreadStats;

typedef struct StatsPass {
    SourceStats* stats;
    const MeshSource* source;
    Slices triangle_slices, vertex_slices;
    Buckets* sample_requests; // One bucket for each vertex slice.
    ThreadStats* thread_stats;
} StatsPass;

// Stratified sampling: one pseudorandom triangle from each interval. A fixed stride could alias with a grid's rows.
static void request_samples(const StatsPass* pass, ItemRange range, const uint32_t* indices, BucketWriter* writer) {
    size_t interval = pass->stats->triangles_per_sample;
    size_t end = (size_t)range.first + range.count;
    for (size_t sample = range.first / interval; sample * interval < end; sample++) {
        size_t triangle = sample * interval + hash_mix(sample) % interval;
        if (triangle < range.first || triangle >= end || sample >= pass->stats->sample_count)
            continue;
        for (size_t k = 0; k < 3; k++) {
            SampleRequest request = {indices[(triangle - range.first) * 3 + k], (uint32_t)(sample * 3 + k)};
            bucket_writer_add(writer, request.vertex / pass->vertex_slices.items_per_slice, &request, sizeof request);
        }
    }
}

static bool analyze_triangle_slice(void* user_data, size_t slice_index, int thread_index, Error* error) {
    const StatsPass* pass = user_data;
    const MeshSource* source = pass->source;
    ThreadStats* thread_stats = &pass->thread_stats[thread_index];
    atomic_bool* is_usable = pass->stats->is_usable;
    BucketWriter writer = bucket_writer_create(pass->sample_requests);
    uint32_t indices[MAX_RANGE_LENGTH * 3];
    bool is_valid = true;
    for (ItemRange range = {}; slices_advance_range(source, &pass->triangle_slices, slice_index, &range);) {
        is_valid = source->read_triangles(source->user_data, range.first, range.count, indices, error);
        if (!is_valid)
            break;
        for (uint32_t i = 0; i < range.count * 3; i++)
            atomic_store_explicit(&is_usable[indices[i]], true, memory_order_relaxed);
        for (uint32_t i = 0; i < range.count * 3 && !thread_stats->is_indexed; i++)
            thread_stats->is_indexed = indices[i] != (uint64_t)range.first * 3 + i;
        request_samples(pass, range, indices, &writer);
    }
    bucket_writer_flush(&writer, slice_index);
    return is_valid;
}

static inline void merge_bounds(AttributeBounds* bounds, const AttributeBounds* other) {
    for (int axis = 0; axis < 3; axis++) {
        bounds->min[axis] = MIN(bounds->min[axis], other->min[axis]);
        bounds->max[axis] = MAX(bounds->max[axis], other->max[axis]);
    }
    bounds->min_uv = MIN(bounds->min_uv, other->min_uv);
    bounds->max_uv = MAX(bounds->max_uv, other->max_uv);
    bounds->min_color = MIN(bounds->min_color, other->min_color);
    bounds->min_alpha = MIN(bounds->min_alpha, other->min_alpha);
    bounds->has_missing_normals |= other->has_missing_normals;
    bounds->has_normals |= other->has_normals;
}

static inline AttributeBounds get_vertex_bounds(const SourceVertex* vertex) {
    const double* position = vertex->position;
    float u = sanitize_uv(vertex->uv[0]);
    float v = sanitize_uv(vertex->uv[1]);
    return (AttributeBounds){
        .min = {position[0], position[1], position[2]},
        .max = {position[0], position[1], position[2]},
        .min_uv = MIN(u, v),
        .max_uv = MAX(u, v),
        .min_color = MIN(vertex->color[0], MIN(vertex->color[1], vertex->color[2])),
        .min_alpha = vertex->color[3],
        .has_missing_normals = !normal_is_valid(vertex->normal),
        .has_normals = normal_is_valid(vertex->normal),
    };
}

static inline void count_uv(UvCounts* counts, const float uv[2]) {
    counts->total++;
    if (sanitize_uv(uv[0]) == uv[0] && sanitize_uv(uv[1]) == uv[1])
        return;
    counts->repaired++;
    counts->out_of_range += isfinite(uv[0]) && isfinite(uv[1]);
}

static void read_sample_positions(const StatsPass* pass, size_t slice_index) {
    ByteBuffer records = {};
    buckets_drain(pass->sample_requests, slice_index, &records);
    const SampleRequest* requests = (const SampleRequest*)records.items;
    for (size_t i = 0; i < records.count / sizeof *requests; i++) {
        SourceVertex vertex;
        pass->source->read_vertices(pass->source->user_data, requests[i].vertex, 1, &vertex);
        TriangleSample* sample = &pass->stats->samples[requests[i].sample_corner / 3];
        memcpy(sample->corners[requests[i].sample_corner % 3], vertex.position, sizeof vertex.position);
    }
    free(records.items);
}

static void analyze_vertex_slice(void* user_data, size_t slice_index, int thread_index) {
    const StatsPass* pass = user_data;
    read_sample_positions(pass, slice_index);
    AttributeBounds bounds = pass->thread_stats[thread_index].bounds;
    UvCounts uv_counts = pass->thread_stats[thread_index].uv_counts;
    SourceVertex vertices[MAX_RANGE_LENGTH];
    for (ItemRange range = {}; slices_advance_range(pass->source, &pass->vertex_slices, slice_index, &range);) {
        pass->source->read_vertices(pass->source->user_data, range.first, range.count, vertices);
        atomic_bool* is_usable = pass->stats->is_usable + range.first;
        for (uint32_t i = 0; i < range.count; i++) {
            AttributeBounds vertex_bounds = get_vertex_bounds(&vertices[i]);
            if (!isfinite(vertex_bounds.min[0] + vertex_bounds.min[1] + vertex_bounds.min[2])) {
                atomic_store_explicit(&is_usable[i], false, memory_order_relaxed);
            } else if (atomic_load_explicit(&is_usable[i], memory_order_relaxed)) {
                merge_bounds(&bounds, &vertex_bounds);
                count_uv(&uv_counts, vertices[i].uv);
            }
        }
    }
    pass->thread_stats[thread_index].bounds = bounds;
    pass->thread_stats[thread_index].uv_counts = uv_counts;
}

bool source_stats_compute(SourceStats* stats, const MeshSource* source, int thread_count, SpillContext* spill,
                          Error* error) {
    const AttributeBounds empty_bounds = {
        .min = {INFINITY, INFINITY, INFINITY},
        .max = {-INFINITY, -INFINITY, -INFINITY},
        .min_color = UINT8_MAX,
        .min_alpha = UINT8_MAX,
    };
    uint32_t triangles_per_sample = MIN(source->triangle_count / TARGET_SAMPLE_COUNT + 1, MAX_TRIANGLES_PER_SAMPLE);
    size_t sample_count = source->triangle_count / triangles_per_sample;
    *stats = (SourceStats){
        .bounds = empty_bounds,
        .is_usable = ALLOCATE_ZEROED(atomic_bool, source->vertex_count),
        .samples = ALLOCATE(TriangleSample, sample_count),
        .sample_count = sample_count,
        .triangles_per_sample = triangles_per_sample,
    };
    StatsPass pass = {
        .stats = stats,
        .source = source,
        .triangle_slices = slices_create(source->triangle_count),
        .vertex_slices = slices_create(source->vertex_count),
        .thread_stats = ALLOCATE(ThreadStats, (size_t)thread_count),
    };
    pass.sample_requests = buckets_create(pass.vertex_slices.count, spill);
    for (int i = 0; i < thread_count; i++)
        pass.thread_stats[i] = (ThreadStats){.bounds = empty_bounds};

    bool is_valid = parallel_try_for(thread_count, pass.triangle_slices.count, analyze_triangle_slice, &pass, error);
    if (is_valid)
        parallel_for(thread_count, pass.vertex_slices.count, analyze_vertex_slice, &pass);
    stats->is_unindexed = true;
    for (int i = 0; i < thread_count; i++) {
        merge_bounds(&stats->bounds, &pass.thread_stats[i].bounds);
        stats->uv_counts.total += pass.thread_stats[i].uv_counts.total;
        stats->uv_counts.repaired += pass.thread_stats[i].uv_counts.repaired;
        stats->uv_counts.out_of_range += pass.thread_stats[i].uv_counts.out_of_range;
        stats->is_unindexed &= !pass.thread_stats[i].is_indexed;
    }
    buckets_destroy(pass.sample_requests);
    free(pass.thread_stats);
    return is_valid && spill_context_check(spill, error);
}

void source_stats_destroy(SourceStats* stats) {
    free(stats->is_usable);
    free(stats->samples);
}
