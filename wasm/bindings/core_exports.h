// The argument and result structs of the core module that are not types of the runtime itself.
#pragma once

#include "runtime/streaming/view.h"

typedef struct ViewArguments {
    double view_matrix[16]; ///< world space to view space
    ViewDef def;            ///< `def.camera.model_view` holds the mesh's model matrix
} ViewArguments;

/// A byte range that TypeScript is to fetch.
typedef struct RequestResult {
    uint32_t id, asset_id;
    uint32_t file_hash_high, file_hash_low; ///< both zero for the head file
    uint32_t offset, length;
} RequestResult;
