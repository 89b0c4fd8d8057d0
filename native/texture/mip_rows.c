#include "texture/mip_rows.h"

#include "base/file_io.h"

#include <string.h>

typedef enum CopyDirection {
    COPY_BLOCKS_TO_ROWS,
    COPY_ROWS_TO_BLOCKS,
} CopyDirection;

void mip_rows_set_range(MipRows* rows, const MipLevel* mip, int first_row, int end_row) {
    rows->mip = mip;
    rows->first_row = MAX(first_row, 0);
    rows->end_row = MIN(end_row, mip->height);
    size_t texel_count = (size_t)(rows->end_row - rows->first_row) * (size_t)mip->width;
    ARRAY_RESIZE(rows->texels, texel_count);
    ARRAY_RESIZE(rows->coverage, texel_count);
    ARRAY_RESIZE(rows->block_buffer, (size_t)MIP_BLOCK_HEIGHT * (size_t)mip->width);
}

bool mip_rows_read_row_major_texels(MipRows* rows, int descriptor) {
    return file_read_range(descriptor, rows->texels.items, rows->texels.count * sizeof(Texel),
                           mip_get_block_offset(rows->mip, 0, rows->first_row));
}

static size_t get_block_row_bytes(const MipLevel* mip, int top) {
    return (size_t)mip_get_block_height(mip, top) * (size_t)mip->width * sizeof(Texel);
}

// Copies between `rows->texels` and `rows->block_buffer`, for the row of blocks that starts at row `top`.
static inline void copy_block_row(MipRows* rows, CopyDirection direction, int top) {
    const MipLevel* mip = rows->mip;
    int height = mip_get_block_height(mip, top);
    for (int row = MAX(top, rows->first_row); row < MIN(top + height, rows->end_row); row++)
        for (int left = 0; left < mip->width; left += MIP_BLOCK_WIDTH) {
            size_t width = (size_t)mip_get_block_width(mip, left);
            Texel* in_block = rows->block_buffer.items + (size_t)left * (size_t)height + (size_t)(row - top) * width;
            Texel* in_row = mip_rows_get_texels(rows, row) + left;
            if (direction == COPY_ROWS_TO_BLOCKS)
                memcpy(in_block, in_row, width * sizeof(Texel));
            else
                memcpy(in_row, in_block, width * sizeof(Texel));
        }
}

bool mip_rows_read_texels(MipRows* rows, int descriptor) {
    int first_top = rows->first_row / MIP_BLOCK_HEIGHT * MIP_BLOCK_HEIGHT;
    for (int top = first_top; top < rows->end_row; top += MIP_BLOCK_HEIGHT) {
        if (!file_read_range(descriptor, rows->block_buffer.items, get_block_row_bytes(rows->mip, top),
                             mip_get_block_offset(rows->mip, 0, top)))
            return false;
        copy_block_row(rows, COPY_BLOCKS_TO_ROWS, top);
    }
    return true;
}

bool mip_rows_write_texels(MipRows* rows, int descriptor, int first_row, int end_row) {
    for (int top = first_row; top < MIN(end_row, rows->end_row); top += MIP_BLOCK_HEIGHT) {
        copy_block_row(rows, COPY_ROWS_TO_BLOCKS, top);
        if (!file_write_range(descriptor, rows->block_buffer.items, get_block_row_bytes(rows->mip, top),
                              mip_get_block_offset(rows->mip, 0, top)))
            return false;
    }
    return true;
}

bool mip_rows_read_coverage(MipRows* rows, int descriptor) {
    return file_read_range(descriptor, rows->coverage.items, rows->coverage.count,
                           mip_get_coverage_offset(rows->mip, rows->first_row));
}

bool mip_rows_write_coverage(const MipRows* rows, int descriptor) {
    return file_write_range(descriptor, rows->coverage.items, rows->coverage.count,
                            mip_get_coverage_offset(rows->mip, rows->first_row));
}

void mip_rows_destroy(MipRows* rows) {
    free(rows->texels.items);
    free(rows->coverage.items);
    free(rows->block_buffer.items);
}
