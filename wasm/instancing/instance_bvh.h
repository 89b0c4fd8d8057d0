// A 4-wide bounding volume hierarchy over the bounding spheres of the instances, which are sorted in Morton order.
//
// The tree is implicit and stores no child links. Each level is an array of nodes with four SIMD lanes. Counting the
// lanes from the start of a level, lane `i` bounds node `i` of the level below. The lanes of level 0 are the leaves,
// one for each instance.
#pragma once

#include "geometry/ray.h"
#include "geometry/view_frustum.h"

constexpr uint32_t INSTANCE_ID_BITS = 22;
constexpr uint32_t MAX_INSTANCE_COUNT = 1 << INSTANCE_ID_BITS;
constexpr uint32_t MAX_BVH_LEVEL_COUNT = INSTANCE_ID_BITS / 2;

/// A radius of 0 hides the instance.
typedef struct InstanceSphere {
    float center[3], radius;
} InstanceSphere;

/// Each lane has the bounding box of the centers of the spheres below it, ignoring hidden ones, and the range of the
/// radii of all those spheres. In a leaf, `half_size` is 0 and the two radii are equal.
typedef struct InstanceBvhNode {
    f32x4 center[3], max_radius;
    f32x4 half_size[3], min_radius;
} InstanceBvhNode;

typedef struct InstanceBvh {
    uint32_t instance_count, level_count;
    uint32_t first_nodes[MAX_BVH_LEVEL_COUNT + 1]; ///< the first node of each level, followed by the node count
    InstanceBvhNode* nodes;
    bool* needs_refit;      ///< for each node, whether a sphere below it has changed since the last refit
    uint32_t* instance_ids; ///< indexed by leaf
    uint32_t* leaf_indices; ///< indexed by instance ID
    double cost;            ///< the sum of the half sizes of all boxes that bound 16 leaves
    double cost_after_sort; ///< `cost` immediately after the last sort
} InstanceBvh;

/// An instance whose bounding sphere a ray intersects.
typedef struct InstanceHit {
    uint32_t instance_id;
    float min_distance; ///< a lower bound on the distance at which the ray enters the sphere
} InstanceHit;

typedef ARRAY(InstanceHit) InstanceHits;

/// Creates a BVH in which every sphere is hidden. `instance_count` is from 1 to `MAX_INSTANCE_COUNT`.
InstanceBvh instance_bvh_create(uint32_t instance_count);
void instance_bvh_destroy(InstanceBvh* bvh);

static inline uint32_t instance_bvh_get_node_count(const InstanceBvh* bvh) {
    return bvh->first_nodes[bvh->level_count];
}

/// Sets the leaf of an instance. The levels above it are updated by the next `instance_bvh_refit`.
void instance_bvh_set_sphere(InstanceBvh* bvh, uint32_t instance_id, InstanceSphere sphere);

/// Refits the boxes above the changed leaves. If the boxes have become too loose, sorts the leaves again, which changes
/// `leaf_indices`, and returns true.
bool instance_bvh_refit(InstanceBvh* bvh);

/// Replaces `hits` with the spheres that `ray` intersects, unsorted.
void instance_bvh_raycast(const InstanceBvh* bvh, const Ray* ray, InstanceHits* hits);
