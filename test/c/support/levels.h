// Builds and validates a mesh, and decodes every level into a plain triangle list for tests to examine.
#pragma once

#include "base/vec3.h"
#include "format/header.h"
#include "inspect/inspect.h"
#include "support/mesh.h"

typedef struct LevelTriangle {
    Vertex corners[3];
    uint16_t material;
    float error; ///< The error of the group that produced the triangle, in source units. It is 0 at level 0.
} LevelTriangle;

typedef ARRAY(LevelTriangle) LevelTriangles;

typedef struct Levels {
    BuildReport report;
    InspectionResult inspection;
    BuildHeader header;
    int count;
    LevelTriangles triangles[MAX_LEVELS];
    uint32_t max_cluster_triangles, max_cluster_vertices, max_group_clusters; ///< The maxima that occur in the build.
} Levels;

/// Fails the test if the build fails or is invalid.
Levels* levels_build(const Mesh* mesh, const BuildDef* def);
void levels_destroy(Levels* levels);

/// Checks that the build fails, and returns its error.
Error expect_build_failure(const Mesh* mesh, const BuildDef* def);

/// These two convert the position of `vertex` to source coordinates.
void levels_get_precise_position(const Levels* levels, const Vertex* vertex, double position[3]);
Vec3 levels_get_position(const Levels* levels, const Vertex* vertex);

/// Returns the minimum over the triangles of `level` of: the distance from `point` - `error_factor` * the error.
float levels_get_excess_distance(const Levels* levels, int level, Vec3 point, float error_factor);

float get_angle_degrees(Vec3 a, Vec3 b);
