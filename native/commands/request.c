#include "commands/request.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

/// The root group is never the result of a search, so its index also means "not found".
constexpr size_t ROOT_INDEX = 0;
constexpr size_t NOT_FOUND = ROOT_INDEX;

constexpr size_t MAX_GROUP_DEPTH = 16;
constexpr size_t HASH_DIGIT_COUNT = 16;
/// Error messages truncate a name or a value to this length.
constexpr int MAX_QUOTED_BYTES = 80;
constexpr size_t MAX_DESCRIPTION_BYTES = 256;

/// Appends one token and its terminator to the request's text. Returns false at the end of the stream.
static bool read_token(Request* request, FILE* stream) {
    for (int byte = getc(stream); byte != EOF; byte = getc(stream)) {
        ARRAY_PUSH(request->text, (char)byte);
        if (byte == '\0')
            return true;
    }
    return false;
}

bool request_parse(Request* request, FILE* stream, Error* error) {
    *request = (Request){};
    ARRAY_PUSH(request->text, '\0'); // the root's name
    ARRAY_PUSH(request->nodes, (RequestNode){.is_group = true, .is_read = true});
    size_t open_groups[MAX_GROUP_DEPTH] = {ROOT_INDEX};
    size_t depth = 0;
    while (true) {
        size_t offset = request->text.count;
        if (!read_token(request, stream))
            return set_error(error, "invalid request: the input ended before the request did. Run the native tool "
                                    "through the theia command");
        char* token = request->text.items + offset;
        size_t length = strlen(token);
        char* separator = strchr(token, '=');
        size_t index = request->nodes.count;
        if (separator) {
            *separator = '\0';
            ARRAY_PUSH(request->nodes, (RequestNode){.name_offset = offset, .end_index = index + 1});
        } else if (length > 1 && token[length - 1] == '{') {
            if (depth + 1 == MAX_GROUP_DEPTH)
                return set_error(error, "invalid request: groups are nested more than %zu deep", depth);
            token[length - 1] = '\0';
            ARRAY_PUSH(request->nodes, (RequestNode){.name_offset = offset, .is_group = true});
            depth++;
            open_groups[depth] = index;
        } else if (strcmp(token, depth > 0 ? "}" : "") == 0) {
            request->nodes.items[open_groups[depth]].end_index = index;
            if (depth == 0)
                return true;
            depth--;
        } else {
            return set_error(error, "invalid request: expected NAME=VALUE, NAME{ or %s, got \"%.*s\"",
                             depth > 0 ? "}" : "an empty token", MAX_QUOTED_BYTES, token);
        }
    }
}

void request_destroy(Request* request) {
    ARRAY_FREE(request->text);
    ARRAY_FREE(request->nodes);
}

FieldGroup request_get_root(Request* request) {
    return (FieldGroup){request, ROOT_INDEX};
}

static const char* get_name(const Request* request, size_t index) {
    return request->text.items + request->nodes.items[index].name_offset;
}

static const char* get_value(const Request* request, size_t index) {
    const char* name = get_name(request, index);
    return name + strlen(name) + 1;
}

/// Returns the first child of `group` that is called `name`, starting at the child `first_index`.
static size_t find_child_from(FieldGroup group, const char* name, size_t first_index) {
    const RequestNode* nodes = group.request->nodes.items;
    for (size_t index = first_index; index < nodes[group.node_index].end_index; index = nodes[index].end_index)
        if (strcmp(get_name(group.request, index), name) == 0)
            return index;
    return NOT_FOUND;
}

static size_t find_child(FieldGroup group, const char* name) {
    return find_child_from(group, name, group.node_index + 1);
}

static size_t find_next_sibling(FieldGroup group, const char* name, size_t index) {
    return find_child_from(group, name, group.request->nodes.items[index].end_index);
}

/// Returns the child of the group `parent_index` that is, or contains, the node `index`.
static size_t find_enclosing_child(const Request* request, size_t parent_index, size_t index) {
    size_t child_index = parent_index + 1;
    while (request->nodes.items[child_index].end_index <= index)
        child_index = request->nodes.items[child_index].end_index;
    return child_index;
}

/// Writes the qualified name of the field `name` of `group`, such as "meshes[2].primitives[0].topology". The position
/// in a list is shown only if the list has several items.
static void format_field_path(FieldGroup group, const char* name, char path[MAX_DESCRIPTION_BYTES]) {
    FieldGroup parent = request_get_root(group.request);
    size_t length = 0;
    while (parent.node_index != group.node_index) {
        size_t child_index = find_enclosing_child(group.request, parent.node_index, group.node_index);
        const char* child_name = get_name(group.request, child_index);
        size_t item_index = 0;
        for (size_t i = find_child(parent, child_name); i != child_index; i = find_next_sibling(parent, child_name, i))
            item_index++;
        if (item_index > 0 || find_next_sibling(parent, child_name, child_index) != NOT_FOUND)
            (void)snprintf(path + length, MAX_DESCRIPTION_BYTES - length, "%s[%zu].", child_name, item_index);
        else
            (void)snprintf(path + length, MAX_DESCRIPTION_BYTES - length, "%s.", child_name);
        length = strlen(path);
        parent.node_index = child_index;
    }
    (void)snprintf(path + length, MAX_DESCRIPTION_BYTES - length, "%s", name);
}

static void record_error(FieldGroup group, const char* name, const char* expected, const char* actual) {
    Request* request = group.request;
    if (request->has_failed)
        return;
    request->has_failed = true;
    char path[MAX_DESCRIPTION_BYTES];
    format_field_path(group, name, path);
    set_error(&request->error, "invalid request field \"%s\": expected %s, got %s", path, expected, actual);
}

/// Records an error that quotes the node `index`, which may be NOT_FOUND.
static void reject_node(FieldGroup group, const char* name, size_t index, const char* expected) {
    if (index == NOT_FOUND) {
        record_error(group, name, expected, "nothing");
    } else if (group.request->nodes.items[index].is_group) {
        record_error(group, name, expected, "a group");
    } else {
        char actual[MAX_DESCRIPTION_BYTES];
        (void)snprintf(actual, sizeof actual, "\"%.*s\"", MAX_QUOTED_BYTES, get_value(group.request, index));
        record_error(group, name, expected, actual);
    }
}

void request_reject_field(FieldGroup group, const char* name, const char* expected) {
    reject_node(group, name, find_child(group, name), expected);
}

bool request_check(const Request* request, Error* error) {
    if (request->has_failed)
        *error = request->error;
    return !request->has_failed;
}

static void reject_unread_nodes(FieldGroup group) {
    Request* request = group.request;
    const RequestNode* nodes = request->nodes.items;
    size_t end_index = nodes[group.node_index].end_index;
    for (size_t index = group.node_index + 1; index < end_index; index = nodes[index].end_index) {
        if (request->has_failed)
            return;
        if (!nodes[index].is_read) {
            const char* name = get_name(request, index);
            reject_node(group, name, index, find_child(group, name) == index ? "no such field" : "only one value");
        } else if (nodes[index].is_group) {
            reject_unread_nodes((FieldGroup){request, index});
        }
    }
}

bool request_finish(Request* request, Error* error) {
    reject_unread_nodes(request_get_root(request));
    return request_check(request, error);
}

bool request_has_field(FieldGroup group, const char* name) {
    return find_child(group, name) != NOT_FOUND;
}

/// Returns the value of the field `name` and marks it as read, or returns null if it is missing or is a group.
static const char* read_value(FieldGroup group, const char* name) {
    size_t index = find_child(group, name);
    if (index == NOT_FOUND || group.request->nodes.items[index].is_group)
        return nullptr;
    group.request->nodes.items[index].is_read = true;
    return get_value(group.request, index);
}

const char* request_read_string(FieldGroup group, const char* name) {
    const char* text = read_value(group, name);
    if (text)
        return text;
    request_reject_field(group, name, "a string");
    return "";
}

bool request_read_flag(FieldGroup group, const char* name) {
    if (!request_has_field(group, name))
        return false;
    const char* text = read_value(group, name);
    if (text && strcmp(text, "true") == 0)
        return true;
    if (!text || strcmp(text, "false") != 0)
        request_reject_field(group, name, "true or false");
    return false;
}

uint64_t request_read_uint(FieldGroup group, const char* name, uint64_t min, uint64_t max) {
    const char* text = read_value(group, name);
    // strtoull would also accept leading white space and a sign.
    if (text && isdigit((unsigned char)text[0])) {
        char* end;
        errno = 0;
        uint64_t value = strtoull(text, &end, 10);
        if (*end == '\0' && errno == 0 && value >= min && value <= max)
            return value;
    }
    char expected[MAX_DESCRIPTION_BYTES];
    (void)snprintf(expected, sizeof expected, "an integer from %" PRIu64 " to %" PRIu64, min, max);
    request_reject_field(group, name, expected);
    return min;
}

uint64_t request_read_optional_uint(FieldGroup group, const char* name, uint64_t max, uint64_t default_value) {
    return request_has_field(group, name) ? request_read_uint(group, name, 0, max) : default_value;
}

uint64_t request_read_hash(FieldGroup group, const char* name) {
    const char* text = read_value(group, name);
    if (text && strspn(text, "0123456789abcdef") == HASH_DIGIT_COUNT && text[HASH_DIGIT_COUNT] == '\0')
        return strtoull(text, nullptr, 16);
    request_reject_field(group, name, "16 lowercase hexadecimal digits");
    return 0;
}

static bool parse_doubles(const char* text, size_t count, double* values) {
    for (size_t i = 0; i < count; i++) {
        char* end;
        values[i] = strtod(text, &end);
        char terminator = i + 1 < count ? ' ' : '\0';
        if (end == text || isspace((unsigned char)text[0]) || *end != terminator)
            return false;
        text = end + 1;
    }
    return true;
}

void request_read_doubles(FieldGroup group, const char* name, size_t count, double* values) {
    const char* text = read_value(group, name);
    if (text && parse_doubles(text, count, values))
        return;
    memset(values, 0, count * sizeof *values);
    char expected[MAX_DESCRIPTION_BYTES];
    (void)snprintf(expected, sizeof expected, "%zu numbers separated by spaces", count);
    request_reject_field(group, name, count == 1 ? "a number" : expected);
}

double request_read_double(FieldGroup group, const char* name) {
    double value;
    request_read_doubles(group, name, 1, &value);
    return value;
}

/// Marks the node `index` of `parent` as read and returns true if it is a group. Otherwise records an error.
static bool enter_group(FieldGroup parent, const char* name, size_t index) {
    RequestNode* node = &parent.request->nodes.items[index];
    if (index == NOT_FOUND || !node->is_group) {
        reject_node(parent, name, index, "a group");
        return false;
    }
    node->is_read = true;
    return true;
}

FieldGroup request_read_group(FieldGroup group, const char* name) {
    size_t index = find_child(group, name);
    // After an error the caller's reads only need a valid group to search.
    return enter_group(group, name, index) ? (FieldGroup){group.request, index} : group;
}

size_t request_count_items(FieldGroup group, const char* name, size_t min_count, size_t max_count) {
    size_t count = 0;
    for (size_t index = find_child(group, name); index != NOT_FOUND; index = find_next_sibling(group, name, index))
        count++;
    if (count >= min_count && count <= max_count)
        return count;
    char expected[MAX_DESCRIPTION_BYTES];
    char actual[MAX_DESCRIPTION_BYTES];
    (void)snprintf(expected, sizeof expected, "a list of %zu to %zu items", min_count, max_count);
    (void)snprintf(actual, sizeof actual, "%zu", count);
    record_error(group, name, expected, actual);
    return 0;
}

bool request_read_next_item(FieldGroup group, const char* name, FieldGroup* item) {
    if (group.request->has_failed)
        return false;
    size_t index = item->request ? find_next_sibling(group, name, item->node_index) : find_child(group, name);
    if (index == NOT_FOUND || !enter_group(group, name, index))
        return false;
    *item = (FieldGroup){group.request, index};
    return true;
}
