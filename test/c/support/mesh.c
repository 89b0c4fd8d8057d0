#include "support/mesh.h"

#include "support/check.h"

uint32_t mesh_add_vertex(Mesh* mesh, double x, double y, double z) {
    ARRAY_PUSH(mesh->vertices, (SourceVertex){.position = {x, y, z}, .color = {255, 255, 255, 255}});
    return (uint32_t)mesh->vertices.count - 1;
}

void mesh_add_triangle(Mesh* mesh, uint32_t a, uint32_t b, uint32_t c) {
    ARRAY_PUSH(mesh->indices, a);
    ARRAY_PUSH(mesh->indices, b);
    ARRAY_PUSH(mesh->indices, c);
}

uint32_t mesh_add_grid(Mesh* mesh, Vec3 origin, Vec3 u_side, Vec3 v_side, uint32_t resolution) {
    uint32_t first_vertex = (uint32_t)mesh->vertices.count;
    uint32_t stride = resolution + 1;
    for (uint32_t row = 0; row <= resolution; row++)
        for (uint32_t column = 0; column <= resolution; column++) {
            double u = (double)column / resolution;
            double v = (double)row / resolution;
            uint32_t vertex =
                mesh_add_vertex(mesh, origin.x + u_side.x * u + v_side.x * v, origin.y + u_side.y * u + v_side.y * v,
                                origin.z + u_side.z * u + v_side.z * v);
            if (row > 0 && column > 0) {
                mesh_add_triangle(mesh, vertex - stride - 1, vertex - stride, vertex);
                mesh_add_triangle(mesh, vertex - stride - 1, vertex, vertex - 1);
            }
        }
    return first_vertex;
}

static void read_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const Mesh* mesh = user_data;
    CHECK_LE((size_t)first + count, mesh->vertices.count);
    for (uint32_t i = 0; i < count; i++)
        vertices[i] = mesh->vertices.items[first + i];
}

static bool read_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error) {
    const Mesh* mesh = user_data;
    CHECK_LE((size_t)first + count, mesh_get_triangle_count(mesh));
    for (size_t i = 0; i < 3 * (size_t)count; i++) {
        indices[i] = mesh->indices.items[3 * (size_t)first + i];
        if (indices[i] >= mesh->vertices.count)
            return set_error(error, "index %u is out of range", indices[i]);
    }
    return true;
}

static void read_materials(void* user_data, uint32_t first, uint32_t count, uint16_t* materials) {
    const Mesh* mesh = user_data;
    CHECK_LE((size_t)first + count, mesh->materials.count);
    memcpy(materials, mesh->materials.items + first, count * sizeof *materials);
}

static void close_source([[maybe_unused]] void* user_data) {
}

MeshSource mesh_create_source(const Mesh* mesh) {
    uint32_t max_material = 0;
    for (size_t i = 0; i < mesh->materials.count; i++)
        max_material = MAX(max_material, mesh->materials.items[i]);
    return (MeshSource){
        .vertex_count = (uint32_t)mesh->vertices.count,
        .triangle_count = mesh_get_triangle_count(mesh),
        .attributes = mesh->attributes,
        .material_count = max_material + 1,
        .user_data = (void*)mesh,
        .read_vertices = read_vertices,
        .read_triangles = read_triangles,
        .read_materials = read_materials,
        .close = close_source,
    };
}

BuildResult mesh_build(const Mesh* mesh, const BuildDef* def) {
    BuildResult result = {.files = memory_store_create()};
    MeshSource source = mesh_create_source(mesh);
    Error error;
    CHECK_THAT(builder_build_hierarchy(&source, def, &result.files->store, &result.report, &error), "%s",
               error.message);
    return result;
}

void mesh_destroy(Mesh* mesh) {
    free(mesh->vertices.items);
    free(mesh->indices.items);
    free(mesh->materials.items);
}
