#include "inspect/triangle_defects.h"

#include "format/octahedral.h"

// A triangle is folded if the mean cosine between its normal and its neighbors' is below this value. For comparison,
// that of a regular tetrahedron is -1/3.
constexpr float FOLD_COSINE = -0.5f;

// Returns the unit normal of a triangle. The cross product is exact, so the result is zero only if the area is zero.
static Vec3 get_face_normal(const Page* page, const uint16_t* corners) {
    int64_t edge_vectors[2][3];
    for (int k = 0; k < 2; k++)
        for (int axis = 0; axis < 3; axis++)
            edge_vectors[k][axis] =
                page->vertices[corners[k + 1]].position[axis] - page->vertices[corners[0]].position[axis];
    const int64_t *a = edge_vectors[0], *b = edge_vectors[1];
    return vec3_normalize((Vec3){(float)(a[1] * b[2] - a[2] * b[1]), (float)(a[2] * b[0] - a[0] * b[2]),
                                 (float)(a[0] * b[1] - a[1] * b[0])});
}

void defect_counter_add_page(DefectCounter* defect_counter, const Page* page, const PageEdges* edges,
                             TriangleDefects* defects) {
    ARRAY_RESIZE(defect_counter->face_normals, page->triangle_count);
    ARRAY_RESIZE(defect_counter->vertex_normals, page->vertex_count);
    Vec3* face_normals = defect_counter->face_normals.items;
    Vec3* vertex_normals = defect_counter->vertex_normals.items;
    for (uint32_t v = 0; v < page->vertex_count; v++)
        vertex_normals[v] = octahedral_decode(page->vertices[v].normal);
    for (size_t t = 0; t < page->triangle_count; t++)
        face_normals[t] = get_face_normal(page, page->indices + t * 3);
    for (size_t t = 0; t < page->triangle_count; t++) {
        bool is_inverted = false;
        float fold_excess = 0;
        for (size_t edge = t * 3; edge < t * 3 + 3; edge++) {
            uint32_t opposite = edges->opposites.items[edge];
            is_inverted |= vec3_dot(vertex_normals[page->indices[edge]], face_normals[t]) < 0;
            fold_excess +=
                opposite == NO_OPPOSITE ? 0 : FOLD_COSINE - vec3_dot(face_normals[opposite / 3], face_normals[t]);
        }
        defects->degenerate_count += vec3_dot(face_normals[t], face_normals[t]) == 0;
        defects->inverted_count += is_inverted;
        defects->folded_count += fold_excess > 0;
    }
}

void defect_counter_destroy(DefectCounter* defect_counter) {
    free(defect_counter->face_normals.items);
    free(defect_counter->vertex_normals.items);
}
