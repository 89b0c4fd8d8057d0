// A page in the form that the runtime culls and the GPU draws. It is one block of memory without pointers, so it can be
// copied between threads and wasm instances.
#pragma once

#include "geometry/cluster_quad.h"
#include "runtime/directory/vertex_format.h"

/// Identifies a page across threads.
typedef struct PageId {
    uint32_t asset_id, node_index;
} PageId;

/// The header of a decoded page. Its sections follow it, and their offsets count from the start of the header.
typedef struct DecodedPage {
    PageId id;
    uint32_t size_bytes; ///< including this header
    uint32_t is_corrupt; ///< 1 if the page could not be decoded, in which case it has no sections
    uint32_t vertex_count, triangle_count, cluster_count;
    uint32_t clusters_offset; ///< a `PageCluster` for each cluster
    uint32_t indices_offset;  ///< three `uint16_t` for each triangle
    union {
        struct {
            uint32_t positions_offset, normals_offset, uvs_offset, colors_offset;
        };
        uint32_t stream_offsets[STREAM_COUNT];
    };
    ClusterQuad quads[]; ///< cluster i is in lane i % 4 of quad i / 4
} DecodedPage;

static inline const void* decoded_page_get_section(const DecodedPage* page, uint32_t offset) {
    return (const uint8_t*)page + offset;
}

ALWAYS_INLINE const PageCluster* decoded_page_get_clusters(const DecodedPage* page) {
    return decoded_page_get_section(page, page->clusters_offset);
}

/// Returns the indices of the triangles from `first_triangle` on.
ALWAYS_INLINE const uint16_t* decoded_page_get_indices(const DecodedPage* page, uint32_t first_triangle) {
    return (const uint16_t*)decoded_page_get_section(page, page->indices_offset) + (size_t)first_triangle * 3;
}

ALWAYS_INLINE const float* decoded_page_get_positions(const DecodedPage* page) {
    return decoded_page_get_section(page, page->positions_offset);
}

FloatVertex decoded_page_get_vertex(const DecodedPage* page, const QuantizationGrid* grid, uint32_t vertex_index);
