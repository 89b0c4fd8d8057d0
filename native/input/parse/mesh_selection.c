#include "input/parse/mesh_selection.h"

#include "input/parse/number.h"

#include <stdio.h>

static bool fail_unknown_mesh(const Input* input, const StringView* names, size_t name_count, Error* error) {
    char list[640] = "";
    size_t listed_count = 0, length = 0;
    for (; listed_count < name_count && length + 2 * sizeof(PrintableText) < sizeof list; listed_count++)
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%zu \"%s\"", listed_count > 0 ? ", " : "",
                                   listed_count, text_to_printable(names[listed_count]).string);
    if (listed_count < name_count)
        (void)snprintf(list + length, sizeof list - length, " and %zu more", name_count - listed_count);
    return set_error(error, "%s has no mesh \"%s\". Set --mesh to the index or the name of one of these: %s.",
                     input->path, text_to_printable(text_from_string(input->mesh_selector)).string, list);
}

bool mesh_selection_resolve(const Input* input, const StringView* names, size_t name_count, MeshSelection* selection,
                            Error* error) {
    StringView selector = text_from_string(input->mesh_selector);
    for (size_t i = 0; i < name_count; i++) {
        if (text_equals(names[i], selector)) {
            *selection = (MeshSelection){.index = i, .is_by_name = true};
            return true;
        }
    }
    uint64_t index = 0;
    const char* digits_end = number_parse_digits(selector.begin, selector.end, &index);
    *selection = (MeshSelection){.index = index};
    size_t length = text_get_length(selector);
    bool is_integer = digits_end == selector.end && length > 0 && length <= MAX_DIGITS;
    if (!is_integer || index >= name_count)
        return fail_unknown_mesh(input, names, name_count, error);
    return true;
}

bool mesh_selection_check_single(const Input* input, Error* error) {
    if (!input->mesh_selector)
        return true;
    StringView empty_name = text_from_string("");
    MeshSelection selection;
    return mesh_selection_resolve(input, &empty_name, 1, &selection, error);
}
