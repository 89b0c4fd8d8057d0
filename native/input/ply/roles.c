#include "input/ply/roles.h"

// The space-separated property names that are accepted for each role.
static const char* const PROPERTY_NAMES[ROLE_NONE] = {
    [COLUMN_POSITION] = "x",
    "y",
    "z",
    [COLUMN_NORMAL] = "nx normal_x",
    "ny normal_y",
    "nz normal_z",
    [COLUMN_UV] = "s u texture_u texture_s",
    "t v texture_v texture_t",
    [COLUMN_COLOR] = "red r diffuse_red",
    "green g diffuse_green",
    "blue b diffuse_blue",
    [COLUMN_ALPHA] = "alpha a diffuse_alpha",
    [ROLE_INDICES] = "vertex_indices vertex_index",
    [ROLE_CORNER_UVS] = "texcoord texcoords uv",
    [ROLE_TEXTURE_INDEX] = "texnumber",
};

const PlyProperty* ply_element_find_property(const PlyElement* element, int role) {
    for (size_t i = 0; i < element->properties.count; i++)
        if (element->properties.items[i].role == role)
            return &element->properties.items[i];
    return nullptr;
}

ScalarType ply_element_get_property_type(const PlyElement* element, int role) {
    const PlyProperty* property = ply_element_find_property(element, role);
    return property ? property->type : SCALAR_NONE;
}

// Returns the first property that has a name for `role` and is a list exactly if the role requires one, or null.
static PlyProperty* find_candidate(PlyElement* element, int role) {
    bool requires_list = role == ROLE_INDICES || role == ROLE_CORNER_UVS;
    for (size_t i = 0; i < element->properties.count; i++) {
        PlyProperty* property = &element->properties.items[i];
        if (text_is_any_keyword(property->name, PROPERTY_NAMES[role]) &&
            ply_property_is_list(property) == requires_list)
            return property;
    }
    return nullptr;
}

// Assigns `role_count` consecutive roles, at most three, if the element has a property for each of them.
static bool try_assign_roles(PlyElement* element, int first_role, int role_count) {
    PlyProperty* properties[3];
    for (int i = 0; i < role_count; i++) {
        properties[i] = find_candidate(element, first_role + i);
        if (!properties[i])
            return false;
    }
    for (int i = 0; i < role_count; i++)
        properties[i]->role = first_role + i;
    return true;
}

static bool try_assign_color(PlyElement* element) {
    if (!try_assign_roles(element, COLUMN_COLOR, 3))
        return false;
    try_assign_roles(element, COLUMN_ALPHA, 1);
    // A color that is declared as `char` is read as unsigned, so that the byte 200 does not become -56.
    for (size_t i = 0; i < element->properties.count; i++) {
        PlyProperty* property = &element->properties.items[i];
        if (property->role >= COLUMN_COLOR && property->role <= COLUMN_ALPHA && property->type == SCALAR_INT8)
            property->type = SCALAR_UINT8;
    }
    return true;
}

static bool fail_missing_property(const Ply* ply, const PlyElement* element, const char* description, Error* error) {
    return input_fail_at_line(ply->input, element->name.begin, error, "the element \"%s\" lacks %s. " REMEDY_EXPORT,
                              text_to_printable(element->name).string, description);
}

void ply_list_unused_data(const Ply* ply, MeshFile* file) {
    for (size_t element_index = 0; element_index < ply->elements.count; element_index++) {
        const PlyElement* element = &ply->elements.items[element_index];
        PrintableText element_name = text_to_printable(element->name);
        if (element->kind == ELEMENT_OTHER) {
            if (element->record_count > 0)
                mesh_file_add_ignored_feature(file, "the element \"%s\"", element_name.string);
            continue;
        }
        for (size_t i = 0; i < element->properties.count; i++)
            if (element->properties.items[i].role == ROLE_NONE)
                mesh_file_add_ignored_feature(file, "the %s property \"%s\"", element_name.string,
                                              text_to_printable(element->properties.items[i].name).string);
        if (ply->has_extra_values[element->kind])
            mesh_file_add_ignored_feature(file, "values on %s lines that the header does not declare",
                                          element_name.string);
    }
}

// Assigns `kind` to the first nonempty element that has one of `names`, and returns it, or null.
static PlyElement* assign_element_kind(Ply* ply, const char* names, PlyElementKind kind) {
    for (size_t i = 0; i < ply->elements.count; i++) {
        PlyElement* element = &ply->elements.items[i];
        if (element->record_count > 0 && text_is_any_keyword(element->name, names)) {
            element->kind = kind;
            return element;
        }
    }
    return nullptr;
}

// Keeps the first `usable_count` textures. One material index is reserved for faces without a texture.
static bool remove_unused_textures(Ply* ply, size_t usable_count, MeshFile* file, Error* error) {
    StringViews* names = &ply->texture_names;
    for (size_t i = usable_count; i < names->count; i++)
        mesh_file_add_ignored_feature(file, "the texture \"%s\", which no face uses",
                                      text_to_printable(names->items[i]).string);
    names->count = MIN(names->count, usable_count);
    if (names->count >= MAX_MATERIALS)
        return input_fail_at_line(ply->input, names->items[MAX_MATERIALS - 1].begin, error,
                                  "the file has %zu textures, but the limit is %d. Merge some of them.", names->count,
                                  (int)MAX_MATERIALS - 1);
    return true;
}

bool ply_assign_roles(Ply* ply, MeshFile* file, Error* error) {
    PlyElement* vertices = assign_element_kind(ply, "vertex vertices", ELEMENT_VERTEX);
    PlyElement* faces = assign_element_kind(ply, "face faces polygon", ELEMENT_FACE);
    PlyElement* strips = assign_element_kind(ply, "tristrips", ELEMENT_STRIPS);
    if (!faces && !strips)
        return input_fail_no_faces(ply->input, vertices ? vertices->record_count : 0, error);
    if (!vertices)
        return set_error(error, "%s has faces but no vertices. " REMEDY_EXPORT, ply->input->path);
    if (!try_assign_roles(vertices, COLUMN_POSITION, 3))
        return fail_missing_property(ply, vertices, "the property x, y or z", error);
    if (faces && !try_assign_roles(faces, ROLE_INDICES, 1))
        return fail_missing_property(ply, faces, "the list vertex_indices", error);
    if (strips && !try_assign_roles(strips, ROLE_INDICES, 1))
        return fail_missing_property(ply, strips, "the list vertex_indices", error);

    try_assign_roles(vertices, COLUMN_NORMAL, 3);
    try_assign_color(vertices);
    if (faces)
        try_assign_color(faces);
    // Corner UVs take precedence over vertex UVs.
    bool has_uvs = faces && try_assign_roles(faces, ROLE_CORNER_UVS, 1);
    if (!has_uvs)
        has_uvs = try_assign_roles(vertices, COLUMN_UV, 2);
    size_t usable_texture_count = has_uvs ? 1 : 0;
    if (has_uvs && faces && ply->texture_names.count > 0 && try_assign_roles(faces, ROLE_TEXTURE_INDEX, 1))
        usable_texture_count = ply->texture_names.count;
    return remove_unused_textures(ply, usable_texture_count, file, error);
}
