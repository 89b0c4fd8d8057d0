// A decoded page: the member clusters of one group, with quantized vertices. It is the encoder's input and the
// decoder's output.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// With at most 65,535 / 3 triangles, 16-bit indices suffice even if no vertex is shared.
constexpr int PAGE_MAX_TRIANGLES = 21845;
constexpr int PAGE_MAX_VERTICES = 65535;
constexpr int PAGE_MAX_CLUSTERS = 4096;
constexpr int CLUSTER_MAX_TRIANGLES = 512;
constexpr int MAX_MATERIALS = 4096;

constexpr int POSITION_MAX = (1 << 30) - 1; ///< Positions are grid steps in [0, POSITION_MAX].
constexpr int UV_MAX = (1 << 29) - 1;       ///< UVs are grid steps in [-UV_MAX, UV_MAX].
constexpr int NORMAL_ONE = 256;             ///< Normals are octahedral coordinates in [-NORMAL_ONE, NORMAL_ONE].

/// This `child_index` marks a source cluster, which no group produced.
constexpr int NO_CHILD = 0xffff;

/// The optional vertex attributes of a build. Every vertex has a position and a normal.
typedef enum AttributeFlags {
    NO_ATTRIBUTES = 0,
    ATTRIBUTE_UV = 1,
    ATTRIBUTE_COLOR = 2,
    ATTRIBUTE_ALPHA = 4, ///< It requires ATTRIBUTE_COLOR.
    ALL_ATTRIBUTES = 7,
} AttributeFlags;

/// The precision of one vertex: each component of an attribute is a multiple of 2^shift.
typedef struct QuantizationShifts {
    uint8_t position; ///< At most 29.
    uint8_t normal;   ///< At most 8.
    uint8_t uv;       ///< At most 28.
    uint8_t color;    ///< At most 4. It applies to red, green and blue, each of which may also be 255.
} QuantizationShifts;

typedef struct Vertex {
    int32_t position[3];
    int16_t normal[2];
    int32_t uv[2];    ///< Zero without ATTRIBUTE_UV.
    uint8_t color[4]; ///< sRGB and linear alpha. Each is zero without its attribute flag.
    QuantizationShifts shifts;
} Vertex;

/// A contiguous range of a page's triangles. The ranges are stored in cluster order, without gaps.
typedef struct PageCluster {
    uint16_t triangle_count; ///< From 1 to CLUSTER_MAX_TRIANGLES.
    /// The group that produced the cluster, as an index into the children of the page's group, or NO_CHILD.
    uint16_t child_index;
    uint16_t material_index;
} PageCluster;

/// In a valid page, every vertex is referenced and no triangle repeats an index. All three counts may be zero.
typedef struct Page {
    uint32_t vertex_count, triangle_count, cluster_count;
    Vertex* vertices;
    uint16_t* indices; ///< Three for each triangle.
    PageCluster* clusters;
} Page;
