#include "lod/primitives.h"

#include "base/system.h"

#include <errno.h>
#include <meshoptimizer.h>
#include <stdio.h>

// The overdraw optimization may worsen the vertex cache's efficiency by this factor.
constexpr float OVERDRAW_THRESHOLD = 1.05f;

// Renumbers the vertices of `indices` in order of first use, and stores their old indices in `vertices`. `remap` is
// scratch with an element for each vertex of the mesh, and holds only NO_INDEX before and after the call.
static void compact_vertices(IndexArray* indices, uint32_t* remap, IndexArray* vertices) {
    vertices->count = 0;
    for (size_t i = 0; i < indices->count; i++) {
        uint32_t vertex = indices->items[i];
        if (remap[vertex] == NO_INDEX) {
            remap[vertex] = (uint32_t)vertices->count;
            ARRAY_PUSH(*vertices, vertex);
        }
        indices->items[i] = remap[vertex];
    }
    for (size_t i = 0; i < vertices->count; i++)
        remap[vertices->items[i]] = NO_INDEX;
}

// Reorders the triangles, and then compacts the vertices like `compact_vertices`.
static void optimize_primitive(const LodMesh* mesh, IndexArray* indices, uint32_t* remap, IndexArray* vertices) {
    compact_vertices(indices, remap, vertices);
    Vec3* positions = ALLOCATE(Vec3, vertices->count);
    for (size_t i = 0; i < vertices->count; i++)
        positions[i] = mesh->positions[vertices->items[i]];
    // The FIFO optimizer gives a slightly worse order, but its time is not quadratic in the valence.
    constexpr unsigned FIFO_CACHE_SIZE = 16;
    if (lod_has_high_valence(indices, nullptr, vertices->count))
        meshopt_optimizeVertexCacheFifo(indices->items, indices->items, indices->count, vertices->count,
                                        FIFO_CACHE_SIZE);
    else
        meshopt_optimizeVertexCache(indices->items, indices->items, indices->count, vertices->count);
    meshopt_optimizeOverdraw(indices->items, indices->items, indices->count, &positions->x, vertices->count,
                             sizeof *positions, OVERDRAW_THRESHOLD);
    free(positions);
    meshopt_remapIndexBuffer(indices->items, indices->items, indices->count, vertices->items);
    compact_vertices(indices, remap, vertices);
}

static float convert_srgb_to_linear(float value) {
    return value <= 0.04045f ? value / 12.92f : powf((value + 0.055f) / 1.055f, 2.4f);
}

static void write_color(const float color[4], FILE* file) {
    uint16_t encoded[4];
    for (int channel = 0; channel < 4; channel++) {
        float linear = channel < 3 ? convert_srgb_to_linear(color[channel]) : color[channel];
        encoded[channel] = (uint16_t)lrintf(linear * UINT16_MAX);
    }
    fwrite(encoded, sizeof encoded, 1, file);
}

static void write_indices(const IndexArray* indices, size_t vertex_count, FILE* file) {
    if (vertex_count > UINT16_MAX) {
        fwrite(indices->items, sizeof(uint32_t), indices->count, file);
        return;
    }
    size_t padded_count = indices->count + indices->count % 2;
    for (size_t i = 0; i < padded_count; i++) {
        uint16_t index = i < indices->count ? (uint16_t)indices->items[i] : 0;
        fwrite(&index, sizeof index, 1, file);
    }
}

static void write_primitive(const LodMesh* mesh, uint32_t material, const IndexArray* vertices,
                            const IndexArray* indices, FILE* file) {
    const uint32_t header[] = {material, (uint32_t)vertices->count, (uint32_t)indices->count};
    fwrite(header, sizeof header, 1, file);
    for (size_t i = 0; i < vertices->count; i++)
        fwrite(&mesh->positions[vertices->items[i]], sizeof(Vec3), 1, file);
    for (size_t i = 0; i < vertices->count; i++)
        fwrite(&mesh->attributes[vertices->items[i]].normal, sizeof(Vec3), 1, file);
    if (mesh->attribute_flags & ATTRIBUTE_UV)
        for (size_t i = 0; i < vertices->count; i++)
            fwrite(mesh->attributes[vertices->items[i]].uv, sizeof(float), 2, file);
    if (mesh->attribute_flags & ATTRIBUTE_COLOR)
        for (size_t i = 0; i < vertices->count; i++)
            write_color(mesh->attributes[vertices->items[i]].color, file);
    write_indices(indices, vertices->count, file);
}

static void write_primitives(const LodMesh* mesh, const IndexArray* level, FILE* file) {
    IndexArray* material_indices = ALLOCATE_ZEROED(IndexArray, MAX_MATERIALS);
    for (size_t i = 0; i < level->count; i++) {
        uint16_t material = mesh->materials[level->items[i / 3 * 3]];
        ARRAY_PUSH(material_indices[material], level->items[i]);
    }
    uint32_t* remap = ALLOCATE(uint32_t, mesh->vertex_count);
    indices_clear(remap, mesh->vertex_count);
    IndexArray vertices = {};
    for (uint32_t material = 0; material < MAX_MATERIALS; material++) {
        IndexArray* indices = &material_indices[material];
        if (indices->count == 0)
            continue;
        optimize_primitive(mesh, indices, remap, &vertices);
        write_primitive(mesh, material, &vertices, indices, file);
        free(indices->items);
    }
    free(vertices.items);
    free(remap);
    free(material_indices);
}

// Reports any failure to create, write or close the file. `file` is null if it could not be created.
static bool close_file(FILE* file, const char* path, Error* error) {
    if (file) {
        bool has_write_error = ferror(file);
        if (fclose(file) == 0 && !has_write_error)
            return true;
    }
    return set_error(error, "cannot write %s: %s", path, strerror(errno));
}

bool primitives_write_level(const LodMesh* mesh, const IndexArray* level, const char* path, Error* error) {
    FILE* file = system_create_file(path);
    if (file)
        write_primitives(mesh, level, file);
    return close_file(file, path, error);
}

bool primitives_write_texture(const Texel* texels, size_t texel_count, const char* path, Error* error) {
    FILE* file = system_create_file(path);
    if (file)
        fwrite(texels, sizeof *texels, texel_count, file);
    return close_file(file, path, error);
}
