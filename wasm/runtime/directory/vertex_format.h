// The vertex attribute table: how each attribute is stored in a decoded page and on the GPU. TypeScript reads the table
// from the core, so this is the only definition of the GPU vertex layout.
#pragma once

#include "format/header.h"

/// Each attribute is a separate, tightly packed array.
typedef enum VertexStream {
    STREAM_POSITION,
    STREAM_NORMAL,
    STREAM_UV,
    /// Linear RGBA. In a build that has UVs and no alpha, the alpha channel holds 65535 minus the material index.
    STREAM_COLOR,
    STREAM_COUNT,
} VertexStream;

typedef enum ComponentType : uint8_t {
    COMPONENT_FLOAT32,
    COMPONENT_UNORM16,
    COMPONENT_SNORM10, ///< three signed normalized 10-bit fields in one 32-bit word, x in the lowest bits
} ComponentType;

constexpr uint32_t POSITION_BYTES = 3 * sizeof(float);
constexpr int SNORM10_BITS = 10;
constexpr int SNORM10_ONE = 511;

/// A vertex with every attribute converted to floats. An attribute that the build lacks is zero.
typedef struct FloatVertex {
    float position[3], normal[3], uv[2], color[4];
} FloatVertex;

typedef struct VertexStreamFormat {
    const char* name; ///< the name of the attribute in three.js
    ComponentType component_type;
    uint8_t component_count;
    uint8_t size_bytes;   ///< the size of one vertex's value
    uint8_t float_offset; ///< the byte offset of the attribute in `FloatVertex`
} VertexStreamFormat;

/// Returns null if the build lacks the attribute.
const VertexStreamFormat* vertex_stream_get_format(const QuantizationGrid* grid, VertexStream stream);

/// Returns the size of one vertex's value, or zero if the build lacks the attribute.
uint32_t vertex_stream_get_bytes(const QuantizationGrid* grid, VertexStream stream);

/// Returns the size of one vertex, summed over all streams.
uint32_t vertex_get_bytes(const QuantizationGrid* grid);

/// Converts the stored `value` of one attribute, and writes it to its field of `vertex`.
void vertex_read_attribute(const VertexStreamFormat* format, const void* value, FloatVertex* vertex);
