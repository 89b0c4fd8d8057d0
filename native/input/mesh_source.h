// The interface between the file readers and the builder. The builder reads ranges of vertices and triangles, from many
// threads concurrently, and may read the same range more than once.
#pragma once

#include "base/error.h"
#include "format/page.h"

/// A vertex in model space, with all node transforms applied.
typedef struct SourceVertex {
    double position[3];
    float normal[3];  ///< not necessarily normalized; zero if the source has no normal
    float uv[2];      ///< as stored in the file; zero if the source has no UV
    uint8_t color[4]; ///< sRGB and alpha; 255 in each channel that the source lacks
} SourceVertex;

typedef struct MeshSource {
    uint32_t vertex_count, triangle_count;
    uint32_t attributes;     ///< `AttributeFlags` flags. The builder omits a color or alpha that is 255 at every vertex
    uint32_t material_count; ///< from 1 to MAX_MATERIALS
    uint64_t heap_bytes;     ///< the heap memory that the source holds until it is closed
    void* user_data;
    void (*read_vertices)(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices);
    /// Writes three vertex indices for each triangle, in counterclockwise order. Fails if an index is not less than
    /// `vertex_count`.
    bool (*read_triangles)(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error);
    /// Writes the material index of each triangle. It is called only if `material_count` exceeds 1. Triangles with
    /// different materials may share a vertex.
    void (*read_materials)(void* user_data, uint32_t first, uint32_t count, uint16_t* materials);
    /// Removes the pages of the source's mapped files from resident memory. May be null.
    void (*release_pages)(void* user_data);
    void (*close)(void* user_data);
} MeshSource;
