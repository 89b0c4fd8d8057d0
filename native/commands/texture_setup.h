// Obtains from the CLI the color maps that a command may stream or bake, and the materials that use them.
//
// A build with maps makes two more callbacks: "decodeMaps" returns once the finest level of every map is in its file,
// and "encodeTiles" tells the CLI that the files have their mip levels, and where they are.
#pragma once

#include "commands/request.h"
#include "texture/textures.h"

/// All zeroes is a setup without maps. It must not move once it is open.
typedef struct TextureSetup {
    Textures textures;
    Request response; ///< It owns the paths of the maps.
} TextureSetup;

/// Invokes the callback "prepareTextures", and reads the maps and materials of its response. The caller then reads any
/// fields of its own, and calls `request_finish` on `setup->response`. Call `texture_setup_destroy` whether or not this
/// succeeds.
bool texture_setup_open(TextureSetup* setup, uint32_t source_material_count, Error* error);

void texture_setup_destroy(TextureSetup* setup);
