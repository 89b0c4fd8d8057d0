#include "builder/chunking/chunk.h"

#include "base/hash.h"

// The probe limit when deduplicating unindexed vertices. A missed duplicate only costs memory until the chunk is
// welded.
constexpr int MAX_PROBES = 8;
// 2^64 divided by the golden ratio.
constexpr uint64_t FIBONACCI_HASH_MULTIPLIER = 0x9e3779b97f4a7c15;
// The height in grid steps that truncation to fixed point can give a triangle whose vertices are collinear.
constexpr float MAX_COLLINEAR_HEIGHT = 3.0f / (1 << FRACTION_BITS);

// Appends the chunk's records in `buckets`, which holds either owned vertices or ghost vertices.
static void load_vertices(Chunk* chunk, const ChunkSet* chunks, Buckets* buckets) {
    bool are_ghosts = buckets == chunks->ghost_vertices;
    buckets_drain(buckets, chunk->index, &chunk->records);
    size_t first = chunk->vertices.count;
    size_t count = chunk->records.count / chunks->vertex_bytes;
    ARRAY_RESIZE(chunk->vertices, first + count);
    ARRAY_RESIZE(chunk->owner_chunks, first + count);
    for (size_t i = 0; i < count; i++) {
        QuantizedVertex* vertex = &chunk->vertices.items[first + i];
        *vertex = (QuantizedVertex){};
        memcpy(vertex, chunk->records.items + i * chunks->vertex_bytes, chunks->vertex_bytes);
        chunk->owner_chunks.items[first + i] =
            are_ghosts ? chunk_set_find_owner(chunks, vertex->fixed_position) : chunk->index;
    }
}

// Returns the hash table slot that holds the vertex with `source_index`, or the empty slot in which to insert it.
static inline uint32_t* find_slot(const Chunk* chunk, uint32_t source_index) {
    uint32_t* table = chunk->vertex_table.items;
    size_t mask = chunk->vertex_table.count - 1;
    size_t slot = (source_index * FIBONACCI_HASH_MULTIPLIER >> 32) & mask;
    while (table[slot] != NO_INDEX && chunk->vertices.items[table[slot]].source_index != source_index)
        slot = (slot + 1) & mask;
    return &table[slot];
}

static inline bool have_same_grid_position(const Chunk* chunk, uint32_t vertex_a, uint32_t vertex_b) {
    const uint32_t* a = chunk->vertices.items[vertex_a].fixed_position;
    const uint32_t* b = chunk->vertices.items[vertex_b].fixed_position;
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2])) >> FRACTION_BITS == 0;
}

static inline void add_triangle(Chunk* chunk, uint32_t a, uint32_t b, uint32_t c, uint32_t material) {
    if (!have_same_grid_position(chunk, a, b) && !have_same_grid_position(chunk, b, c) &&
        !have_same_grid_position(chunk, c, a))
        ARRAY_PUSH(chunk->triangles, (ChunkTriangle){{a, b, c}, material});
}

// Returns the index of the vertex that equals the one stored at `bytes`, and adds it if none is found.
static uint32_t add_inline_vertex(Chunk* chunk, const ChunkSet* chunks, const uint8_t* bytes) {
    QuantizedVertex vertex = {.normal = {NO_NORMAL}};
    for (size_t offset = 0; offset < chunks->inline_vertex_bytes; offset += sizeof(uint32_t))
        memcpy((char*)&vertex + INLINE_VERTEX_OFFSET + offset, bytes + offset, sizeof(uint32_t));
    uint32_t* table = chunk->vertex_table.items;
    size_t mask = chunk->vertex_table.count - 1;
    size_t slot = hash_position((const int32_t*)vertex.fixed_position) & mask;
    for (int probe = 0; probe < MAX_PROBES && table[slot] != NO_INDEX; probe++) {
        if (memcmp(&chunk->vertices.items[table[slot]], &vertex, sizeof vertex) == 0)
            return table[slot];
        slot = (slot + 1) & mask;
    }
    uint32_t index = (uint32_t)chunk->vertices.count;
    table[slot] = index;
    ARRAY_PUSH(chunk->vertices, vertex);
    ARRAY_PUSH(chunk->owner_chunks, chunk_set_find_owner(chunks, vertex.fixed_position));
    return index;
}

static void load_unindexed_chunk(Chunk* chunk, const ChunkSet* chunks) {
    buckets_drain(chunks->triangles, chunk->index, &chunk->records);
    hash_table_clear(&chunk->vertex_table, chunk->records.count / chunks->triangle_bytes);
    for (size_t offset = 0; offset < chunk->records.count; offset += chunks->triangle_bytes) {
        const uint8_t* record = chunk->records.items + offset;
        uint32_t corners[3];
        for (size_t k = 0; k < 3; k++)
            corners[k] = add_inline_vertex(chunk, chunks, record + k * chunks->inline_vertex_bytes);
        uint32_t material = 0;
        if (chunks->triangle_bytes > 3 * chunks->inline_vertex_bytes)
            memcpy(&material, record + 3 * chunks->inline_vertex_bytes, sizeof material);
        add_triangle(chunk, corners[0], corners[1], corners[2], material);
    }
}

static void load_indexed_chunk(Chunk* chunk, const ChunkSet* chunks) {
    load_vertices(chunk, chunks, chunks->vertices);
    load_vertices(chunk, chunks, chunks->ghost_vertices);
    hash_table_clear(&chunk->vertex_table, chunk->vertices.count);
    for (uint32_t v = 0; v < chunk->vertices.count; v++)
        *find_slot(chunk, chunk->vertices.items[v].source_index) = v;

    buckets_drain(chunks->triangles, chunk->index, &chunk->records);
    for (size_t offset = 0; offset < chunk->records.count; offset += chunks->triangle_bytes) {
        ChunkTriangle triangle = {};
        memcpy(&triangle, chunk->records.items + offset, chunks->triangle_bytes);
        const uint32_t* corners = triangle.corners;
        add_triangle(chunk, *find_slot(chunk, corners[0]), *find_slot(chunk, corners[1]), *find_slot(chunk, corners[2]),
                     triangle.material);
    }
}

void chunk_load(Chunk* chunk, const ChunkSet* chunks, uint32_t chunk_index) {
    chunk->index = chunk_index;
    chunk->vertices.count = 0;
    chunk->owner_chunks.count = 0;
    chunk->triangles.count = 0;
    if (chunks->inline_vertex_bytes > 0)
        load_unindexed_chunk(chunk, chunks);
    else
        load_indexed_chunk(chunk, chunks);
}

int chunk_find_collinear_edge(const Chunk* chunk, const ChunkTriangle* triangle) {
    Vec3 ab = chunk_get_edge_vector(chunk, triangle->corners[0], triangle->corners[1]);
    Vec3 ac = chunk_get_edge_vector(chunk, triangle->corners[0], triangle->corners[2]);
    Vec3 normal = vec3_cross(ab, ac);
    const float lengths_squared[3] = {vec3_dot(ab, ab), vec3_distance_squared(ab, ac), vec3_dot(ac, ac)};
    float max_length_squared = MAX(lengths_squared[0], MAX(lengths_squared[1], lengths_squared[2]));
    // The height above the longest edge is |normal| / length.
    if (vec3_dot(normal, normal) > max_length_squared * MAX_COLLINEAR_HEIGHT * MAX_COLLINEAR_HEIGHT)
        return -1;
    if (lengths_squared[0] == max_length_squared)
        return 0;
    return lengths_squared[1] == max_length_squared ? 1 : 2;
}

void chunk_destroy(Chunk* chunk) {
    free(chunk->vertices.items);
    free(chunk->owner_chunks.items);
    free(chunk->triangles.items);
    free(chunk->records.items);
    free(chunk->vertex_table.items);
}
