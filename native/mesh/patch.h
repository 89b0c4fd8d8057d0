// A patch is an indexed triangle mesh that one thread works on. Vertices are welded as they are added.
//
// The vertices at one position are its wedges, which differ in normal, UV, color or material. The index of the first
// wedge is the position's id.
//
// Every copy of a position, in any patch or cluster, carries a 64-bit lock token, and the tokens of all copies XOR to
// zero. A position whose token is not zero is therefore also used outside the patch, and is locked; no global table is
// required to find that out. Tokens are random, so a proper subset of them cancels with a probability of 2^-64.
#pragma once

#include "base/vec3.h"
#include "format/page.h"
#include "mesh/index_array.h"

/// A zero-initialized patch is empty.
typedef struct Patch {
    uint32_t vertex_count;
    Vertex* vertices;
    Vec3* positions;          ///< For each vertex, its offset from vertex 0 in grid steps.
    uint16_t* materials;      ///< For each vertex. The three vertices of a triangle have the same material.
    uint32_t* position_remap; ///< For each vertex, its position id.
    uint64_t* lock_tokens;    ///< The lock tokens, indexed by position id.
    uint32_t* next_wedge;     ///< For each vertex, the next wedge of its position, or `NO_INDEX` after the last.
    IndexArray indices;
    const uint8_t*
        accumulated_errors; ///< The values of builder/bake/accumulated_error.h, indexed by position id. May be null.

    size_t capacity;       ///< The allocated length of the vertex arrays.
    size_t reserved_count; ///< The vertex count for which `position_table` is sized.
    IndexArray position_table;
} Patch;

/// Empties `patch`, and reserves memory for `expected_vertex_count` vertices.
void patch_reset(Patch* patch, size_t expected_vertex_count);

/// Adds `vertex` unless an equal vertex exists, XORs `lock_token` into its position's token, and returns its index.
uint32_t patch_add_vertex(Patch* patch, const Vertex* vertex, uint16_t material, uint64_t lock_token);

/// Adds `count` vertices of one material, faster than `patch_add_vertex`, and writes their indices to `remap`.
void patch_add_vertices(Patch* patch, const Vertex* vertices, const uint64_t* lock_tokens, uint32_t count,
                        uint16_t material, uint32_t* remap);

/// XORs `lock_token` into the token of `position`. A new position gets a vertex whose attributes are zero.
void patch_add_lock_token(Patch* patch, const int32_t position[3], uint64_t lock_token);

/// Returns the id of `position`, or `NO_INDEX` if the patch has no vertex there.
uint32_t patch_find_position(const Patch* patch, const int32_t position[3]);

/// Adds a triangle unless two of its vertices have the same position. Omitting such a triangle opens no edge.
static inline void patch_add_triangle(Patch* patch, uint32_t a, uint32_t b, uint32_t c) {
    const uint32_t* position_ids = patch->position_remap;
    if (position_ids[a] == position_ids[b] || position_ids[b] == position_ids[c] || position_ids[c] == position_ids[a])
        return;
    ARRAY_RESERVE(patch->indices, patch->indices.count + 3);
    uint32_t* corners = patch->indices.items + patch->indices.count;
    corners[0] = a;
    corners[1] = b;
    corners[2] = c;
    patch->indices.count += 3;
}

static inline uint32_t patch_get_triangle_count(const Patch* patch) {
    return (uint32_t)(patch->indices.count / 3);
}

static inline uint16_t patch_get_triangle_material(const Patch* patch, size_t triangle) {
    return patch->materials[patch->indices.items[triangle * 3]];
}

/// Returns whether the position of `vertex` is also used outside the patch.
static inline bool patch_is_locked(const Patch* patch, uint32_t vertex) {
    return patch->lock_tokens[patch->position_remap[vertex]] != 0;
}

/// Returns the normal of `triangle`, with a length of twice its area.
static inline Vec3 patch_get_triangle_normal(const Patch* patch, size_t triangle) {
    const uint32_t* corners = patch->indices.items + triangle * 3;
    return triangle_get_area_normal(patch->positions[corners[0]], patch->positions[corners[1]],
                                    patch->positions[corners[2]]);
}

static inline Vec3 patch_get_triangle_centroid(const Patch* patch, size_t triangle) {
    const uint32_t* corners = patch->indices.items + triangle * 3;
    const Vec3* positions = patch->positions;
    Vec3 sum = vec3_add(vec3_add(positions[corners[0]], positions[corners[1]]), positions[corners[2]]);
    return vec3_scale(sum, 1.0f / 3);
}

/// Converts a grid position to the space of `positions`: an offset from vertex 0 in grid steps.
static inline Vec3 patch_get_local_position(const Patch* patch, const int32_t position[3]) {
    const int32_t* origin = patch->vertices[0].position;
    return (Vec3){(float)(position[0] - origin[0]), (float)(position[1] - origin[1]), (float)(position[2] - origin[2])};
}

void patch_destroy(Patch* patch);
