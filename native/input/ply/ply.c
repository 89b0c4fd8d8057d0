#include "input/ply/ply.h"

#include "input/parse/mesh_selection.h"
#include "input/ply/colors.h"
#include "input/ply/faces.h"
#include "input/ply/layout.h"
#include "input/ply/regular_faces.h"
#include "input/ply/roles.h"
#include "input/ply/vertices.h"

// Returns an empty element if the file has none of this kind.
static const PlyElement* get_element(const Ply* ply, PlyElementKind kind) {
    static const PlyElement EMPTY_ELEMENT = {};
    for (size_t i = 0; i < ply->elements.count; i++)
        if (ply->elements.items[i].kind == kind)
            return &ply->elements.items[i];
    return &EMPTY_ELEMENT;
}

static bool read_body(const Ply* ply, MeshFile* file, Error* error) {
    const PlyElement* vertices = get_element(ply, ELEMENT_VERTEX);
    const PlyElement* faces = get_element(ply, ELEMENT_FACE);
    VertexTable table;
    if (!ply_read_vertices(ply, vertices, &table, error) || !ply_select_colors(ply, vertices, faces, &table, error))
        return false;
    for (size_t i = 0; i < ply->texture_names.count; i++) {
        StringView name = ply->texture_names.items[i];
        name_list_add(&file->material_names, name.begin, text_get_length(name));
    }
    const PlyElement* strips = get_element(ply, ELEMENT_STRIPS);
    if (strips->record_count == 0 && ply_has_regular_faces(ply, faces))
        return ply_read_regular_faces(ply, faces, &table, file, error);
    return ply_parse_faces(ply, faces, strips, &table, file, error);
}

bool ply_read(Input* input, MeshFile* file, Error* error) {
    Ply ply;
    bool is_read = ply_read_header(input, &ply, error) && mesh_selection_check_single(input, error) &&
                   ply_assign_roles(&ply, file, error) && ply_locate_records(&ply, file, error) &&
                   read_body(&ply, file, error);
    if (is_read)
        ply_list_unused_data(&ply, file);
    ply_destroy(&ply);
    return is_read;
}
