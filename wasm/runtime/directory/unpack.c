#include "runtime/directory/unpack.h"

#include "runtime/directory/cluster_bounds.h"

// The SIMD loops load and store entire vectors, so each section is followed by padding that they may overrun.
constexpr size_t SECTION_PADDING_BYTES = 32;

// Adds a section to the end of the page and returns its offset, which is a multiple of 4.
static uint32_t reserve_section(DecodedPage* header, size_t size_bytes) {
    uint32_t offset = header->size_bytes;
    header->size_bytes += (uint32_t)(size_bytes + SECTION_PADDING_BYTES + 3) & ~3u;
    return offset;
}

static void build_header(DecodedPage* header, const PageJob* job, const Page* page) {
    uint32_t quad_count = (page->cluster_count + 3) / 4;
    *header = (DecodedPage){.id = job->page_id,
                            .size_bytes = sizeof *header + quad_count * sizeof(ClusterQuad),
                            .vertex_count = page->vertex_count,
                            .triangle_count = page->triangle_count,
                            .cluster_count = page->cluster_count};
    header->clusters_offset = reserve_section(header, page->cluster_count * sizeof(PageCluster));
    header->indices_offset = reserve_section(header, (size_t)page->triangle_count * 3 * sizeof(uint16_t));
    for (VertexStream stream = 0; stream < STREAM_COUNT; stream++)
        header->stream_offsets[stream] =
            reserve_section(header, (size_t)page->vertex_count * vertex_stream_get_bytes(&job->grid, stream));
}

// Computes in double precision, so that the conversion to float is the only significant rounding.
static void unpack_positions(const Page* page, const QuantizationGrid* grid, float* positions) {
    double x = grid->offset[0], y = grid->offset[1], z = grid->offset[2], step = grid->step;
    for (const Vertex* vertex = page->vertices; vertex < page->vertices + page->vertex_count; vertex++) {
        *positions++ = (float)(x + step * vertex->position[0]);
        *positions++ = (float)(y + step * vertex->position[1]);
        *positions++ = (float)(z + step * vertex->position[2]);
    }
}

// Rounds values in [-SNORM10_ONE, SNORM10_ONE] to 10-bit two's complement. The bias makes them positive, so that the
// truncating conversion rounds to nearest.
static u32x4 round_to_snorm10(f32x4 values) {
    constexpr int bias = SNORM10_ONE + 1;
    i32x4 rounded = __builtin_convertvector(values + (bias + 0.5f), i32x4) - bias;
    return (u32x4)rounded & ((1 << SNORM10_BITS) - 1);
}

// Decodes octahedral normals as format/octahedral.h does, four at a time and in place.
static void unpack_normals(const Page* page, uint32_t* normals) {
    for (uint32_t v = 0; v < page->vertex_count; v++)
        memcpy(&normals[v], page->vertices[v].normal, sizeof *normals);
    memset(normals + page->vertex_count, 0, 3 * sizeof *normals);
    for (uint32_t v = 0; v < page->vertex_count; v += 4) {
        i32x4 stored = (i32x4)f32x4_load(normals + v);
        f32x4 x = __builtin_convertvector((i32x4)((u32x4)stored << 16) >> 16, f32x4);
        f32x4 y = __builtin_convertvector(stored >> 16, f32x4);
        f32x4 z = (float)NORMAL_ONE - f32x4_abs(x) - f32x4_abs(y);
        f32x4 fold = f32x4_max(-z, f32x4_splat(0));
        x = f32x4_select(x >= 0, x - fold, x + fold);
        y = f32x4_select(y >= 0, y - fold, y + fold);
        f32x4 scale = (float)SNORM10_ONE / f32x4_sqrt(x * x + y * y + z * z);
        u32x4 packed = round_to_snorm10(x * scale) | round_to_snorm10(y * scale) << SNORM10_BITS |
                       round_to_snorm10(z * scale) << 2 * SNORM10_BITS;
        f32x4_store(normals + v, (f32x4)packed);
    }
}

static void unpack_float_uvs(const Page* page, const QuantizationGrid* grid, float* uvs) {
    for (size_t v = 0; v < page->vertex_count; v++)
        for (size_t k = 0; k < 2; k++)
            uvs[v * 2 + k] = (float)(grid->uv_step * page->vertices[v].uv[k]);
}

// Converts two vertices at a time. With an odd vertex count, the last vertex is converted twice.
static void unpack_unorm16_uvs(const Page* page, const QuantizationGrid* grid, uint16_t* uvs) {
    float scale = (float)(grid->uv_step * UINT16_MAX);
    for (size_t v = 0; v < page->vertex_count; v += 2) {
        const int32_t* first = page->vertices[v].uv;
        const int32_t* second = page->vertices[v + (v + 1 < page->vertex_count)].uv;
        f32x4 pair = __builtin_convertvector((i32x4){first[0], first[1], second[0], second[1]}, f32x4) * scale + 0.5f;
        pair = f32x4_min(f32x4_splat(UINT16_MAX), f32x4_max(f32x4_splat(0), pair));
        u16x4 narrowed = __builtin_convertvector(__builtin_convertvector(pair, i32x4), u16x4);
        memcpy(uvs + v * 2, &narrowed, sizeof narrowed);
    }
}

// The sRGB transfer function. base^2.4 equals base^2 times the fifth root of base^2, which three steps of Newton's
// method find from the estimate base^(3/8).
static f32x4 convert_srgb_to_linear(f32x4 srgb) {
    f32x4 base = (srgb + 0.055f) / 1.055f;
    f32x4 square = base * base;
    f32x4 root = f32x4_sqrt(f32x4_sqrt(base * f32x4_sqrt(base)));
    for (int step = 0; step < 3; step++)
        root = 0.8f * root + 0.2f * square / (root * root * root * root);
    return f32x4_select(srgb <= 0.04045f, srgb / 12.92f, square * root);
}

static void unpack_colors(const Page* page, const QuantizationGrid* grid, uint16_t* colors) {
    for (size_t v = 0; v < page->vertex_count; v++) {
        const uint8_t* bytes = page->vertices[v].color;
        f32x4 stored = (f32x4){bytes[0], bytes[1], bytes[2], bytes[3]} / UINT8_MAX;
        f32x4 linear = convert_srgb_to_linear(stored);
        linear[3] = grid->attributes & ATTRIBUTE_ALPHA ? stored[3] : 1;
        u16x4 narrowed = __builtin_convertvector(__builtin_convertvector(linear * UINT16_MAX + 0.5f, i32x4), u16x4);
        memcpy(colors + v * 4, &narrowed, sizeof narrowed);
    }
}

// Materials that differ only in their image share one draw call, and its shader selects the image by this value.
static void write_material_indices_to_alpha(const Page* page, uint16_t* colors) {
    const uint16_t* index = page->indices;
    for (const PageCluster* cluster = page->clusters; cluster < page->clusters + page->cluster_count; cluster++)
        for (int i = 0; i < cluster->triangle_count * 3; i++, index++)
            colors[*index * 4 + 3] = (uint16_t)~cluster->material_index;
}

static void unpack_sections(const Page* page, const QuantizationGrid* grid, DecodedPage* output) {
    uint8_t* start = (uint8_t*)output;
    memcpy(start + output->clusters_offset, page->clusters, page->cluster_count * sizeof(PageCluster));
    memcpy(start + output->indices_offset, page->indices, (size_t)page->triangle_count * 3 * sizeof(uint16_t));
    unpack_positions(page, grid, (float*)(start + output->positions_offset));
    unpack_normals(page, (uint32_t*)(start + output->normals_offset));
    if (grid->attributes & ATTRIBUTE_UV) {
        if (grid->has_tiling_uvs)
            unpack_float_uvs(page, grid, (float*)(start + output->uvs_offset));
        else
            unpack_unorm16_uvs(page, grid, (uint16_t*)(start + output->uvs_offset));
    }
    if (grid->attributes & ATTRIBUTE_COLOR)
        unpack_colors(page, grid, (uint16_t*)(start + output->colors_offset));
    if (grid->attributes == (ATTRIBUTE_UV | ATTRIBUTE_COLOR))
        write_material_indices_to_alpha(page, (uint16_t*)(start + output->colors_offset));
    cluster_bounds_compute(output, (float)(1 / grid->step));
}

static void unpack_page(PageDecoder* decoder, const PageJob* job, const uint8_t* page_bytes, ByteBuffer* pages) {
    ByteReader reader = reader_open_checksummed(page_bytes, job->length);
    Page page = {.vertex_count = job->vertex_count, .triangle_count = job->triangle_count};
    if (reader.has_failed ||
        !page_decode(decoder, reader.cursor, (size_t)(reader.end - reader.cursor), job->grid.attributes, &page)) {
        DecodedPage corrupt_page = {.id = job->page_id, .size_bytes = sizeof corrupt_page, .is_corrupt = true};
        write_bytes(pages, &corrupt_page, sizeof corrupt_page);
        return;
    }
    DecodedPage header;
    build_header(&header, job, &page);
    ARRAY_RESERVE(*pages, pages->count + header.size_bytes);
    DecodedPage* output = memcpy(pages->items + pages->count, &header, sizeof header);
    pages->count += header.size_bytes;
    if (page.triangle_count > 0)
        unpack_sections(&page, &job->grid, output);
}

void unpack_add_job(ByteBuffer* jobs, const PageJob* job, const uint8_t* page_bytes) {
    write_bytes(jobs, job, sizeof *job);
    write_bytes(jobs, page_bytes, job->length);
}

// Jobs in a batch are not aligned.
static PageJob read_job(const uint8_t* bytes) {
    PageJob job;
    memcpy(&job, bytes, sizeof job);
    return job;
}

size_t unpack_get_batch_length(const uint8_t* jobs, size_t length, size_t max_length) {
    size_t prefix_length = 0;
    while (prefix_length < length) {
        size_t job_end = prefix_length + sizeof(PageJob) + read_job(jobs + prefix_length).length;
        if (job_end > max_length && prefix_length > 0)
            break;
        prefix_length = job_end;
    }
    return prefix_length;
}

void unpack_decode_batch(PageDecoder* decoder, const uint8_t* jobs, size_t length, ByteBuffer* pages) {
    for (size_t offset = 0; offset < length;) {
        PageJob job = read_job(jobs + offset);
        unpack_page(decoder, &job, jobs + offset + sizeof job, pages);
        offset += sizeof job + job.length;
    }
}
