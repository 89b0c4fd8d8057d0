// An in-memory copy of consecutive rows of one mip level. A function that fails returns false and sets `errno`.
#pragma once

#include "texture/pyramid.h"

/// A zero-initialized value is ready for `mip_rows_set_range`.
typedef struct MipRows {
    const MipLevel* mip;
    int first_row, end_row;
    ARRAY(Texel) texels;       ///< in row-major order
    ARRAY(uint8_t) coverage;   ///< for each texel, the fraction that the mesh uses, from 0 to 255
    ARRAY(Texel) block_buffer; ///< one row of blocks, in the layout of the file
} MipRows;

/// Selects the rows from `first_row` up to `end_row`, clamped to the level, and allocates memory for them.
void mip_rows_set_range(MipRows* rows, const MipLevel* mip, int first_row, int end_row);

/// `row` is a row index of the level.
static inline Texel* mip_rows_get_texels(const MipRows* rows, int row) {
    return rows->texels.items + (size_t)(row - rows->first_row) * (size_t)rows->mip->width;
}

/// `row` is a row index of the level.
static inline uint8_t* mip_rows_get_coverage(const MipRows* rows, int row) {
    return rows->coverage.items + (size_t)(row - rows->first_row) * (size_t)rows->mip->width;
}

/// Reads the texels from a level that is still stored in row-major order.
bool mip_rows_read_row_major_texels(MipRows* rows, int descriptor);

/// Reads the texels from a level that is stored in blocks.
bool mip_rows_read_texels(MipRows* rows, int descriptor);

/// Writes the rows from `first_row` up to `end_row` in blocks. Both must be multiples of MIP_BLOCK_HEIGHT.
bool mip_rows_write_texels(MipRows* rows, int descriptor, int first_row, int end_row);

bool mip_rows_read_coverage(MipRows* rows, int descriptor);
bool mip_rows_write_coverage(const MipRows* rows, int descriptor);

void mip_rows_destroy(MipRows* rows);
