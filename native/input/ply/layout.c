#include "input/ply/layout.h"

#include "input/parse/number.h"
#include "input/ply/record.h"

// An element without properties occupies no bytes, whatever its declared count.
static size_t get_stored_record_count(const PlyElement* element) {
    return element->properties.count > 0 ? element->record_count : 0;
}

static bool fail_too_few_records(const Ply* ply, const PlyElement* element, size_t max_record_count, Error* error) {
    return PLY_FAIL_IN_BODY(ply, ply->input->end, error,
                            "the header declares %zu records of the element \"%s\", but the file contains at most %zu: "
                            "it is truncated, or the header is wrong. " REMEDY_COPY,
                            element->record_count, text_to_printable(element->name).string, max_record_count);
}

// Divides an element into blocks by skipping its records one at a time, which variable-length records require.
static bool scan_records(const Ply* ply, PlyElement* element, StringView* remaining, Error* error) {
    for (size_t record_index = 0; record_index < get_stored_record_count(element);) {
        PlyBlock block = {.data = *remaining, .first_record = record_index};
        while (record_index < element->record_count &&
               (size_t)(remaining->begin - block.data.begin) < ply->input->block_bytes) {
            if (!ply_read_record(ply, element, remaining, nullptr, error))
                return false;
            record_index++;
        }
        block.data.end = remaining->begin;
        block.record_count = record_index - block.first_record;
        ARRAY_PUSH(element->blocks, block);
        input_mark_consumed(ply->input, block.data.begin, block.data.end);
    }
    return true;
}

// Returns the size of a binary record whose lists are all empty.
static size_t get_min_record_bytes(const PlyElement* element) {
    size_t record_bytes = 0;
    for (size_t i = 0; i < element->properties.count; i++) {
        const PlyProperty* property = &element->properties.items[i];
        record_bytes += scalar_get_bytes(ply_property_is_list(property) ? property->count_type : property->type);
    }
    return record_bytes;
}

// Sets the property offsets from `record`, which must be complete, and returns its size in bytes.
static size_t measure_record(const Ply* ply, PlyElement* element, const char* record) {
    size_t offset = 0;
    for (size_t i = 0; i < element->properties.count; i++) {
        PlyProperty* property = &element->properties.items[i];
        property->offset = offset;
        size_t value_count = 1;
        if (ply_property_is_list(property))
            value_count = (size_t)scalar_load(record + offset, property->count_type, ply_get_byte_order(ply));
        offset += scalar_get_bytes(property->count_type) + value_count * scalar_get_bytes(property->type);
    }
    return offset;
}

typedef struct StrideCheck {
    const Input* input;
    const PlyElement* element;
} StrideCheck;

// Returns whether every list in a block has the same length as in the element's first record. It sets no error.
static bool has_uniform_list_lengths(void* user_data, size_t block_index, [[maybe_unused]] int thread_index,
                                     [[maybe_unused]] Error* error) {
    const StrideCheck* check = user_data;
    const PlyElement* element = check->element;
    StringView data = element->blocks.items[block_index].data;
    const char* first_record = element->blocks.items[0].data.begin;
    int differing_bits = 0;
    for (size_t i = 0; i < element->properties.count; i++) {
        const PlyProperty* property = &element->properties.items[i];
        for (size_t byte = property->offset; byte < property->offset + scalar_get_bytes(property->count_type); byte++)
            for (size_t offset = byte; offset < text_get_length(data); offset += element->stride_bytes)
                differing_bits |= data.begin[offset] ^ first_record[byte];
    }
    input_mark_consumed(check->input, data.begin, data.end);
    return differing_bits == 0;
}

// Divides an element into blocks on the assumption that all records have the layout of the first, and verifies that in
// parallel. If it does not hold, returns false and consumes nothing.
static bool try_fixed_stride(const Ply* ply, PlyElement* element, size_t stride_bytes, StringView* remaining) {
    if (element->record_count > text_get_length(*remaining) / stride_bytes)
        return false;
    element->stride_bytes = stride_bytes;
    size_t records_per_block = MAX(ply->input->block_bytes / stride_bytes, 1);
    for (size_t first = 0; first < element->record_count; first += records_per_block) {
        size_t count = MIN(records_per_block, element->record_count - first);
        const char* begin = remaining->begin + first * stride_bytes;
        ARRAY_PUSH(element->blocks,
                   (PlyBlock){{begin, begin + count * stride_bytes, remaining->file_end}, first, count});
    }
    StrideCheck check = {ply->input, element};
    Error unused_error;
    if (!input_for_each_block(ply->input, element->blocks.count, has_uniform_list_lengths, &check, &unused_error)) {
        element->stride_bytes = 0;
        element->blocks.count = 0;
        return false;
    }
    remaining->begin += element->record_count * stride_bytes;
    return true;
}

static bool locate_binary_records(Ply* ply, MeshFile* file, Error* error) {
    StringView remaining = ply->body;
    size_t record_bytes = 0;
    for (size_t i = 0; i < ply->elements.count; i++) {
        PlyElement* element = &ply->elements.items[i];
        if (get_stored_record_count(element) == 0)
            continue;
        size_t max_record_count = text_get_length(remaining) / MAX(get_min_record_bytes(element), 1);
        if (element->record_count > max_record_count)
            return fail_too_few_records(ply, element, max_record_count, error);
        StringView lookahead = remaining;
        if (!ply_read_record(ply, element, &lookahead, nullptr, error))
            return false;
        record_bytes = measure_record(ply, element, remaining.begin);
        if (!try_fixed_stride(ply, element, MAX(record_bytes, 1), &remaining) &&
            !scan_records(ply, element, &remaining, error))
            return false;
    }
    return input_check_trailing_bytes(ply->input, remaining.begin, record_bytes, file, error);
}

// The body of a text file, split without regard to its elements.
typedef struct LineBlocks {
    const Input* input;
    StringViews blocks;
    size_t* line_counts; // the number of nonblank lines in each block
} LineBlocks;

static bool count_lines(void* user_data, size_t block_index, [[maybe_unused]] int thread_index,
                        [[maybe_unused]] Error* error) {
    const LineBlocks* lines = user_data;
    StringView block = lines->blocks.items[block_index];
    size_t line_count = 0;
    for (StringView remaining = block, line; text_read_line(&remaining, &line);)
        line_count++;
    lines->line_counts[block_index] = line_count;
    input_mark_consumed(lines->input, block.begin, block.end);
    return true;
}

// Assigns one line to each record, and splits a block where an element ends inside it.
static void assign_lines_to_elements(Ply* ply, LineBlocks* lines) {
    size_t block_index = 0;
    for (size_t element_index = 0; element_index < ply->elements.count; element_index++) {
        PlyElement* element = &ply->elements.items[element_index];
        for (size_t record_index = 0; record_index < get_stored_record_count(element);) {
            StringView* text = &lines->blocks.items[block_index];
            size_t record_count = MIN(lines->line_counts[block_index], element->record_count - record_index);
            PlyBlock block = {*text, record_index, record_count};
            lines->line_counts[block_index] -= record_count;
            if (lines->line_counts[block_index] == 0) {
                block_index++;
            } else {
                StringView line;
                for (size_t i = 0; i < record_count; i++)
                    text_read_line(text, &line);
                block.data.end = text->begin;
            }
            ARRAY_PUSH(element->blocks, block);
            record_index += record_count;
        }
    }
}

static bool locate_multiline_records(Ply* ply, MeshFile* file, Error* error) {
    ply->encoding = ENCODING_TEXT_TOKENS;
    StringView remaining = ply->body;
    for (size_t i = 0; i < ply->elements.count; i++)
        if (!scan_records(ply, &ply->elements.items[i], &remaining, error))
            return false;
    double number;
    if (text_read_number(&remaining, &number))
        return input_fail_at_line(
            ply->input, remaining.begin, error,
            "the file contains more records than its header declares. Correct the header, or export the file again.");
    if (text_skip_whitespace(&remaining))
        mesh_file_add_ignored_feature(file, "text after the mesh");
    return true;
}

static bool locate_text_records(Ply* ply, LineBlocks* lines, MeshFile* file, Error* error) {
    size_t unassigned_line_count = 0;
    for (size_t i = 0; i < lines->blocks.count; i++)
        unassigned_line_count += lines->line_counts[i];
    for (size_t i = 0; i < ply->elements.count; i++) {
        const PlyElement* element = &ply->elements.items[i];
        if (get_stored_record_count(element) > unassigned_line_count)
            return fail_too_few_records(ply, element, unassigned_line_count, error);
        unassigned_line_count -= get_stored_record_count(element);
    }
    if (unassigned_line_count > 0)
        return locate_multiline_records(ply, file, error);
    assign_lines_to_elements(ply, lines);
    return true;
}

bool ply_locate_records(Ply* ply, MeshFile* file, Error* error) {
    if (!ply_is_text(ply))
        return locate_binary_records(ply, file, error);
    LineBlocks lines = {.input = ply->input,
                        .blocks = text_split_into_blocks(ply->body, ply->input->block_bytes, nullptr)};
    lines.line_counts = ALLOCATE_ZEROED(size_t, lines.blocks.count);
    bool is_located = input_for_each_block(ply->input, lines.blocks.count, count_lines, &lines, error) &&
                      locate_text_records(ply, &lines, file, error);
    free(lines.blocks.items);
    free(lines.line_counts);
    return is_located;
}
