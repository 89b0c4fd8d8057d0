#include "runtime/cut/occlusion.h"

// The search for a page's motion probe tests one vertex in this many.
constexpr size_t PROBE_VERTEX_STRIDE = 37;

// Returns the maximum deviation from the source of the drawn clusters in `quads`, which are all in one page.
static float get_max_deviation(const Graph* graph, const CutQuad* quads, size_t quad_count) {
    const Node* node = &graph->nodes.items[quads->node_index];
    float max_deviation = 0;
    for (const CutQuad* quad = quads; quad < quads + quad_count; quad++)
        for (DrawnCluster cluster = {}; cut_quad_next_cluster(quad, node->page, &cluster);) {
            if (cluster.record->child_index == NO_CHILD)
                continue;
            // If the producer is not loaded, the node's own deviation is an upper bound.
            uint32_t producer = graph_find_producer(graph, node, *cluster.record);
            float deviation = producer == NO_NODE ? node->deviation : graph->nodes.items[producer].deviation;
            max_deviation = MAX(max_deviation, deviation);
        }
    return max_deviation;
}

static void add_motion_probe(Occlusion* occlusion, const DecodedPage* page) {
    const float* positions = decoded_page_get_positions(page);
    for (size_t v = 0; v < page->vertex_count; v += PROBE_VERTEX_STRIDE)
        if (motion_probes_add(&occlusion->probes, &occlusion->buffer.frustum, positions + v * 3))
            return;
}

static void render_page(Occlusion* occlusion, const Graph* graph, const CutQuad* quads, size_t quad_count,
                        const MaterialFlags* material_flags) {
    const DecodedPage* page = graph->nodes.items[quads->node_index].page;
    ARRAY_RESIZE(occlusion->vertices, page->vertex_count);
    occlusion_buffer_project_vertices(&occlusion->buffer, decoded_page_get_positions(page), page->vertex_count,
                                      get_max_deviation(graph, quads, quad_count), occlusion->vertices.items);
    add_motion_probe(occlusion, page);
    for (const CutQuad* quad = quads; quad < quads + quad_count; quad++)
        for (DrawnCluster cluster = {}; cut_quad_next_cluster(quad, page, &cluster);)
            if (material_flags[cluster.record->material_index] & MATERIAL_OPAQUE)
                occlusion_buffer_draw_triangles(&occlusion->buffer, occlusion->vertices.items, cluster.indices,
                                                cluster.record->triangle_count);
}

static void render_cut(Occlusion* occlusion, const Graph* graph, const MaterialFlags* material_flags) {
    OcclusionBuffer* buffer = &occlusion->buffer;
    Cut* cut = &occlusion->cut;
    occlusion->rendered_group_count = cut->open_nodes.count;
    occlusion->probes.count = 0;
    occlusion->render_count++;
    occlusion_buffer_begin_render(buffer);
    cut_cull(cut, graph, &(CullDef){.frustum = &buffer->frustum, .material_flags = material_flags});
    // The quads of a page are consecutive.
    const CutQuad* quads = cut->quads.items;
    for (size_t first = 0, end = 0; first < cut->quads.count; first = end) {
        while (end < cut->quads.count && quads[end].node_index == quads[first].node_index)
            end++;
        render_page(occlusion, graph, quads + first, end - first, material_flags);
    }
    occlusion_buffer_end_render(buffer);
    ARRAY_FREE(occlusion->vertices);
}

void occlusion_render(Occlusion* occlusion, Graph* graph, uint32_t min_level, const MaterialFlags* material_flags,
                      OcclusionRenderPolicy policy) {
    SelectionDef def = {.frustum = &occlusion->buffer.frustum,
                        .pixel_error = occlusion->buffer.tolerance_px,
                        .threshold = 1,
                        .min_level = min_level,
                        .metric = METRIC_DEVIATION};
    selection_build(&occlusion->selection, graph, &def);
    cut_build(&occlusion->cut, graph, &occlusion->selection, CUT_USE_ALL_RESIDENT_PAGES);
    if (policy == OCCLUSION_RENDER_ALWAYS || occlusion->cut.open_nodes.count > occlusion->rendered_group_count)
        render_cut(occlusion, graph, material_flags);
    cut_clear(&occlusion->cut, graph);
}

bool occlusion_has_moved(const Occlusion* occlusion, const ViewFrustum* frustum) {
    const OcclusionBuffer* buffer = &occlusion->buffer;
    float cells_per_ndc_unit = MAX(buffer->ndc_to_cells[0], buffer->ndc_to_cells[1]);
    return motion_probes_get_displacement(&occlusion->probes, frustum) * cells_per_ndc_unit > buffer->margin_cells;
}

void occlusion_destroy(Occlusion* occlusion, Graph* graph) {
    occlusion_buffer_destroy(&occlusion->buffer);
    selection_destroy(&occlusion->selection);
    cut_destroy(&occlusion->cut, graph);
}
