// Maps the projected size of an instance to an LOD class. All instances of a class are drawn with one shared cut.
//
// The projected size is the instance's radius in pixels divided by the allowed error in pixels. Near the root, a
// hierarchy has few distinct cuts with widely spaced errors, and most instances use those cuts, so the coarsest classes
// end exactly at the errors at which the cut changes. The finer classes are spaced by a constant ratio.
#pragma once

#include "base/memory.h"
#include "base/simd.h"

/// Classes are numbered from 1, the coarsest, to `LOD_CLASS_COUNT`.
constexpr uint32_t LOD_CLASS_COUNT = 96;

// The lookup table quantizes a projected size logarithmically, by using the float's exponent and the top 7 bits of its
// mantissa as the index. It covers the 32 octaves from `LOD_LOOKUP_MIN_SIZE` to `LOD_LOOKUP_MAX_SIZE`.
constexpr float LOD_LOOKUP_MIN_SIZE = 0x1p-4f;
constexpr float LOD_LOOKUP_MAX_SIZE = 0x1.fep27f;
constexpr int32_t LOD_LOOKUP_SHIFT = 16;
constexpr int32_t LOD_LOOKUP_BIAS = (127 - 4) << 7; ///< the bits of `LOD_LOOKUP_MIN_SIZE`, shifted
constexpr int32_t LOD_LOOKUP_LENGTH = 32 << 7;

typedef struct LodTable {
    /// The largest projected size of each class. The error of the class's cut must not exceed the mesh's radius divided
    /// by this value. Element 0 is 0.
    float max_projected_sizes[LOD_CLASS_COUNT + 1];
    uint8_t class_lookup[LOD_LOOKUP_LENGTH]; ///< the class of each quantized projected size
} LodTable;

/// Builds the table for a mesh of the given bounding `radius`. `group_errors` may be any subset of the errors of the
/// mesh's groups, in any order, but must include those of the groups near the root.
void lod_table_build(LodTable* table, float radius, const float* group_errors, size_t error_count);

/// Returns the coarsest class that suffices for each projected size, to within 1%, or 0 for a projected size of 0.
static inline i32x4 lod_table_get_classes(const LodTable* table, f32x4 projected_sizes) {
    f32x4 clamped = f32x4_max(projected_sizes, f32x4_splat(LOD_LOOKUP_MIN_SIZE));
    clamped = f32x4_min(clamped, f32x4_splat(LOD_LOOKUP_MAX_SIZE));
    i32x4 indices = ((i32x4)clamped >> LOD_LOOKUP_SHIFT) - LOD_LOOKUP_BIAS;
    const uint8_t* lookup = table->class_lookup;
    i32x4 classes = {lookup[indices[0]], lookup[indices[1]], lookup[indices[2]], lookup[indices[3]]};
    return classes & (projected_sizes > 0);
}
