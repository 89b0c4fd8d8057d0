// The footprint of a mesh is its orthographic projection along its dominant axis, on a coarse raster.
#pragma once

#include "lod/lod_mesh.h"

typedef struct Footprint {
    int axis; ///< The axis of the largest component of the mesh's summed normals.
    Vec3 origin;
    float cells_per_unit;
    uint8_t* cells;
} Footprint;

Footprint footprint_create(const LodMesh* mesh);
void footprint_destroy(Footprint* footprint);

/// Returns whether `point`, which lies on the mesh, projects onto the outer outline. Holes and cracks are interior.
bool footprint_is_on_outline(const Footprint* footprint, Vec3 point);

static inline float get_coordinate(Vec3 point, int axis) {
    const float coordinates[3] = {point.x, point.y, point.z};
    return coordinates[axis];
}
