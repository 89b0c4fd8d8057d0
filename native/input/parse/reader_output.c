#include "input/parse/reader_output.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

constexpr size_t MAX_IGNORED_FEATURES = 32;

void name_list_add(NameList* list, const char* name, size_t length) {
    char* copy = ALLOCATE_ZEROED(char, length + 1);
    if (length > 0)
        memcpy(copy, name, length);
    ARRAY_PUSH(*list, copy);
}

void name_list_destroy(NameList* list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

static void add_formatted_text(NameList* list, const char* format, va_list arguments) {
    char text[256];
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not recognize the C23 form of `va_start`
    (void)vsnprintf(text, sizeof text, format, arguments);
    name_list_add(list, text, strlen(text));
}

void mesh_file_add_ignored_feature(MeshFile* file, const char* format, ...) {
    if (file->ignored_features.count >= MAX_IGNORED_FEATURES)
        return;
    va_list arguments;
    va_start(arguments, format);
    add_formatted_text(&file->ignored_features, format, arguments);
    va_end(arguments);
}

void mesh_file_add_warning(MeshFile* file, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted_text(&file->warnings, format, arguments);
    va_end(arguments);
}
