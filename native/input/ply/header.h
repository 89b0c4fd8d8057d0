// The structure of a PLY file, its elements and their properties, and the parser for the header that declares it.
#pragma once

#include "input/parse/text.h"
#include "input/parse/vertex_table.h"

#include <stdatomic.h>

/// What a property is used for. The values below COLUMN_COUNT are those of `ColumnIndex`.
typedef enum PlyRole {
    ROLE_INDICES = COLUMN_COUNT,
    ROLE_CORNER_UVS,
    ROLE_TEXTURE_INDEX,
    ROLE_NONE,
} PlyRole;

typedef struct PlyProperty {
    StringView name;
    ScalarType type;
    ScalarType count_type; ///< the type of a list's length, or SCALAR_NONE if the property is not a list
    int role;              ///< a `ColumnIndex` or a `PlyRole`
    size_t offset;         ///< in bytes from the start of the element's first record; binary files only
} PlyProperty;

/// Consecutive records of an element that one thread reads.
typedef struct PlyBlock {
    StringView data;
    size_t first_record, record_count;
} PlyBlock;

typedef enum PlyElementKind {
    ELEMENT_OTHER,
    ELEMENT_VERTEX,
    ELEMENT_FACE,
    ELEMENT_STRIPS,
    ELEMENT_KIND_COUNT,
} PlyElementKind;

typedef struct PlyElement {
    StringView name;
    PlyElementKind kind;
    size_t record_count;
    ARRAY(PlyProperty) properties;
    ARRAY(PlyBlock) blocks;
    size_t stride_bytes; ///< 0 unless the file is binary and all records have the same layout
} PlyElement;

typedef enum PlyEncoding {
    ENCODING_TEXT_LINES,  ///< each record is one line
    ENCODING_TEXT_TOKENS, ///< a record may span several lines
    ENCODING_LITTLE_ENDIAN,
    ENCODING_BIG_ENDIAN,
} PlyEncoding;

typedef struct Ply {
    Input* input;
    PlyEncoding encoding;
    ARRAY(PlyElement) elements;
    StringViews texture_names; ///< from `TextureFile` comments; `ply_assign_roles` removes those that no face can use
    StringView body;           ///< everything after the header
    atomic_bool*
        has_extra_values; ///< for each `PlyElementKind`, whether a line has more values than the header declares
} Ply;

static inline bool ply_is_text(const Ply* ply) {
    return ply->encoding <= ENCODING_TEXT_TOKENS;
}

static inline ByteOrder ply_get_byte_order(const Ply* ply) {
    return ply->encoding == ENCODING_BIG_ENDIAN ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;
}

static inline bool ply_property_is_list(const PlyProperty* property) {
    return property->count_type != SCALAR_NONE;
}

/// Initializes `ply`, except for the fields that `ply_assign_roles` and `ply_locate_records` set. The caller must
/// destroy `ply` even on failure.
bool ply_read_header(Input* input, Ply* ply, Error* error);

void ply_destroy(Ply* ply);
