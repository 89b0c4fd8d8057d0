// The INLINED functions are compiled once for text and once for binary data, because their callers pass a constant
// `kind`.
#include "input/ply/record.h"

#include "base/simd.h"
#include "input/parse/number.h"

#include <stdio.h>

typedef enum DataKind {
    DATA_TEXT,
    DATA_BINARY,
} DataKind;

ALWAYS_INLINE bool read_value(DataKind kind, ByteOrder byte_order, StringView* data, ScalarType type, double* value) {
    if (kind == DATA_TEXT)
        return text_read_number(data, value);
    if (text_get_length(*data) < scalar_get_bytes(type))
        return false;
    *value = scalar_load(data->begin, type, byte_order);
    data->begin += scalar_get_bytes(type);
    return true;
}

ALWAYS_INLINE bool skip_values(DataKind kind, StringView* data, ScalarType type, size_t count) {
    if (kind == DATA_TEXT) {
        for (; count > 0 && text_skip_whitespace(data); count--)
            text_read_token(data);
        return count == 0;
    }
    if (text_get_length(*data) < count * scalar_get_bytes(type))
        return false;
    data->begin += count * scalar_get_bytes(type);
    return true;
}

// Skips the list if `list` is null.
ALWAYS_INLINE bool read_list(DataKind kind, ByteOrder byte_order, StringView* data, const PlyProperty* property,
                             PlyList* list) {
    StringView list_start = *data;
    double length;
    if (!read_value(kind, byte_order, data, property->count_type, &length))
        return false;
    if (!is_valid_index(length, UINT32_MAX)) {
        *data = list_start;
        return false;
    }
    size_t count = (uint32_t)length;
    // A count that exceeds the remaining bytes makes `skip_values` fail, before any memory is allocated for it.
    if (!list || count > text_get_length(*data))
        return skip_values(kind, data, property->type, count);
    ARRAY_RESIZE(*list, count);
    for (size_t i = 0; i < count; i++)
        if (!read_value(kind, byte_order, data, property->type, &list->items[i]))
            return false;
    return true;
}

ALWAYS_INLINE PlyList* get_list(PlyRecord* record, int role) {
    if (role == ROLE_NONE)
        return nullptr;
    return role == ROLE_INDICES ? &record->indices : &record->uvs;
}

// Returns the property that could not be read, or null on success.
ALWAYS_INLINE const PlyProperty* read_properties(DataKind kind, ByteOrder byte_order, const PlyElement* element,
                                                 StringView* data, PlyRecord* record) {
    const PlyProperty* end = element->properties.items + element->properties.count;
    for (const PlyProperty* property = element->properties.items; property < end; property++) {
        int role = record ? property->role : ROLE_NONE;
        bool is_read;
        if (ply_property_is_list(property))
            is_read = read_list(kind, byte_order, data, property, get_list(record, role));
        else if (role == ROLE_NONE)
            is_read = skip_values(kind, data, property->type, 1);
        else
            is_read = read_value(kind, byte_order, data, property->type, &record->values[role]);
        if (!is_read)
            return property;
    }
    return nullptr;
}

static bool fail_invalid_property(const Ply* ply, const PlyElement* element, const PlyProperty* property,
                                  StringView data, Error* error) {
    char description[3 * sizeof(PrintableText)];
    (void)snprintf(description, sizeof description, "the %s property \"%s\"", text_to_printable(element->name).string,
                   text_to_printable(property->name).string);
    if (ply_is_text(ply))
        return text_fail_expected(ply->input, data, description, error);
    return input_fail_at_byte(ply->input, data.begin, error,
                              "%s extends past the end of the file, which is truncated or corrupt. " REMEDY_COPY,
                              description);
}

static bool read_binary_record(const Ply* ply, const PlyElement* element, StringView* data, PlyRecord* record,
                               Error* error) {
    StringView remaining = *data;
    const PlyProperty* invalid = read_properties(DATA_BINARY, ply_get_byte_order(ply), element, &remaining, record);
    data->begin = remaining.begin;
    if (invalid)
        return fail_invalid_property(ply, element, invalid, remaining, error);
    return true;
}

static bool read_text_record(const Ply* ply, const PlyElement* element, StringView* data, PlyRecord* record,
                             Error* error) {
    StringView remaining = *data;
    if (ply->encoding == ENCODING_TEXT_LINES)
        remaining.end = text_find_line_end(remaining);
    const PlyProperty* invalid = read_properties(DATA_TEXT, BYTE_ORDER_LITTLE, element, &remaining, record);
    if (invalid)
        return fail_invalid_property(ply, element, invalid, remaining, error);
    bool has_extra_values = text_skip_whitespace_in_line(&remaining);
    if (has_extra_values && ply->encoding == ENCODING_TEXT_LINES) {
        if (!ply->has_extra_values[element->kind]) // avoids an atomic store for every record
            ply->has_extra_values[element->kind] = true;
        data->begin = remaining.end;
        return true;
    }
    data->begin = remaining.begin;
    // If records may span lines, extra values cannot be distinguished from the start of the next record.
    if (has_extra_values)
        return input_fail_at_line(ply->input, remaining.begin, error,
                                  "the line has more values than the header declares for the element \"%s\". Correct "
                                  "the header, or export the file again.",
                                  text_to_printable(element->name).string);
    return true;
}

bool ply_read_record(const Ply* ply, const PlyElement* element, StringView* data, PlyRecord* record, Error* error) {
    if (ply_is_text(ply))
        text_skip_whitespace(data);
    if (record)
        record->begin = data->begin;
    return (ply_is_text(ply) ? read_text_record : read_binary_record)(ply, element, data, record, error);
}

void ply_record_destroy(PlyRecord* record) {
    free(record->indices.items);
    free(record->uvs.items);
}
