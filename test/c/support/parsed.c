#include "support/parsed.h"

#include "input/parse/input.h"
#include "support/check.h"

#include <string.h>

// The batch size is odd, so that batches start in the middle of quads and cross the readers' block boundaries.
constexpr uint32_t BATCH_SIZE = 7;

constexpr size_t MIN_BLOCK_BYTES = 64;

static const char FILE_NAME[] = "model";

static bool read_corners(ParsedFile* parsed) {
    const MeshSource* source = &parsed->file.source;
    SourceVertex* vertices = ALLOCATE(SourceVertex, source->vertex_count);
    for (uint32_t first = 0; first < source->vertex_count; first += BATCH_SIZE)
        source->read_vertices(source->user_data, first, MIN(BATCH_SIZE, source->vertex_count - first),
                              vertices + first);
    parsed->triangle_count = source->triangle_count;
    parsed->corners = ALLOCATE(SourceVertex, 3 * parsed->triangle_count);
    parsed->materials = ALLOCATE_ZEROED(uint16_t, parsed->triangle_count);
    bool is_read = true;
    for (uint32_t first = 0; first < source->triangle_count && is_read; first += BATCH_SIZE) {
        uint32_t count = MIN(BATCH_SIZE, source->triangle_count - first);
        uint32_t indices[3 * BATCH_SIZE];
        is_read = source->read_triangles(source->user_data, first, count, indices, &parsed->error);
        if (source->material_count > 1)
            source->read_materials(source->user_data, first, count, parsed->materials + first);
        for (size_t i = 0; i < 3 * count && is_read; i++) {
            CHECK_LT(indices[i], source->vertex_count);
            CHECK_LT(parsed->materials[first + i / 3], source->material_count);
            parsed->corners[3 * first + i] = vertices[indices[i]];
        }
    }
    free(vertices);
    return is_read;
}

ParsedFile parsed_file_create(const void* bytes, size_t length, ParseOptions options) {
    ParsedFile parsed = {.bytes = ALLOCATE(char, length)};
    memcpy(parsed.bytes, bytes, length);
    size_t single_block_bytes = MIN_BLOCK_BYTES;
    while (single_block_bytes < length)
        single_block_bytes *= 2;
    Input input = {.path = FILE_NAME,
                   .begin = parsed.bytes,
                   .end = parsed.bytes + length,
                   .mesh_selector = options.mesh_selector,
                   .thread_count = MAX(options.thread_count, 1),
                   .block_bytes = options.block_bytes ? options.block_bytes : single_block_bytes};
    const MeshFormat* format = mesh_format_find(options.format_name);
    parsed.is_read = mesh_file_open_input(&parsed.file, &input, format, &parsed.error) && read_corners(&parsed);
    if (parsed.is_read) {
        CHECK_GT(parsed.triangle_count, 0);
        CHECK_LE(parsed.file.source.material_count, MAX_MATERIALS);
    } else {
        CHECK_BYTES_EQ(parsed.error.message, FILE_NAME, strlen(FILE_NAME));
    }
    return parsed;
}

void parsed_file_destroy(ParsedFile* parsed) {
    mesh_file_close(&parsed->file);
    free(parsed->corners);
    free(parsed->materials);
    free(parsed->bytes);
}

void check_block_size_independence(const void* bytes, size_t length, ParseOptions options) {
    ParseOptions single_block = {.format_name = options.format_name, .mesh_selector = options.mesh_selector};
    ParsedFile expected = parsed_file_create(bytes, length, single_block);
    options.block_bytes = MIN_BLOCK_BYTES;
    ParsedFile actual = parsed_file_create(bytes, length, options);
    CHECK_EQ(actual.is_read, expected.is_read);
    if (expected.is_read) {
        CHECK_EQ(actual.triangle_count, expected.triangle_count);
        CHECK_EQ(actual.file.source.attributes, expected.file.source.attributes);
        CHECK_BYTES_EQ(actual.corners, expected.corners, 3 * expected.triangle_count * sizeof *expected.corners);
        CHECK_BYTES_EQ(actual.materials, expected.materials, expected.triangle_count * sizeof *expected.materials);
    }
    parsed_file_destroy(&expected);
    parsed_file_destroy(&actual);
}

void fuzz_mesh_reader(const char* format_name, const uint8_t* bytes, size_t length) {
    ParseOptions options = {.format_name = format_name, .mesh_selector = length % 8 == 0 ? "0" : nullptr};
    check_block_size_independence(bytes, length, options);
}
