#include "lod/lod_mesh.h"

#include <meshoptimizer.h>

uint32_t* lod_mesh_weld_vertices(LodMesh* mesh) {
    const struct meshopt_Stream streams[] = {
        {mesh->positions, sizeof *mesh->positions, sizeof *mesh->positions},
        {mesh->attributes, sizeof *mesh->attributes, sizeof *mesh->attributes},
        {mesh->materials, sizeof *mesh->materials, sizeof *mesh->materials},
    };
    size_t old_count = mesh->vertex_count;
    uint32_t* remap = ALLOCATE(uint32_t, old_count);
    mesh->vertex_count = meshopt_generateVertexRemapMulti(remap, nullptr, old_count, old_count, streams,
                                                          sizeof streams / sizeof *streams);
    // No index increases, so the arrays can be compacted in place.
    for (size_t v = 0; v < old_count; v++) {
        mesh->positions[remap[v]] = mesh->positions[v];
        mesh->attributes[remap[v]] = mesh->attributes[v];
        mesh->materials[remap[v]] = mesh->materials[v];
    }
    return remap;
}

bool lod_has_high_valence(const IndexArray* indices, const uint32_t* position_remap, size_t vertex_count) {
    constexpr uint32_t MAX_VALENCE = 4096;
    if (indices->count / 3 <= MAX_VALENCE)
        return false;
    uint32_t* valences = ALLOCATE_ZEROED(uint32_t, vertex_count);
    uint32_t max_valence = 0;
    for (size_t i = 0; i < indices->count; i++) {
        uint32_t vertex = position_remap ? position_remap[indices->items[i]] : indices->items[i];
        valences[vertex]++;
        max_valence = MAX(max_valence, valences[vertex]);
    }
    free(valences);
    return max_valence > MAX_VALENCE;
}

void lod_mesh_destroy(LodMesh* mesh) {
    free(mesh->positions);
    free(mesh->attributes);
    free(mesh->materials);
    free(mesh->indices);
    free(mesh->position_remap);
    free(mesh->next_wedge);
    free(mesh->component_indices);
    free(mesh->components);
    free(mesh->is_on_border);
    triangle_bvh_destroy(&mesh->bvh);
}
