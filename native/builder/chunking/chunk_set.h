// Spatial domain decomposition: divides a source into chunks that threads can weld independently.
//
// Every position is owned by one chunk. A triangle is sent to the owner of each of its vertices, so a chunk has all
// triangles around its own positions. The triangle itself is owned by the highest of those chunks. A chunk's copy of a
// vertex that another chunk owns is a ghost vertex. Triangles with an unusable vertex are dropped.
//
// For an unindexed source, vertex indices would double the data. Each triangle record then holds its three vertices,
// from `fixed_position` on, followed by its material, and the buckets of vertices and ghost vertices stay empty.
#pragma once

#include "base/buckets.h"
#include "base/kd_tree.h"
#include "builder/chunking/quantize.h"
#include "builder/common/progress.h"

/// The offset in `QuantizedVertex` of the part that an unindexed triangle record holds.
constexpr size_t INLINE_VERTEX_OFFSET = offsetof(QuantizedVertex, fixed_position);

typedef struct ChunkSet {
    uint32_t count;
    KdTree tree;                                    ///< Each cell is a chunk.
    Buckets *triangles, *vertices, *ghost_vertices; ///< Each has one bucket for each chunk.
    size_t triangle_bytes, vertex_bytes;            ///< The record sizes in those buckets.
    size_t inline_vertex_bytes; ///< The size of a vertex in a triangle record, or 0 if the source is indexed.
    double max_rounding_error;  ///< The largest distance by which quantization moved a vertex, in grid steps.
} ChunkSet;

typedef struct ChunkTriangle {
    uint32_t corners[3];
    uint32_t material; ///< Records omit this if the source has only one material.
} ChunkTriangle;

ChunkSet chunk_set_create(const MeshSource* source, const SourceStats* stats, const Quantizer* quantizer,
                          int thread_count, Progress* progress, SpillContext* spill);
void chunk_set_destroy(ChunkSet* chunks);

/// Returns the index of the chunk that owns `fixed_position`.
uint32_t chunk_set_find_owner(const ChunkSet* chunks, const uint32_t fixed_position[3]);
