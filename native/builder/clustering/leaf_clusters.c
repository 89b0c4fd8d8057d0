#include "builder/clustering/leaf_clusters.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "builder/chunking/chunk.h"
#include "mesh/normal_generator.h"
#include "texture/textures.h"

// The chunk that owns a vertex computes its normal and sends it to the chunk that owns the triangle. Both iterate over
// triangles in source order, so a `BoundaryNormal` needs no corner index.
typedef struct BoundaryNormal {
    uint32_t sender_chunk;
    CornerNormal normal;
} BoundaryNormal;

typedef struct ChunkWorker {
    Chunk chunk;
    Patch position_patch;    // All triangles of the chunk, welded by position only.
    Adjacency adjacency;     // The adjacency of `position_patch`.
    Patch patch;             // The triangles that the chunk owns, with their attributes.
    IndexArray vertex_remap; // For each chunk vertex, the patch vertex that it last became.
    ARRAY(FaceNormal) faces;
    NormalGenerator* normal_generator;
    const CornerNormal* normals;
    ByteBuffer received_normals;     // `BoundaryNormal` records, sorted by sender.
    IndexArray first_received;       // For each other chunk, the index of its first record in `received_normals`.
    IndexArray shared_corner_counts; // For each other chunk, the corners shared with it that have been welded.
    ClusterBuilder* cluster_builder;
} ChunkWorker;

typedef struct LeafPass {
    const ChunkSet* chunks;
    const QuantizationGrid* grid;
    const BuildDef* def;
    bool has_missing_normals;
    Progress* progress;
    ChunkWorker* workers; // One for each thread.
    ClusterList* outputs; // One for each chunk.
    SpillStore* store;
    Buckets* boundary_normals; // One bucket for each receiving chunk.
    uint32_t sent_chunk_count; // All chunks below this index have sent their boundary normals.
    pthread_mutex_t mutex;     // Guards `sent_chunk_count`.
    pthread_cond_t chunk_sent;
} LeafPass;

// Fills `position_patch` and `adjacency`.
static void weld_positions(ChunkWorker* worker) {
    const Chunk* chunk = &worker->chunk;
    patch_reset(&worker->position_patch, chunk->vertices.count);
    ARRAY_RESIZE(worker->vertex_remap, chunk->vertices.count);
    uint32_t* remap = worker->vertex_remap.items;
    for (size_t v = 0; v < chunk->vertices.count; v++) {
        Vertex vertex = round_to_grid_vertex(chunk->vertices.items[v].fixed_position);
        remap[v] = patch_add_vertex(&worker->position_patch, &vertex, 0, 0);
    }
    for (size_t t = 0; t < chunk->triangles.count; t++) {
        const uint32_t* corners = chunk->triangles.items[t].corners;
        patch_add_triangle(&worker->position_patch, remap[corners[0]], remap[corners[1]], remap[corners[2]]);
    }
    adjacency_build(&worker->adjacency, &worker->position_patch, ADJACENCY_BY_POSITION);
}

static bool has_collinear_triangle(const Chunk* chunk) {
    for (size_t t = 0; t < chunk->triangles.count; t++)
        if (chunk_find_collinear_edge(chunk, &chunk->triangles.items[t]) >= 0)
            return true;
    return false;
}

// Removes the triangles whose vertices are collinear, with two exceptions. One with a neighbor along its longest edge
// closes a T-junction. One whose vertices have different owners is also in another chunk, which must see the same
// triangles.
static void remove_degenerate_triangles(ChunkWorker* worker) {
    Chunk* chunk = &worker->chunk;
    if (!has_collinear_triangle(chunk))
        return;
    weld_positions(worker);
    const uint32_t* owners = chunk->owner_chunks.items;
    size_t retained_count = 0;
    for (size_t t = 0; t < chunk->triangles.count; t++) {
        ChunkTriangle triangle = chunk->triangles.items[t];
        const uint32_t* neighbors = worker->adjacency.neighbors.items + t * 3;
        const uint32_t* corners = triangle.corners;
        bool has_open_edge = MAX(neighbors[0], MAX(neighbors[1], neighbors[2])) == NO_INDEX;
        bool has_one_owner = owners[corners[0]] == owners[corners[1]] && owners[corners[1]] == owners[corners[2]];
        int edge = has_open_edge && has_one_owner ? chunk_find_collinear_edge(chunk, &triangle) : -1;
        if (edge < 0 || neighbors[edge] != NO_INDEX)
            chunk->triangles.items[retained_count++] = triangle;
    }
    chunk->triangles.count = retained_count;
}

// Uses the positions before rounding. A triangle with collinear vertices has no meaningful normal, so it takes that of
// the neighbor along its longest edge, with no weight.
static void generate_normals(ChunkWorker* worker) {
    const Chunk* chunk = &worker->chunk;
    ARRAY_RESIZE(worker->faces, chunk->triangles.count);
    FaceNormal* faces = worker->faces.items;
    for (size_t t = 0; t < chunk->triangles.count; t++) {
        const uint32_t* corners = chunk->triangles.items[t].corners;
        Vec3 ab = chunk_get_edge_vector(chunk, corners[0], corners[1]);
        Vec3 ac = chunk_get_edge_vector(chunk, corners[0], corners[2]);
        faces[t] = face_normal_create(vec3_cross(ab, ac));
    }
    for (size_t t = 0; t < chunk->triangles.count; t++) {
        int edge = chunk_find_collinear_edge(chunk, &chunk->triangles.items[t]);
        uint32_t neighbor = edge >= 0 ? worker->adjacency.neighbors.items[t * 3 + (size_t)edge] : NO_INDEX;
        if (neighbor != NO_INDEX)
            faces[t] = (FaceNormal){faces[neighbor].normal, 0};
    }
    worker->normals =
        normal_generator_compute(worker->normal_generator, &worker->position_patch.indices, &worker->adjacency, faces);
}

static void send_boundary_normals(const LeafPass* pass, const ChunkWorker* worker) {
    const Chunk* chunk = &worker->chunk;
    BucketWriter writer = bucket_writer_create(pass->boundary_normals);
    for (size_t t = 0; t < chunk->triangles.count; t++) {
        const ChunkTriangle* triangle = &chunk->triangles.items[t];
        uint32_t triangle_owner = chunk_get_triangle_owner(chunk, triangle);
        if (triangle_owner == chunk->index)
            continue;
        for (size_t k = 0; k < 3; k++)
            if (chunk->owner_chunks.items[triangle->corners[k]] == chunk->index) {
                BoundaryNormal record = {chunk->index, worker->normals[t * 3 + k]};
                bucket_writer_add(&writer, triangle_owner, &record, sizeof record);
            }
    }
    bucket_writer_flush(&writer, chunk->index);
}

// The wait cannot deadlock: normals are only sent to higher chunks, and threads take chunks in order, so every chunk
// that this one waits for is already being processed.
static void exchange_boundary_normals(LeafPass* pass, ChunkWorker* worker) {
    send_boundary_normals(pass, worker);

    pthread_mutex_lock(&pass->mutex);
    while (pass->sent_chunk_count < worker->chunk.index)
        pthread_cond_wait(&pass->chunk_sent, &pass->mutex);
    pass->sent_chunk_count++;
    pthread_cond_broadcast(&pass->chunk_sent);
    pthread_mutex_unlock(&pass->mutex);

    buckets_drain(pass->boundary_normals, worker->chunk.index, &worker->received_normals);
    const BoundaryNormal* records = (const BoundaryNormal*)worker->received_normals.items;
    ARRAY_RESIZE(worker->first_received, pass->chunks->count);
    for (size_t i = worker->received_normals.count / sizeof *records; i-- > 0;)
        worker->first_received.items[records[i].sender_chunk] = (uint32_t)i;
}

// Returns the lock token for the next corner whose vertex and triangle have different owners. Both chunks visit those
// corners in the same order, so they generate the same token, and the two copies cancel.
static uint64_t generate_boundary_token(ChunkWorker* worker, uint32_t vertex_owner, uint32_t triangle_owner) {
    uint32_t other_chunk = vertex_owner == worker->chunk.index ? triangle_owner : vertex_owner;
    uint32_t* corner_count = &worker->shared_corner_counts.items[other_chunk];
    *corner_count += 1;
    return hash_mix(hash_mix((uint64_t)vertex_owner << 32 | triangle_owner) + *corner_count);
}

static CornerNormal get_generated_normal(const ChunkWorker* worker, size_t corner, uint32_t vertex_owner) {
    if (vertex_owner == worker->chunk.index)
        return worker->normals[corner];
    size_t index =
        (size_t)worker->first_received.items[vertex_owner] + worker->shared_corner_counts.items[vertex_owner];
    return ((const BoundaryNormal*)worker->received_normals.items)[index].normal;
}

// Returns the patch vertex for corner `k` of a triangle. `vertex_remap` avoids most hash table lookups.
static inline uint32_t weld_corner(ChunkWorker* worker, size_t triangle_index, size_t k) {
    const ChunkTriangle* triangle = &worker->chunk.triangles.items[triangle_index];
    uint32_t chunk_vertex = triangle->corners[k];
    const QuantizedVertex* quantized = &worker->chunk.vertices.items[chunk_vertex];
    CornerNormal normal = {{quantized->normal[0], quantized->normal[1]}};
    if (quantized->normal[0] == NO_NORMAL)
        normal = get_generated_normal(worker, triangle_index * 3 + k, worker->chunk.owner_chunks.items[chunk_vertex]);
    Patch* patch = &worker->patch;
    uint32_t* cached = &worker->vertex_remap.items[chunk_vertex];
    if (*cached != NO_INDEX && patch->materials[*cached] == triangle->material &&
        memcmp(patch->vertices[*cached].normal, &normal, sizeof normal) == 0)
        return *cached;
    Vertex vertex = round_to_grid_vertex(quantized->fixed_position);
    memcpy(vertex.normal, &normal, sizeof normal);
    memcpy(vertex.uv, quantized->uv, sizeof vertex.uv);
    memcpy(vertex.color, quantized->color, sizeof vertex.color);
    *cached = patch_add_vertex(patch, &vertex, (uint16_t)triangle->material, 0);
    return *cached;
}

// Fills `patch` with the triangles that the chunk owns, and locks the positions that other chunks also use.
static void weld_chunk(const LeafPass* pass, ChunkWorker* worker) {
    const Chunk* chunk = &worker->chunk;
    Patch* patch = &worker->patch;
    patch_reset(patch, chunk->vertices.count);
    ARRAY_RESIZE(worker->vertex_remap, chunk->vertices.count + 1); // The extra element keeps the array non-null.
    indices_clear(worker->vertex_remap.items, chunk->vertices.count);
    ARRAY_RESIZE(worker->shared_corner_counts, pass->chunks->count);
    memset(worker->shared_corner_counts.items, 0, pass->chunks->count * sizeof(uint32_t));
    for (size_t t = 0; t < chunk->triangles.count; t++) {
        const ChunkTriangle* triangle = &chunk->triangles.items[t];
        uint32_t triangle_owner = chunk_get_triangle_owner(chunk, triangle);
        uint32_t corners[3] = {};
#pragma GCC unroll 3
        for (size_t k = 0; k < 3; k++) {
            uint32_t vertex_owner = chunk->owner_chunks.items[triangle->corners[k]];
            if (triangle_owner != chunk->index && vertex_owner != chunk->index)
                continue;
            corners[k] = weld_corner(worker, t, k);
            if (vertex_owner != triangle_owner)
                patch->lock_tokens[patch->position_remap[corners[k]]] ^=
                    generate_boundary_token(worker, vertex_owner, triangle_owner);
        }
        if (triangle_owner == chunk->index)
            patch_add_triangle(patch, corners[0], corners[1], corners[2]);
    }
}

// Only the chunk that owns the start of a half-edge has all triangles that could be adjacent to it.
static bool is_owned_open_edge(const ChunkWorker* worker, size_t edge) {
    const Chunk* chunk = &worker->chunk;
    uint32_t vertex = chunk->triangles.items[edge / 3].corners[edge % 3];
    return worker->adjacency.neighbors.items[edge] == NO_INDEX && chunk->owner_chunks.items[vertex] == chunk->index;
}

// Gives each position on an open edge a token that no other copy cancels, which locks it at every level.
static void lock_open_boundaries(ChunkWorker* worker) {
    const Chunk* chunk = &worker->chunk;
    for (size_t edge = 0; edge < worker->adjacency.neighbors.count; edge++) {
        if (!is_owned_open_edge(worker, edge))
            continue;
        uint32_t vertex = chunk->triangles.items[edge / 3].corners[edge % 3];
        uint32_t position_id = worker->patch.position_remap[worker->vertex_remap.items[vertex]];
        worker->patch.lock_tokens[position_id] ^= hash_mix(hash_mix(~(uint64_t)chunk->index) + edge);
    }
}

static void build_chunk_clusters(void* user_data, size_t chunk_index, int thread_index) {
    LeafPass* pass = user_data;
    const BuildDef* def = pass->def;
    ChunkWorker* worker = &pass->workers[thread_index];
    chunk_load(&worker->chunk, pass->chunks, (uint32_t)chunk_index);
    remove_degenerate_triangles(worker);
    if (pass->has_missing_normals || def->lock_border)
        weld_positions(worker);
    if (pass->has_missing_normals) {
        generate_normals(worker);
        exchange_boundary_normals(pass, worker);
    }
    if (spill_context_has_failed(pass->store->context))
        return;
    weld_chunk(pass, worker);
    if (def->lock_border)
        lock_open_boundaries(worker);
    if (def->textures)
        textures_mark_coverage(def->textures, &worker->patch, pass->grid->uv_step);
    uint64_t seed = ~(uint64_t)chunk_index; // The complement keeps it distinct from the seeds of groups.
    pass->outputs[chunk_index] =
        cluster_builder_split_patch(worker->cluster_builder, &worker->patch, NO_INDEX, seed, pass->store);
    progress_add(pass->progress, PROGRESS_CLUSTERING, patch_get_triangle_count(&worker->patch));
}

static void destroy_worker(ChunkWorker* worker) {
    chunk_destroy(&worker->chunk);
    patch_destroy(&worker->position_patch);
    patch_destroy(&worker->patch);
    adjacency_destroy(&worker->adjacency);
    if (worker->normal_generator)
        normal_generator_destroy(worker->normal_generator);
    if (worker->cluster_builder)
        cluster_builder_destroy(worker->cluster_builder);
    free(worker->vertex_remap.items);
    free(worker->faces.items);
    free(worker->received_normals.items);
    free(worker->first_received.items);
    free(worker->shared_corner_counts.items);
}

typedef struct BorderPass {
    const ChunkSet* chunks;
    OpenBorder* border;
    pthread_mutex_t mutex; // Guards `border`.
} BorderPass;

static void add_chunk_border(void* user_data, size_t chunk_index, [[maybe_unused]] int thread_index) {
    BorderPass* pass = user_data;
    ChunkWorker worker = {};
    chunk_load(&worker.chunk, pass->chunks, (uint32_t)chunk_index);
    remove_degenerate_triangles(&worker);
    weld_positions(&worker);
    const Patch* patch = &worker.position_patch;
    pthread_mutex_lock(&pass->mutex);
    for (size_t edge = 0; edge < patch->indices.count; edge++) {
        size_t next_edge = edge - edge % 3 + (edge + 1) % 3;
        if (is_owned_open_edge(&worker, edge))
            open_border_add_edge(pass->border, &patch->vertices[patch->indices.items[edge]],
                                 &patch->vertices[patch->indices.items[next_edge]]);
    }
    pthread_mutex_unlock(&pass->mutex);
    destroy_worker(&worker);
}

void leaf_clusters_find_open_border(const ChunkSet* chunks, int thread_count, OpenBorder* border) {
    BorderPass pass = {.chunks = chunks, .border = border};
    patch_reset(&border->positions, 0);
    pthread_mutex_init(&pass.mutex, nullptr);
    parallel_for(thread_count, chunks->count, add_chunk_border, &pass);
    pthread_mutex_destroy(&pass.mutex);
}

ClusterList leaf_clusters_build(const ChunkSet* chunks, const QuantizationGrid* grid, bool has_missing_normals,
                                const BuildDef* def, Progress* progress, SpillStore* store) {
    LeafPass pass = {
        .chunks = chunks,
        .grid = grid,
        .def = def,
        .has_missing_normals = has_missing_normals,
        .progress = progress,
        .workers = ALLOCATE(ChunkWorker, (size_t)def->thread_count),
        .outputs = ALLOCATE_ZEROED(ClusterList, chunks->count),
        .store = store,
        .boundary_normals = buckets_create(chunks->count, store->context),
    };
    pthread_mutex_init(&pass.mutex, nullptr);
    pthread_cond_init(&pass.chunk_sent, nullptr);
    for (int i = 0; i < def->thread_count; i++)
        pass.workers[i] = (ChunkWorker){.normal_generator = normal_generator_create(),
                                        .cluster_builder = cluster_builder_create(def)};

    parallel_for(def->thread_count, chunks->count, build_chunk_clusters, &pass);
    ClusterList clusters = {};
    for (uint32_t i = 0; i < chunks->count; i++)
        cluster_list_append(&clusters, &pass.outputs[i]);

    for (int i = 0; i < def->thread_count; i++)
        destroy_worker(&pass.workers[i]);
    pthread_cond_destroy(&pass.chunk_sent);
    pthread_mutex_destroy(&pass.mutex);
    buckets_destroy(pass.boundary_normals);
    free(pass.workers);
    free(pass.outputs);
    return clusters;
}
