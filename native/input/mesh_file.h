// Opens a mesh file as a `MeshSource`, with the reader for its format.
// glTF has a separate entry point, `gltf_source_open`, because the CLI parses its JSON.
#pragma once

#include "input/parse/reader_output.h"

typedef struct MeshFormat MeshFormat;
struct Input;

/// Returns the format called `name`, such as "ply", or null if there is no reader for it.
const MeshFormat* mesh_format_find(const char* name);

/// Opens the file at `path`, which must outlive `file`. `mesh_selector` is null for the entire file, or the name or
/// index of an OBJ object or group or of an STL solid. If it matches none, the error lists the file's meshes. The
/// caller must close `file` even on failure.
bool mesh_file_open(MeshFile* file, const char* path, const MeshFormat* format, const char* mesh_selector,
                    int thread_count, Error* error);

/// Opens bytes that are already in memory and that outlive `file`, as `mesh_file_open` opens a path. `file` takes
/// ownership of `settings->mapping`, if there is one.
bool mesh_file_open_input(MeshFile* file, const struct Input* settings, const MeshFormat* format, Error* error);

/// Closes `file->source` and frees the name lists.
void mesh_file_close(MeshFile* file);
