// Intersects rays with the triangles of resident pages. Each function appends every hit, on either side of a triangle
// and in no particular order. Clusters outside the graph's clip boxes are skipped.
#pragma once

#include "geometry/ray.h"
#include "runtime/cut/cut.h"

/// The attributes are interpolated at the hit point, in model space. Neither normal is normalized.
typedef struct Hit {
    double point[3];
    double face_normal[3];
    double normal[3], uv[2];
    uint32_t material_index;
} Hit;

typedef ARRAY(Hit) Hits;

/// Tests the clusters of one resident page that were not produced by simplification.
void raycast_source_clusters(const Graph* graph, const Node* node, const Ray* ray, Hits* hits);

/// Tests all clusters of a cut, including those that were culled.
void raycast_cut(const Graph* graph, const Cut* cut, const Ray* ray, Hits* hits);

/// Tests the finest cut that the resident pages allow. This serves a mesh that has no view.
void raycast_resident_pages(Graph* graph, const Ray* ray, Hits* hits);
