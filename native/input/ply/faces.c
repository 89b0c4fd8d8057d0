#include "input/ply/faces.h"

#include "input/parse/face_source.h"
#include "input/ply/record.h"
#include "input/ply/roles.h"

#include <math.h>
#include <stdatomic.h>

typedef struct FaceParser {
    const Ply* ply;
    const PlyElement *faces, *strips;
    FaceSourceDef def;
    ColorScale color_scale; // of the face colors
    atomic_bool has_untextured_faces;
} FaceParser;

// A color channel that the element lacks stays NaN.
static PlyRecord create_record() {
    return (PlyRecord){.values = {[COLUMN_COLOR] = NAN, NAN, NAN, NAN}};
}

static bool detect_face_color_scale(FaceParser* parser, Error* error) {
    const PlyElement* faces = parser->faces;
    ColorRange range = {.color_type = ply_element_get_property_type(faces, COLUMN_COLOR),
                        .alpha_type = ply_element_get_property_type(faces, COLUMN_ALPHA)};
    PlyRecord record = create_record();
    bool can_scale_change = range.color_type != SCALAR_NONE, is_read = true;
    for (size_t block_index = 0; block_index < faces->blocks.count; block_index++) {
        PlyBlock block = faces->blocks.items[block_index];
        for (size_t i = 0; i < block.record_count && can_scale_change && is_read; i++) {
            is_read = ply_read_record(parser->ply, faces, &block.data, &record, error);
            can_scale_change = color_range_add(&range, &record.values[COLUMN_COLOR]);
        }
    }
    ply_record_destroy(&record);
    parser->color_scale = color_range_get_scale(&range);
    return is_read;
}

// Adds entry `list_index` of the record's index list to the current face. `corner` provides the face's color.
static inline bool add_corner(const FaceParser* parser, const PlyRecord* record, size_t list_index, FaceCorner corner,
                              FaceWriter* writer, Error* error) {
    double vertex_index = record->indices.items[list_index];
    uint32_t vertex_count = parser->def.table.vertex_count;
    if (!is_valid_index(vertex_index, vertex_count))
        return PLY_FAIL_IN_BODY(parser->ply, record->begin, error, PLY_INVALID_INDEX_FORMAT, vertex_index,
                                vertex_count);
    corner.vertex_index = (uint32_t)vertex_index;
    if (parser->def.uses_table_vertices) {
        face_writer_add_vertex(writer, corner.vertex_index);
        return true;
    }
    if (record->uvs.count > 0)
        for (size_t i = 0; i < 2; i++)
            corner.uv[i] = (float)record->uvs.items[2 * list_index + i];
    face_writer_add_corner(writer, corner);
    return true;
}

// Material i uses texture i. A negative `texnumber` means no texture, and selects the material after those.
static bool get_material(FaceParser* parser, const PlyRecord* record, uint16_t* material, Error* error) {
    double texture_index = record->values[ROLE_TEXTURE_INDEX];
    size_t texture_count = parser->ply->texture_names.count;
    if (texture_index < 0) {
        if (!parser->has_untextured_faces) // avoids an atomic store for every face
            parser->has_untextured_faces = true;
        *material = (uint16_t)texture_count;
        return true;
    }
    if (!is_valid_index(texture_index, (double)texture_count))
        return PLY_FAIL_IN_BODY(parser->ply, record->begin, error,
                                "a face has texnumber %.10g, but the header has %zu TextureFile comments, numbered "
                                "from 0. Add the missing comment, or export the file again.",
                                texture_index, texture_count);
    *material = (uint16_t)texture_index;
    return true;
}

static bool add_face(FaceParser* parser, const PlyRecord* record, FaceWriter* writer, Error* error) {
    size_t corner_count = record->indices.count;
    if (record->uvs.count > 0 && record->uvs.count != 2 * corner_count)
        return PLY_FAIL_IN_BODY(parser->ply, record->begin, error,
                                "expected %zu texture coordinates for a face with %zu corners, got %zu. " REMEDY_EXPORT,
                                2 * corner_count, corner_count, record->uvs.count);
    uint16_t material = 0;
    if (parser->def.has_materials && !get_material(parser, record, &material, error))
        return false;
    FaceCorner corner = {};
    if (parser->def.corner_attributes & ATTRIBUTE_COLOR)
        for (int i = 0; i < 4; i++)
            corner.color[i] = color_to_byte(record->values[COLUMN_COLOR + i], parser->color_scale.factors[i]);
    for (size_t i = 0; i < corner_count; i++)
        if (!add_corner(parser, record, i, corner, writer, error))
            return false;
    if (!face_writer_end_face(writer, material))
        return PLY_FAIL_IN_BODY(parser->ply, record->begin, error, FACE_TOO_LARGE_FORMAT, corner_count);
    return true;
}

// An index of -1 restarts the strip. Degenerate triangles only connect strips, so they are skipped.
static bool add_strips(const FaceParser* parser, const PlyRecord* record, FaceWriter* writer, Error* error) {
    const double* indices = record->indices.items;
    size_t strip_length = 0;
    for (size_t last = 0; last < record->indices.count; last++) {
        bool is_restart = indices[last] == -1 || indices[last] == UINT32_MAX;
        strip_length = is_restart ? 0 : strip_length + 1;
        if (strip_length < 3 || indices[last] == indices[last - 1] || indices[last] == indices[last - 2] ||
            indices[last - 1] == indices[last - 2])
            continue;
        // Every second triangle swaps its first two corners to preserve the winding.
        size_t list_indices[3] = {last - 1 - strip_length % 2, last - 2 + strip_length % 2, last};
        for (int i = 0; i < 3; i++)
            if (!add_corner(parser, record, list_indices[i], (FaceCorner){.color = {255, 255, 255, 255}}, writer,
                            error))
                return false;
        face_writer_end_face(writer, 0);
    }
    return true;
}

// The blocks of the face element come first, followed by those of the strip element.
static bool parse_block(void* user_data, size_t block_index, FaceWriter* writer, Error* error) {
    FaceParser* parser = user_data;
    size_t face_block_count = parser->faces->blocks.count;
    bool is_face_block = block_index < face_block_count;
    const PlyElement* element = is_face_block ? parser->faces : parser->strips;
    const PlyBlock* block = &element->blocks.items[is_face_block ? block_index : block_index - face_block_count];
    PlyRecord record = create_record();
    StringView remaining = block->data;
    bool is_parsed = true;
    for (size_t i = 0; i < block->record_count && is_parsed; i++) {
        if (!ply_read_record(parser->ply, element, &remaining, &record, error))
            is_parsed = false;
        else if (is_face_block)
            is_parsed = add_face(parser, &record, writer, error);
        else
            is_parsed = add_strips(parser, &record, writer, error);
    }
    ply_record_destroy(&record);
    input_mark_consumed(parser->ply->input, block->data.begin, block->data.end);
    return is_parsed;
}

bool ply_parse_faces(const Ply* ply, const PlyElement* faces, const PlyElement* strips, const VertexTable* table,
                     MeshFile* file, Error* error) {
    FaceParser parser = {.ply = ply, .faces = faces, .strips = strips};
    if (!detect_face_color_scale(&parser, error))
        return false;
    uint32_t corner_attributes = (ply_element_find_property(faces, ROLE_CORNER_UVS) ? ATTRIBUTE_UV : 0) |
                                 (parser.color_scale.factors[0] != 0 ? ATTRIBUTE_COLOR : 0) |
                                 (parser.color_scale.factors[3] != 0 ? ATTRIBUTE_ALPHA : 0);
    parser.def = (FaceSourceDef){.table = *table,
                                 .uses_table_vertices = corner_attributes == 0,
                                 .has_materials = ply_element_find_property(faces, ROLE_TEXTURE_INDEX) != nullptr,
                                 .corner_attributes = corner_attributes,
                                 .block_count = faces->blocks.count + strips->blocks.count,
                                 .parse_block = parse_block,
                                 .user_data = &parser};
    if (!face_source_read(ply->input, &parser.def, file, error))
        return false;
    if (parser.has_untextured_faces)
        name_list_add(&file->material_names, "", 0);
    return true;
}
