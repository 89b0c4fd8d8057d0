// Splits text in memory into lines and whitespace-separated tokens. A line ends at CR or LF.
#pragma once

#include "input/parse/input.h"

#include <string.h>

/// A range of a file's bytes. A function that takes a pointer to a view consumes text by advancing `begin`.
typedef struct StringView {
    const char *begin, *end;
    const char* file_end; ///< multibyte loads may read past `end`, but not past this
} StringView;

typedef ARRAY(StringView) StringViews;

static inline bool is_line_break(char character) {
    return character == '\n' || character == '\r';
}

/// Whitespace includes line breaks.
static inline bool is_whitespace(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

/// Converts an ASCII letter to lowercase by setting bit 5. It also changes some characters that are not letters.
static inline char fold_letter_case(char character) {
    return (char)(character | 0x20);
}

static inline size_t text_get_length(StringView text) {
    return (size_t)(text.end - text.begin);
}

/// Skips whitespace, and returns whether any text remains.
static inline bool text_skip_whitespace(StringView* text) {
    const char* cursor = text->begin;
    while (cursor < text->end && is_whitespace(*cursor))
        cursor++;
    text->begin = cursor;
    return cursor < text->end;
}

/// Skips whitespace up to the end of the line, and returns whether any text remains on the line.
static inline bool text_skip_whitespace_in_line(StringView* text) {
    while (text->begin < text->end && !is_line_break(*text->begin) && is_whitespace(*text->begin))
        text->begin++;
    return text->begin < text->end && !is_line_break(*text->begin);
}

/// Returns the position of the first line break, or `text.end`.
static inline const char* text_find_line_end(StringView text) {
    typedef char i8x16 __attribute__((vector_size(16)));
    typedef uint64_t u64x2 __attribute__((vector_size(16)));
    const char* cursor = text.begin;
    for (; text.end - cursor >= 16; cursor += 16) {
        i8x16 bytes;
        memcpy(&bytes, cursor, sizeof bytes);
        u64x2 mask = (u64x2)((bytes == '\n') | (bytes == '\r'));
        if (mask[0] | mask[1]) {
            int first_bit = mask[0] ? __builtin_ctzll(mask[0]) : 64 + __builtin_ctzll(mask[1]);
            return cursor + first_bit / 8;
        }
    }
    while (cursor < text.end && !is_line_break(*cursor))
        cursor++;
    return cursor;
}

/// Reads the next nonblank line, without its indentation. Returns false at the end of `text`.
static inline bool text_read_line(StringView* text, StringView* line) {
    if (!text_skip_whitespace(text))
        return false;
    *line = (StringView){text->begin, text_find_line_end(*text), text->file_end};
    text->begin = line->end;
    return true;
}

/// Reads the next token. Returns an empty view at the end of `text`.
static inline StringView text_read_token(StringView* text) {
    text_skip_whitespace(text);
    StringView token = {text->begin, text->begin, text->file_end};
    while (token.end < text->end && !is_whitespace(*token.end))
        token.end++;
    text->begin = token.end;
    return token;
}

/// Returns `text` without leading and trailing whitespace.
static inline StringView text_trim(StringView text) {
    text_skip_whitespace(&text);
    while (text.end > text.begin && is_whitespace(text.end[-1]))
        text.end--;
    return text;
}

/// Compares byte for byte. A zero-initialized view equals an empty one.
static inline bool text_equals(StringView a, StringView b) {
    size_t length = text_get_length(a);
    return length == text_get_length(b) && (!a.begin || !b.begin || memcmp(a.begin, b.begin, length) == 0);
}

/// Compares case-insensitively with `keyword`, which must be lowercase.
static inline bool text_is_keyword(StringView text, const char* keyword) {
    if (text_get_length(text) != strlen(keyword))
        return false;
    for (const char* cursor = text.begin; cursor < text.end; cursor++, keyword++) {
        int lowercase = *cursor >= 'A' && *cursor <= 'Z' ? *cursor + ('a' - 'A') : *cursor;
        if (lowercase != *keyword)
            return false;
    }
    return true;
}

/// Returns whether `text_is_keyword` is true for any of the space-separated `keywords`.
bool text_is_any_keyword(StringView text, const char* keywords);

StringView text_from_string(const char* string);

/// Returns the entire input, without a UTF-8 byte order mark or a DOS end-of-file character.
StringView text_from_input(const Input* input);

/// Fails with a specific message if the input is UTF-16, a gzip or zip archive, or a Git LFS pointer.
bool text_check_encoding(const Input* input, Error* error);

/// Splits `text` at line ends into blocks of about `block_bytes`. If `can_end_block` is not null, a block ends only
/// after a line for which it returns true. The caller frees the list.
StringViews text_split_into_blocks(StringView text, size_t block_bytes, bool (*can_end_block)(StringView line));

typedef struct PrintableText {
    char string[64];
} PrintableText;

/// Returns the start of `text` in a form that is safe to print. Each byte that is neither printable ASCII nor part of a
/// complete UTF-8 sequence from U+00C0 upward becomes "?".
PrintableText text_to_printable(StringView text);

/// Reports that `expected` was required where `text` has its next token, or ends. Returns false.
bool text_fail_expected(const Input* input, StringView text, const char* expected, Error* error);
