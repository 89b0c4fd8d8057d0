#include "input/stl/stl.h"

#include "input/parse/mesh_selection.h"
#include "input/parse/scalar.h"
#include "input/stl/ascii.h"

// A binary file has an 80-byte comment and a 32-bit facet count. Each facet then has a normal and three corners, as
// vectors of three floats, and a 16-bit attribute field. The facets are read in place.
constexpr int FACET_COUNT_OFFSET = 80;
constexpr int HEADER_BYTES = 84;
constexpr int FACET_BYTES = 50;
constexpr int VECTOR_BYTES = 12;
constexpr int ATTRIBUTE_FIELD_OFFSET = 48;

// This many bytes at the start of a file are tested to distinguish ASCII from binary.
constexpr size_t TEXT_SAMPLE_BYTES = HEADER_BYTES + 4 * FACET_BYTES;

// This many bytes are searched for the keywords of an ASCII file that contains control characters.
constexpr size_t KEYWORD_SAMPLE_BYTES = 4096;

typedef struct StlSource {
    Input* input;       // must be first: see `MeshReader`
    StlCorners corners; // ASCII files only
} StlSource;

static SourceVertex create_vertex(double x, double y, double z) {
    return (SourceVertex){.position = {x, y, z}, .color = {255, 255, 255, 255}};
}

static const char* get_facet(const Input* input, size_t facet_index) {
    return input->begin + HEADER_BYTES + facet_index * FACET_BYTES;
}

static void read_binary_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const StlSource* source = user_data;
    const char* facets = get_facet(source->input, 0);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t corner = first + i;
        float position[3];
        memcpy(position, facets + (size_t)(corner / 3) * FACET_BYTES + (corner % 3 + 1) * VECTOR_BYTES,
               sizeof position);
        vertices[i] = create_vertex(position[0], position[1], position[2]);
    }
    input_mark_consumed(source->input, get_facet(source->input, first / 3),
                        get_facet(source->input, (first + count) / 3));
}

static void read_ascii_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const StlSource* source = user_data;
    for (PartRange range = {}; part_ends_next_range(&source->corners.part_ends, first, count, &range);) {
        const double* coordinates = source->corners.parts[range.part_index] + 3 * (size_t)range.first;
        for (size_t i = 0; i < range.count; i++) {
            const double* position = coordinates + 3 * i;
            vertices[range.output_offset + i] = create_vertex(position[0], position[1], position[2]);
        }
    }
}

static bool read_triangles([[maybe_unused]] void* user_data, uint32_t first, uint32_t count, uint32_t* indices,
                           [[maybe_unused]] Error* error) {
    for (uint32_t i = 0; i < 3 * count; i++)
        indices[i] = 3 * first + i;
    return true;
}

static size_t get_declared_facet_count(const Input* input) {
    return scalar_load_bits(input->begin + FACET_COUNT_OFFSET, 4, BYTE_ORDER_LITTLE);
}

// Returns whether the file has exactly the size that a binary header at its start declares.
static bool has_declared_binary_size(const Input* input) {
    size_t length = (size_t)(input->end - input->begin);
    return length >= HEADER_BYTES && length == HEADER_BYTES + get_declared_facet_count(input) * FACET_BYTES;
}

// A binary file may begin with "solid" too, but its facet count and first facets always include control characters.
static bool begins_with_text(const Input* input) {
    StringView text = text_from_input(input);
    for (size_t i = 0; i < MIN(text_get_length(text), TEXT_SAMPLE_BYTES); i++)
        if ((uint8_t)text.begin[i] < ' ' && !is_whitespace(text.begin[i]))
            return false;
    return true;
}

// An ASCII file may have control characters too, in a solid's name or as padding.
static bool has_ascii_keywords(const Input* input) {
    StringView text = text_from_input(input);
    text.end = text.begin + MIN(text_get_length(text), KEYWORD_SAMPLE_BYTES);
    for (StringView previous = {}; text_skip_whitespace(&text);) {
        StringView token = text_read_token(&text);
        if ((text_is_keyword(previous, "facet") && text_is_keyword(token, "normal")) ||
            (text_is_keyword(previous, "outer") && text_is_keyword(token, "loop")) ||
            text_is_keyword(token, "endsolid"))
            return true;
        previous = token;
    }
    return false;
}

// An unused attribute field is zero or two spaces.
static bool has_attribute_data(const char* facet) {
    const char* field = facet + ATTRIBUTE_FIELD_OFFSET;
    return scalar_load_bits(field, 2, BYTE_ORDER_LITTLE) != 0 && memcmp(field, "  ", 2) != 0;
}

static bool count_binary_facets(const Input* input, size_t* facet_count, MeshFile* file, Error* error) {
    if (input->end - input->begin < HEADER_BYTES)
        return input_fail_at_byte(input, input->end, error,
                                  "the file ends within the %d-byte header of a binary STL. " REMEDY_COPY,
                                  HEADER_BYTES);
    size_t body_bytes = (size_t)(input->end - input->begin) - HEADER_BYTES;
    size_t stored_count = body_bytes / FACET_BYTES;
    *facet_count = get_declared_facet_count(input);
    // An exporter that writes to a pipe cannot seek back to the header, and leaves the count at 0.
    if (*facet_count == 0 && body_bytes % FACET_BYTES == 0)
        *facet_count = stored_count;
    if (*facet_count > stored_count)
        return input_fail_at_byte(input, input->end, error,
                                  "the header declares %zu triangles, but the file contains %zu: it is truncated, or "
                                  "is not STL. " REMEDY_COPY,
                                  *facet_count, stored_count);
    if (*facet_count > 0 && has_attribute_data(get_facet(input, 0)))
        mesh_file_add_ignored_feature(file, "the facets' attribute bytes, which may be colors");
    return input_check_trailing_bytes(input, get_facet(input, *facet_count), FACET_BYTES, file, error) &&
           mesh_selection_check_single(input, error);
}

bool stl_read(Input* input, MeshFile* file, Error* error) {
    bool has_binary_size = has_declared_binary_size(input);
    if (!has_binary_size && !text_check_encoding(input, error))
        return false;
    StlSource* source = INPUT_ALLOCATE(input, StlSource, 1);
    source->input = input;
    size_t facet_count = 0;
    bool is_ascii = !has_binary_size && (begins_with_text(input) || has_ascii_keywords(input));
    if (is_ascii) {
        if (!stl_parse_ascii(input, &source->corners, error))
            return false;
        facet_count = source->corners.count / 3;
    } else if (!count_binary_facets(input, &facet_count, file, error)) {
        return false;
    }
    if (facet_count == 0)
        return input_fail_no_faces(input, 0, error);
    file->source = (MeshSource){.vertex_count = (uint32_t)(3 * facet_count),
                                .triangle_count = (uint32_t)facet_count,
                                .user_data = source,
                                .read_vertices = is_ascii ? read_ascii_vertices : read_binary_vertices,
                                .read_triangles = read_triangles};
    return input_check_count(input, 3 * facet_count, "corners", error);
}
