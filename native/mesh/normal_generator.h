// Generates normals for a mesh that has none: smooth on curved surfaces, split at hard edges, and exact on flat faces.
#pragma once

#include "mesh/adjacency.h"

/// Scratch memory for one thread.
typedef struct NormalGenerator NormalGenerator;

typedef struct FaceNormal {
    Vec3 normal;  ///< A unit vector, or zero if the triangle has no area.
    float weight; ///< Twice the area of the triangle.
} FaceNormal;

typedef struct CornerNormal {
    int16_t octahedral[2];
} CornerNormal;

/// Converts the cross product of two edges of a triangle.
static inline FaceNormal face_normal_create(Vec3 cross_product) {
    return (FaceNormal){vec3_normalize(cross_product), vec3_length(cross_product)};
}

NormalGenerator* normal_generator_create();
void normal_generator_destroy(NormalGenerator* generator);

/// Returns one normal for each element of `position_indices`, valid until the next call. That index buffer holds
/// position ids, `adjacency` is its adjacency, and `faces` has an element for each of its triangles. A corner's normal
/// is only correct if all triangles around its position are included.
const CornerNormal* normal_generator_compute(NormalGenerator* generator, const IndexArray* position_indices,
                                             const Adjacency* adjacency, const FaceNormal* faces);
