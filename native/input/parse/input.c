#include "input/parse/input.h"

#include "base/system.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

// Mapped pages are released in aligned windows of this size.
constexpr size_t WINDOW_BYTES = 4 << 20;

typedef struct InputAllocation {
    struct InputAllocation* next;
    max_align_t items[];
} InputAllocation;

void* input_allocate(Input* input, size_t count, size_t item_bytes) {
    InputAllocation* allocation = memory_allocate_zeroed(sizeof(InputAllocation) + count * item_bytes, 1);
    allocation->next = atomic_exchange(&input->allocations, allocation);
    atomic_fetch_add(&input->heap_bytes, count * item_bytes);
    return allocation->items;
}

void* input_copy_array(Input* input, const void* items, size_t count, size_t item_bytes) {
    if (count == 0)
        return nullptr;
    return memcpy(input_allocate(input, count, item_bytes), items, count * item_bytes);
}

void input_destroy(Input* input) {
    for (InputAllocation* allocation = input->allocations; allocation;) {
        InputAllocation* next = allocation->next;
        free(allocation);
        allocation = next;
    }
    mapped_file_close(&input->mapping);
    free(input);
}

void input_mark_consumed(const Input* input, const char* begin, const char* end) {
    const char* mapping = (const char*)input->mapping.bytes;
    if (!mapping)
        return;
    size_t lag_window_count = (size_t)input->thread_count; // other threads may still be reading that far back
    size_t first_window = MAX((size_t)(begin - mapping) / WINDOW_BYTES, lag_window_count);
    size_t end_window = (size_t)(end - mapping) / WINDOW_BYTES;
    if (first_window < end_window)
        system_release_pages(mapping + (first_window - lag_window_count) * WINDOW_BYTES,
                             (end_window - first_window) * WINDOW_BYTES);
}

// Lines are numbered from 1, and end in LF, CR LF or CR. The end of the file is on the last line.
static size_t get_line_number(const Input* input, const char* position) {
    size_t line_number = 1;
    const char* end = MIN(position, input->end - 1);
    for (const char* cursor = input->begin; cursor < end; cursor++)
        line_number += (cursor[0] == '\n') | ((cursor[0] == '\r') & (cursor[1] != '\n'));
    return line_number;
}

static void set_located_error(const Input* input, const char* unit, size_t location, Error* error, const char* format,
                              va_list arguments) {
    Error cause;
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not recognize the C23 form of `va_start`
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    set_error(error, "%s, %s %zu: %s", input->path, unit, location, cause.message);
}

bool input_fail_at_line(const Input* input, const char* position, Error* error, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_located_error(input, "line", get_line_number(input, position), error, format, arguments);
    va_end(arguments);
    return false;
}

bool input_fail_at_byte(const Input* input, const char* position, Error* error, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_located_error(input, "byte", (size_t)(position - input->begin), error, format, arguments);
    va_end(arguments);
    return false;
}

bool input_fail_no_faces(const Input* input, uint64_t vertex_count, Error* error) {
    if (vertex_count == 0)
        return set_error(error, "%s has no faces. Check that the mesh was selected when it was exported.", input->path);
    return set_error(error,
                     "%s has %" PRIu64 " vertices and no faces: it is a point cloud, or is truncated. Reconstruct a "
                     "surface from the points (in MeshLab or CloudCompare, for example), or export the mesh again.",
                     input->path, vertex_count);
}

bool input_check_count(const Input* input, uint64_t count, const char* plural_noun, Error* error) {
    if (count < UINT32_MAX)
        return true;
    return set_error(error,
                     "%s has %" PRIu64 " %s, but the limit is %" PRIu32 ". Split it, and build each part separately.",
                     input->path, count, plural_noun, UINT32_MAX - 1);
}

static bool is_padding(char byte) {
    return byte == 0 || byte == ' ' || byte == '\n' || byte == '\r';
}

bool input_check_trailing_bytes(const Input* input, const char* records_end, size_t record_bytes, MeshFile* file,
                                Error* error) {
    const char* cursor = records_end;
    while (cursor < input->end && is_padding(*cursor))
        cursor++;
    if (cursor == input->end)
        return true;
    size_t trailing_bytes = (size_t)(input->end - records_end);
    if (record_bytes > 0 && trailing_bytes % record_bytes == 0)
        return input_fail_at_byte(input, records_end, error,
                                  "the file contains %zu more records than its header declares. " REMEDY_EXPORT,
                                  trailing_bytes / record_bytes);
    mesh_file_add_ignored_feature(file, "%zu bytes after the mesh", trailing_bytes);
    return true;
}
