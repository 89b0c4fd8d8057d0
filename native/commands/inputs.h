// Opens the input files of a request as one mesh source. cli/commands/common/mesh-inputs.ts handles the callbacks.
#pragma once

#include "commands/request.h"
#include "input/mesh_file.h"

/// Each array has `count` elements, in the order of the request.
typedef struct Inputs {
    size_t count;
    const char** paths;
    const MeshFormat** formats; ///< An element is null for a glTF file.
    const char* mesh_selector;  ///< The name or index of the one mesh to read from each file, or null for all.
    bool is_z_up;
    MeshFile* files;   ///< A glTF file has a source but no names.
    MeshSource* parts; ///< Each file alone, with the orientation and the material indices of `source`.
    MeshSource source; ///< All files merged.
} Inputs;

/// Reads the fields that select the inputs. Destroy the result before the request.
Inputs inputs_read_fields(FieldGroup fields);

/// Opens the files and merges them, with the material indices from the callback "resolveMaterials". A `thread_count`
/// of 0 selects one thread for each core.
bool inputs_open(Inputs* inputs, int thread_count, Error* error);

void inputs_destroy(Inputs* inputs);
