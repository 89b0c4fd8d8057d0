// The structs and constants of the tiles module that TypeScript uses.
#include "bindings/layout.h"
#include "texture_feedback/feedback.h"

void layout_print_tiles() {
    PRINT_STRUCT(TileMap);
    PRINT_ARRAY_FIELD(TileMap, uv_to_x);
    PRINT_FIELD(TileMap, left);
    PRINT_ARRAY_FIELD(TileMap, uv_to_y);
    PRINT_FIELD(TileMap, top);
    PRINT_FIELD(TileMap, width);
    PRINT_FIELD(TileMap, height);
    PRINT_FIELD(TileMap, coarsest_level);
    PRINT_FIELD(TileMap, mean_color);

    PRINT_STRUCT(TileRequest);
    PRINT_FIELD(TileRequest, key);
    PRINT_FIELD(TileRequest, pixel_count);
    PRINT_CONSTANT(TILE_KEY_ROW_SHIFT);
    PRINT_CONSTANT(TILE_KEY_LEVEL_SHIFT);
    PRINT_CONSTANT(TILE_KEY_COORDINATE_MASK);
    PRINT_CONSTANT(TILE_KEY_LEVEL_MASK);

    PRINT_STRUCT(TileFeedback);
    PRINT_ARRAY_FIELD(TileFeedback, requests);
    PRINT_ARRAY_FIELD(TileFeedback, maps);
    PRINT_CONSTANT(TILE_REQUEST_CAPACITY);
}
