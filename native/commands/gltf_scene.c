#include "commands/gltf_scene.h"

#include "commands/reply.h"
#include "input/gltf/gltf_source.h"

constexpr uint8_t MAX_COMPONENT_COUNT = 4;

typedef ARRAY(GltfPrimitive) PrimitiveList;

typedef struct SceneContents {
    PrimitiveList primitives;
    GltfDeformations deformations;
    ARRAY(GltfRange) skins; ///< The joints of each skin.
} SceneContents;

/// Returns an accessor with no elements if the primitive does not have the group `name`.
static GltfAccessor read_accessor(FieldGroup primitive, const char* name) {
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): an accessor without elements has no type.
    GltfAccessor accessor = {};
    if (!request_has_field(primitive, name))
        return accessor;
    FieldGroup fields = request_read_group(primitive, name);
    accessor.count = (uint32_t)request_read_uint(fields, "count", 1, UINT32_MAX);
    accessor.buffer_index = (uint32_t)request_read_uint(fields, "bufferIndex", 0, UINT32_MAX);
    accessor.byte_offset = request_read_uint(fields, "byteOffset", 0, UINT64_MAX);
    accessor.byte_stride = (uint32_t)request_read_uint(fields, "byteStride", 0, UINT32_MAX);
    accessor.component_type =
        (GltfComponentType)request_read_uint(fields, "componentType", COMPONENT_INT8, COMPONENT_FLOAT);
    accessor.component_count = (uint8_t)request_read_uint(fields, "componentCount", 1, MAX_COMPONENT_COUNT);
    accessor.is_normalized = request_read_flag(fields, "isNormalized");
    return accessor;
}

static void read_transform(FieldGroup fields, double transform[4][3]) {
    double elements[4 * 3];
    request_read_doubles(fields, "transform", sizeof elements / sizeof *elements, elements);
    memcpy(transform, elements, sizeof elements);
}

static GltfRange read_joints(FieldGroup skin, GltfDeformations* deformations) {
    GltfRange range = {.first = (uint32_t)deformations->joints.count};
    for (FieldGroup fields = {}; request_read_next_item(skin, "joints", &fields); range.count++) {
        GltfJoint joint;
        read_transform(fields, joint.transform);
        ARRAY_PUSH(deformations->joints, joint);
    }
    return range;
}

static GltfRange read_morph_targets(FieldGroup primitive, GltfDeformations* deformations) {
    GltfRange range = {.first = (uint32_t)deformations->morph_targets.count};
    for (FieldGroup fields = {}; request_read_next_item(primitive, "morphTargets", &fields); range.count++) {
        GltfMorphTarget target = {.weight = request_read_double(fields, "weight"),
                                  .positions = read_accessor(fields, "positions"),
                                  .normals = read_accessor(fields, "normals"),
                                  .uvs = read_accessor(fields, "uvs"),
                                  .colors = read_accessor(fields, "colors")};
        ARRAY_PUSH(deformations->morph_targets, target);
    }
    return range;
}

static GltfRange read_influence_sets(FieldGroup primitive, GltfDeformations* deformations) {
    GltfRange range = {.first = (uint32_t)deformations->influence_sets.count};
    for (FieldGroup fields = {}; request_read_next_item(primitive, "influenceSets", &fields); range.count++) {
        GltfInfluenceSet set = {.joints = read_accessor(fields, "joints"), .weights = read_accessor(fields, "weights")};
        ARRAY_PUSH(deformations->influence_sets, set);
    }
    return range;
}

static GltfPrimitive read_primitive(FieldGroup fields, uint32_t mesh_index, GltfDeformations* deformations) {
    GltfTopology topology = (GltfTopology)request_read_uint(fields, "topology", TOPOLOGY_TRIANGLES, TOPOLOGY_FAN);
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the accessors are assigned below.
    GltfPrimitive primitive = {.mesh_index = mesh_index, .topology = topology};
    primitive.primitive_index = (uint32_t)request_read_uint(fields, "primitiveIndex", 0, UINT32_MAX);
    primitive.material = (uint16_t)request_read_uint(fields, "materialIndex", 0, MAX_MATERIALS - 1);
    primitive.positions = read_accessor(fields, "positions");
    primitive.normals = read_accessor(fields, "normals");
    primitive.uvs = read_accessor(fields, "uvs");
    primitive.colors = read_accessor(fields, "colors");
    primitive.indices = read_accessor(fields, "indices");
    primitive.morph_targets = read_morph_targets(fields, deformations);
    primitive.influence_sets = read_influence_sets(fields, deformations);
    primitive.has_uv_dequantization = request_has_field(fields, "uvDequantization");
    if (primitive.has_uv_dequantization) {
        FieldGroup dequantization = request_read_group(fields, "uvDequantization");
        request_read_doubles(dequantization, "scale", 2, primitive.uv_scale);
        request_read_doubles(dequantization, "offset", 2, primitive.uv_offset);
    }
    return primitive;
}

/// Appends a copy of the mesh's primitives to `contents` for each of its instances.
static void read_mesh(FieldGroup fields, SceneContents* contents) {
    uint32_t mesh_index = (uint32_t)request_read_uint(fields, "meshIndex", 0, UINT32_MAX);
    GltfRange joints = {};
    if (contents->skins.count > 0 && request_has_field(fields, "skinIndex"))
        joints = contents->skins.items[request_read_uint(fields, "skinIndex", 0, contents->skins.count - 1)];
    PrimitiveList primitives = {};
    for (FieldGroup primitive = {}; request_read_next_item(fields, "primitives", &primitive);)
        ARRAY_PUSH(primitives, read_primitive(primitive, mesh_index, &contents->deformations));
    for (FieldGroup instance = {}; request_read_next_item(fields, "instances", &instance);) {
        double transform[4][3];
        read_transform(instance, transform);
        for (size_t i = 0; i < primitives.count; i++) {
            primitives.items[i].joints = joints;
            memcpy(primitives.items[i].transform, transform, sizeof transform);
            ARRAY_PUSH(contents->primitives, primitives.items[i]);
        }
    }
    free(primitives.items);
}

static bool open_scene(Request* response, const char* path, MeshSource* source, Error* error) {
    FieldGroup fields = request_get_root(response);
    ARRAY(const char*) buffer_paths = {};
    for (FieldGroup buffer = {}; request_read_next_item(fields, "buffers", &buffer);)
        ARRAY_PUSH(buffer_paths, request_read_string(buffer, "path"));
    SceneContents contents = {};
    for (FieldGroup skin = {}; request_read_next_item(fields, "skins", &skin);)
        ARRAY_PUSH(contents.skins, read_joints(skin, &contents.deformations));
    for (FieldGroup mesh = {}; request_read_next_item(fields, "meshes", &mesh);)
        read_mesh(mesh, &contents);

    GltfScene scene = {.path = path,
                       .buffer_paths = buffer_paths.items,
                       .buffer_count = buffer_paths.count,
                       .primitives = contents.primitives.items,
                       .primitive_count = contents.primitives.count,
                       .deformations = contents.deformations};
    bool succeeded = request_finish(response, error) && gltf_source_open(&scene, source, error);
    free((void*)buffer_paths.items);
    free(contents.primitives.items);
    free(contents.skins.items);
    gltf_deformations_destroy(&contents.deformations);
    return succeeded;
}

bool gltf_scene_open(size_t input_index, const char* path, MeshSource* source, Error* error) {
    Reply callback = reply_create_callback("getGltfScene");
    reply_add_uint(&callback, "inputIndex", input_index);
    // The description of a large scene takes many megabytes, so it is freed before the build starts.
    Request response;
    bool succeeded = reply_invoke_callback(&callback, &response, error) && open_scene(&response, path, source, error);
    request_destroy(&response);
    return succeeded;
}
