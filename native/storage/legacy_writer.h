// Writes a hierarchy in format 3 or 4.
#pragma once

#include "storage/legacy_loader.h"

/// The destination of the level files.
typedef struct LevelSink {
    void* user_data;
    /// This is called at least once for each level, in ascending order. `bytes` may be empty.
    bool (*append)(void* user_data, uint32_t level, const ByteBuffer* bytes, Error* error);
} LevelSink;

/// The values for the manifest of a written build.
typedef struct SaveResult {
    LegacyFormat format;
    LegacyTotals totals;
    ARRAY(PageRange) roots; ///< The caller frees this array, even on failure.
} SaveResult;

/// Writes `hierarchy` to `sink` in format `version`. Fails if the hierarchy uses a feature that the format cannot
/// store.
bool legacy_save_hierarchy(const Hierarchy* hierarchy, int version, LevelSink sink, SaveResult* result, Error* error);
