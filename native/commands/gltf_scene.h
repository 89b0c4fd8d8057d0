// Opens a glTF input. The CLI parses the file's JSON, and describes the scene in response to the callback
// "getGltfScene".
#pragma once

#include "input/mesh_source.h"

/// `path` is used in error messages, and must outlive the source. On failure there is nothing to close.
bool gltf_scene_open(size_t input_index, const char* path, MeshSource* source, Error* error);
