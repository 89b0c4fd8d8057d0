#include "instancing/instance_bvh.h"

#include "base/sort.h"

// A sort takes as long as hundreds of LOD selections, so it is deferred until the cost has grown by this factor.
constexpr double MAX_COST_RATIO = 2;

// The level whose boxes are summed in `InstanceBvh.cost`.
constexpr uint32_t COST_LEVEL = 2;

// A Morton code has 21 bits for each axis.
constexpr uint32_t MAX_MORTON_COORDINATE = (1 << 21) - 1;

InstanceBvh instance_bvh_create(uint32_t instance_count) {
    InstanceBvh bvh = {
        .instance_count = instance_count,
        .instance_ids = ALLOCATE(uint32_t, instance_count),
        .leaf_indices = ALLOCATE(uint32_t, instance_count),
    };
    uint32_t level_node_count = instance_count;
    do {
        level_node_count = (level_node_count + 3) / 4;
        bvh.first_nodes[bvh.level_count + 1] = bvh.first_nodes[bvh.level_count] + level_node_count;
        bvh.level_count++;
    } while (level_node_count > 1);
    bvh.nodes = ALLOCATE_ZEROED(InstanceBvhNode, instance_bvh_get_node_count(&bvh));
    bvh.needs_refit = ALLOCATE_ZEROED(bool, instance_bvh_get_node_count(&bvh));
    for (uint32_t instance_id = 0; instance_id < instance_count; instance_id++) {
        bvh.instance_ids[instance_id] = instance_id;
        bvh.leaf_indices[instance_id] = instance_id;
    }
    return bvh;
}

void instance_bvh_destroy(InstanceBvh* bvh) {
    free(bvh->nodes);
    free(bvh->needs_refit);
    free(bvh->instance_ids);
    free(bvh->leaf_indices);
}

static InstanceSphere get_lane_sphere(const InstanceBvhNode* node, uint32_t lane) {
    return (InstanceSphere){
        .center = {node->center[0][lane], node->center[1][lane], node->center[2][lane]},
        .radius = node->max_radius[lane],
    };
}

void instance_bvh_set_sphere(InstanceBvh* bvh, uint32_t instance_id, InstanceSphere sphere) {
    uint32_t index_in_level = bvh->leaf_indices[instance_id] / 4;
    uint32_t lane = bvh->leaf_indices[instance_id] % 4;
    InstanceBvhNode* node = &bvh->nodes[index_in_level];
    for (int axis = 0; axis < 3; axis++)
        node->center[axis][lane] = sphere.center[axis];
    node->min_radius[lane] = sphere.radius;
    node->max_radius[lane] = sphere.radius;

    // The ancestors of a marked node are already marked.
    for (uint32_t level = 0; level < bvh->level_count; level++) {
        bool* needs_refit = &bvh->needs_refit[bvh->first_nodes[level] + index_in_level];
        if (*needs_refit)
            break;
        *needs_refit = true;
        index_in_level /= 4;
    }
}

static float get_min_lane(f32x4 lanes) {
    lanes = f32x4_min(lanes, __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1));
    return MIN(lanes[0], lanes[1]);
}

// Sets one lane of `parent` to the bounds of the four lanes of `child`. The box is empty if they are all hidden.
static void fit_lane(const InstanceBvhNode* child, InstanceBvhNode* parent, uint32_t lane) {
    i32x4 is_visible = child->max_radius > 0;
    f32x4 infinity = f32x4_splat(INFINITY);
    for (int axis = 0; axis < 3; axis++) {
        float min = get_min_lane(f32x4_select(is_visible, child->center[axis] - child->half_size[axis], infinity));
        float max = -get_min_lane(f32x4_select(is_visible, -child->center[axis] - child->half_size[axis], infinity));
        parent->center[axis][lane] = min <= max ? (min + max) / 2 : 0;
        parent->half_size[axis][lane] = min <= max ? (max - min) / 2 : 0;
    }
    parent->max_radius[lane] = -get_min_lane(-child->max_radius);
    parent->min_radius[lane] = get_min_lane(child->min_radius);
}

static double get_node_cost(const InstanceBvhNode* node) {
    f32x4 sums = node->half_size[0] + node->half_size[1] + node->half_size[2];
    return (double)sums[0] + sums[1] + sums[2] + sums[3];
}

// Refits a node and its marked descendants. Returns false if the node was not marked or is past the end of its level.
static bool refit_node(InstanceBvh* bvh, uint32_t level, uint32_t index_in_level) {
    uint32_t node_index = bvh->first_nodes[level] + index_in_level;
    if (node_index >= bvh->first_nodes[level + 1] || !bvh->needs_refit[node_index])
        return false;
    bvh->needs_refit[node_index] = false;
    if (level == 0)
        return true;

    InstanceBvhNode* node = &bvh->nodes[node_index];
    if (level == COST_LEVEL)
        bvh->cost -= get_node_cost(node);
    for (uint32_t lane = 0; lane < 4; lane++) {
        uint32_t child_index = 4 * index_in_level + lane;
        if (refit_node(bvh, level - 1, child_index))
            fit_lane(&bvh->nodes[bvh->first_nodes[level - 1] + child_index], node, lane);
    }
    if (level == COST_LEVEL)
        bvh->cost += get_node_cost(node);
    return true;
}

// Inserts two zero bits after each of the low 21 bits.
static uint64_t expand_bits(uint64_t bits) {
    bits = (bits | bits << 32) & 0x001f00000000ffffu;
    bits = (bits | bits << 16) & 0x001f0000ff0000ffu;
    bits = (bits | bits << 8) & 0x100f00f00f00f00fu;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3u;
    return (bits | bits << 2) & 0x1249249249249249u;
}

// Returns the sort key of a sphere within the box in lane 0 of `bounds`. All axes use the scale of the longest, so that
// instances on flat ground are rarely split by height. Hidden spheres sort last.
static uint64_t get_morton_code(const InstanceBvhNode* bounds, InstanceSphere sphere) {
    float max_half_size = MAX(MAX(bounds->half_size[0][0], bounds->half_size[1][0]), bounds->half_size[2][0]);
    uint64_t code = 0;
    for (int axis = 0; axis < 3; axis++) {
        float offset = sphere.center[axis] - bounds->center[axis][0] + bounds->half_size[axis][0];
        float fraction = offset / (2 * max_half_size);
        uint32_t coordinate = fraction > 0 ? (uint32_t)(MIN(fraction, 1) * MAX_MORTON_COORDINATE) : 0;
        code |= expand_bits(coordinate) << axis;
    }
    return sphere.radius > 0 ? code : UINT64_MAX;
}

static void sort_leaves(InstanceBvh* bvh) {
    const InstanceBvhNode* root = &bvh->nodes[bvh->first_nodes[bvh->level_count - 1]];
    InstanceBvhNode bounds = {};
    fit_lane(root, &bounds, 0);

    InstanceSphere* spheres = ALLOCATE(InstanceSphere, bvh->instance_count);
    SortEntry* entries = ALLOCATE(SortEntry, bvh->instance_count);
    for (uint32_t instance_id = 0; instance_id < bvh->instance_count; instance_id++) {
        uint32_t leaf_index = bvh->leaf_indices[instance_id];
        spheres[instance_id] = get_lane_sphere(&bvh->nodes[leaf_index / 4], leaf_index % 4);
        entries[instance_id] = (SortEntry){get_morton_code(&bounds, spheres[instance_id]), instance_id};
    }
    sort_entries(entries, bvh->instance_count);
    for (uint32_t leaf_index = 0; leaf_index < bvh->instance_count; leaf_index++) {
        uint32_t instance_id = entries[leaf_index].value;
        bvh->instance_ids[leaf_index] = instance_id;
        bvh->leaf_indices[instance_id] = leaf_index;
        instance_bvh_set_sphere(bvh, instance_id, spheres[instance_id]);
    }
    free(entries);
    free(spheres);
}

bool instance_bvh_refit(InstanceBvh* bvh) {
    uint32_t root_level = bvh->level_count - 1;
    bool has_changed = refit_node(bvh, root_level, 0);
    // The cost is a running sum, so rounding can leave it slightly negative.
    if (!has_changed || bvh->cost <= MAX_COST_RATIO * fabs(bvh->cost_after_sort))
        return false;
    sort_leaves(bvh);
    refit_node(bvh, root_level, 0);
    bvh->cost_after_sort = bvh->cost;
    return true;
}

static void raycast_node(const InstanceBvh* bvh, uint32_t level, uint32_t index_in_level, const Ray* ray,
                         InstanceHits* hits) {
    const InstanceBvhNode* node = &bvh->nodes[bvh->first_nodes[level] + index_in_level];
    for (uint32_t lane = 0; lane < 4; lane++) {
        InstanceSphere sphere = get_lane_sphere(node, lane);
        if (sphere.radius == 0)
            continue;
        Box box;
        double center_distance = 0;
        for (int axis = 0; axis < 3; axis++) {
            box.center[axis] = sphere.center[axis];
            box.half_size[axis] = node->half_size[axis][lane] + sphere.radius;
            center_distance += (sphere.center[axis] - ray->origin[axis]) * ray->direction[axis];
        }
        uint32_t child_index = 4 * index_in_level + lane;
        if (level > 0 && ray_intersects_box(ray, &box))
            raycast_node(bvh, level - 1, child_index, ray, hits);
        else if (level == 0 && ray_intersects_sphere(ray, sphere.center, sphere.radius))
            ARRAY_PUSH(*hits, (InstanceHit){bvh->instance_ids[child_index], (float)(center_distance - sphere.radius)});
    }
}

void instance_bvh_raycast(const InstanceBvh* bvh, const Ray* ray, InstanceHits* hits) {
    hits->count = 0;
    raycast_node(bvh, bvh->level_count - 1, 0, ray, hits);
}
