// Writes the tool's replies to standard output as JSON Lines. cli/native/protocol.ts defines the members of each reply.
//
//     {"type":"progress","percent":N}       any number of times
//     {"type":"callback","name":NAME,...}   asks the CLI for data or work; its response is one more request
//     {"type":"result",...}                 once, when the command has succeeded
#pragma once

#include "commands/request.h"

/// A reply under construction. It is written with one call, so replies from several threads never interleave.
typedef struct Reply {
    ARRAY(char) text;
} Reply;

/// The `name` to pass for an element of an array.
#define ARRAY_ELEMENT nullptr

/// With this many significant digits, a value is parsed back exactly.
constexpr int EXACT_DOUBLE_DIGITS = 17;
constexpr int EXACT_FLOAT_DIGITS = 9;
/// With this many, a measured float is printed without the noise of its binary representation.
constexpr int ROUNDED_FLOAT_DIGITS = 7;

Reply reply_create_result();

/// Writes the reply and frees it.
void reply_send(Reply* reply);

/// Frees the reply without writing it.
void reply_discard(Reply* reply);

Reply reply_create_callback(const char* name);

/// Sends a reply from `reply_create_callback`, and blocks until the CLI has responded. Calls from several threads are
/// serialized. Call `request_destroy` on `response` whether or not this succeeds, or pass null to expect no fields.
bool reply_invoke_callback(Reply* reply, Request* response, Error* error);

void reply_begin_object(Reply* reply, const char* name);
void reply_end_object(Reply* reply);
void reply_begin_array(Reply* reply, const char* name);
void reply_end_array(Reply* reply);

void reply_add_bool(Reply* reply, const char* name, bool value);

/// JavaScript reads `value` exactly only up to 2^53.
void reply_add_uint(Reply* reply, const char* name, uint64_t value);

/// Adds `hash` as a string of 16 hexadecimal digits.
void reply_add_hash(Reply* reply, const char* name, uint64_t hash);

/// Adds `value` with `digit_count` significant digits. JSON has no infinity or NaN, so those become null.
void reply_add_number(Reply* reply, const char* name, double value, int digit_count);

/// Adds an array of three numbers, as `reply_add_number` writes them.
void reply_add_vector(Reply* reply, const char* name, const double vector[3], int digit_count);

/// Adds a string with one character, U+0001 to U+00FF, for each byte of `bytes`, which may be in any encoding.
void reply_add_string(Reply* reply, const char* name, const char* bytes);

/// The state of `reply_send_progress`. It starts zeroed.
typedef struct ProgressReporter {
    bool has_sent;
    int last_percent;
} ProgressReporter;

/// A progress callback, whose `user_data` is a `ProgressReporter`. It sends a reply when the percentage changes.
void reply_send_progress(void* user_data, double fraction);
