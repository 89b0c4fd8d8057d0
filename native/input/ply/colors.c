// Exporters that write both kinds of color fill the unused kind with one default value.
#include "input/ply/colors.h"

#include "input/ply/record.h"
#include "input/ply/roles.h"

static void remove_color_roles(const PlyElement* element) {
    for (size_t i = 0; i < element->properties.count; i++) {
        PlyProperty* property = &element->properties.items[i];
        if (property->role >= COLUMN_COLOR && property->role <= COLUMN_ALPHA)
            property->role = ROLE_NONE;
    }
}

static bool is_gray(const double color[3]) {
    return color[0] == color[1] && color[1] == color[2];
}

static bool are_colors_equal(const double a[3], const double b[3]) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

static void get_vertex_color(const VertexTable* table, uint32_t vertex_index, double color[3]) {
    for (int channel = 0; channel < 3; channel++)
        color[channel] = vertex_table_get_value(table, COLUMN_COLOR + channel, vertex_index);
}

static bool has_uniform_vertex_color(const VertexTable* table, const double first_color[3]) {
    for (uint32_t i = 1; i < table->vertex_count; i++) {
        double color[3];
        get_vertex_color(table, i, color);
        if (!are_colors_equal(color, first_color))
            return false;
    }
    return true;
}

typedef struct FaceColorSearch {
    const Ply* ply;
    const PlyElement* faces;
    const double* first_color;
    atomic_bool has_other_color;
} FaceColorSearch;

static bool search_block(void* user_data, size_t block_index, [[maybe_unused]] int thread_index, Error* error) {
    FaceColorSearch* search = user_data;
    const PlyBlock* block = &search->faces->blocks.items[block_index];
    StringView remaining = block->data;
    PlyRecord record = {};
    bool is_read = true;
    for (size_t i = 0; i < block->record_count && is_read && !search->has_other_color; i++) {
        is_read = ply_read_record(search->ply, search->faces, &remaining, &record, error);
        if (is_read && !are_colors_equal(&record.values[COLUMN_COLOR], search->first_color))
            search->has_other_color = true;
    }
    ply_record_destroy(&record);
    input_mark_consumed(search->ply->input, block->data.begin, remaining.begin);
    return is_read;
}

// Detects a text line that has a list of three channels for each corner where the header declares one color, as MeshLab
// may write. The list's length would be read as the red channel. `line` contains `face`.
static bool has_corner_color_list(const Ply* ply, const PlyElement* faces, StringView line, const PlyRecord* face) {
    size_t list_length = 3 * face->indices.count;
    if (ply->encoding != ENCODING_TEXT_LINES || face->values[COLUMN_COLOR] != (double)list_length)
        return false;
    size_t value_count = 0;
    for (; text_skip_whitespace(&line); value_count++)
        text_read_token(&line);
    size_t declared_count = faces->properties.count + face->indices.count + face->uvs.count;
    size_t channel_count = ply_element_find_property(faces, COLUMN_ALPHA) ? 4 : 3;
    return value_count + channel_count == declared_count + 1 + list_length;
}

// Face colors replace a uniform vertex color if they vary, or if only the vertex color is a gray.
static bool compare_colors(const Ply* ply, const PlyElement* faces, const VertexTable* table,
                           const double face_color[3], bool* uses_face_colors, Error* error) {
    *uses_face_colors = !vertex_table_has_column(table, COLUMN_COLOR);
    if (*uses_face_colors)
        return true;
    double vertex_color[3];
    get_vertex_color(table, 0, vertex_color);
    if (!has_uniform_vertex_color(table, vertex_color))
        return true;
    FaceColorSearch search = {.ply = ply, .faces = faces, .first_color = face_color};
    bool is_read = input_for_each_block(ply->input, faces->blocks.count, search_block, &search, error);
    *uses_face_colors = search.has_other_color || (is_gray(vertex_color) && !is_gray(face_color));
    return is_read;
}

bool ply_select_colors(const Ply* ply, const PlyElement* vertices, const PlyElement* faces, VertexTable* table,
                       Error* error) {
    if (!ply_element_find_property(faces, COLUMN_COLOR))
        return true;
    const PlyBlock* block = faces->blocks.items;
    while (block->record_count == 0) // a block of a text file may be blank
        block++;
    StringView remaining = block->data;
    PlyRecord first_face = {};
    bool uses_face_colors = false;
    bool is_read = ply_read_record(ply, faces, &remaining, &first_face, error);
    StringView line = {first_face.begin, remaining.begin, remaining.file_end};
    if (is_read && !has_corner_color_list(ply, faces, line, &first_face))
        is_read = compare_colors(ply, faces, table, &first_face.values[COLUMN_COLOR], &uses_face_colors, error);
    ply_record_destroy(&first_face);
    remove_color_roles(uses_face_colors ? vertices : faces);
    if (uses_face_colors) {
        for (int column = COLUMN_COLOR; column <= COLUMN_ALPHA; column++)
            table->columns[column] = (Column){};
        table->color_scale = (ColorScale){};
    }
    return is_read;
}
