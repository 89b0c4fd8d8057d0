// One chunk in memory, with its triangles' indices remapped from the source's vertices to its own.
#pragma once

#include "base/vec3.h"
#include "builder/chunking/chunk_set.h"
#include "mesh/index_array.h"

/// A zero-initialized `Chunk` is ready for use.
typedef struct Chunk {
    uint32_t index;
    ARRAY(QuantizedVertex) vertices;
    IndexArray owner_chunks;        ///< For each vertex, the chunk that owns it.
    ARRAY(ChunkTriangle) triangles; ///< In source order, excluding those with two vertices at one grid position.
    ByteBuffer records;             ///< Scratch for the contents of a bucket.
    IndexArray vertex_table;        ///< A scratch hash table of vertex indices.
} Chunk;

/// Moves chunk `chunk_index` out of `chunks`, so each can be loaded only once. It is empty if a spill file has failed.
void chunk_load(Chunk* chunk, const ChunkSet* chunks, uint32_t chunk_index);

static inline uint32_t chunk_get_triangle_owner(const Chunk* chunk, const ChunkTriangle* triangle) {
    const uint32_t* owners = chunk->owner_chunks.items;
    const uint32_t* corners = triangle->corners;
    return MAX(owners[corners[0]], MAX(owners[corners[1]], owners[corners[2]]));
}

/// Returns the vector from vertex `start` to vertex `end` in grid steps, before rounding to the grid.
static inline Vec3 chunk_get_edge_vector(const Chunk* chunk, uint32_t start, uint32_t end) {
    const uint32_t* a = chunk->vertices.items[start].fixed_position;
    const uint32_t* b = chunk->vertices.items[end].fixed_position;
    Vec3 offset = {(float)((int64_t)b[0] - a[0]), (float)((int64_t)b[1] - a[1]), (float)((int64_t)b[2] - a[2])};
    return vec3_scale(offset, 1.0f / (1 << FRACTION_BITS));
}

/// If the vertices of `triangle` are collinear within the fixed-point precision, returns the corner at which its
/// longest edge starts. Otherwise returns -1.
int chunk_find_collinear_edge(const Chunk* chunk, const ChunkTriangle* triangle);

void chunk_destroy(Chunk* chunk);
