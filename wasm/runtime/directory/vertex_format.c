#include "runtime/directory/vertex_format.h"

typedef struct StreamRow {
    uint32_t required_attributes; // the `AttributeFlags` that a build must have for the stream to exist
    VertexStreamFormat format;
} StreamRow;

static const StreamRow STREAM_TABLE[STREAM_COUNT] = {
    [STREAM_POSITION] = {0, {"position", COMPONENT_FLOAT32, 3, POSITION_BYTES, offsetof(FloatVertex, position)}},
    [STREAM_NORMAL] = {0, {"normal", COMPONENT_SNORM10, 3, 4, offsetof(FloatVertex, normal)}},
    [STREAM_UV] = {ATTRIBUTE_UV, {"uv", COMPONENT_UNORM16, 2, 4, offsetof(FloatVertex, uv)}},
    [STREAM_COLOR] = {ATTRIBUTE_COLOR, {"color", COMPONENT_UNORM16, 4, 8, offsetof(FloatVertex, color)}},
};

// UVs outside [0, 1] do not fit a normalized format.
static const VertexStreamFormat TILING_UV_FORMAT = {"uv", COMPONENT_FLOAT32, 2, 8, offsetof(FloatVertex, uv)};

const VertexStreamFormat* vertex_stream_get_format(const QuantizationGrid* grid, VertexStream stream) {
    const StreamRow* row = &STREAM_TABLE[stream];
    if (row->required_attributes & ~grid->attributes)
        return nullptr;
    return stream == STREAM_UV && grid->has_tiling_uvs ? &TILING_UV_FORMAT : &row->format;
}

uint32_t vertex_stream_get_bytes(const QuantizationGrid* grid, VertexStream stream) {
    const VertexStreamFormat* format = vertex_stream_get_format(grid, stream);
    return format ? format->size_bytes : 0;
}

uint32_t vertex_get_bytes(const QuantizationGrid* grid) {
    uint32_t total_bytes = 0;
    for (VertexStream stream = 0; stream < STREAM_COUNT; stream++)
        total_bytes += vertex_stream_get_bytes(grid, stream);
    return total_bytes;
}

static float read_component(ComponentType type, const void* value, int index) {
    if (type == COMPONENT_FLOAT32)
        return ((const float*)value)[index];
    if (type == COMPONENT_UNORM16)
        return (float)((const uint16_t*)value)[index] / UINT16_MAX;
    // The field moves to the top of the word, so that the arithmetic shift back down extends its sign.
    int32_t top_aligned = (int32_t)(*(const uint32_t*)value << (32 - SNORM10_BITS * (index + 1)));
    return (float)(top_aligned >> (32 - SNORM10_BITS)) / SNORM10_ONE;
}

void vertex_read_attribute(const VertexStreamFormat* format, const void* value, FloatVertex* vertex) {
    float* components = (float*)((uint8_t*)vertex + format->float_offset);
    for (int i = 0; i < format->component_count; i++)
        components[i] = read_component(format->component_type, value, i);
}
