#include "input/parse/text.h"

static const char UTF8_BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
constexpr char DOS_END_OF_FILE = '\x1a';
constexpr int MAX_UTF8_SEQUENCE_BYTES = 4;

bool text_is_any_keyword(StringView text, const char* keywords) {
    for (StringView remaining = text_from_string(keywords); text_skip_whitespace(&remaining);) {
        PrintableText keyword = text_to_printable(text_read_token(&remaining));
        if (text_is_keyword(text, keyword.string))
            return true;
    }
    return false;
}

StringView text_from_string(const char* string) {
    const char* end = string + strlen(string);
    return (StringView){string, end, end};
}

static bool has_prefix(const Input* input, const char* prefix) {
    size_t length = strlen(prefix);
    return (size_t)(input->end - input->begin) >= length && memcmp(input->begin, prefix, length) == 0;
}

StringView text_from_input(const Input* input) {
    StringView text = {input->begin, input->end, input->end};
    if (has_prefix(input, UTF8_BYTE_ORDER_MARK))
        text.begin += strlen(UTF8_BYTE_ORDER_MARK);
    if (text.end > text.begin && text.end[-1] == DOS_END_OF_FILE) {
        text.end--;
        text.file_end = text.end;
    }
    return text;
}

// Without a byte order mark, UTF-16 is recognized by a zero in every second byte.
static bool is_utf16(const Input* input) {
    constexpr int sample_bytes = 16;
    if (has_prefix(input, "\xff\xfe") || has_prefix(input, "\xfe\xff"))
        return true;
    if (input->end - input->begin < sample_bytes)
        return false;
    for (int i = 1; i < sample_bytes; i++)
        if ((input->begin[i] == 0) == (input->begin[i - 1] == 0))
            return false;
    return true;
}

bool text_check_encoding(const Input* input, Error* error) {
    if (is_utf16(input))
        return set_error(error, "%s is encoded in UTF-16. Save it as UTF-8.", input->path);
    if (has_prefix(input, "\x1f\x8b\x08") || has_prefix(input, "PK\x03\x04"))
        return set_error(error, "%s is a gzip or zip archive. Extract it first.", input->path);
    if (has_prefix(input, "version https://git-lfs"))
        return set_error(error, "%s is a Git LFS pointer. Run `git lfs pull` to download the mesh.", input->path);
    return true;
}

StringViews text_split_into_blocks(StringView text, size_t block_bytes, bool (*can_end_block)(StringView line)) {
    StringViews blocks = {};
    while (text.begin < text.end) {
        StringView block = text;
        text.begin += MIN(block_bytes, text_get_length(text));
        text.begin = text_find_line_end(text);
        for (StringView line; can_end_block && text_read_line(&text, &line);)
            if (can_end_block(line))
                break;
        block.end = text.begin;
        ARRAY_PUSH(blocks, block);
    }
    return blocks;
}

// Returns the size of the first character of `text`, or 0 if it is a control character or invalid UTF-8. The lead byte
// 0xc2 is rejected because it includes the C1 control characters.
static size_t get_printable_character_bytes(StringView text) {
    const uint8_t* bytes = (const uint8_t*)text.begin;
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f ? 1 : 0;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (bytes[0] < 0xc3 || bytes[0] > 0xf4 || length > text_get_length(text))
        return 0;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

PrintableText text_to_printable(StringView text) {
    PrintableText printable = {};
    size_t length = 0;
    constexpr size_t max_length = sizeof printable.string - MAX_UTF8_SEQUENCE_BYTES - sizeof "...";
    while (text.begin < text.end && length <= max_length) {
        size_t character_bytes = get_printable_character_bytes(text);
        if (character_bytes == 0) {
            printable.string[length] = '?';
            character_bytes = 1;
        } else {
            memcpy(printable.string + length, text.begin, character_bytes);
        }
        length += character_bytes;
        text.begin += character_bytes;
    }
    if (text.begin < text.end)
        memcpy(printable.string + length, "...", sizeof "...");
    return printable;
}

bool text_fail_expected(const Input* input, StringView text, const char* expected, Error* error) {
    StringView token = text_read_token(&text);
    if (token.begin < token.end)
        return input_fail_at_line(input, token.begin, error,
                                  "expected %s, but found \"%s\". Correct it, or export the file again.", expected,
                                  text_to_printable(token).string);
    StringView rest_of_file = {token.end, token.file_end, token.file_end};
    if (!text_skip_whitespace(&rest_of_file))
        return input_fail_at_line(input, token.begin, error, "expected %s, but the file is truncated. " REMEDY_COPY,
                                  expected);
    return input_fail_at_line(input, token.begin, error,
                              "expected %s, but the line ends. Correct it, or export the file again.", expected);
}
