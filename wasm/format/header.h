// The header that starts the head file. The coarsest pages and the top directory block follow it. docs/format.md
// specifies the encoding.
#pragma once

#include "format/bytes.h"
#include "format/page.h"

constexpr int HEADER_BYTES = 104;

/// The parameters that convert a page's quantized integers to coordinates.
typedef struct QuantizationGrid {
    double offset[3]; ///< A position is `offset + step * quantized`, relative to the build's origin.
    double step;
    double uv_step;
    uint32_t attributes;     ///< A combination of `AttributeFlags`.
    uint32_t has_tiling_uvs; ///< 1 if any UV is outside [0, 1] or `uv_step` is below 1 / 65535, otherwise 0.
} QuantizationGrid;

typedef struct BuildHeader {
    double origin[3];
    QuantizationGrid grid;
    uint32_t size_steps[3]; ///< The extent of the finest level's bounding box, in grid steps from `grid.offset`.
    uint32_t block_count;
    uint32_t top_block_offset; ///< The top block extends from this offset to the end of the file.
} BuildHeader;

void header_write(const BuildHeader* header, ByteBuffer* buffer);

/// Reads the header from a head file of `length` bytes. Returns false if the header is corrupt or the file is not a
/// head file.
bool header_read(BuildHeader* header, const uint8_t* bytes, size_t length);
