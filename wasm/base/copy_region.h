// Describes copies between GPU buffers, which the wasm modules plan and TypeScript executes.
#pragma once

#include "base/memory.h"

#include <stdint.h>

/// A range of elements, such as vertices or instance records, to copy from one buffer to another.
typedef struct CopyRegion {
    uint32_t source_index, destination_index, count;
} CopyRegion;

typedef ARRAY(CopyRegion) CopyRegions;
