#include "lod/lod_mesh_loader.h"

#include "format/normal.h"
#include "input/loaded_mesh.h"
#include "lod/border.h"
#include "mesh/components.h"
#include "mesh/normal_generator.h"

#include <meshoptimizer.h>

typedef struct LodMeshLoader {
    LoadedMesh input;
    uint32_t attribute_flags;
    VertexAttributes* attributes; // For each source vertex. A missing normal is zero.
    bool has_missing_normals;
    bool has_color; // At least one vertex is not opaque white.
    Adjacency adjacency;
} LodMeshLoader;

static void read_vertex_attributes(void* user_data, uint32_t index, const SourceVertex* vertex) {
    LodMeshLoader* loader = user_data;
    VertexAttributes* attributes = &loader->attributes[index];
    Vec3 normal = {vertex->normal[0], vertex->normal[1], vertex->normal[2]};
    bool has_normal = isnormal(vec3_dot(normal, normal));
    *attributes = (VertexAttributes){.normal = has_normal ? vec3_normalize(normal) : (Vec3){}};
    loader->has_missing_normals |= !has_normal;
    if (loader->attribute_flags & ATTRIBUTE_UV)
        for (int k = 0; k < 2; k++)
            attributes->uv[k] = isfinite(vertex->uv[k]) ? vertex->uv[k] : 0;
    if (loader->attribute_flags & ATTRIBUTE_COLOR)
        for (int channel = 0; channel < 4; channel++) {
            attributes->color[channel] = (float)vertex->color[channel] / UINT8_MAX;
            loader->has_color |= vertex->color[channel] != UINT8_MAX;
        }
}

// Creates a vertex with a normal and a material for each corner. A corner reuses the last copy of its source vertex if
// that is equal, which leaves few duplicates to weld. `generated_normals` is null if no normal is missing.
static void create_corner_vertices(LodMesh* mesh, const LodMeshLoader* loader, const CornerNormal* generated_normals) {
    const LoadedMesh* input = &loader->input;
    ARRAY(Vec3) positions = {ALLOCATE(Vec3, input->vertex_count), 0, input->vertex_count};
    ARRAY(VertexAttributes) attributes = {ALLOCATE(VertexAttributes, input->vertex_count), 0, input->vertex_count};
    ARRAY(uint16_t) materials = {ALLOCATE(uint16_t, input->vertex_count), 0, input->vertex_count};
    uint32_t* last_copies = ALLOCATE(uint32_t, input->vertex_count);
    indices_clear(last_copies, input->vertex_count);
    mesh->triangle_count = input->triangle_count;
    mesh->indices = ALLOCATE(uint32_t, 3 * input->triangle_count);
    for (size_t corner = 0; corner < 3 * input->triangle_count; corner++) {
        uint32_t source_vertex = input->indices[corner];
        uint16_t material = input->materials[corner / 3];
        VertexAttributes corner_attributes = loader->attributes[source_vertex];
        if (generated_normals && vec3_dot(corner_attributes.normal, corner_attributes.normal) == 0)
            corner_attributes.normal = normal_decode(generated_normals[corner].octahedral);
        uint32_t copy = last_copies[source_vertex];
        if (copy == NO_INDEX || materials.items[copy] != material ||
            bytes_differ(&attributes.items[copy], &corner_attributes, sizeof corner_attributes)) {
            copy = (uint32_t)positions.count;
            last_copies[source_vertex] = copy;
            ARRAY_PUSH(positions, input->positions[source_vertex]);
            ARRAY_PUSH(attributes, corner_attributes);
            ARRAY_PUSH(materials, material);
            aabb_add_point(&mesh->box, input->positions[source_vertex]);
        }
        mesh->indices[corner] = copy;
    }
    free(last_copies);
    mesh->vertex_count = positions.count;
    mesh->positions = positions.items;
    mesh->attributes = attributes.items;
    mesh->materials = materials.items;
}

static const CornerNormal* generate_normals(NormalGenerator* generator, const Patch* position_patch,
                                            const Adjacency* adjacency) {
    FaceNormal* faces = ALLOCATE(FaceNormal, patch_get_triangle_count(position_patch));
    for (size_t t = 0; t < patch_get_triangle_count(position_patch); t++)
        faces[t] = face_normal_create(patch_get_triangle_normal(position_patch, t));
    const CornerNormal* normals = normal_generator_compute(generator, &position_patch->indices, adjacency, faces);
    free(faces);
    return normals;
}

// Also fills `loader->adjacency`.
static void create_vertices(LodMesh* mesh, LodMeshLoader* loader, const MeshSource* source) {
    const LoadedMesh* input = &loader->input;
    loader->attributes = ALLOCATE(VertexAttributes, input->vertex_count);
    mesh_source_for_each_vertex(source, read_vertex_attributes, loader);
    mesh->attribute_flags = source->attributes & (loader->has_color ? ALL_ATTRIBUTES : ATTRIBUTE_UV);

    // This patch borrows the input's arrays, and its indices are position ids.
    Patch position_patch = {
        .vertex_count = (uint32_t)input->vertex_count,
        .positions = input->positions,
        .position_remap = input->position_remap,
    };
    ARRAY_RESIZE(position_patch.indices, 3 * input->triangle_count);
    meshopt_remapIndexBuffer(position_patch.indices.items, input->indices, position_patch.indices.count,
                             input->position_remap);
    adjacency_build(&loader->adjacency, &position_patch, ADJACENCY_BY_POSITION);
    NormalGenerator* generator = normal_generator_create();
    const CornerNormal* generated_normals =
        loader->has_missing_normals ? generate_normals(generator, &position_patch, &loader->adjacency) : nullptr;
    create_corner_vertices(mesh, loader, generated_normals);
    normal_generator_destroy(generator);
    free(position_patch.indices.items);
    free(loader->attributes);
}

// Also fills `position_remap` and `next_wedge`.
static void weld_mesh(LodMesh* mesh) {
    uint32_t* remap = lod_mesh_weld_vertices(mesh);
    meshopt_remapIndexBuffer(mesh->indices, mesh->indices, 3 * mesh->triangle_count, remap);
    mesh->position_remap = remap; // The array is large enough to be reused.
    meshopt_generatePositionRemap(mesh->position_remap, &mesh->positions->x, mesh->vertex_count, sizeof(Vec3));
    mesh->next_wedge = ALLOCATE(uint32_t, mesh->vertex_count);
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        uint32_t position_id = mesh->position_remap[v];
        if (position_id == v) {
            mesh->next_wedge[v] = NO_INDEX;
        } else {
            mesh->next_wedge[v] = mesh->next_wedge[position_id];
            mesh->next_wedge[position_id] = v;
        }
    }
}

static void find_components(LodMesh* mesh) {
    mesh->component_indices = ALLOCATE(uint32_t, mesh->vertex_count);
    mesh->component_count = components_label_vertices(mesh->component_indices, mesh->position_remap, mesh->vertex_count,
                                                      mesh->indices, 3 * mesh->triangle_count);
    mesh->components = ALLOCATE(ConnectedComponent, mesh->component_count);
    for (size_t i = 0; i < mesh->component_count; i++)
        mesh->components[i] = (ConnectedComponent){.box = aabb_create_empty()};
    for (size_t v = 0; v < mesh->vertex_count; v++)
        aabb_add_point(&mesh->components[mesh->component_indices[v]].box, mesh->positions[v]);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t* corners = mesh->indices + 3 * t;
        ConnectedComponent* component = &mesh->components[mesh->component_indices[corners[0]]];
        component->area += vec3_length(lod_mesh_get_triangle_normal(mesh, corners)) / 2;
    }
}

// Builds a BVH, and sorts the triangles into its order. The improved memory locality speeds up all later steps.
static TriangleBvh sort_triangles(LoadedMesh* input) {
    TriangleBvh bvh = triangle_bvh_create(input->positions, input->vertex_count, input->indices, input->triangle_count);
    uint32_t* indices = ALLOCATE(uint32_t, 3 * input->triangle_count);
    uint16_t* materials = ALLOCATE(uint16_t, input->triangle_count);
    for (size_t t = 0; t < input->triangle_count; t++) {
        size_t old_index = bvh.triangle_order[t];
        memcpy(indices + 3 * t, input->indices + 3 * old_index, 3 * sizeof *indices);
        materials[t] = input->materials[old_index];
        bvh.triangle_order[t] = (uint32_t)t;
    }
    free(input->indices);
    free(input->materials);
    input->indices = indices;
    input->materials = materials;
    bvh.indices = indices;
    return bvh;
}

bool lod_mesh_load(LodMesh* mesh, const MeshSource* source, const char* name, Error* error) {
    *mesh = (LodMesh){.box = aabb_create_empty()};
    LodMeshLoader loader = {.attribute_flags = source->attributes};
    bool is_read = loaded_mesh_read(&loader.input, source, nullptr, name, error);
    if (is_read) {
        memcpy(mesh->origin, loader.input.origin, sizeof mesh->origin);
        mesh->bvh = sort_triangles(&loader.input);
        create_vertices(mesh, &loader, source);
        weld_mesh(mesh);
        // The triangles are the same, so the BVH stays valid for the new vertices.
        mesh->bvh.positions = mesh->positions;
        mesh->bvh.vertex_count = mesh->vertex_count;
        mesh->bvh.indices = mesh->indices;
        mesh->is_on_border = border_find_positions(mesh, loader.adjacency.neighbors.items);
        find_components(mesh);
    }
    loaded_mesh_destroy(&loader.input);
    adjacency_destroy(&loader.adjacency);
    return is_read;
}
