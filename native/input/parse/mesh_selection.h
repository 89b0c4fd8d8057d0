// Resolves the `--mesh` option against the names of the meshes in a file.
#pragma once

#include "input/parse/text.h"

typedef struct MeshSelection {
    size_t index;
    bool is_by_name; ///< if true, later meshes with the same name are selected too
} MeshSelection;

/// Looks up `input->mesh_selector` as one of `names`, or else as an index. If it is neither, the error lists `names`.
bool mesh_selection_resolve(const Input* input, const StringView* names, size_t name_count, MeshSelection* selection,
                            Error* error);

/// Checks `input->mesh_selector`, which may be null, for a file that contains one unnamed mesh.
bool mesh_selection_check_single(const Input* input, Error* error);
