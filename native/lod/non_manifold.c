#include "lod/non_manifold.h"

#include "base/hash.h"

#include <meshoptimizer.h>

// A level has many non-manifold edges if it has fewer than this many triangles for each duplicate half-edge.
constexpr size_t TRIANGLES_PER_DUPLICATE_EDGE = 16;

// Returns the position ids of the start and end of the half-edge that starts at `corner`.
static uint64_t get_half_edge_key(const LodMesh* mesh, const uint32_t* indices, uint32_t corner) {
    uint32_t next_corner = corner % 3 == 2 ? corner - 2 : corner + 1;
    return (uint64_t)mesh->position_remap[indices[corner]] << 32 | mesh->position_remap[indices[next_corner]];
}

// On an oriented manifold, no two half-edges have the same start and end.
bool has_many_non_manifold_edges(const LodMesh* mesh, const IndexArray* level) {
    IndexArray table = {};
    hash_table_clear(&table, level->count);
    size_t mask = table.count - 1;
    size_t duplicate_count = 0;
    for (uint32_t corner = 0; corner < level->count; corner++) {
        uint64_t key = get_half_edge_key(mesh, level->items, corner);
        size_t slot = hash_mix(key) & mask;
        while (table.items[slot] != NO_INDEX && get_half_edge_key(mesh, level->items, table.items[slot]) != key)
            slot = (slot + 1) & mask;
        duplicate_count += table.items[slot] != NO_INDEX;
        table.items[slot] = corner;
    }
    free(table.items);
    return duplicate_count * TRIANGLES_PER_DUPLICATE_EDGE > level->count / 3;
}

IndexArray non_manifold_cluster_vertices(const LodMesh* mesh, const IndexArray* level, float cell_size,
                                         bool lock_border) {
    IndexArray result = {};
    ARRAY_RESIZE(result, level->count);
    meshopt_remapIndexBuffer(result.items, level->items, level->count, mesh->position_remap);
    const uint8_t* vertex_locks = lock_border ? (const uint8_t*)mesh->is_on_border : nullptr;
    float relative_error = MIN(cell_size / lod_mesh_get_extent(mesh), 1);
    result.count = meshopt_simplifySloppy(result.items, result.items, result.count, &mesh->positions->x,
                                          mesh->vertex_count, sizeof(Vec3), vertex_locks, 0, relative_error, nullptr);
    return result;
}
