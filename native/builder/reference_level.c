#include "builder/reference_level.h"

#include "mesh/surface_distance.h"

void reference_level_capture(ReferenceLevel* reference, const Patch* level, float source_distance) {
    if (reference->indices.count > 0 || level->indices.count == 0)
        return;
    ARRAY_RESIZE(reference->positions, level->vertex_count);
    ARRAY_RESIZE(reference->indices, level->indices.count);
    memcpy(reference->positions.items, level->positions, level->vertex_count * sizeof(Vec3));
    memcpy(reference->indices.items, level->indices.items, level->indices.count * sizeof(uint32_t));
    memcpy(reference->origin, level->vertices[0].position, sizeof reference->origin);
    reference->source_distance = source_distance;
}

float reference_level_measure_distance(const ReferenceLevel* reference, const Patch* level) {
    if (reference->indices.count == 0 || level->indices.count == 0)
        return INFINITY;
    Vec3* positions = ALLOCATE(Vec3, level->vertex_count);
    Vec3 origin = patch_get_local_position(level, reference->origin);
    for (uint32_t v = 0; v < level->vertex_count; v++)
        positions[v] = vec3_sub(level->positions[v], origin);
    TriangleBvh reference_bvh = triangle_bvh_create(reference->positions.items, reference->positions.count,
                                                    reference->indices.items, reference->indices.count / 3);
    TriangleBvh level_bvh =
        triangle_bvh_create(positions, level->vertex_count, level->indices.items, patch_get_triangle_count(level));
    float distance = surface_distance_estimate_hausdorff(&reference_bvh, &level_bvh);
    triangle_bvh_destroy(&reference_bvh);
    triangle_bvh_destroy(&level_bvh);
    free(positions);
    return reference->source_distance + distance;
}

void reference_level_destroy(ReferenceLevel* reference) {
    free(reference->positions.items);
    free(reference->indices.items);
}
