// Tests the request parser and the reply writer under the sanitizers. test/cli/protocol.test.js tests the entire tool.
#include "commands/reply.h"
#include "support/check.h"

#include <math.h>

/// The literal's own terminator is the empty token that ends the request.
static const char SAMPLE_REQUEST[] = "items{\0value=1\0}\0"
                                     "name=a=\xff\0"
                                     "items{\0value=18446744073709551615\0}\0"
                                     "numbers=0.30000000000000004 -Infinity NaN\0";

static bool parse_request(Request* request, const char* bytes, size_t length, Error* error) {
    FILE* stream = tmpfile();
    CHECK(stream);
    CHECK_EQ(fwrite(bytes, 1, length, stream), length);
    CHECK_EQ(fseek(stream, 0, SEEK_SET), 0);
    bool succeeded = request_parse(request, stream, error);
    CHECK_EQ(fclose(stream), 0);
    return succeeded;
}

static void test_request_fields_are_read_exactly_in_any_order() {
    Request request;
    Error error;
    CHECK_THAT(parse_request(&request, SAMPLE_REQUEST, sizeof SAMPLE_REQUEST, &error), "%s", error.message);
    FieldGroup fields = request_get_root(&request);
    double numbers[3];
    request_read_doubles(fields, "numbers", 3, numbers);
    CHECK_EQ(numbers[0], 0.1 + 0.2);
    CHECK_EQ(numbers[1], -INFINITY);
    CHECK(isnan(numbers[2]));
    CHECK_STRING_EQ(request_read_string(fields, "name"), "a=\xff");

    FieldGroup item = {};
    CHECK(request_read_next_item(fields, "items", &item));
    CHECK_EQ(request_read_uint(item, "value", 0, UINT64_MAX), 1U);
    CHECK(request_read_next_item(fields, "items", &item));
    CHECK_EQ(request_read_uint(item, "value", 0, UINT64_MAX), UINT64_MAX);
    CHECK(!request_read_next_item(fields, "items", &item));
    CHECK_THAT(request_finish(&request, &error), "%s", error.message);
    request_destroy(&request);
}

static void test_request_keeps_its_first_error() {
    Request request;
    Error error;
    CHECK_THAT(parse_request(&request, SAMPLE_REQUEST, sizeof SAMPLE_REQUEST, &error), "%s", error.message);
    FieldGroup fields = request_get_root(&request);
    for (FieldGroup item = {}; request_read_next_item(fields, "items", &item);)
        request_read_uint(item, "value", 0, 9);
    request_read_double(request_read_group(fields, "missing"), "value");
    CHECK(!request_finish(&request, &error));
    CHECK_STRING_EQ(error.message, "invalid request field \"items[1].value\": expected an integer from 0 to 9, got "
                                   "\"18446744073709551615\"");
    request_destroy(&request);
}

static void test_every_truncated_request_is_rejected() {
    for (size_t length = 0; length < sizeof SAMPLE_REQUEST; length++) {
        Request request;
        Error error;
        CHECK(!parse_request(&request, SAMPLE_REQUEST, length, &error));
        CHECK_CONTAINS(error.message, "the input ended");
        request_destroy(&request);
    }
}

static void test_reply_is_json_for_any_bytes_and_numbers() {
    Reply reply = reply_create_result();
    reply_add_string(&reply, "name", "{\"\n\xe9");
    reply_add_vector(&reply, "numbers", (double[]){0.1 + 0.2, INFINITY, NAN}, EXACT_DOUBLE_DIGITS);
    reply_begin_object(&reply, "head");
    reply_add_hash(&reply, "hash", 0xff);
    reply_end_object(&reply);
    ARRAY_PUSH(reply.text, '\0');
    CHECK_STRING_EQ(reply.text.items, "{\"type\":\"result\",\"name\":\"{\\u0022\\u000a\\u00e9\","
                                      "\"numbers\":[0.30000000000000004,null,null],"
                                      "\"head\":{\"hash\":\"00000000000000ff\"}");
    reply_discard(&reply);
}

int main() {
    RUN(test_request_fields_are_read_exactly_in_any_order);
    RUN(test_request_keeps_its_first_error);
    RUN(test_every_truncated_request_is_rejected);
    RUN(test_reply_is_json_for_any_bytes_and_numbers);
}
