// The layout of a temporary file that holds an image and its mip levels. Only the rows in use are ever in memory.
//
// The file has a 64-byte header, which is ignored, followed by the levels from finest to coarsest. Each level has half
// the width and height of the previous one, rounded up, and consists of:
// - Its colors, as sRGB byte triples in blocks of 64 x 16 texels, so that reading a UV island takes few reads. The
//   blocks are in row-major order, and those at the right and bottom edges are cropped.
// - Except in level 0, one coverage byte for each texel in row-major order: the fraction of the texel that the mesh
//   uses, from 0 to 255.
//
// The CLI writes level 0 in plain row-major order. `mipmaps_build` converts the file to the layout above, which the
// sampler and the CLI's tile encoder then read.
#pragma once

#include "base/memory.h"

#include <stdint.h>

constexpr int PYRAMID_MAX_DIMENSION = 1 << 17;
constexpr int PYRAMID_MAX_LEVELS = 18;
constexpr int MIP_BLOCK_WIDTH = 64;
constexpr int MIP_BLOCK_HEIGHT = 16;

typedef struct Texel {
    uint8_t color[3];
} Texel;

typedef struct MipLevel {
    int width, height;
    uint64_t file_offset;
} MipLevel;

typedef struct Pyramid {
    const char* path;
    int level_count; ///< the last level has one texel
    MipLevel levels[PYRAMID_MAX_LEVELS];
} Pyramid;

/// A position in texels of level 0, from the top left corner of the image.
typedef struct TexelPoint {
    float x, y;
} TexelPoint;

/// Returns twice the signed area of a triangle: the cross product (b - a) x (c - a).
static inline float texel_get_doubled_area(TexelPoint a, TexelPoint b, TexelPoint c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

/// Computes the layout without accessing the file. `path` must outlive the result.
Pyramid pyramid_create(const char* path, int width, int height);

/// Returns the width of the blocks that start at column `left`.
static inline int mip_get_block_width(const MipLevel* mip, int left) {
    return MIN(MIP_BLOCK_WIDTH, mip->width - left);
}

/// Returns the height of the blocks that start at row `top`.
static inline int mip_get_block_height(const MipLevel* mip, int top) {
    return MIN(MIP_BLOCK_HEIGHT, mip->height - top);
}

/// Returns the file offset of the block that starts at column `left` and row `top`.
static inline uint64_t mip_get_block_offset(const MipLevel* mip, int left, int top) {
    uint64_t preceding_texel_count = (uint64_t)top * mip->width + (uint64_t)left * mip_get_block_height(mip, top);
    return mip->file_offset + sizeof(Texel) * preceding_texel_count;
}

/// Returns the file offset of the coverage bytes of `row`.
static inline uint64_t mip_get_coverage_offset(const MipLevel* mip, int row) {
    return mip->file_offset + (sizeof(Texel) * mip->height + (uint64_t)row) * mip->width;
}
