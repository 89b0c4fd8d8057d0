#include "mesh/patch.h"

#include "base/hash.h"
#include "base/simd.h"

// Welding compares a vertex with at most this many wedges, so that the apex of a faceted cone is not quadratic.
constexpr int MAX_PROBED_WEDGES = 32;

static inline bool are_positions_equal(const Vertex* a, const Vertex* b) {
    constexpr uint32_t XYZ_LANES = 0b0111;
    return (i32x4_bitmask((i32x4)f32x4_load(a) == (i32x4)f32x4_load(b)) & XYZ_LANES) == XYZ_LANES;
}

static inline bool are_attributes_equal(const Patch* patch, uint32_t wedge, const Vertex* vertex, uint16_t material) {
    static_assert(offsetof(Vertex, shifts) - offsetof(Vertex, normal) == sizeof(i32x4),
                  "the normal, UV and color of a Vertex must fill one vector");
    constexpr uint32_t ALL_LANES = 0b1111;
    i32x4 is_equal = (i32x4)f32x4_load((const char*)&patch->vertices[wedge] + offsetof(Vertex, normal)) ==
                     (i32x4)f32x4_load((const char*)vertex + offsetof(Vertex, normal));
    return ((i32x4_bitmask(is_equal) ^ ALL_LANES) | (patch->materials[wedge] ^ material)) == 0;
}

// Returns the hash table slot that holds the id of `position`, or the empty slot in which to insert it.
static inline uint32_t* find_slot(const Patch* patch, const int32_t position[3]) {
    uint32_t* table = patch->position_table.items;
    size_t mask = patch->position_table.count - 1;
    size_t slot = hash_position(position) & mask;
    while (table[slot] != NO_INDEX &&
           memcmp(patch->vertices[table[slot]].position, position, 3 * sizeof *position) != 0)
        slot = (slot + 1) & mask;
    return &table[slot];
}

// Calls `memory_grow` with a copy of `capacity`, which all vertex arrays have in common.
static void* grow_array(void* items, size_t capacity, size_t count, size_t item_bytes) {
    return memory_grow(items, &capacity, count, item_bytes);
}

static void reserve_vertices(Patch* patch, size_t count) {
    if (count > patch->capacity) {
        size_t old_capacity = patch->capacity;
        patch->vertices = memory_grow(patch->vertices, &patch->capacity, count, sizeof *patch->vertices);
        patch->positions = grow_array(patch->positions, old_capacity, count, sizeof *patch->positions);
        patch->materials = grow_array(patch->materials, old_capacity, count, sizeof *patch->materials);
        patch->position_remap = grow_array(patch->position_remap, old_capacity, count, sizeof *patch->position_remap);
        patch->lock_tokens = grow_array(patch->lock_tokens, old_capacity, count, sizeof *patch->lock_tokens);
        patch->next_wedge = grow_array(patch->next_wedge, old_capacity, count, sizeof *patch->next_wedge);
    }
    patch->reserved_count = count;
    hash_table_clear(&patch->position_table, count);
    for (uint32_t v = 0; v < patch->vertex_count; v++)
        if (patch->position_remap[v] == v)
            *find_slot(patch, patch->vertices[v].position) = v;
}

void patch_reset(Patch* patch, size_t expected_vertex_count) {
    patch->vertex_count = 0;
    patch->indices.count = 0;
    reserve_vertices(patch, expected_vertex_count + 1);
}

// A branch on whether `vertex` is new would be unpredictable. The vertex is therefore always stored past the end, as a
// sentinel that an empty slot refers to, and only `vertex_count` depends on the result of the lookup.
ALWAYS_INLINE uint32_t weld_vertex(Patch* patch, const Vertex* vertex, uint32_t hash, uint16_t material,
                                   uint64_t lock_token) {
    const uint32_t sentinel = patch->vertex_count;
    uint32_t* table = patch->position_table.items;
    uint32_t* next_wedge = patch->next_wedge;
    patch->vertices[sentinel] = *vertex;
    patch->materials[sentinel] = material;
    patch->lock_tokens[sentinel] = 0;
    next_wedge[sentinel] = NO_INDEX;

    size_t mask = patch->position_table.count - 1;
    size_t slot = hash & mask;
    while (!are_positions_equal(&patch->vertices[hash_slot_get_or(table[slot], sentinel)], vertex))
        slot = (slot + 1) & mask;
    uint32_t position_id = hash_slot_get_or(table[slot], sentinel);
    table[slot] = position_id;
    patch->position_remap[sentinel] = position_id;
    patch->lock_tokens[position_id] ^= lock_token;
    if (are_attributes_equal(patch, position_id, vertex, material)) {
        patch->vertex_count += position_id == sentinel;
        return position_id;
    }

    uint32_t wedge = next_wedge[position_id];
    for (int probe_count = 1; probe_count < MAX_PROBED_WEDGES && wedge != NO_INDEX; probe_count++) {
        if (are_attributes_equal(patch, wedge, vertex, material))
            return wedge;
        wedge = next_wedge[wedge];
    }
    next_wedge[sentinel] = next_wedge[position_id];
    next_wedge[position_id] = sentinel;
    patch->vertex_count++;
    return sentinel;
}

uint32_t patch_add_vertex(Patch* patch, const Vertex* vertex, uint16_t material, uint64_t lock_token) {
    if (patch->vertex_count == patch->reserved_count)
        reserve_vertices(patch, 2 * patch->reserved_count);
    uint32_t old_count = patch->vertex_count;
    uint32_t index = weld_vertex(patch, vertex, (uint32_t)hash_position(vertex->position), material, lock_token);
    patch->positions[old_count] = patch_get_local_position(patch, vertex->position);
    return index;
}

void patch_add_vertices(Patch* patch, const Vertex* vertices, const uint64_t* lock_tokens, uint32_t count,
                        uint16_t material, uint32_t* remap) {
    if (patch->vertex_count + count > patch->reserved_count)
        reserve_vertices(patch, 2 * ((size_t)patch->vertex_count + count));
    // Stores to the arrays cannot alias a local copy, so its fields stay in registers.
    Patch copy = *patch;
    // `remap` holds the hashes until it receives the indices.
    for (uint32_t i = 0; i < count; i++) {
        remap[i] = (uint32_t)hash_position(vertices[i].position);
        __builtin_prefetch(&copy.position_table.items[remap[i] & (copy.position_table.count - 1)]);
    }
    for (uint32_t i = 0; i < count; i++)
        remap[i] = weld_vertex(&copy, &vertices[i], remap[i], material, lock_tokens[i]);
    for (uint32_t v = patch->vertex_count; v < copy.vertex_count; v++)
        copy.positions[v] = patch_get_local_position(&copy, copy.vertices[v].position);
    patch->vertex_count = copy.vertex_count;
}

void patch_add_lock_token(Patch* patch, const int32_t position[3], uint64_t lock_token) {
    uint32_t position_id = *find_slot(patch, position);
    if (position_id == NO_INDEX)
        position_id = patch_add_vertex(patch, &(Vertex){.position = {position[0], position[1], position[2]}}, 0, 0);
    patch->lock_tokens[position_id] ^= lock_token;
}

uint32_t patch_find_position(const Patch* patch, const int32_t position[3]) {
    return *find_slot(patch, position);
}

void patch_destroy(Patch* patch) {
    free(patch->vertices);
    free(patch->positions);
    free(patch->materials);
    free(patch->position_remap);
    free(patch->lock_tokens);
    free(patch->indices.items);
    free(patch->next_wedge);
    free(patch->position_table.items);
}
