// The file is read in three parallel passes over its blocks: the prescan, the attribute lists, and the faces.
#include "input/obj/obj.h"

#include "input/obj/prescan.h"
#include "input/parse/face_source.h"
#include "input/parse/number.h"

#include <math.h>
#include <stdatomic.h>

static const char* const LIST_NAMES[OBJ_LIST_COUNT] = {"vertices", "texture coordinates", "normals"};

// Marks a UV or normal index that a face corner omits.
constexpr uint32_t MISSING_INDEX = NO_CORNER_NORMAL;

// A `v` statement has x, y and z, optionally followed by r, g and b, and then by alpha.
constexpr int RGB_VALUE_COUNT = 6;
constexpr int RGBA_VALUE_COUNT = 7;

// "s off" is the format's default, and exporters write it for every mesh that has no smoothing groups, such as a scan.
// It is ignored if it applies to more than this number and this fraction of the faces, where flat shading would
// multiply the vertex count by up to six.
constexpr size_t MAX_FLAT_FACE_COUNT = 10'000;
constexpr double MAX_FLAT_FACE_FRACTION = 0.9;

// An index that has lost a digit is at most a tenth of its value. It is suspect if every other index of its face is
// more than this many times as large.
constexpr uint64_t TRUNCATED_INDEX_RATIO = 5;

typedef struct ObjReader {
    Input* input;
    ObjPrescan prescan;
    double (*positions)[3];
    float (*uvs)[2];
    float (*normals)[3];
    float (*colors)[4];      // null until a color is found
    bool has_parallel_lists; // every nonempty list has one item for each position, and no normal list is generated
    atomic_bool has_found_color;
    bool ignores_flat_shading;
    atomic_bool uses_uvs;                 // some face refers to a UV
    atomic_bool has_omitted_flat_shading; // `ignores_flat_shading` has applied to a face without normals
    atomic_bool* has_vertex_colors;       // for each material, whether it is used with a color other than white
    uint32_t* max_position_indices;       // for each block; valid only if the file has no final newline
    bool may_have_truncated_index;        // the file ends in an index that may have lost digits
} ObjReader;

// Reads from `min_count` to `max_count` numbers. Returns how many it read, or 0 after setting `error`.
static inline int read_numbers(const Input* input, StringView* arguments, int min_count, int max_count, double* values,
                               Error* error) {
    int count = 0;
    while (count < max_count && obj_skip_to_argument(arguments)) {
        if (!text_read_number(arguments, &values[count])) {
            text_fail_expected(input, *arguments, "a number", error);
            return 0;
        }
        count++;
    }
    if (count < min_count) {
        text_fail_expected(input, *arguments, "a number", error);
        return 0;
    }
    return count;
}

// If the vertex has a color and `reader->colors` is null, sets `has_found_color` and fails without a message.
static bool parse_position(ObjReader* reader, StringView* arguments, size_t index, Error* error) {
    double values[RGBA_VALUE_COUNT];
    int count = read_numbers(reader->input, arguments, 3, RGBA_VALUE_COUNT, values, error);
    if (count == 0)
        return false;
    memcpy(reader->positions[index], values, sizeof reader->positions[index]);
    bool has_color = count >= RGB_VALUE_COUNT;
    if (reader->colors) {
        for (int i = 0; i < 4; i++)
            reader->colors[index][i] = has_color && 3 + i < count ? (float)values[3 + i] : NAN;
    } else if (has_color) {
        reader->has_found_color = true;
        return false;
    }
    return true;
}

// Writes `max_count` floats, with 0 for the values that the statement omits.
static bool parse_floats(const ObjReader* reader, StringView* arguments, int min_count, int max_count, float* floats,
                         Error* error) {
    double values[3] = {};
    if (read_numbers(reader->input, arguments, min_count, max_count, values, error) == 0)
        return false;
    for (int i = 0; i < max_count; i++)
        floats[i] = (float)values[i];
    return true;
}

static bool parse_block_lists(void* user_data, size_t block_index, [[maybe_unused]] int thread_index, Error* error) {
    ObjReader* reader = user_data;
    const ObjBlock* block = &reader->prescan.blocks[block_index];
    size_t position_index = block->list_offsets[KEYWORD_POSITION];
    size_t uv_index = block->list_offsets[KEYWORD_UV];
    size_t normal_index = block->list_offsets[KEYWORD_NORMAL];
    size_t remaining_count =
        block->list_counts[KEYWORD_POSITION] + block->list_counts[KEYWORD_UV] + block->list_counts[KEYWORD_NORMAL];
    ObjStatement statement;
    bool is_parsed = true;
    for (StringView text = block->text; is_parsed && remaining_count > 0 && obj_read_statement(&text, &statement);) {
        remaining_count -= statement.keyword < KEYWORD_FACE;
        if (statement.keyword == KEYWORD_POSITION)
            is_parsed = parse_position(reader, &statement.arguments, position_index++, error);
        else if (statement.keyword == KEYWORD_UV)
            is_parsed = parse_floats(reader, &statement.arguments, 1, 2, reader->uvs[uv_index++], error);
        else if (statement.keyword == KEYWORD_NORMAL)
            is_parsed = parse_floats(reader, &statement.arguments, 3, 3, reader->normals[normal_index++], error);
    }
    input_mark_consumed(reader->input, block->text.begin, block->text.end);
    return is_parsed;
}

static bool read_lists(ObjReader* reader, Error* error) {
    Input* input = reader->input;
    const size_t* counts = reader->prescan.list_counts;
    for (int list = 0; list < OBJ_LIST_COUNT; list++)
        if (!input_check_count(input, counts[list], LIST_NAMES[list], error))
            return false;
    reader->positions = input_allocate(input, counts[KEYWORD_POSITION], sizeof *reader->positions);
    reader->uvs = input_allocate(input, counts[KEYWORD_UV], sizeof *reader->uvs);
    reader->normals = input_allocate(input, counts[KEYWORD_NORMAL], sizeof *reader->normals);
    bool is_parsed = input_for_each_block(input, reader->prescan.block_count, parse_block_lists, reader, error);
    if (!reader->has_found_color)
        return is_parsed;
    // The first color aborted the pass, which now restarts. This way a file without colors allocates no color array.
    reader->colors = input_allocate(input, counts[KEYWORD_POSITION], sizeof *reader->colors);
    return input_for_each_block(input, reader->prescan.block_count, parse_block_lists, reader, error);
}

typedef struct FaceParser {
    ObjReader* reader;
    FaceWriter* writer;
    size_t preceding_counts[OBJ_LIST_COUNT]; // the length of each list at this line, the base for negative indices
    uint32_t smoothing_group;
    uint32_t smoothing_normal_index; // for corners without a normal; MISSING_INDEX until one requires it
    bool records_vertex_use;         // whether the file has colors or lacks a final newline
    uint32_t max_position_index;
    bool uses_uvs, has_omitted_flat_shading;
} FaceParser;

static bool fail_index_out_of_range(const FaceParser* parser, int list, StringView index, Error* error) {
    bool is_relative = *index.begin == '-';
    size_t count = is_relative ? parser->preceding_counts[list] : parser->reader->prescan.list_counts[list];
    return input_fail_at_line(parser->reader->input, index.begin, error,
                              "the index %s is out of range: %s %zu %s, numbered from 1. " REMEDY_EXPORT,
                              text_to_printable(index).string, is_relative ? "it is preceded by" : "the file has",
                              count, LIST_NAMES[list]);
}

// Reads "v", "v/vt", "v//vn" or "v/vt/vn" as zero-based indices. The entries for omitted indices are not written.
ALWAYS_INLINE bool read_corner(const FaceParser* parser, StringView* arguments, uint32_t indices[OBJ_LIST_COUNT],
                               Error* error) {
    const char* cursor = arguments->begin;
    for (int list = 0;; list++) {
        const char* index_begin = cursor;
        bool is_relative = cursor < arguments->end && *cursor == '-';
        uint64_t magnitude = 0;
        cursor = number_parse_digits(cursor + is_relative, arguments->file_end, &magnitude);
        size_t count = parser->reader->prescan.list_counts[list];
        size_t index = is_relative ? parser->preceding_counts[list] - magnitude : magnitude - 1;
        // A UV or normal index counts as omitted if it is 0, which exporters write for "none", or if its list is empty,
        // because some exporters keep the indices when they omit a list.
        if (index < count && magnitude != 0 && cursor - index_begin <= MAX_DIGITS)
            indices[list] = (uint32_t)index;
        else if (cursor == index_begin + is_relative && (list == KEYWORD_POSITION || is_relative))
            return text_fail_expected(parser->reader->input, *arguments, "a vertex index", error);
        else if (list == KEYWORD_POSITION || (magnitude != 0 && count > 0))
            return fail_index_out_of_range(parser, list, (StringView){index_begin, cursor, cursor}, error);
        if (cursor == arguments->end || *cursor != '/' || list + 1 == OBJ_LIST_COUNT)
            break;
        cursor++;
    }
    if (cursor < arguments->end && !is_whitespace(*cursor) && *cursor != '\\' && *cursor != '#')
        return text_fail_expected(parser->reader->input, *arguments, "a vertex index", error);
    arguments->begin = cursor;
    return true;
}

// Returns the normal index for a corner that has none, or MISSING_INDEX to let the builder generate its normal.
static inline uint32_t get_smoothing_normal_index(FaceParser* parser) {
    if (parser->smoothing_group == SMOOTHING_UNSPECIFIED)
        return MISSING_INDEX;
    if (parser->smoothing_group == SMOOTHING_FLAT && parser->reader->ignores_flat_shading) {
        parser->has_omitted_flat_shading = true;
        return MISSING_INDEX;
    }
    if (parser->smoothing_normal_index == MISSING_INDEX)
        parser->smoothing_normal_index = face_writer_begin_smoothing_run(parser->writer, parser->smoothing_group);
    return parser->smoothing_normal_index;
}

static inline void add_corner(FaceParser* parser, const uint32_t indices[OBJ_LIST_COUNT]) {
    const ObjReader* reader = parser->reader;
    uint32_t position_index = indices[KEYWORD_POSITION];
    uint32_t uv_index = indices[KEYWORD_UV];
    uint32_t normal_index = indices[KEYWORD_NORMAL];
    parser->uses_uvs |= uv_index != MISSING_INDEX;
    // A corner that has the same index in every list is a row of the vertex table, and requires no memory of its own.
    if (reader->has_parallel_lists && (uv_index == position_index || reader->prescan.list_counts[KEYWORD_UV] == 0) &&
        (normal_index == position_index || reader->prescan.list_counts[KEYWORD_NORMAL] == 0)) {
        face_writer_add_vertex(parser->writer, position_index);
        return;
    }
    if (normal_index == MISSING_INDEX)
        normal_index = get_smoothing_normal_index(parser);
    FaceCorner corner = {.vertex_index = position_index, .normal_index = normal_index};
    if (uv_index != MISSING_INDEX)
        memcpy(corner.uv, reader->uvs[uv_index], sizeof corner.uv);
    face_writer_add_corner(parser->writer, corner);
}

// Checks a face that extends to the last byte of the file. OBJ has no counts and no end marker, so the face can only be
// compared with itself.
static bool check_last_face(const FaceParser* parser, StringView arguments, Error* error) {
    bool is_continued = obj_is_line_continued(arguments);
    size_t corner_count = 0;
    int attribute_count = 0, previous_attribute_count = 0; // the UV and normal indices of the last two corners
    uint32_t indices[OBJ_LIST_COUNT] = {MISSING_INDEX, MISSING_INDEX, MISSING_INDEX};
    uint32_t min_indices[OBJ_LIST_COUNT] = {MISSING_INDEX, MISSING_INDEX, MISSING_INDEX}; // without the last corner
    for (; obj_skip_to_argument(&arguments); corner_count++) {
        for (int list = 0; list < OBJ_LIST_COUNT; list++) {
            min_indices[list] = MIN(min_indices[list], indices[list]);
            indices[list] = MISSING_INDEX;
        }
        if (!read_corner(parser, &arguments, indices, error))
            return false;
        previous_attribute_count = attribute_count;
        attribute_count = (indices[KEYWORD_UV] != MISSING_INDEX) + (indices[KEYWORD_NORMAL] != MISSING_INDEX);
    }
    if (arguments.begin < arguments.end) // a comment ends the face
        return true;
    if (is_continued || corner_count < 3 || attribute_count < previous_attribute_count)
        return text_fail_expected(parser->reader->input, arguments, "the rest of a face", error);
    int last_list = OBJ_LIST_COUNT - 1;
    while (indices[last_list] == MISSING_INDEX)
        last_list--;
    parser->reader->may_have_truncated_index =
        is_digit(arguments.end[-1]) && (indices[last_list] + 1) * TRUNCATED_INDEX_RATIO <= min_indices[last_list];
    return true;
}

static bool has_final_newline(const Input* input) {
    return is_line_break(text_from_input(input).end[-1]);
}

static void record_vertex_use(FaceParser* parser, uint32_t position_index, uint16_t material) {
    parser->max_position_index = MAX(parser->max_position_index, position_index);
    ObjReader* reader = parser->reader;
    if (!reader->colors || reader->has_vertex_colors[material])
        return;
    SourceVertex vertex;
    vertex_table_get_vertex(&parser->writer->def->table, position_index, &vertex);
    if ((vertex.color[0] & vertex.color[1] & vertex.color[2]) != UINT8_MAX)
        reader->has_vertex_colors[material] = true;
}

static bool parse_face(FaceParser* parser, StringView arguments, uint16_t material, Error* error) {
    if (arguments.end == arguments.file_end && !check_last_face(parser, arguments, error))
        return false;
    const char* face_begin = arguments.begin;
    while (obj_skip_to_argument(&arguments)) {
        uint32_t indices[OBJ_LIST_COUNT] = {MISSING_INDEX, MISSING_INDEX, MISSING_INDEX};
        if (!read_corner(parser, &arguments, indices, error))
            return false;
        add_corner(parser, indices);
        if (parser->records_vertex_use)
            record_vertex_use(parser, indices[KEYWORD_POSITION], material);
    }
    if (parser->smoothing_group == SMOOTHING_FLAT) // each flat face is a run of its own
        parser->smoothing_normal_index = MISSING_INDEX;
    size_t corner_count = face_writer_get_corner_count(parser->writer);
    if (!face_writer_end_face(parser->writer, material))
        return input_fail_at_line(parser->reader->input, face_begin, error, FACE_TOO_LARGE_FORMAT, corner_count);
    return true;
}

static bool parse_block_faces(void* user_data, size_t block_index, FaceWriter* writer, Error* error) {
    ObjReader* reader = user_data;
    const ObjBlock* block = &reader->prescan.blocks[block_index];
    const ObjSection* section = block->sections.items;
    FaceParser parser = {.reader = reader,
                         .writer = writer,
                         .smoothing_group = block->initial_smoothing_group,
                         .smoothing_normal_index = MISSING_INDEX};
    parser.records_vertex_use = reader->colors || !has_final_newline(reader->input);
    memcpy(parser.preceding_counts, block->list_offsets, sizeof parser.preceding_counts);
    ObjStatement statement;
    for (StringView text = block->text; block->has_selected_faces && obj_read_statement(&text, &statement);) {
        if (statement.keyword < KEYWORD_FACE) {
            parser.preceding_counts[statement.keyword]++;
        } else if (obj_starts_section(statement.keyword)) {
            section++;
        } else if (statement.keyword == KEYWORD_SMOOTHING) {
            parser.smoothing_group = obj_parse_smoothing_group(statement.arguments);
            parser.smoothing_normal_index = MISSING_INDEX;
        } else if (statement.keyword == KEYWORD_FACE && section->material != OBJ_NOT_SELECTED) {
            if (!parse_face(&parser, statement.arguments, section->material, error))
                return false;
        }
    }
    if (parser.uses_uvs)
        reader->uses_uvs = true;
    if (parser.has_omitted_flat_shading)
        reader->has_omitted_flat_shading = true;
    reader->max_position_indices[block_index] = parser.max_position_index;
    input_mark_consumed(reader->input, block->text.begin, block->text.end);
    return true;
}

static bool read_faces(ObjReader* reader, MeshFile* file, Error* error) {
    size_t position_count = reader->prescan.list_counts[KEYWORD_POSITION];
    size_t uv_count = reader->prescan.list_counts[KEYWORD_UV];
    size_t normal_count = reader->prescan.list_counts[KEYWORD_NORMAL];
    ObjFaceCounts faces = reader->prescan.face_counts;
    size_t face_count = faces.unspecified + faces.flat + faces.smooth;
    reader->ignores_flat_shading =
        faces.flat > MAX_FLAT_FACE_COUNT && (double)faces.flat > MAX_FLAT_FACE_FRACTION * (double)face_count;
    bool has_smoothing = faces.smooth > 0 || (faces.flat > 0 && !reader->ignores_flat_shading);
    // Each face may start a smoothing run, whose index follows those of the normals.
    if (has_smoothing && !input_check_count(reader->input, normal_count + face_count, "normals and faces", error))
        return false;
    reader->has_parallel_lists = (uv_count == 0 || uv_count == position_count) &&
                                 (normal_count == 0 ? !has_smoothing : normal_count == position_count);
    reader->has_vertex_colors = INPUT_ALLOCATE(reader->input, atomic_bool, file->material_names.count);
    reader->max_position_indices = INPUT_ALLOCATE(reader->input, uint32_t, reader->prescan.block_count);
    FaceSourceDef def = {.table.vertex_count = (uint32_t)position_count,
                         .uses_table_vertices = reader->has_parallel_lists,
                         .has_materials = file->material_names.count > 1,
                         .corner_attributes = uv_count > 0 ? ATTRIBUTE_UV : 0,
                         .corner_normals = normal_count > 0 ? (const float (*)[3])reader->normals : nullptr,
                         .corner_normal_count = (uint32_t)normal_count,
                         .block_count = reader->prescan.block_count,
                         .parse_block = parse_block_faces,
                         .user_data = reader};
    vertex_table_bind_attribute(&def.table, COLUMN_POSITION, 3, reader->positions, SCALAR_DOUBLE);
    if (reader->has_parallel_lists && uv_count > 0)
        vertex_table_bind_attribute(&def.table, COLUMN_UV, 2, reader->uvs, SCALAR_FLOAT);
    if (reader->has_parallel_lists && normal_count > 0)
        vertex_table_bind_attribute(&def.table, COLUMN_NORMAL, 3, reader->normals, SCALAR_FLOAT);
    if (reader->colors) {
        vertex_table_bind_attribute(&def.table, COLUMN_COLOR, 4, reader->colors, SCALAR_FLOAT);
        vertex_table_detect_color_scale(&def.table, SCALAR_FLOAT, SCALAR_FLOAT);
    }
    if (!face_source_read(reader->input, &def, file, error))
        return false;
    if (!reader->uses_uvs)
        file->source.attributes &= ~(uint32_t)ATTRIBUTE_UV;
    // Without normals, the corners may have been rows of the vertex table, which do not set the flag.
    if (reader->has_omitted_flat_shading || (reader->ignores_flat_shading && normal_count == 0))
        mesh_file_add_ignored_feature(
            file, "flat shading (\"s off\") of more than %zu faces, which get generated normals", MAX_FLAT_FACE_COUNT);
    for (size_t material = 0; material < file->material_names.count; material++)
        if (reader->has_vertex_colors[material])
            ARRAY_PUSH(file->vertex_colored_materials, (uint16_t)material);
    return true;
}

// Returns the last line of `text`, which must not end in a line break, and removes it and the breaks before it.
static StringView remove_last_line(StringView* text) {
    StringView line = *text;
    while (text->end > text->begin && !is_line_break(text->end[-1]))
        text->end--;
    line.begin = text->end;
    while (text->end > text->begin && is_line_break(text->end[-1]))
        text->end--;
    return line;
}

// Returns whether the file's last corner also occurs in a face on the line before it, as the center of a fan does.
static bool repeats_last_corner(const Input* input) {
    StringView text = {.begin = input->begin, .end = input->end, .file_end = input->end};
    StringView last_line = remove_last_line(&text);
    StringView previous_line = remove_last_line(&text);
    StringView last_corner = {};
    while (last_line.begin < last_line.end)
        last_corner = text_read_token(&last_line);
    StringView keyword = text_read_token(&previous_line);
    if (text_get_length(keyword) != 1 || *keyword.begin != 'f')
        return false;
    while (previous_line.begin < previous_line.end)
        if (text_equals(text_read_token(&previous_line), last_corner))
            return true;
    return false;
}

// A file that is truncated at an arbitrary byte rarely ends in a line break, and has usually lost the faces of its last
// vertices. Complete files show either sign, but seldom both.
static bool check_unused_vertices(const ObjReader* reader, MeshFile* file, Error* error) {
    const Input* input = reader->input;
    if (has_final_newline(input) || input->mesh_selector || reader->prescan.has_non_face_elements)
        return true;
    size_t max_index = 0;
    for (size_t i = 0; i < reader->prescan.block_count; i++)
        max_index = MAX(max_index, reader->max_position_indices[i]);
    size_t unused_count = reader->prescan.list_counts[KEYWORD_POSITION] - 1 - max_index;
    if (unused_count == 0)
        return true;
    if (reader->may_have_truncated_index && !repeats_last_corner(input))
        return input_fail_at_line(
            input, input->end, error,
            "the file is truncated within the last index of a face, and no face uses its last %zu "
            "vertices. Copy or export it again, or add a final newline if it is complete.",
            unused_count);
    mesh_file_add_warning(file,
                          "looks truncated: it has no final newline, and no face uses its last %zu vertices. "
                          "Copy or export it again if part of the mesh is missing",
                          unused_count);
    return true;
}

bool obj_read(Input* input, MeshFile* file, Error* error) {
    if (!text_check_encoding(input, error))
        return false;
    ObjReader reader = {.input = input};
    bool is_read = obj_prescan_run(input, &reader.prescan, file, error) && read_lists(&reader, error) &&
                   read_faces(&reader, file, error) && check_unused_vertices(&reader, file, error);
    obj_prescan_destroy(&reader.prescan);
    return is_read;
}
