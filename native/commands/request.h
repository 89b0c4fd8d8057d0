// Parses the requests that the CLI sends on standard input. cli/native/protocol.ts defines the fields of each request,
// and cli/native/encode-request.ts writes them.
//
// A request is a sequence of NUL-terminated tokens:
//
//     NAME=VALUE   a field. VALUE is any bytes but NUL
//     NAME{        starts a group of fields
//     }            ends the innermost group
//     (empty)      ends the request
//
// Fields may come in any order. A list is a run of groups with the same name, and may be empty.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>

/// A field or a group. The contents of a group follow it directly in `Request.nodes`.
typedef struct RequestNode {
    size_t name_offset; ///< The name's offset in `Request.text`. A field's value follows the name's terminator.
    size_t end_index;   ///< The index of the first node after this one and its contents.
    bool is_group;
    bool is_read;
} RequestNode;

/// A parsed request. It records the first missing or invalid field, and later reads then return placeholder values, so
/// read a run of fields and call `request_check` before using any of them.
typedef struct Request {
    ARRAY(char) text;
    ARRAY(RequestNode) nodes; ///< Node 0 is the root group.
    bool has_failed;
    Error error;
} Request;

/// A reference to one group of a request. Finding a field scans the group's direct children only, and the number of
/// names that a command looks up in a group is fixed, so reading a request takes time linear in its size.
typedef struct FieldGroup {
    Request* request;
    size_t node_index;
} FieldGroup;

/// Reads one request from `stream`. Call `request_destroy` whether or not this succeeds.
bool request_parse(Request* request, FILE* stream, Error* error);

void request_destroy(Request* request);

FieldGroup request_get_root(Request* request);

/// Fails if a field that has been read was missing or invalid.
bool request_check(const Request* request, Error* error);

/// Like `request_check`, but also fails if any field has not been read, which means that it is unknown or repeated.
bool request_finish(Request* request, Error* error);

/// Records that the field `name` is invalid. `expected` describes the valid values, such as "a positive number".
void request_reject_field(FieldGroup group, const char* name, const char* expected);

bool request_has_field(FieldGroup group, const char* name);

/// Returns a string that is valid until the request is destroyed.
const char* request_read_string(FieldGroup group, const char* name);

/// Reads "true" or "false". A missing field is false.
bool request_read_flag(FieldGroup group, const char* name);

/// Reads a decimal integer from `min` to `max`, inclusive.
uint64_t request_read_uint(FieldGroup group, const char* name, uint64_t min, uint64_t max);

/// Reads a decimal integer from 0 to `max`, or returns `default_value` if the field is missing.
uint64_t request_read_optional_uint(FieldGroup group, const char* name, uint64_t max, uint64_t default_value);

/// Reads a 64-bit hash written as 16 lowercase hexadecimal digits.
uint64_t request_read_hash(FieldGroup group, const char* name);

/// Reads a number as `strtod` does, so "Infinity" and "NaN" are valid.
double request_read_double(FieldGroup group, const char* name);

/// Reads exactly `count` numbers that are separated by single spaces.
void request_read_doubles(FieldGroup group, const char* name, size_t count, double* values);

FieldGroup request_read_group(FieldGroup group, const char* name);

/// Returns the length of the list `name`. If it is not from `min_count` to `max_count`, records an error and returns 0.
size_t request_count_items(FieldGroup group, const char* name, size_t min_count, size_t max_count);

/// Advances `item`, which must start zeroed, to the next group of the list `name`. Returns false at the end of the
/// list, and after any error.
bool request_read_next_item(FieldGroup group, const char* name, FieldGroup* item);
