#include "codec/page_decoder.h"

#include "codec/attributes.h"
#include "codec/clusters.h"
#include "codec/connectivity.h"
#include "codec/quantization_shift.h"

// A vertex has at most 11 residuals, each of at most 9 state bits, 5 escape bits and 31 value bits.
constexpr int MAX_RESIDUAL_BYTES_PER_VERTEX = 64;

struct PageDecoder {
    ResidualTables tables;
    ResidualDistribution distributions[CHANNEL_COUNT][MAGNITUDE_CLASS_COUNT];
    Traversal traversal;
    ARRAY(uint8_t) residual_bytes;
    ARRAY(f32x4) scratch;
    ARRAY(uint16_t) position_remap;
    ARRAY(uint32_t) cursors; // One for each cluster. It is later reused for the vertices' zone masks.
    ARRAY(Vertex) vertices;
    ARRAY(uint16_t) indices;
    ARRAY(PageCluster) clusters;
};

PageDecoder* page_decoder_create() {
    PageDecoder* decoder = ALLOCATE_ZEROED(PageDecoder, 1);
    residual_tables_fill(&decoder->tables);
    return decoder;
}

void page_decoder_destroy(PageDecoder* decoder) {
    if (!decoder)
        return;
    traversal_destroy(&decoder->traversal);
    free(decoder->residual_bytes.items);
    free(decoder->scratch.items);
    free(decoder->position_remap.items);
    free(decoder->cursors.items);
    free(decoder->vertices.items);
    free(decoder->indices.items);
    free(decoder->clusters.items);
    free(decoder);
}

// Writes the page's indices in cluster order, with a counting sort. Returns false if a triangle repeats a vertex or a
// cluster exceeds CLUSTER_MAX_TRIANGLES.
static bool gather_triangles(const TraversalTriangle* triangles, uint32_t* cursors, Page* page) {
    memset(cursors, 0, page->cluster_count * sizeof *cursors);
    for (uint32_t t = 1; t <= page->triangle_count; t++)
        cursors[triangles[t].cluster]++;

    bool is_invalid = false;
    for (uint32_t i = 0, first = 0; i < page->cluster_count; i++) {
        uint32_t count = cursors[i];
        is_invalid |= count > CLUSTER_MAX_TRIANGLES;
        page->clusters[i].triangle_count = (uint16_t)count;
        cursors[i] = first;
        first += count;
    }
    for (uint32_t t = 1; t <= page->triangle_count; t++) {
        const uint16_t* corners = triangles[t].vertices;
        is_invalid |= (corners[0] == corners[1]) | (corners[1] == corners[2]) | (corners[2] == corners[0]);
        memcpy(page->indices + 3 * cursors[triangles[t].cluster]++, corners, 3 * sizeof *corners);
    }
    return !is_invalid;
}

static bool decode_triangles(PageDecoder* decoder, RansCoder* coder, Page* page) {
    Traversal* traversal = &decoder->traversal;
    traversal->vertex_count = page->vertex_count;
    traversal->triangle_count = page->triangle_count;
    code_connectivity(coder, traversal, nullptr);
    if (coder->has_failed)
        return false;

    page->cluster_count = code_membership(coder, traversal);
    ARRAY_RESIZE(decoder->clusters, page->cluster_count);
    ARRAY_RESIZE(decoder->cursors, MAX(page->cluster_count, page->vertex_count));
    ARRAY_RESIZE(decoder->indices, 3 * (size_t)page->triangle_count);
    page->clusters = decoder->clusters.items;
    page->indices = decoder->indices.items;
    code_clusters(coder, page->clusters, page->cluster_count);
    return gather_triangles(traversal->triangles.items, decoder->cursors.items, page);
}

static bool decode_vertices(PageDecoder* decoder, RansCoder* coder, AttributeFlags attributes, Page* page) {
    ARRAY_RESIZE(decoder->vertices, page->vertex_count);
    ARRAY_RESIZE(decoder->scratch, SCRATCH_VECTORS_PER_VERTEX * (size_t)page->vertex_count);
    ARRAY_RESIZE(decoder->position_remap, page->vertex_count);
    page->vertices = memset(decoder->vertices.items, 0, page->vertex_count * sizeof(Vertex));

    Traversal* traversal = &decoder->traversal;
    AttributeCoder attribute_coder = {
        .traversal = traversal,
        .attributes = attributes,
        .vertices = page->vertices,
        .position_remap = decoder->position_remap.items,
        .scratch = decoder->scratch.items,
    };
    ScaleMapping mappings[CHANNEL_COUNT] = {};
    code_quantization_shifts(coder, traversal, page->clusters, decoder->cursors.items, page->vertices);
    attribute_coder.seam_mode = code_seam_vertices(coder, traversal, SEAM_MODE_NONE, decoder->position_remap.items);
    code_attribute_parameters(coder, &attribute_coder, &DEFAULT_WEIGHTS);
    code_scale_mappings(coder, mappings);

    // The residual stream consists of the bytes that the symbol stream has not consumed.
    size_t length = coder->unread_bytes;
    if (coder->has_failed || coder->state != RANS_STATE_MIN ||
        length > (size_t)page->vertex_count * MAX_RESIDUAL_BYTES_PER_VERTEX)
        return false;
    ARRAY_RESIZE(decoder->residual_bytes, length + RESIDUAL_PADDING_BYTES);
    uint8_t* bytes = memcpy(decoder->residual_bytes.items, coder->bytes, length);
    memset(bytes + length, 0, RESIDUAL_PADDING_BYTES);
    ResidualCoder residuals = residual_coder_open(&decoder->tables, mappings, decoder->distributions, bytes, length);
    return code_attributes(&residuals, &attribute_coder) && residuals.bit_offset == residuals.bit_count &&
           residuals.state == 0;
}

bool page_decode(PageDecoder* decoder, const uint8_t* bytes, size_t length, AttributeFlags attributes, Page* page) {
    *page = (Page){.vertex_count = page->vertex_count, .triangle_count = page->triangle_count};
    if (page->triangle_count == 0)
        return page->vertex_count == 0 && length == 0;
    if (page->triangle_count > PAGE_MAX_TRIANGLES || page->vertex_count > 3 * page->triangle_count)
        return false;
    RansCoder coder = rans_open(bytes, length);
    return decode_triangles(decoder, &coder, page) && decode_vertices(decoder, &coder, attributes, page);
}
