// Converts the drawn clusters of a cut to GPU input, sorted by material: one index buffer over the arena, draw ranges
// for multi-draw, or cluster records for compute culling.
//
// Each output starts with one word for each material, which is the end of that material's part of what follows.
#pragma once

#include "runtime/cut/cut.h"

/// In the draw mode "ranges", a page's indices are in a GPU buffer that has this many for each vertex of the arena.
constexpr uint32_t RANGE_INDICES_PER_VERTEX = 6;

typedef ARRAY(uint32_t) Uint32Buffer;

/// Consecutive triangles of one page that have one material.
typedef struct DrawRange {
    uint32_t node_index;
    uint32_t first_vertex; ///< the page's position in the arena
    uint16_t first_triangle, triangle_count;
    uint32_t material_index;
} DrawRange;

typedef ARRAY(DrawRange) DrawRanges;

/// A zero-initialized list is empty.
typedef struct DrawList {
    DrawRanges ranges, previous_ranges;
    uint32_t cluster_count, triangle_count;
} DrawList;

/// A drawn cluster as js/webgpu/cull-shader.ts reads it. The bounds are one lane of a `ClusterQuad`.
typedef struct ClusterRecord {
    float center[3], half_size[3], radius;
    float cone_axis[3], cone_cutoff;
    /// Its indices are this range of the output of `draw_list_write_indices`, not counting the material ends.
    alignas(16) uint32_t first_index;
    uint32_t index_count, material_index;
} ClusterRecord;

/// All indices of one page, for the GPU buffer of the draw mode "ranges".
typedef struct PageIndices {
    Uint32Buffer indices;
    uint32_t first_index;      ///< their position in that buffer
    uint32_t next_range_index; ///< where the search for the next page continues
} PageIndices;

/// Rebuilds the list from a culled cut, and returns whether it changed.
bool draw_list_build(DrawList* list, const Cut* cut, const Graph* graph);

/// Sizes `words` for the material ends and the indices, and sets each material's word to the start of its indices. The
/// caller advances that word as it writes indices, which leaves it at the material's end.
void draw_list_begin_indices(const DrawList* list, uint32_t material_count, Uint32Buffer* words);

/// Writes the end of each material's indices, followed by the indices.
void draw_list_write_indices(const DrawList* list, const Graph* graph, uint32_t material_count, Uint32Buffer* words);

/// Writes the end of each material's ranges, then each range's index count, then each range's byte offset.
void draw_list_write_ranges(const DrawList* list, uint32_t material_count, Uint32Buffer* words);

/// Writes the end of each material's indices, followed by a `ClusterRecord` for each drawn cluster.
void draw_list_write_cluster_records(const DrawList* list, const Cut* cut, const Graph* graph, uint32_t material_count,
                                     Uint32Buffer* words);

/// Finds the first range from `first_range_index` on whose page lacks `has_range_indices`, sets that flag, and writes
/// the page's indices. Returns false if there is no such range.
bool draw_list_take_page_indices(const DrawList* list, Graph* graph, uint32_t first_range_index, PageIndices* output);

void draw_list_destroy(DrawList* list);
