// Evaluates morph targets and linear blend skinning for one vertex, as in sections 3.7.2.2 and 3.7.3 of glTF 2.0.
#pragma once

#include "input/gltf/accessor.h"

/// The attributes of one vertex before any transform. The color is linear RGBA.
typedef struct GltfVertex {
    double position[3], normal[3], uv[2], color[4];
} GltfVertex;

/// Per-vertex displacements, and the weight by which they are multiplied. Any accessor may be absent.
typedef struct GltfMorphTarget {
    double weight;
    GltfAccessor positions, normals, uvs, colors;
} GltfMorphTarget;

constexpr uint8_t INFLUENCES_PER_SET = 4;

/// The attributes `JOINTS_n` and `WEIGHTS_n`.
typedef struct GltfInfluenceSet {
    GltfAccessor joints, weights;
} GltfInfluenceSet;

typedef struct GltfJoint {
    /// The joint's world transform times its inverse bind matrix: the three basis vectors, then the translation.
    double transform[4][3];
} GltfJoint;

/// The skin of one primitive. It has at least one joint and one influence set.
typedef struct GltfSkin {
    const GltfJoint* joints;
    uint32_t joint_count;
    const GltfInfluenceSet* influence_sets;
    uint32_t influence_set_count;
} GltfSkin;

/// Adds the target's weighted displacements to `vertex`.
void morph_target_apply(const GltfMorphTarget* target, const MappedFile* buffers, uint32_t vertex_index,
                        GltfVertex* vertex);

/// Returns the largest joint index that has a nonzero weight at any of the first `vertex_count` vertices.
uint32_t skin_find_max_joint_index(const GltfSkin* skin, const MappedFile* buffers, uint32_t vertex_count);

/// Computes the weighted mean of a vertex's joint transforms. If the weights sum to zero, the result is the transform
/// of the vertex's first joint, as in three.js.
void skin_blend_transforms(const GltfSkin* skin, const MappedFile* buffers, uint32_t vertex_index,
                           double transform[4][3]);
