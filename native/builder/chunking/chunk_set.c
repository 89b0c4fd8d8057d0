// The source is only read sequentially. The only array that covers all of it holds the owner of each vertex.
#include "builder/chunking/chunk_set.h"

#include "base/parallel.h"
#include "builder/chunking/slices.h"
#include "mesh/index_array.h"

// With this many triangles, the working set of a chunk fits in a core's private cache.
constexpr uint32_t MAX_CHUNK_TRIANGLES = 49152;

// Requests that `vertex` be sent to `chunk` as a ghost vertex.
typedef struct GhostRequest {
    uint32_t vertex, chunk;
} GhostRequest;

typedef struct ChunkingPass {
    ChunkSet chunks;
    const MeshSource* source;
    const SourceStats* stats;
    const Quantizer* quantizer;
    Progress* progress;
    Slices triangle_slices, vertex_slices;
    uint32_t* owner_chunks;     // For each vertex. An unusable vertex has NO_INDEX.
    Buckets* ghost_requests;    // One bucket for each vertex slice.
    double* max_errors_squared; // For each slice, the largest squared rounding error.
} ChunkingPass;

static KdPoint make_kd_point(const uint32_t fixed_position[3]) {
    const Vertex vertex = round_to_grid_vertex(fixed_position);
    return (KdPoint){{(float)vertex.position[0], (float)vertex.position[1], (float)vertex.position[2]}, 0};
}

uint32_t chunk_set_find_owner(const ChunkSet* chunks, const uint32_t fixed_position[3]) {
    KdPoint point = make_kd_point(fixed_position);
    return kd_tree_find_cell(&chunks->tree, point.position);
}

// Builds the k-d tree from one corner of each sampled triangle.
static void build_chunk_tree(ChunkingPass* pass) {
    const SourceStats* stats = pass->stats;
    KdPoint* points = ALLOCATE(KdPoint, stats->sample_count);
    size_t point_count = 0;
    for (size_t i = 0; i < stats->sample_count; i++) {
        const double* corner = stats->samples[i].corners[i % 3];
        if (!isfinite(corner[0] + corner[1] + corner[2]))
            continue;
        uint32_t fixed_position[3];
        quantize_position(pass->quantizer, corner, fixed_position);
        points[point_count++] = make_kd_point(fixed_position);
    }
    kd_tree_build(&pass->chunks.tree, points, point_count, MAX_CHUNK_TRIANGLES / stats->triangles_per_sample, 0.5f);
    pass->chunks.count = kd_tree_get_cell_count(&pass->chunks.tree);
    free(points);
}

static void report_triangle_slice(const ChunkingPass* pass) {
    progress_add(pass->progress, PROGRESS_CHUNKING, pass->triangle_slices.item_count / pass->triangle_slices.count);
}

static void emit_vertices(void* user_data, size_t slice_index, [[maybe_unused]] int thread_index) {
    ChunkingPass* pass = user_data;
    BucketWriter writer = bucket_writer_create(pass->chunks.vertices);
    SourceVertex source_vertices[MAX_RANGE_LENGTH];
    QuantizedVertex vertices[MAX_RANGE_LENGTH];
    double max_error_squared = 0;
    for (ItemRange range = {}; slices_advance_range(pass->source, &pass->vertex_slices, slice_index, &range);) {
        pass->source->read_vertices(pass->source->user_data, range.first, range.count, source_vertices);
        uint32_t usable_count = 0;
        for (uint32_t i = 0; i < range.count; i++) {
            uint32_t source_index = range.first + i;
            pass->owner_chunks[source_index] = NO_INDEX;
            if (!atomic_load_explicit(&pass->stats->is_usable[source_index], memory_order_relaxed))
                continue;
            QuantizedVertex* vertex = &vertices[usable_count++];
            double error_squared = quantize_vertex(pass->quantizer, &source_vertices[i], vertex);
            max_error_squared = MAX(max_error_squared, error_squared);
            vertex->source_index = source_index;
        }
        for (const QuantizedVertex* vertex = vertices; vertex < vertices + usable_count; vertex++) {
            uint32_t owner = chunk_set_find_owner(&pass->chunks, vertex->fixed_position);
            pass->owner_chunks[vertex->source_index] = owner;
            bucket_writer_add(&writer, owner, vertex, pass->chunks.vertex_bytes);
        }
    }
    pass->max_errors_squared[slice_index] = max_error_squared;
    bucket_writer_flush(&writer, slice_index);
}

static inline bool is_first_occurrence(const uint32_t owners[3], int k) {
    return (k < 1 || owners[k] != owners[0]) && (k < 2 || owners[k] != owners[1]);
}

// Sends a triangle whose vertices have different owners to each of those, and requests the ghost vertices that it
// needs.
static void emit_boundary_triangle(const ChunkingPass* pass, const ChunkTriangle* triangle, const uint32_t owners[3],
                                   BucketWriter* triangle_writer, BucketWriter* request_writer) {
    for (int k = 0; k < 3; k++) {
        if (!is_first_occurrence(owners, k))
            continue;
        bucket_writer_add(triangle_writer, owners[k], triangle, pass->chunks.triangle_bytes);
        for (int other = 0; other < 3; other++) {
            if (owners[other] == owners[k])
                continue;
            GhostRequest request = {triangle->corners[other], owners[k]};
            size_t vertex_slice = request.vertex / pass->vertex_slices.items_per_slice;
            bucket_writer_add(request_writer, vertex_slice, &request, sizeof request);
        }
    }
}

static void emit_indexed_triangles(void* user_data, size_t slice_index, [[maybe_unused]] int thread_index) {
    const ChunkingPass* pass = user_data;
    const MeshSource* source = pass->source;
    BucketWriter triangle_writer = bucket_writer_create(pass->chunks.triangles);
    BucketWriter request_writer = bucket_writer_create(pass->ghost_requests);
    uint32_t indices[MAX_RANGE_LENGTH][3];
    uint16_t materials[MAX_RANGE_LENGTH] = {};
    Error ignored_error; // source_stats_compute has already validated every triangle.
    for (ItemRange range = {}; slices_advance_range(source, &pass->triangle_slices, slice_index, &range);) {
        if (!source->read_triangles(source->user_data, range.first, range.count, indices[0], &ignored_error))
            continue;
        if (source->material_count > 1)
            source->read_materials(source->user_data, range.first, range.count, materials);
        for (uint32_t i = 0; i < range.count; i++) {
            ChunkTriangle triangle = {{indices[i][0], indices[i][1], indices[i][2]}, materials[i]};
            const uint32_t owners[3] = {pass->owner_chunks[indices[i][0]], pass->owner_chunks[indices[i][1]],
                                        pass->owner_chunks[indices[i][2]]};
            if (owners[0] == NO_INDEX || owners[1] == NO_INDEX || owners[2] == NO_INDEX)
                continue;
            if (owners[0] == owners[1] && owners[1] == owners[2])
                bucket_writer_add(&triangle_writer, owners[0], &triangle, pass->chunks.triangle_bytes);
            else
                emit_boundary_triangle(pass, &triangle, owners, &triangle_writer, &request_writer);
        }
    }
    bucket_writer_flush(&triangle_writer, slice_index);
    bucket_writer_flush(&request_writer, slice_index);
    report_triangle_slice(pass);
}

// Requests are not deduplicated, so a chunk may receive a ghost vertex more than once.
static void emit_ghost_vertices(void* user_data, size_t slice_index, [[maybe_unused]] int thread_index) {
    const ChunkingPass* pass = user_data;
    const MeshSource* source = pass->source;
    ByteBuffer records = {};
    buckets_drain(pass->ghost_requests, slice_index, &records);
    const GhostRequest* requests = (const GhostRequest*)records.items;
    BucketWriter writer = bucket_writer_create(pass->chunks.ghost_vertices);
    for (size_t i = 0; i < records.count / sizeof *requests; i++) {
        SourceVertex source_vertex;
        source->read_vertices(source->user_data, requests[i].vertex, 1, &source_vertex);
        QuantizedVertex vertex;
        quantize_vertex(pass->quantizer, &source_vertex, &vertex);
        vertex.source_index = requests[i].vertex;
        bucket_writer_add(&writer, requests[i].chunk, &vertex, pass->chunks.vertex_bytes);
    }
    bucket_writer_flush(&writer, slice_index);
    free(records.items);
    if (source->release_pages)
        source->release_pages(source->user_data);
}

// Returns the largest squared rounding error of the three vertices.
static double emit_unindexed_triangle(const ChunkingPass* pass, const SourceVertex corners[3], uint32_t material,
                                      BucketWriter* writer) {
    const ChunkSet* chunks = &pass->chunks;
    uint8_t record[3 * sizeof(QuantizedVertex) + sizeof material];
    uint32_t owners[3];
    double max_error_squared = 0;
    for (size_t k = 0; k < 3; k++) {
        QuantizedVertex vertex;
        double error_squared = quantize_vertex(pass->quantizer, &corners[k], &vertex);
        max_error_squared = MAX(max_error_squared, error_squared);
        owners[k] = chunk_set_find_owner(chunks, vertex.fixed_position);
        // A copy of constant size is faster. The next copy overwrites the excess.
        memcpy(record + k * chunks->inline_vertex_bytes, (const char*)&vertex + INLINE_VERTEX_OFFSET,
               sizeof vertex - INLINE_VERTEX_OFFSET);
    }
    memcpy(record + 3 * chunks->inline_vertex_bytes, &material, sizeof material);
    for (int k = 0; k < 3; k++)
        if (is_first_occurrence(owners, k))
            bucket_writer_add(writer, owners[k], record, chunks->triangle_bytes);
    return max_error_squared;
}

static void emit_unindexed_triangles(void* user_data, size_t slice_index, [[maybe_unused]] int thread_index) {
    const ChunkingPass* pass = user_data;
    const MeshSource* source = pass->source;
    BucketWriter writer = bucket_writer_create(pass->chunks.triangles);
    SourceVertex vertices[MAX_RANGE_LENGTH * 3];
    uint16_t materials[MAX_RANGE_LENGTH] = {};
    double max_error_squared = 0;
    for (ItemRange range = {}; slices_advance_range(source, &pass->triangle_slices, slice_index, &range);) {
        source->read_vertices(source->user_data, range.first * 3, range.count * 3, vertices);
        if (source->material_count > 1)
            source->read_materials(source->user_data, range.first, range.count, materials);
        for (size_t i = 0; i < range.count; i++) {
            const atomic_bool* is_usable = pass->stats->is_usable + (range.first + i) * 3;
            if (!is_usable[0] || !is_usable[1] || !is_usable[2])
                continue;
            double error_squared = emit_unindexed_triangle(pass, &vertices[i * 3], materials[i], &writer);
            max_error_squared = fmax(max_error_squared, error_squared);
        }
    }
    pass->max_errors_squared[slice_index] = max_error_squared;
    bucket_writer_flush(&writer, slice_index);
    report_triangle_slice(pass);
}

static void distribute_unindexed_source(ChunkingPass* pass, int thread_count) {
    ChunkSet* chunks = &pass->chunks;
    bool has_only_positions = !pass->stats->bounds.has_normals && chunks->vertex_bytes == offsetof(QuantizedVertex, uv);
    size_t vertex_end = has_only_positions ? offsetof(QuantizedVertex, normal) : chunks->vertex_bytes;
    chunks->inline_vertex_bytes = vertex_end - INLINE_VERTEX_OFFSET;
    // The three vertices replace the three indices.
    chunks->triangle_bytes += 3 * chunks->inline_vertex_bytes - offsetof(ChunkTriangle, material);
    parallel_for(thread_count, pass->triangle_slices.count, emit_unindexed_triangles, pass);
}

static void distribute_indexed_source(ChunkingPass* pass, int thread_count, SpillContext* spill) {
    pass->owner_chunks = ALLOCATE(uint32_t, pass->source->vertex_count);
    pass->ghost_requests = buckets_create(pass->vertex_slices.count, spill);
    parallel_for(thread_count, pass->vertex_slices.count, emit_vertices, pass);
    parallel_for(thread_count, pass->triangle_slices.count, emit_indexed_triangles, pass);
    parallel_for(thread_count, pass->vertex_slices.count, emit_ghost_vertices, pass);
    buckets_destroy(pass->ghost_requests);
    free(pass->owner_chunks);
}

ChunkSet chunk_set_create(const MeshSource* source, const SourceStats* stats, const Quantizer* quantizer,
                          int thread_count, Progress* progress, SpillContext* spill) {
    ChunkingPass pass = {
        .source = source,
        .stats = stats,
        .quantizer = quantizer,
        .progress = progress,
        .triangle_slices = slices_create(source->triangle_count),
        .vertex_slices = slices_create(source->vertex_count),
    };
    ChunkSet* chunks = &pass.chunks;
    build_chunk_tree(&pass);
    chunks->vertex_bytes = get_quantized_vertex_bytes(quantizer->header.grid.attributes);
    chunks->triangle_bytes = source->material_count > 1 ? sizeof(ChunkTriangle) : offsetof(ChunkTriangle, material);
    chunks->triangles = buckets_create(chunks->count, spill);
    chunks->vertices = buckets_create(chunks->count, spill);
    chunks->ghost_vertices = buckets_create(chunks->count, spill);
    size_t slice_count = MAX(pass.vertex_slices.count, pass.triangle_slices.count);
    pass.max_errors_squared = ALLOCATE_ZEROED(double, slice_count);

    if (stats->is_unindexed)
        distribute_unindexed_source(&pass, thread_count);
    else
        distribute_indexed_source(&pass, thread_count, spill);
    for (size_t i = 0; i < slice_count; i++)
        chunks->max_rounding_error = fmax(chunks->max_rounding_error, sqrt(pass.max_errors_squared[i]));
    free(pass.max_errors_squared);
    return *chunks;
}

void chunk_set_destroy(ChunkSet* chunks) {
    buckets_destroy(chunks->triangles);
    buckets_destroy(chunks->vertices);
    buckets_destroy(chunks->ghost_vertices);
    kd_tree_destroy(&chunks->tree);
}
