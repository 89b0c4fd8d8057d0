#include "encoder/page_encoder.h"

#include "codec/attributes.h"
#include "codec/clusters.h"
#include "codec/quantization_shift.h"
#include "encoder/corner_table.h"
#include "encoder/distribution_fit.h"
#include "encoder/seam_vertex_finder.h"
#include "encoder/weight_fit.h"

// A position has 3 components, a normal 2, a UV 2 and a color 4.
constexpr int MAX_RESIDUALS_PER_VERTEX = 11;

struct PageEncoder {
    EncodingTables tables;
    DistributionFitter distribution_fitter;
    CornerTable corner_table;
    SeamVertexFinder seam_vertex_finder;
    Traversal traversal;
    RansIntervalLog intervals;
    ARRAY(Residual) residuals;
    ARRAY(uint32_t) cluster_remap; // New cluster indices. It is later reused for the vertices' zone masks.
    ARRAY(PageCluster) clusters;   // In traversal order.
    ARRAY(Vertex) vertices;        // In traversal order.
    ARRAY(f32x4) scratch;
    ByteBuffer bytes;
};

PageEncoder* page_encoder_create() {
    PageEncoder* encoder = ALLOCATE_ZEROED(PageEncoder, 1);
    encoding_tables_fill(&encoder->tables);
    distribution_fitter_initialize(&encoder->distribution_fitter, &encoder->tables);
    ARRAY_RESERVE(encoder->bytes, 1); // An empty page must have a non-null address.
    return encoder;
}

void page_encoder_destroy(PageEncoder* encoder) {
    if (!encoder)
        return;
    corner_table_destroy(&encoder->corner_table);
    seam_vertex_finder_destroy(&encoder->seam_vertex_finder);
    traversal_destroy(&encoder->traversal);
    free(encoder->intervals.items);
    free(encoder->residuals.items);
    free(encoder->cluster_remap.items);
    free(encoder->clusters.items);
    free(encoder->vertices.items);
    free(encoder->scratch.items);
    free(encoder->bytes.items);
    free(encoder);
}

// Sets the cluster of each traversal triangle. Clusters are reindexed in order of first appearance.
static void reorder_clusters(PageEncoder* encoder, const Page* page) {
    TraversalTriangle* triangles = encoder->traversal.triangles.items;
    const uint32_t* remap = encoder->corner_table.triangle_remap.items;
    for (uint32_t cluster = 0; cluster < page->cluster_count; cluster++) {
        for (uint32_t i = 0; i < page->clusters[cluster].triangle_count; i++)
            triangles[*remap++].cluster = (uint16_t)cluster;
    }
    ARRAY_RESIZE(encoder->clusters, page->cluster_count);
    ARRAY_RESIZE(encoder->cluster_remap, MAX(page->cluster_count, page->vertex_count));
    uint32_t* cluster_remap = memset(encoder->cluster_remap.items, 0xff, page->cluster_count * sizeof *cluster_remap);
    for (uint32_t t = 1, count = 0; t <= page->triangle_count; t++) {
        uint32_t cluster = triangles[t].cluster;
        if (cluster_remap[cluster] == UINT32_MAX) {
            encoder->clusters.items[count] = page->clusters[cluster];
            cluster_remap[cluster] = count++;
        }
        triangles[t].cluster = (uint16_t)cluster_remap[cluster];
    }
}

static void reorder_vertices(PageEncoder* encoder, const Page* page) {
    ARRAY_RESIZE(encoder->vertices, page->vertex_count);
    for (uint32_t v = 0; v < page->vertex_count; v++)
        encoder->vertices.items[encoder->corner_table.vertex_remap.items[v]] = page->vertices[v];
}

// Returns whether parallelogram prediction gives almost all UVs to within one step, as it does for a height map.
static bool has_regular_uvs(const Traversal* traversal, const Vertex* vertices) {
    uint32_t irregular_count = 0;
    uint32_t max_irregular_count = traversal->vertex_count / 8 + 3;
    for (uint32_t v = 1; v < traversal->vertex_count && irregular_count <= max_irregular_count; v++) {
        const uint16_t* points = traversal->stencils.items[v].points;
        int64_t error = 0;
        for (int k = 0; k < 2; k++)
            error |= llabs((int64_t)vertices[points[POINT_START]].uv[k] + vertices[points[POINT_END]].uv[k] -
                           vertices[points[POINT_BEHIND]].uv[k] - vertices[v].uv[k]);
        irregular_count += error > 1;
    }
    return irregular_count <= max_irregular_count;
}

// Logs the residuals and the symbols that they depend on. Returns the number of residuals.
static size_t log_attributes(PageEncoder* encoder, RansCoder* coder, AttributeFlags attributes) {
    Traversal* traversal = &encoder->traversal;
    Vertex* vertices = encoder->vertices.items;
    size_t count = encoder->vertices.count;
    ARRAY_RESIZE(encoder->residuals, MAX_RESIDUALS_PER_VERTEX * count + 1);
    ARRAY_RESIZE(encoder->scratch, SCRATCH_VECTORS_PER_VERTEX * count);
    SeamMode seam_mode = seam_vertex_finder_find(&encoder->seam_vertex_finder, traversal, vertices);
    code_seam_vertices(coder, traversal, seam_mode, encoder->seam_vertex_finder.position_remap.items);

    AttributeCoder attribute_coder = {
        .traversal = traversal,
        .attributes = attributes,
        .vertices = vertices,
        .position_remap = encoder->seam_vertex_finder.position_remap.items,
        .seam_mode = seam_mode,
        .scratch = encoder->scratch.items,
    };
    for (size_t v = 0; v < count; v++)
        attribute_coder.scratch[v] = get_relative_position((i32x4)f32x4_load(vertices[v].position), vertices);
    StencilWeights weights = fit_stencil_weights(traversal, attribute_coder.scratch);
    attribute_coder.has_regular_uvs = attributes & ATTRIBUTE_UV && has_regular_uvs(traversal, vertices);
    code_attribute_parameters(coder, &attribute_coder, &weights);
    ResidualCoder residuals = {.log = encoder->residuals.items};
    code_attributes(&residuals, &attribute_coder);
    return (size_t)(residuals.log - encoder->residuals.items);
}

EncodedPage page_encode(PageEncoder* encoder, const Page* page, AttributeFlags attributes) {
    if (page->triangle_count == 0)
        return (EncodedPage){encoder->bytes.items, 0};
    Traversal* traversal = &encoder->traversal;
    RansCoder coder = {.log = &encoder->intervals};
    encoder->intervals.count = 0;

    corner_table_encode(&encoder->corner_table, page, &coder, traversal);
    reorder_clusters(encoder, page);
    reorder_vertices(encoder, page);
    code_membership(&coder, traversal);
    code_clusters(&coder, encoder->clusters.items, page->cluster_count);
    code_quantization_shifts(&coder, traversal, encoder->clusters.items, encoder->cluster_remap.items,
                             encoder->vertices.items);

    size_t residual_count = log_attributes(encoder, &coder, attributes);
    ScaleMapping mappings[CHANNEL_COUNT];
    distribution_fitter_fit(&encoder->distribution_fitter, encoder->residuals.items, residual_count, mappings);
    code_scale_mappings(&coder, mappings);

    write_residual_stream(&encoder->tables, mappings, encoder->residuals.items, residual_count, &encoder->bytes);
    write_symbol_stream(&encoder->intervals, &encoder->bytes);
    return (EncodedPage){encoder->bytes.items, encoder->bytes.count};
}
