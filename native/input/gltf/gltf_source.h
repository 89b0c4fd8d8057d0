// Presents the triangles of a glTF scene as one `MeshSource`. The CLI parses the JSON and describes the primitives, and
// this module reads their geometry from the buffers.
#pragma once

#include "base/memory.h"
#include "input/gltf/deformation.h"
#include "input/mesh_source.h"

/// The values of glTF's primitive `mode`.
typedef enum GltfTopology {
    TOPOLOGY_TRIANGLES = 4,
    TOPOLOGY_STRIP = 5,
    TOPOLOGY_FAN = 6,
} GltfTopology;

/// Consecutive elements of one of the arrays of `GltfDeformations`.
typedef struct GltfRange {
    uint32_t first, count;
} GltfRange;

/// One instance of a primitive, with the world transform of its node.
typedef struct GltfPrimitive {
    uint32_t mesh_index, primitive_index; ///< the indices in the JSON, for error messages
    GltfTopology topology;
    uint16_t material;
    bool has_uv_dequantization; ///< whether a UV is `uv_scale * stored value + uv_offset`
    GltfAccessor positions, normals, uvs, colors, indices;
    GltfRange morph_targets;
    GltfRange joints, influence_sets; ///< the primitive is skinned if neither is empty
    /// Column-major: the three basis vectors, then the translation. For a skinned primitive it sets only the winding.
    double transform[4][3];
    double uv_scale[2], uv_offset[2];
} GltfPrimitive;

/// The data that the instances of morphed and skinned primitives share.
typedef struct GltfDeformations {
    ARRAY(GltfMorphTarget) morph_targets;
    ARRAY(GltfInfluenceSet) influence_sets;
    ARRAY(GltfJoint) joints;
} GltfDeformations;

void gltf_deformations_destroy(GltfDeformations* deformations);

typedef struct GltfScene {
    const char* path;                ///< for error messages; it must outlive the source
    const char* const* buffer_paths; ///< the file that contains each buffer
    size_t buffer_count;
    const GltfPrimitive* primitives;
    size_t primitive_count;
    GltfDeformations deformations; ///< it must contain every range of the primitives; the source copies it
} GltfScene;

/// Maps the buffers and checks the bounds of every accessor. On failure, `source` does not have to be closed.
bool gltf_source_open(const GltfScene* scene, MeshSource* source, Error* error);
