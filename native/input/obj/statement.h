// Splits OBJ text into statements. Every pass over a file uses this module, so all passes count the same statements.
#pragma once

#include "base/simd.h"
#include "input/parse/number.h"
#include "input/parse/smoothing.h"

typedef enum ObjKeyword {
    KEYWORD_POSITION,
    KEYWORD_UV,
    KEYWORD_NORMAL,
    KEYWORD_FACE,
    // In the next five, a backslash at the end of the line is part of the name or comment, not a line continuation.
    KEYWORD_MATERIAL,
    KEYWORD_LIBRARY,
    KEYWORD_OBJECT,
    KEYWORD_GROUP,
    KEYWORD_COMMENT,
    KEYWORD_SMOOTHING,
    KEYWORD_OTHER,
} ObjKeyword;

/// Each keyword below this value appends to an attribute list that faces index, and is also the index of that list.
constexpr int OBJ_LIST_COUNT = KEYWORD_FACE;

typedef struct ObjStatement {
    ObjKeyword keyword;
    StringView keyword_text;
    StringView arguments; ///< includes any continuation lines
} ObjStatement;

/// Returns whether `line` ends in a backslash, ignoring trailing whitespace.
static inline bool obj_is_line_continued(StringView line) {
    while (line.end > line.begin && is_whitespace(line.end[-1]))
        line.end--;
    return line.end > line.begin && line.end[-1] == '\\';
}

static inline ObjKeyword obj_classify_keyword(StringView token) {
    if (text_get_length(token) == 1) {
        char letter = fold_letter_case(token.begin[0]);
        if (letter == 'v')
            return KEYWORD_POSITION;
        if (letter == 'f')
            return KEYWORD_FACE;
        if (letter == 'o')
            return KEYWORD_OBJECT;
        if (letter == 'g')
            return KEYWORD_GROUP;
        if (letter == 's')
            return KEYWORD_SMOOTHING;
    } else {
        if (text_is_keyword(token, "vt"))
            return KEYWORD_UV;
        if (text_is_keyword(token, "vn"))
            return KEYWORD_NORMAL;
        if (text_is_keyword(token, "usemtl"))
            return KEYWORD_MATERIAL;
        if (text_is_keyword(token, "mtllib"))
            return KEYWORD_LIBRARY;
    }
    return token.begin[0] == '#' ? KEYWORD_COMMENT : KEYWORD_OTHER;
}

/// Reads the next statement. Returns false at the end of `text`.
ALWAYS_INLINE bool obj_read_statement(StringView* text, ObjStatement* statement) {
    StringView line;
    if (!text_read_line(text, &line))
        return false;
    statement->arguments = line;
    statement->keyword_text = text_read_token(&statement->arguments);
    statement->keyword = obj_classify_keyword(statement->keyword_text);
    if (statement->keyword <= KEYWORD_FACE || statement->keyword > KEYWORD_COMMENT)
        while (obj_is_line_continued(line) && text_read_line(text, &line))
            statement->arguments.end = line.end;
    return true;
}

/// Skips whitespace and line continuations. Returns false at the end of the statement or at a comment.
static inline bool obj_skip_to_argument(StringView* arguments) {
    while (text_skip_whitespace(arguments) && *arguments->begin == '\\')
        arguments->begin++;
    return arguments->begin < arguments->end && *arguments->begin != '#';
}

/// Returns the group that the `arguments` of an `s` statement select. "on" is group 1. "off", 0 and every other word
/// are SMOOTHING_FLAT.
static inline uint32_t obj_parse_smoothing_group(StringView arguments) {
    obj_skip_to_argument(&arguments);
    StringView token = text_read_token(&arguments);
    if (text_is_keyword(token, "on"))
        return 1;
    uint64_t group = 0;
    number_parse_digits(token.begin, token.end, &group);
    return (uint32_t)MIN(group, SMOOTHING_UNSPECIFIED - 1);
}
