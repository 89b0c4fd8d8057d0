#include "commands/texture_setup.h"

#include "commands/reply.h"

static bool wait_for_decoded_maps([[maybe_unused]] void* user_data, const Textures* textures, Error* error) {
    Reply callback = reply_create_callback("decodeMaps");
    reply_begin_array(&callback, "maps");
    for (size_t i = 0; i < textures->map_count; i++) {
        reply_begin_object(&callback, ARRAY_ELEMENT);
        reply_add_bool(&callback, "isRepeating", textures->maps[i].is_repeating);
        reply_end_object(&callback);
    }
    reply_end_array(&callback);
    return reply_invoke_callback(&callback, nullptr, error);
}

static void add_pyramid_layout(Reply* reply, const Pyramid* pyramid) {
    reply_begin_object(reply, ARRAY_ELEMENT);
    reply_add_uint(reply, "blockWidth", MIP_BLOCK_WIDTH);
    reply_add_uint(reply, "blockHeight", MIP_BLOCK_HEIGHT);
    reply_begin_array(reply, "levels");
    for (int level = 0; level < pyramid->level_count; level++) {
        const MipLevel* mip = &pyramid->levels[level];
        reply_begin_object(reply, ARRAY_ELEMENT);
        reply_add_uint(reply, "width", (uint64_t)mip->width);
        reply_add_uint(reply, "height", (uint64_t)mip->height);
        reply_add_uint(reply, "colorOffset", mip->file_offset);
        reply_add_uint(reply, "coverageOffset", mip_get_coverage_offset(mip, 0));
        reply_end_object(reply);
    }
    reply_end_array(reply);
    reply_end_object(reply);
}

static bool start_tile_encoding(void* user_data, Error* error) {
    const Textures* textures = user_data;
    Reply callback = reply_create_callback("encodeTiles");
    reply_begin_array(&callback, "pyramids");
    for (size_t i = 0; i < textures->map_count; i++)
        add_pyramid_layout(&callback, &textures->maps[i].pyramid);
    reply_end_array(&callback);
    return reply_invoke_callback(&callback, nullptr, error);
}

/// Reads an index into a list of `count` items, or returns `no_index` if the field is missing.
static uint16_t read_optional_index(FieldGroup fields, const char* name, size_t count, uint16_t no_index) {
    if (!request_has_field(fields, name))
        return no_index;
    if (count == 0) {
        request_reject_field(fields, name, "no index into an empty list");
        return no_index;
    }
    return (uint16_t)request_read_uint(fields, name, 0, count - 1);
}

static MaterialBakeInfo read_material(FieldGroup fields, const Textures* textures) {
    MaterialBakeInfo material = {};
    material.map_index = read_optional_index(fields, "mapIndex", textures->map_count, NO_MAP);
    material.baked_material = read_optional_index(fields, "bakedMaterialIndex", textures->material_count, NOT_BAKED);
    material.ignores_vertex_colors = request_read_flag(fields, "ignoresVertexColors");
    size_t coefficient_count = sizeof material.uv_transform / sizeof *material.uv_transform;
    request_read_doubles(fields, "uvTransform", coefficient_count, material.uv_transform);
    return material;
}

static void read_maps(FieldGroup fields, Textures* textures) {
    textures->map_count = request_count_items(fields, "maps", 0, MAX_MATERIALS);
    textures->maps = ALLOCATE_ZEROED(ColorMap, textures->map_count);
    FieldGroup map = {};
    for (size_t i = 0; request_read_next_item(fields, "maps", &map); i++) {
        // The lod command has no path here, because it unpacks each map on demand to a file of its own.
        const char* path = request_has_field(map, "path") ? request_read_string(map, "path") : "";
        int width = (int)request_read_uint(map, "width", 1, PYRAMID_MAX_DIMENSION);
        int height = (int)request_read_uint(map, "height", 1, PYRAMID_MAX_DIMENSION);
        textures->maps[i].pyramid = pyramid_create(path, width, height);
        textures->maps[i].coverage = coverage_create(width, height);
    }
}

static void read_materials(FieldGroup fields, uint32_t source_material_count, Textures* textures) {
    size_t min_count = textures->map_count > 0 ? source_material_count : 0;
    textures->material_count = request_count_items(fields, "materials", min_count, MAX_MATERIALS);
    textures->materials = ALLOCATE(MaterialBakeInfo, textures->material_count);
    FieldGroup material = {};
    for (size_t i = 0; request_read_next_item(fields, "materials", &material); i++)
        textures->materials[i] = read_material(material, textures);
}

bool texture_setup_open(TextureSetup* setup, uint32_t source_material_count, Error* error) {
    Textures* textures = &setup->textures;
    *textures = (Textures){
        .wait_for_texels = wait_for_decoded_maps, .notify_mipmaps_ready = start_tile_encoding, .user_data = textures};
    Reply callback = reply_create_callback("prepareTextures");
    if (!reply_invoke_callback(&callback, &setup->response, error))
        return false;
    FieldGroup fields = request_get_root(&setup->response);
    read_maps(fields, textures);
    read_materials(fields, source_material_count, textures);
    return request_check(&setup->response, error);
}

void texture_setup_destroy(TextureSetup* setup) {
    textures_destroy(&setup->textures);
    request_destroy(&setup->response);
}
