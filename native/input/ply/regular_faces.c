#include "input/ply/regular_faces.h"

#include "input/parse/triangulate.h"
#include "input/ply/record.h"
#include "input/ply/roles.h"

typedef struct RegularFaces {
    Input* input; // must be first: see `MeshReader`
    VertexTable table;
    Column indices; // the first index of each face
    ByteOrder byte_order;
} RegularFaces;

static void read_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const RegularFaces* faces = user_data;
    vertex_table_read_vertices(&faces->table, first, count, vertices);
}

static const char* get_face_data(const RegularFaces* faces, size_t face_index) {
    return faces->indices.data + face_index * faces->indices.stride_bytes;
}

static bool read_face(const RegularFaces* faces, size_t face_index, int corner_count, uint32_t* indices, Error* error) {
    const char* cursor = get_face_data(faces, face_index);
    for (int i = 0; i < corner_count; i++) {
        double index = scalar_load(cursor, faces->indices.type, faces->byte_order);
        if (!is_valid_index(index, faces->table.vertex_count)) {
            input_fail_at_byte(faces->input, cursor, error, PLY_INVALID_INDEX_FORMAT, index, faces->table.vertex_count);
            return false;
        }
        indices[i] = (uint32_t)index;
        cursor += scalar_get_bytes(faces->indices.type);
    }
    return true;
}

// Copies triangles with 32-bit integer indices, and returns whether all of the indices are in range.
static bool copy_triangles(const RegularFaces* faces, size_t first, size_t count, uint32_t* indices) {
    Column column = faces->indices;
    for (size_t i = 0; i < count; i++)
        memcpy(&indices[3 * i], column.data + (first + i) * column.stride_bytes, 3 * sizeof *indices);
    if (faces->byte_order == BYTE_ORDER_BIG)
        for (size_t i = 0; i < 3 * count; i++)
            indices[i] = __builtin_bswap32(indices[i]);
    uint32_t index_limit = faces->table.vertex_count;
    if (column.type == SCALAR_INT32) // rejects negative indices
        index_limit = MIN(index_limit, (uint32_t)INT32_MAX);
    uint32_t has_invalid_index = 0; // an integer, so that the loop is vectorized
    for (size_t i = 0; i < 3 * count; i++)
        has_invalid_index |= indices[i] >= index_limit;
    return !has_invalid_index;
}

static bool read_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error) {
    const RegularFaces* faces = user_data;
    bool has_32_bit_indices = faces->indices.type == SCALAR_INT32 || faces->indices.type == SCALAR_UINT32;
    // The slow path also locates and reports an invalid index that the fast path has detected.
    if (!has_32_bit_indices || !copy_triangles(faces, first, count, indices))
        for (size_t i = 0; i < count; i++)
            if (!read_face(faces, first + i, 3, &indices[3 * i], error))
                return false;
    input_mark_consumed(faces->input, get_face_data(faces, first), get_face_data(faces, (size_t)first + count));
    return true;
}

// Quad i provides triangles 2i and 2i + 1, so a range may start or end in the middle of a quad.
static bool read_quad_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error) {
    const RegularFaces* faces = user_data;
    size_t end = (size_t)first + count;
    for (size_t triangle = first; triangle < end;) {
        uint32_t quad[4], triangle_corners[6];
        double positions[4][3];
        if (!read_face(faces, triangle / 2, 4, quad, error))
            return false;
        for (int i = 0; i < 4; i++)
            vertex_table_get_position(&faces->table, quad[i], positions[i]);
        triangulate_polygon((const double (*)[3])positions, 4, triangle_corners);
        for (size_t half = triangle % 2; half < 2 && triangle < end; half++, triangle++)
            for (int i = 0; i < 3; i++)
                *indices++ = quad[triangle_corners[3 * half + i]];
    }
    input_mark_consumed(faces->input, get_face_data(faces, first / 2), get_face_data(faces, end / 2));
    return true;
}

// Returns the length of the index list in the element's first record.
static double get_corner_count(const Ply* ply, const PlyElement* element) {
    const PlyProperty* list = ply_element_find_property(element, ROLE_INDICES);
    return scalar_load(element->blocks.items[0].data.begin + list->offset, list->count_type, ply_get_byte_order(ply));
}

bool ply_has_regular_faces(const Ply* ply, const PlyElement* element) {
    if (element->kind != ELEMENT_FACE || element->stride_bytes == 0)
        return false;
    for (size_t i = 0; i < element->properties.count; i++)
        if (element->properties.items[i].role != ROLE_INDICES && element->properties.items[i].role != ROLE_NONE)
            return false;
    double corner_count = get_corner_count(ply, element);
    return corner_count == 3 || corner_count == 4;
}

bool ply_read_regular_faces(const Ply* ply, const PlyElement* element, const VertexTable* table, MeshFile* file,
                            Error* error) {
    const PlyProperty* list = ply_element_find_property(element, ROLE_INDICES);
    const char* first_index = element->blocks.items[0].data.begin + list->offset + scalar_get_bytes(list->count_type);
    RegularFaces* faces = INPUT_ALLOCATE(ply->input, RegularFaces, 1);
    *faces = (RegularFaces){.input = ply->input,
                            .table = *table,
                            .indices = {first_index, element->stride_bytes, list->type},
                            .byte_order = ply_get_byte_order(ply)};
    bool has_quads = get_corner_count(ply, element) == 4;
    size_t triangle_count = element->record_count * (has_quads ? 2 : 1);
    file->source = (MeshSource){.vertex_count = table->vertex_count,
                                .triangle_count = (uint32_t)triangle_count,
                                .attributes = vertex_table_get_attributes(table),
                                .user_data = faces,
                                .read_vertices = read_vertices,
                                .read_triangles = has_quads ? read_quad_triangles : read_triangles};
    return input_check_count(ply->input, triangle_count, "triangles", error);
}
