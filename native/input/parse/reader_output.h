// What a reader produces from a file: its geometry, and the names that the CLI resolves or reports.
#pragma once

#include "base/memory.h"
#include "input/mesh_source.h"

/// A list of owned strings. Names from a file keep its encoding, and have no leading or trailing whitespace.
typedef ARRAY(char*) NameList;

typedef struct MeshFile {
    MeshSource source;
    /// For each material of `source`, its OBJ `usemtl` name or its PLY `TextureFile`, or an empty string.
    NameList material_names;
    NameList material_libraries;  ///< the argument of each OBJ `mtllib` statement
    NameList ignored_features;    ///< descriptions of what the file contains and `source` omits, such as "lines"
    NameList warnings;            ///< ASCII sentences whose subject, the file's path, is omitted: "looks truncated"
    bool has_material_statements; ///< whether an OBJ file has a `usemtl` statement, even outside of the selected mesh
    /// The indices of the OBJ materials that are used with a vertex color other than white.
    ARRAY(uint16_t) vertex_colored_materials;
} MeshFile;

/// Appends a copy of the `length` bytes of `name`.
void name_list_add(NameList* list, const char* name, size_t length);

void name_list_destroy(NameList* list);

/// Appends a description to `file->ignored_features`, unless that list has reached its maximum length.
[[gnu::format(printf, 2, 3)]] void mesh_file_add_ignored_feature(MeshFile* file, const char* format, ...);

/// Appends a sentence to `file->warnings`.
[[gnu::format(printf, 2, 3)]] void mesh_file_add_warning(MeshFile* file, const char* format, ...);
