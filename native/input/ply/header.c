#include "input/ply/header.h"

#include "input/parse/number.h"

static const struct {
    const char* names;
    ScalarType type;
} SCALAR_TYPES[] = {
    {"char int8", SCALAR_INT8},        {"uchar uint8", SCALAR_UINT8}, {"short int16", SCALAR_INT16},
    {"ushort uint16", SCALAR_UINT16},  {"int int32", SCALAR_INT32},   {"uint uint32", SCALAR_UINT32},
    {"int64", SCALAR_INT64},           {"uint64", SCALAR_UINT64},     {"float float32", SCALAR_FLOAT},
    {"double float64", SCALAR_DOUBLE},
};

static bool read_type(const Ply* ply, StringView* line, ScalarType* type, Error* error) {
    StringView token = text_read_token(line);
    for (size_t i = 0; i < sizeof SCALAR_TYPES / sizeof *SCALAR_TYPES; i++) {
        if (text_is_any_keyword(token, SCALAR_TYPES[i].names)) {
            *type = SCALAR_TYPES[i].type;
            return true;
        }
    }
    return text_fail_expected(ply->input, token, "a type such as \"float\"", error);
}

static bool parse_property(Ply* ply, StringView line, Error* error) {
    if (ply->elements.count == 0)
        return input_fail_at_line(ply->input, line.begin, error,
                                  "a property is declared before any element. " REMEDY_EXPORT);
    PlyProperty property = {.role = ROLE_NONE};
    StringView lookahead = line;
    if (text_is_keyword(text_read_token(&lookahead), "list")) {
        line = lookahead;
        if (!read_type(ply, &line, &property.count_type, error))
            return false;
    }
    if (!read_type(ply, &line, &property.type, error))
        return false;
    property.name = text_trim(line);
    ARRAY_PUSH(ply->elements.items[ply->elements.count - 1].properties, property);
    return true;
}

static bool parse_element(Ply* ply, StringView line, Error* error) {
    StringView name = text_read_token(&line);
    StringView count_token = text_read_token(&line);
    uint64_t record_count = 0;
    size_t length = text_get_length(count_token);
    if (length == 0 || length > MAX_DIGITS ||
        number_parse_digits(count_token.begin, count_token.end, &record_count) != count_token.end)
        return text_fail_expected(ply->input, count_token, "the element's count", error);
    ARRAY_PUSH(ply->elements, (PlyElement){.name = name, .record_count = record_count});
    return true;
}

static bool parse_format(Ply* ply, StringView line, Error* error) {
    StringView token = text_read_token(&line);
    if (text_is_keyword(token, "ascii"))
        ply->encoding = ENCODING_TEXT_LINES;
    else if (text_is_keyword(token, "binary_little_endian"))
        ply->encoding = ENCODING_LITTLE_ENDIAN;
    else if (text_is_keyword(token, "binary_big_endian"))
        ply->encoding = ENCODING_BIG_ENDIAN;
    else
        return text_fail_expected(ply->input, token, "\"ascii\", \"binary_little_endian\" or \"binary_big_endian\"",
                                  error);
    return true;
}

static void parse_comment(Ply* ply, StringView line) {
    if (text_is_keyword(text_read_token(&line), "texturefile") && text_skip_whitespace(&line))
        ARRAY_PUSH(ply->texture_names, text_trim(line));
}

// Some exporters write their name on a line of its own, so an unknown line that starts with a letter or "#" is skipped.
// Any other line is probably data, which means that "end_header" is missing.
static bool is_ignorable_keyword(StringView keyword) {
    return fold_letter_case(*keyword.begin) >= 'a' || *keyword.begin == '#';
}

// Consumes `text` up to the end of the "end_header" line, excluding its line break.
static bool parse_header_lines(Ply* ply, StringView* text, Error* error) {
    bool has_format = false;
    for (StringView line; text_read_line(text, &line);) {
        StringView keyword = text_read_token(&line);
        if (text_is_keyword(keyword, "end_header")) {
            if (!has_format)
                return input_fail_at_line(ply->input, keyword.begin, error,
                                          "the header has no \"format\" line. " REMEDY_EXPORT);
            return true;
        }
        bool is_parsed = true;
        if (text_is_keyword(keyword, "format")) {
            is_parsed = parse_format(ply, line, error);
            has_format = true;
        } else if (text_is_keyword(keyword, "element")) {
            is_parsed = parse_element(ply, line, error);
        } else if (text_is_keyword(keyword, "property")) {
            is_parsed = parse_property(ply, line, error);
        } else if (text_is_any_keyword(keyword, "comment obj_info")) {
            parse_comment(ply, line);
        } else if (!is_ignorable_keyword(keyword)) {
            return text_fail_expected(ply->input, keyword, "\"end_header\"", error);
        }
        if (!is_parsed)
            return false;
    }
    return text_fail_expected(ply->input, *text, "\"end_header\"", error);
}

// Binary data may begin with the byte value of LF, so exactly one line break is skipped.
static void skip_line_break(StringView* text, bool has_cr_line_breaks) {
    if (text->begin == text->end)
        return;
    char first = *text->begin++;
    if (first == '\r' && !has_cr_line_breaks && text->begin < text->end && *text->begin == '\n')
        text->begin++;
}

bool ply_read_header(Input* input, Ply* ply, Error* error) {
    *ply = (Ply){.input = input, .has_extra_values = INPUT_ALLOCATE(input, atomic_bool, ELEMENT_KIND_COUNT)};
    if (!text_check_encoding(input, error))
        return false;
    StringView text = text_from_input(input), first_line;
    if (!text_read_line(&text, &first_line) || !text_is_keyword(text_trim(first_line), "ply"))
        return set_error(error, "%s does not begin with the line \"ply\". Export it as PLY, or correct its extension.",
                         input->path);
    bool has_cr_line_breaks = text_get_length(text) >= 2 && text.begin[0] == '\r' && text.begin[1] != '\n';
    if (!parse_header_lines(ply, &text, error))
        return false;
    skip_line_break(&text, has_cr_line_breaks);
    // `text` excludes a final DOS end-of-file character, which in a binary file is data.
    ply->body = ply_is_text(ply) ? text : (StringView){text.begin, input->end, input->end};
    return true;
}

void ply_destroy(Ply* ply) {
    for (size_t i = 0; i < ply->elements.count; i++) {
        free(ply->elements.items[i].properties.items);
        free(ply->elements.items[i].blocks.items);
    }
    free(ply->elements.items);
    free(ply->texture_names.items);
}
