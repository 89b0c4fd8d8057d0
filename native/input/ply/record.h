// Reads the records of a PLY element sequentially, in any encoding.
#pragma once

#include "input/ply/header.h"

typedef ARRAY(double) PlyList;

typedef struct PlyRecord {
    const char* begin;        ///< the record's position in the file, for error messages
    double values[ROLE_NONE]; ///< indexed by role; the roles that the element lacks are not written
    PlyList indices, uvs;
} PlyRecord;

/// Reads one record from the start of `data`, or skips it if `record` is null.
bool ply_read_record(const Ply* ply, const PlyElement* element, StringView* data, PlyRecord* record, Error* error);

void ply_record_destroy(PlyRecord* record);

/// Calls `input_fail_at_line` for a text file, and `input_fail_at_byte` for a binary file.
#define PLY_FAIL_IN_BODY(ply, position, error, ...)                                                                    \
    (ply_is_text(ply) ? input_fail_at_line : input_fail_at_byte)((ply)->input, position, error, __VA_ARGS__)

/// The error message for an invalid vertex index. Its arguments are the index, as a double, and the vertex count.
#define PLY_INVALID_INDEX_FORMAT                                                                                       \
    "the index %.10g is out of range: the file has %u vertices, numbered from 0. " REMEDY_EXPORT
