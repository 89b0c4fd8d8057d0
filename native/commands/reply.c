#include "commands/reply.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>

/// The longest formatted number is "-1.2345678901234567e-308".
constexpr size_t MAX_NUMBER_BYTES = 32;

/// The CLI responds to callbacks in order and its responses carry no id, so only one may be pending.
static pthread_mutex_t callback_mutex = PTHREAD_MUTEX_INITIALIZER;

static void append_text(Reply* reply, const char* text) {
    for (; *text != '\0'; text++)
        ARRAY_PUSH(reply->text, *text);
}

/// Appends a comma if one is due, the member's name if it has one, and then `json`.
static void append_member(Reply* reply, const char* name, const char* json) {
    char previous = reply->text.items[reply->text.count - 1];
    if (previous != '{' && previous != '[')
        append_text(reply, ",");
    if (name) {
        append_text(reply, "\"");
        append_text(reply, name);
        append_text(reply, "\":");
    }
    append_text(reply, json);
}

static Reply create_reply(const char* type) {
    Reply reply = {};
    append_text(&reply, "{");
    reply_add_string(&reply, "type", type);
    return reply;
}

Reply reply_create_result() {
    return create_reply("result");
}

void reply_send(Reply* reply) {
    append_text(reply, "}\n");
    // A failed write means that the CLI has exited, so nothing is left to report the error to.
    (void)fwrite(reply->text.items, 1, reply->text.count, stdout);
    (void)fflush(stdout);
    reply_discard(reply);
}

void reply_discard(Reply* reply) {
    ARRAY_FREE(reply->text);
}

Reply reply_create_callback(const char* name) {
    Reply reply = create_reply("callback");
    reply_add_string(&reply, "name", name);
    return reply;
}

bool reply_invoke_callback(Reply* reply, Request* response, Error* error) {
    Request empty_response = {};
    pthread_mutex_lock(&callback_mutex);
    reply_send(reply);
    bool succeeded = request_parse(response ? response : &empty_response, stdin, error);
    pthread_mutex_unlock(&callback_mutex);
    if (succeeded && !response)
        succeeded = request_finish(&empty_response, error);
    request_destroy(&empty_response);
    return succeeded;
}

void reply_begin_object(Reply* reply, const char* name) {
    append_member(reply, name, "{");
}

void reply_end_object(Reply* reply) {
    append_text(reply, "}");
}

void reply_begin_array(Reply* reply, const char* name) {
    append_member(reply, name, "[");
}

void reply_end_array(Reply* reply) {
    append_text(reply, "]");
}

void reply_add_bool(Reply* reply, const char* name, bool value) {
    append_member(reply, name, value ? "true" : "false");
}

void reply_add_uint(Reply* reply, const char* name, uint64_t value) {
    char json[MAX_NUMBER_BYTES];
    (void)snprintf(json, sizeof json, "%" PRIu64, value);
    append_member(reply, name, json);
}

void reply_add_hash(Reply* reply, const char* name, uint64_t hash) {
    char json[MAX_NUMBER_BYTES];
    (void)snprintf(json, sizeof json, "\"%016" PRIx64 "\"", hash);
    append_member(reply, name, json);
}

void reply_add_number(Reply* reply, const char* name, double value, int digit_count) {
    char json[MAX_NUMBER_BYTES] = "null";
    if (isfinite(value))
        (void)snprintf(json, sizeof json, "%.*g", digit_count, value);
    append_member(reply, name, json);
}

void reply_add_vector(Reply* reply, const char* name, const double vector[3], int digit_count) {
    reply_begin_array(reply, name);
    for (int axis = 0; axis < 3; axis++)
        reply_add_number(reply, ARRAY_ELEMENT, vector[axis], digit_count);
    reply_end_array(reply);
}

void reply_add_string(Reply* reply, const char* name, const char* bytes) {
    append_member(reply, name, "\"");
    for (; *bytes != '\0'; bytes++) {
        unsigned char byte = (unsigned char)*bytes;
        if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
            ARRAY_PUSH(reply->text, *bytes);
        } else {
            char escape[sizeof "\\u00ff"];
            (void)snprintf(escape, sizeof escape, "\\u%04x", byte);
            append_text(reply, escape);
        }
    }
    append_text(reply, "\"");
}

void reply_send_progress(void* user_data, double fraction) {
    ProgressReporter* reporter = user_data;
    int percent = (int)(fraction * 100);
    if (reporter->has_sent && percent == reporter->last_percent)
        return;
    *reporter = (ProgressReporter){.has_sent = true, .last_percent = percent};
    Reply reply = create_reply("progress");
    reply_add_uint(&reply, "percent", (uint64_t)percent);
    reply_send(&reply);
}
