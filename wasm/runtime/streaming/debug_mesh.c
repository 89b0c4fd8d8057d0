#include "runtime/streaming/debug_mesh.h"

// 2^32 divided by the golden ratio. Stepping the hue by it gives consecutive ids dissimilar colors.
constexpr uint32_t GOLDEN_RATIO_STEP = 0x9e3779b9;
constexpr uint32_t OPAQUE_BLACK = 0xff000000;
constexpr float SATURATION = 0.7f;
constexpr float MIN_CHANNEL = 0.3f; // 1 - SATURATION

// Converts from HSV, and squares each channel to approximate the conversion from sRGB to linear.
static uint32_t get_color(uint32_t id) {
    float hue = (float)(id * GOLDEN_RATIO_STEP >> 8) / (1 << 24) * 6;
    const float hue_channels[3] = {fabsf(hue - 3) - 1, 2 - fabsf(hue - 2), 2 - fabsf(hue - 4)};
    uint32_t rgba = OPAQUE_BLACK;
    for (int channel = 0; channel < 3; channel++) {
        float value = MIN_CHANNEL + SATURATION * MIN(MAX(hue_channels[channel], 0), 1);
        rgba |= (uint32_t)(value * value * UINT8_MAX) << (8 * channel);
    }
    return rgba;
}

void debug_mesh_build(const View* view, DebugColor mode, ByteBuffer* output) {
    size_t corner_count = (size_t)view->draw_list.triangle_count * 3, corner = 0;
    size_t colors_offset = corner_count * POSITION_BYTES;
    ARRAY_RESIZE(*output, colors_offset + corner_count * sizeof(uint32_t));
    for (size_t i = 0; i < view->cut.quads.count; i++) {
        const CutQuad* quad = &view->cut.quads.items[i];
        const Node* node = &view->asset->graph.nodes.items[quad->node_index];
        const float* positions = decoded_page_get_positions(node->page);
        for (DrawnCluster cluster = {}; cut_quad_next_cluster(quad, node->page, &cluster);) {
            // The file offset identifies a page independently of the order in which blocks were loaded.
            uint32_t cluster_id = node->resource.range.offset + cluster.index;
            uint32_t rgba = get_color(mode == DEBUG_COLOR_BY_LEVEL ? node->level : cluster_id);
            for (size_t k = 0; k < (size_t)cluster.record->triangle_count * 3; k++, corner++) {
                memcpy(output->items + corner * POSITION_BYTES, positions + (size_t)cluster.indices[k] * 3,
                       POSITION_BYTES);
                memcpy(output->items + colors_offset + corner * sizeof rgba, &rgba, sizeof rgba);
            }
        }
    }
}
