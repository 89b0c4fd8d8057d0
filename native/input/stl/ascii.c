#include "input/stl/ascii.h"

#include "base/simd.h"
#include "input/parse/mesh_selection.h"
#include "input/parse/number.h"

constexpr int FACET_COORDINATE_COUNT = 9;

// The keyword "normal" and three numbers.
constexpr int MAX_NORMAL_TOKENS = 4;

// The facets of one block that belong to one solid.
typedef struct SolidRange {
    StringView name; // of the solid that starts here; `begin` is null if the range continues an earlier solid
    size_t first_corner, corner_count;
} SolidRange;

typedef enum BlockEnding {
    BLOCK_IS_BLANK,
    BLOCK_ENDS_IN_SOLID,
    BLOCK_ENDS_AFTER_SOLID,
} BlockEnding;

typedef struct StlBlock {
    ARRAY(SolidRange) ranges;
    const double* coordinates;
    BlockEnding ending;
} StlBlock;

typedef ARRAY(double) Coordinates;

typedef struct StlParser {
    Input* input;
    StringViews block_texts;
    StlBlock* blocks;
    Coordinates* scratch_coordinates; // one array for each thread
} StlParser;

static bool is_facet_end(StringView line) {
    return text_is_keyword(text_trim(line), "endfacet");
}

// Consumes the next token if it is `keyword` in any letter case.
ALWAYS_INLINE bool accept_keyword(StringView* text, const char* keyword) {
    size_t length = strlen(keyword);
    if (!text_skip_whitespace(text) || text_get_length(*text) < length)
        return false;
    StringView token = {text->begin, text->begin + length, text->file_end};
    if (token.end < text->end && !is_whitespace(*token.end))
        return false;
    if (memcmp(token.begin, keyword, length) != 0 && !text_is_keyword(token, keyword)) // `memcmp` is the fast path
        return false;
    text->begin = token.end;
    return true;
}

// Parses what follows the keyword "facet". The normal is not used, so it may be invalid or missing.
static bool parse_facet(const Input* input, StringView* text, double coordinates[FACET_COORDINATE_COUNT],
                        Error* error) {
    for (int skipped_count = 0; !accept_keyword(text, "outer"); skipped_count++) {
        if (skipped_count == MAX_NORMAL_TOKENS || accept_keyword(text, "endfacet"))
            return text_fail_expected(input, *text, "\"outer loop\"", error);
        text_read_token(text);
    }
    if (!accept_keyword(text, "loop"))
        return text_fail_expected(input, *text, "\"loop\"", error);
    for (int i = 0; i < FACET_COORDINATE_COUNT; i++) {
        if (i % 3 == 0 && !accept_keyword(text, "vertex"))
            return text_fail_expected(input, *text, "\"vertex\"", error);
        if (!text_read_number(text, &coordinates[i]))
            return text_fail_expected(input, *text, "a number", error);
    }
    if (!accept_keyword(text, "endloop"))
        return text_fail_expected(input, *text, "\"endloop\" after three vertices", error);
    if (!accept_keyword(text, "endfacet"))
        return text_fail_expected(input, *text, "\"endfacet\"", error);
    return true;
}

// Reads the rest of the line, or the text before "facet normal" if a facet follows on the same line.
static StringView read_name(StringView* text) {
    StringView name = {text->begin, text->begin, text->file_end};
    while (text_skip_whitespace_in_line(text)) {
        StringView lookahead = *text;
        if (accept_keyword(&lookahead, "facet") && accept_keyword(&lookahead, "normal"))
            break;
        name.end = text_read_token(text).end;
    }
    return text_trim(name);
}

static bool parse_statements(const Input* input, StringView text, StlBlock* block, Coordinates* coordinates,
                             Error* error) {
    ARRAY_PUSH(block->ranges, (SolidRange){});
    while (text_skip_whitespace(&text)) {
        block->ending = BLOCK_ENDS_IN_SOLID;
        if (accept_keyword(&text, "facet")) {
            ARRAY_RESERVE(*coordinates, coordinates->count + FACET_COORDINATE_COUNT);
            if (!parse_facet(input, &text, coordinates->items + coordinates->count, error))
                return false;
            coordinates->count += FACET_COORDINATE_COUNT;
            block->ranges.items[block->ranges.count - 1].corner_count += 3;
        } else if (accept_keyword(&text, "solid")) {
            SolidRange range = {.name = read_name(&text), .first_corner = coordinates->count / 3};
            ARRAY_PUSH(block->ranges, range);
        } else if (accept_keyword(&text, "endsolid") || accept_keyword(&text, "end")) {
            read_name(&text);
            block->ending = BLOCK_ENDS_AFTER_SOLID;
        } else if (accept_keyword(&text, "color")) {
            read_name(&text); // skips the arguments
        } else {
            return text_fail_expected(input, text, "\"solid\", \"facet\" or \"endsolid\"", error);
        }
    }
    return true;
}

static bool parse_block(void* user_data, size_t block_index, int thread_index, Error* error) {
    StlParser* parser = user_data;
    StringView text = parser->block_texts.items[block_index];
    StlBlock* block = &parser->blocks[block_index];
    Coordinates coordinates = parser->scratch_coordinates[thread_index]; // a copy on the stack avoids false sharing
    coordinates.count = 0;
    bool is_parsed = parse_statements(parser->input, text, block, &coordinates, error);
    block->coordinates = input_copy_array(parser->input, coordinates.items, coordinates.count, sizeof(double));
    parser->scratch_coordinates[thread_index] = coordinates;
    input_mark_consumed(parser->input, text.begin, text.end);
    return is_parsed;
}

static bool check_last_solid_is_closed(const StlParser* parser, Error* error) {
    size_t block_count = parser->block_texts.count;
    while (block_count > 0 && parser->blocks[block_count - 1].ending == BLOCK_IS_BLANK)
        block_count--;
    if (block_count > 0 && parser->blocks[block_count - 1].ending == BLOCK_ENDS_IN_SOLID)
        return input_fail_at_line(parser->input, parser->input->end, error,
                                  "the file ends without \"endsolid\", so it may be truncated. Copy or export it "
                                  "again, or add that line if the file is complete.");
    return true;
}

// A nonempty `SolidRange` whose solid is known.
typedef struct SolidPart {
    const double* coordinates;
    size_t solid_index, corner_count;
} SolidPart;

typedef ARRAY(SolidPart) SolidParts;

static void list_solids(const StlParser* parser, StringViews* names, SolidParts* parts) {
    for (size_t block_index = 0; block_index < parser->block_texts.count; block_index++) {
        const StlBlock* block = &parser->blocks[block_index];
        for (size_t i = 0; i < block->ranges.count; i++) {
            const SolidRange* range = &block->ranges.items[i];
            if (range->name.begin)
                ARRAY_PUSH(*names, range->name);
            if (range->corner_count == 0)
                continue;
            if (names->count == 0) // facets before the first "solid" form an unnamed solid
                ARRAY_PUSH(*names, text_from_string(""));
            ARRAY_PUSH(*parts, (SolidPart){block->coordinates + 3 * range->first_corner, names->count - 1,
                                           range->corner_count});
        }
    }
}

static bool collect_selected_corners(const StlParser* parser, StlCorners* corners, Error* error) {
    Input* input = parser->input;
    StringViews names = {};
    SolidParts parts = {};
    list_solids(parser, &names, &parts);
    MeshSelection selection = {};
    bool selects_all = parts.count == 0 || !input->mesh_selector;
    bool is_resolved = selects_all || mesh_selection_resolve(input, names.items, names.count, &selection, error);
    *corners = (StlCorners){.parts = INPUT_ALLOCATE(input, const double*, parts.count),
                            .part_ends.items = INPUT_ALLOCATE(input, uint32_t, parts.count)};
    for (size_t i = 0; i < parts.count && is_resolved; i++) {
        SolidPart part = parts.items[i];
        if (selects_all || part.solid_index == selection.index ||
            (selection.is_by_name && text_equals(names.items[part.solid_index], names.items[selection.index]))) {
            size_t part_index = corners->part_ends.count++;
            corners->parts[part_index] = part.coordinates;
            corners->part_ends.items[part_index] = (uint32_t)MIN(part.corner_count, UINT32_MAX);
        }
    }
    corners->count = part_ends_accumulate_counts(&corners->part_ends);
    free(names.items);
    free(parts.items);
    return is_resolved;
}

// Removes whitespace and control characters, such as the zeros that fill a fixed-size buffer, from the end of `text`.
static StringView trim_padding(StringView text) {
    while (text.end > text.begin && (uint8_t)text.end[-1] <= ' ')
        text.end--;
    text.file_end = text.end;
    return text;
}

bool stl_parse_ascii(Input* input, StlCorners* corners, Error* error) {
    StringViews block_texts =
        text_split_into_blocks(trim_padding(text_from_input(input)), input->block_bytes, is_facet_end);
    StlParser parser = {.input = input,
                        .block_texts = block_texts,
                        .blocks = ALLOCATE_ZEROED(StlBlock, block_texts.count),
                        .scratch_coordinates = ALLOCATE_ZEROED(Coordinates, (size_t)input->thread_count)};
    bool is_parsed = input_for_each_block(input, block_texts.count, parse_block, &parser, error) &&
                     check_last_solid_is_closed(&parser, error) && collect_selected_corners(&parser, corners, error);
    for (size_t i = 0; i < block_texts.count; i++)
        free(parser.blocks[i].ranges.items);
    for (int i = 0; i < input->thread_count; i++)
        free(parser.scratch_coordinates[i].items);
    free(parser.blocks);
    free(parser.scratch_coordinates);
    free(block_texts.items);
    return is_parsed;
}
