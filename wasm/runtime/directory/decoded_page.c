#include "runtime/directory/decoded_page.h"

FloatVertex decoded_page_get_vertex(const DecodedPage* page, const QuantizationGrid* grid, uint32_t vertex_index) {
    FloatVertex vertex = {};
    for (VertexStream stream = 0; stream < STREAM_COUNT; stream++) {
        const VertexStreamFormat* format = vertex_stream_get_format(grid, stream);
        if (!format)
            continue;
        uint32_t offset = page->stream_offsets[stream] + vertex_index * format->size_bytes;
        vertex_read_attribute(format, decoded_page_get_section(page, offset), &vertex);
    }
    return vertex;
}
