// Virtual texture feedback on the CPU: finds the tiles that a view samples, and the number of pixels that sample each.
//
// This code is a separate wasm module, which only a build with tiles loads. It runs in the core's memory, so it must
// not use static data or the heap.
#pragma once

#include "runtime/streaming/view.h"

/// The side of a tile in texels. js/format/tile-layout.ts has the same value.
constexpr uint32_t TILE_SIZE_TEXELS = 256;

/// The capacity of the hash table `TileFeedback.requests`.
constexpr uint32_t TILE_REQUEST_CAPACITY = 2048;

/// The fields of `TileRequest.key`. The column is in the lowest bits.
constexpr uint32_t TILE_KEY_ROW_SHIFT = 9;
constexpr uint32_t TILE_KEY_LEVEL_SHIFT = 18;
constexpr uint32_t TILE_KEY_COORDINATE_MASK = (1u << TILE_KEY_ROW_SHIFT) - 1;
constexpr uint32_t TILE_KEY_LEVEL_MASK = 31;
constexpr uint32_t TILE_KEY_USED_BIT = 1u << 31;

/// The rectangle of one material's image in the virtual texture, in texels of level 0.
typedef struct TileMap {
    float uv_to_x[3]; ///< a vertex is `uv_to_x[0] * u + uv_to_x[1] * v + uv_to_x[2]` texels right of `left`
    float left;
    float uv_to_y[3]; ///< a vertex is `uv_to_y[0] * u + uv_to_y[1] * v + uv_to_y[2]` texels below `top`
    float top;
    float width, height;  ///< zero for a material without a streamed map
    float coarsest_level; ///< the coarsest mip level that contains the image
    float mean_color;     ///< the integer 0xRRGGBB, which only shaders read
} TileMap;

static_assert(sizeof(TileMap) == sizeof(float[3][4]), "shaders read a TileMap as three RGBA float texels");

typedef struct TileRequest {
    uint32_t key; ///< the tile's level, row and column, and `TILE_KEY_USED_BIT`; zero in an empty slot
    float pixel_count;
} TileRequest;

typedef struct TileFeedback {
    TileRequest requests[TILE_REQUEST_CAPACITY]; ///< the output, in no particular order
    TileMap maps[];                              ///< the input, with one entry for each material
} TileFeedback;

static inline uint32_t tile_key_pack(uint32_t level, uint32_t row, uint32_t column) {
    return TILE_KEY_USED_BIT | level << TILE_KEY_LEVEL_SHIFT | row << TILE_KEY_ROW_SHIFT | column;
}

/// Replaces `feedback->requests` with the requests of one slice of the view's cut, which starts at `first_quad_index`.
/// Returns the first quad of the next slice, or zero after the last slice.
///
/// `magnification` is zero for an ordinary view. A positive value is for an orthographic view that represents many
/// instances: its image is scaled by that factor, and every triangle is treated as facing the camera.
uint32_t feedback_measure_slice(TileFeedback* feedback, const View* view, uint32_t first_quad_index,
                                float magnification);

/// Returns a hash of the view's camera and cut. The requests can change only if it does.
uint32_t feedback_get_version(const View* view);
