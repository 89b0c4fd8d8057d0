// A `MeshSource` for faces that cannot be read in place: faces in text, polygons of mixed sizes, and faces with
// per-corner attributes. Blocks of the file are parsed in parallel, and their triangles are kept in memory.
#pragma once

#include "input/parse/vertex_table.h"

constexpr uint32_t NO_CORNER_NORMAL = UINT32_MAX;

/// A vertex of the table together with attributes that apply to it in one face. Most equal corners within a block
/// become one vertex of the source, and the builder welds the remaining duplicates.
typedef struct FaceCorner {
    uint32_t vertex_index;
    float uv[2];
    union {
        uint32_t normal_index; ///< into `corner_normals`, from `face_writer_begin_smoothing_run`, or NO_CORNER_NORMAL
        uint8_t color[4];
    };
} FaceCorner;

typedef struct FaceWriter FaceWriter;

/// Describes the faces of a file, and how to parse them.
typedef struct FaceSourceDef {
    VertexTable table;
    bool uses_table_vertices; ///< whether `parse_block` calls `face_writer_add_vertex`
    bool has_materials;
    uint32_t corner_attributes;       ///< the `AttributeFlags` flags that come from corners instead of from the table
    const float (*corner_normals)[3]; ///< null unless corners have normals
    uint32_t corner_normal_count;
    size_t block_count;
    /// Adds every face of a block to `writer`. It is called from many threads.
    bool (*parse_block)(void* user_data, size_t block_index, FaceWriter* writer, Error* error);
    void* user_data;
} FaceSourceDef;

/// Collects the triangles of one block at a time. Each thread has its own.
struct FaceWriter {
    const FaceSourceDef* def;
    /// The block's triangles, followed by the corners of the current face. An index less than `table_vertex_count`
    /// refers to the table, and the indices from there on refer to `corners`.
    ARRAY(uint32_t) indices;
    size_t face_offset; ///< where the current face starts in `indices`
    ARRAY(uint16_t) materials;
    ARRAY(FaceCorner) corners;
    ARRAY(uint32_t) smoothing_groups; ///< for each smoothing run
    uint32_t* corner_cache;           ///< a direct-mapped cache of indices into `corners`
    uint32_t corner_cache_mask;
    uint32_t table_vertex_count;
    ARRAY(double) polygon_positions;   ///< scratch memory for triangulation
    ARRAY(uint32_t) polygon_triangles; ///< scratch memory for triangulation
    bool has_dropped_faces;            ///< whether any face had fewer than three corners
};

/// Adds a vertex of the table, with the table's attributes, to the current face.
static inline void face_writer_add_vertex(FaceWriter* writer, uint32_t vertex_index) {
    ARRAY_PUSH(writer->indices, vertex_index);
}

/// Adds a vertex with per-corner attributes to the current face.
void face_writer_add_corner(FaceWriter* writer, FaceCorner corner);

/// Starts a run of faces whose normals are generated from their smoothing `group`, and returns the `normal_index` for
/// their corners, which is valid in the current block. A run with the group SMOOTHING_FLAT is a single face.
static inline uint32_t face_writer_begin_smoothing_run(FaceWriter* writer, uint32_t group) {
    ARRAY_PUSH(writer->smoothing_groups, group);
    return writer->def->corner_normal_count + (uint32_t)writer->smoothing_groups.count - 1;
}

/// Returns the number of corners of the current face.
static inline size_t face_writer_get_corner_count(const FaceWriter* writer) {
    return writer->indices.count - writer->face_offset;
}

/// Triangulates the current face, or drops it if it has fewer than three corners. If it has more than
/// MAX_POLYGON_CORNERS, returns false and leaves it current.
bool face_writer_end_face(FaceWriter* writer, uint16_t material);

/// The error message for a failure of `face_writer_end_face`. Its argument is the corner count.
#define FACE_TOO_LARGE_FORMAT                                                                                          \
    "a face has %zu corners, but the limit is 100,000. Triangulate the mesh when you export it."

/// Parses all blocks, and sets `file->source` as a `MeshReader` must.
bool face_source_read(Input* input, const FaceSourceDef* def, MeshFile* file, Error* error);
