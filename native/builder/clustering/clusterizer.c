// Grows regions, smooths their boundaries, and merges the small ones. WebGL does not limit the vertices of a cluster,
// so the search that a meshlet builder performs is unnecessary. If a vertex limit is set, regions above it are
// bisected.
#include "builder/clustering/clusterizer.h"

#include "base/hash.h"
#include "base/kd_tree.h"
#include "base/sort.h"
#include "builder/clustering/region_growing.h"
#include "mesh/adjacency.h"

// Regions grow to this fraction of the triangle limit, which leaves capacity for the small regions merged into them.
constexpr float INITIAL_FILL_RATIO = 0.9f;
// An island may be merged into a large region that is at most this many of its own radii away.
constexpr float MAX_ISLAND_DISTANCE_RADII = 3;
// A disk with V vertices has about BOUNDARY_VERTEX_FACTOR * sqrt(V - 5) of them on its boundary.
constexpr double BOUNDARY_VERTEX_FACTOR = 4.2;

struct Clusterizer {
    const Patch* patch;
    Adjacency adjacency;
    ARRAY(RegionFace) faces;
    RegionGrower* grower;
    IndexArray region_ids;          // For each triangle.
    IndexArray sizes;               // For each region, its triangle count.
    IndexArray offsets, triangles;  // As in `Regions`.
    IndexArray region_remap;        // For each region, the one that replaces it, or itself.
    IndexArray last_vertex_regions; // For each vertex, the last region that counted it.
    ARRAY(KdPoint) islands;         // The small regions without a neighbor. A point's id is its region.
    ARRAY(KdPoint) large_regions;   // The regions with over half of the triangle limit.
};

static void compute_faces(Clusterizer* clusterizer) {
    const Patch* patch = clusterizer->patch;
    ARRAY_RESIZE(clusterizer->faces, patch_get_triangle_count(patch));
    for (size_t t = 0; t < clusterizer->faces.count; t++)
        clusterizer->faces.items[t] =
            (RegionFace){patch_get_triangle_centroid(patch, t), vec3_normalize(patch_get_triangle_normal(patch, t))};
}

// Removes the adjacency between triangles with different materials.
static void disconnect_materials(Clusterizer* clusterizer) {
    const Patch* patch = clusterizer->patch;
    uint32_t differing_bits = 0;
    for (uint32_t v = 0; v < patch->vertex_count; v++)
        differing_bits |= patch->materials[v] ^ patch->materials[0];
    if (differing_bits == 0)
        return;
    uint32_t* neighbors = clusterizer->adjacency.neighbors.items;
    for (size_t edge = 0; edge < patch->indices.count; edge++)
        if (neighbors[edge] != NO_INDEX &&
            patch_get_triangle_material(patch, neighbors[edge]) != patch_get_triangle_material(patch, edge / 3))
            neighbors[edge] = NO_INDEX;
}

// Returns the value that occurs at least twice, or NO_INDEX.
static inline uint32_t get_majority(const uint32_t values[3]) {
    if (values[0] == values[1] || values[0] == values[2])
        return values[0];
    return values[1] == values[2] ? values[1] : NO_INDEX;
}

// Moves each triangle to the region that contains two of its neighbors. This shortens the boundaries, whose vertices
// are stored twice and locked.
static void smooth_boundaries(Clusterizer* clusterizer, uint32_t max_triangles) {
    uint32_t* region_ids = clusterizer->region_ids.items;
    uint32_t* sizes = clusterizer->sizes.items;
    for (size_t t = 0; t < clusterizer->faces.count; t++) {
        const uint32_t* neighbors = clusterizer->adjacency.neighbors.items + t * 3;
        uint32_t region = region_ids[t];
        uint32_t neighbor_regions[3];
        for (int k = 0; k < 3; k++)
            neighbor_regions[k] = region_ids[hash_slot_get_or(neighbors[k], (uint32_t)clusterizer->faces.count)];
        if ((neighbor_regions[0] == region) + (neighbor_regions[1] == region) + (neighbor_regions[2] == region) >= 2)
            continue;
        uint32_t majority = get_majority(neighbor_regions);
        if (majority != NO_INDEX && sizes[majority] < max_triangles) {
            region_ids[t] = majority;
            sizes[region]--;
            sizes[majority]++;
        }
    }
}

// Removes the empty regions, and fills `offsets` and `triangles` with a counting sort.
static void sort_triangles_by_region(Clusterizer* clusterizer) {
    ARRAY_RESIZE(clusterizer->region_remap, clusterizer->sizes.count);
    uint32_t* sizes = clusterizer->sizes.items;
    uint32_t* remap = clusterizer->region_remap.items;
    uint32_t region_count = 0;
    uint32_t offset = 0;
    // Element `region + 1` starts as the region's offset and serves as its cursor, so it ends as the next offset.
    clusterizer->offsets.count = 0;
    ARRAY_PUSH(clusterizer->offsets, 0);
    for (size_t region = 0; region < clusterizer->sizes.count; region++) {
        if (sizes[region] == 0)
            continue;
        ARRAY_PUSH(clusterizer->offsets, offset);
        offset += sizes[region];
        sizes[region_count] = sizes[region];
        remap[region] = region_count++;
    }
    clusterizer->sizes.count = region_count;
    for (uint32_t t = 0; t < clusterizer->faces.count; t++) {
        uint32_t region = remap[clusterizer->region_ids.items[t]];
        clusterizer->region_ids.items[t] = region;
        uint32_t* cursor = &clusterizer->offsets.items[region + 1];
        clusterizer->triangles.items[(*cursor)++] = t;
    }
}

static uint32_t resolve_merged_region(const Clusterizer* clusterizer, uint32_t region) {
    while (clusterizer->region_remap.items[region] != region)
        region = clusterizer->region_remap.items[region];
    return region;
}

static void merge_region(Clusterizer* clusterizer, uint32_t region, uint32_t target) {
    clusterizer->region_remap.items[region] = target;
    clusterizer->sizes.items[target] += clusterizer->sizes.items[region];
    clusterizer->sizes.items[region] = 0;
}

// Returns NO_INDEX if `region` has no neighbor.
static uint32_t find_smallest_neighbor(const Clusterizer* clusterizer, uint32_t region) {
    const uint32_t* sizes = clusterizer->sizes.items;
    uint32_t smallest = NO_INDEX;
    for (uint32_t i = clusterizer->offsets.items[region]; i < clusterizer->offsets.items[region + 1]; i++)
        for (size_t k = 0; k < 3; k++) {
            uint32_t triangle = clusterizer->adjacency.neighbors.items[(size_t)clusterizer->triangles.items[i] * 3 + k];
            if (triangle == NO_INDEX)
                continue;
            uint32_t neighbor = resolve_merged_region(clusterizer, clusterizer->region_ids.items[triangle]);
            if (neighbor != region && (smallest == NO_INDEX || sizes[neighbor] < sizes[smallest]))
                smallest = neighbor;
        }
    return smallest;
}

static uint32_t get_first_triangle(const Clusterizer* clusterizer, uint32_t region) {
    return clusterizer->triangles.items[clusterizer->offsets.items[region]];
}

// The centroid of a region's first triangle represents the region.
static Vec3 get_region_position(const Clusterizer* clusterizer, uint32_t region) {
    return clusterizer->faces.items[get_first_triangle(clusterizer, region)].centroid;
}

static uint16_t get_region_material(const Clusterizer* clusterizer, uint32_t region) {
    return patch_get_triangle_material(clusterizer->patch, get_first_triangle(clusterizer, region));
}

static KdPoint make_kd_point(Vec3 position, uint32_t id) {
    return (KdPoint){{position.x, position.y, position.z}, id};
}

static bool is_island_near_region(const Clusterizer* clusterizer, uint32_t island, uint32_t region) {
    Vec3 origin = get_region_position(clusterizer, region);
    float distance_squared = vec3_distance_squared(origin, get_region_position(clusterizer, island));
    for (uint32_t i = clusterizer->offsets.items[region]; i < clusterizer->offsets.items[region + 1]; i++) {
        Vec3 centroid = clusterizer->faces.items[clusterizer->triangles.items[i]].centroid;
        float radius_squared = vec3_distance_squared(origin, centroid);
        if (distance_squared <= MAX_ISLAND_DISTANCE_RADII * MAX_ISLAND_DISTANCE_RADII * radius_squared)
            return true;
    }
    return false;
}

static bool can_merge(const Clusterizer* clusterizer, uint32_t region, uint32_t target, uint32_t max_triangles) {
    return target != NO_INDEX && clusterizer->sizes.items[region] + clusterizer->sizes.items[target] <= max_triangles &&
           get_region_material(clusterizer, region) == get_region_material(clusterizer, target);
}

// Merges each island into a nearby large region if possible. The others are packed together by material, in the order
// of a space-filling curve. A pack spans fewer than `max_triangles` islands of that curve, because all vertices of a
// cluster that is scattered among other materials would be locked.
static void merge_islands(Clusterizer* clusterizer, uint32_t max_triangles) {
    KdPoint* islands = clusterizer->islands.items;
    size_t island_count = clusterizer->islands.count;
    KdTree large_region_tree = {};
    kd_tree_build(&large_region_tree, clusterizer->large_regions.items, clusterizer->large_regions.count, 1, 0.5f);
    kd_tree_sort_points(islands, island_count);
    SortEntry* order = ALLOCATE(SortEntry, island_count);
    for (uint32_t i = 0; i < island_count; i++)
        order[i] = (SortEntry){get_region_material(clusterizer, islands[i].id), i};
    sort_entries(order, island_count);

    uint32_t pack = NO_INDEX;
    uint32_t pack_curve_index = 0;
    for (uint32_t i = 0; i < island_count; i++) {
        uint32_t curve_index = order[i].value;
        uint32_t island = islands[curve_index].id;
        uint32_t nearby = NO_INDEX;
        if (clusterizer->large_regions.count > 0)
            nearby =
                clusterizer->large_regions.items[kd_tree_find_cell(&large_region_tree, islands[curve_index].position)]
                    .id;
        if (can_merge(clusterizer, island, nearby, max_triangles) &&
            is_island_near_region(clusterizer, island, nearby)) {
            merge_region(clusterizer, island, nearby);
        } else if (can_merge(clusterizer, island, pack, max_triangles) &&
                   curve_index - pack_curve_index < max_triangles) {
            merge_region(clusterizer, island, pack);
        } else {
            pack = island;
            pack_curve_index = curve_index;
        }
    }
    free(order);
    kd_tree_destroy(&large_region_tree);
}

// Merges each region with at most half of `max_triangles` into its smallest neighbor, if the result is within the
// limit.
static void merge_small_regions(Clusterizer* clusterizer, uint32_t max_triangles) {
    const uint32_t* sizes = clusterizer->sizes.items;
    clusterizer->islands.count = 0;
    clusterizer->large_regions.count = 0;
    for (uint32_t region = 0; region < clusterizer->sizes.count; region++)
        clusterizer->region_remap.items[region] = region;
    for (uint32_t region = 0; region < clusterizer->sizes.count; region++) {
        KdPoint point = make_kd_point(get_region_position(clusterizer, region), region);
        if (sizes[region] > max_triangles / 2) {
            ARRAY_PUSH(clusterizer->large_regions, point);
            continue;
        }
        uint32_t neighbor = find_smallest_neighbor(clusterizer, region);
        if (neighbor == NO_INDEX)
            ARRAY_PUSH(clusterizer->islands, point);
        else if (sizes[region] + sizes[neighbor] <= max_triangles)
            merge_region(clusterizer, region, neighbor);
    }
    if (clusterizer->islands.count > 0)
        merge_islands(clusterizer, max_triangles);
    for (size_t t = 0; t < clusterizer->faces.count; t++)
        clusterizer->region_ids.items[t] = resolve_merged_region(clusterizer, clusterizer->region_ids.items[t]);
}

static uint32_t count_region_vertices(Clusterizer* clusterizer, uint32_t region) {
    uint32_t* last_regions = clusterizer->last_vertex_regions.items;
    uint32_t count = 0;
    for (size_t i = clusterizer->offsets.items[region]; i < clusterizer->offsets.items[region + 1]; i++)
        for (size_t k = 0; k < 3; k++) {
            uint32_t vertex = clusterizer->patch->indices.items[(size_t)clusterizer->triangles.items[i] * 3 + k];
            count += last_regions[vertex] != region;
            last_regions[vertex] = region;
        }
    return count;
}

// Bisects each region with more than `max_vertices` along its longest axis. Returns whether there was any.
static bool split_oversized_regions(Clusterizer* clusterizer, uint32_t max_vertices) {
    ARRAY_RESIZE(clusterizer->last_vertex_regions, clusterizer->patch->vertex_count);
    indices_clear(clusterizer->last_vertex_regions.items, clusterizer->last_vertex_regions.count);
    size_t old_region_count = clusterizer->sizes.count;
    for (uint32_t region = 0; region < old_region_count; region++) {
        if (count_region_vertices(clusterizer, region) <= max_vertices)
            continue;
        KdPoint points[CLUSTER_MAX_TRIANGLES];
        uint32_t size = clusterizer->sizes.items[region];
        for (uint32_t i = 0; i < size; i++) {
            uint32_t triangle = clusterizer->triangles.items[clusterizer->offsets.items[region] + i];
            points[i] = make_kd_point(clusterizer->faces.items[triangle].centroid, triangle);
        }
        kd_tree_sort_points(points, size);
        for (uint32_t i = 0; i < size / 2; i++)
            clusterizer->region_ids.items[points[i].id] = (uint32_t)clusterizer->sizes.count;
        clusterizer->sizes.items[region] -= size / 2;
        ARRAY_PUSH(clusterizer->sizes, size / 2);
    }
    return clusterizer->sizes.count > old_region_count;
}

// By Euler's formula, a disk with V vertices, of which B are on its boundary, has 2 * V - 2 - B triangles.
static uint32_t get_triangle_limit(RegionLimits limits) {
    if (limits.max_vertices == 0)
        return limits.max_triangles;
    double boundary_vertex_count = BOUNDARY_VERTEX_FACTOR * sqrt(limits.max_vertices - 5);
    return MIN(limits.max_triangles, (uint32_t)(2 * limits.max_vertices - 2 - boundary_vertex_count));
}

Regions clusterizer_split_patch(Clusterizer* clusterizer, const Patch* patch, RegionLimits limits) {
    uint32_t triangle_count = patch_get_triangle_count(patch);
    if (triangle_count == 0)
        return (Regions){};
    uint32_t max_triangles = get_triangle_limit(limits);
    clusterizer->patch = patch;
    adjacency_build(&clusterizer->adjacency, patch, ADJACENCY_BY_POSITION);
    disconnect_materials(clusterizer);
    compute_faces(clusterizer);
    // The extra element stays NO_INDEX, and is the region of the missing neighbor across a boundary edge.
    ARRAY_RESIZE(clusterizer->region_ids, (size_t)triangle_count + 1);
    ARRAY_RESIZE(clusterizer->triangles, triangle_count);
    indices_clear(clusterizer->region_ids.items, clusterizer->region_ids.count);

    uint32_t target_region_count = (uint32_t)ceilf((float)triangle_count / (INITIAL_FILL_RATIO * (float)max_triangles));
    RegionGrowingTask task = {
        .faces = clusterizer->faces.items,
        .neighbors = clusterizer->adjacency.neighbors.items,
        .face_count = triangle_count,
        .max_region_size = (triangle_count + target_region_count - 1) / target_region_count,
        .region_ids = clusterizer->region_ids.items,
        .region_sizes = &clusterizer->sizes,
    };
    region_grower_run_task(clusterizer->grower, &task);
    smooth_boundaries(clusterizer, max_triangles);
    sort_triangles_by_region(clusterizer);
    merge_small_regions(clusterizer, max_triangles);
    do
        sort_triangles_by_region(clusterizer);
    while (limits.max_vertices && split_oversized_regions(clusterizer, limits.max_vertices));
    return (Regions){(uint32_t)clusterizer->sizes.count, clusterizer->offsets.items, clusterizer->triangles.items};
}

Clusterizer* clusterizer_create() {
    Clusterizer* clusterizer = ALLOCATE_ZEROED(Clusterizer, 1);
    clusterizer->grower = region_grower_create();
    return clusterizer;
}

void clusterizer_destroy(Clusterizer* clusterizer) {
    adjacency_destroy(&clusterizer->adjacency);
    free(clusterizer->faces.items);
    region_grower_destroy(clusterizer->grower);
    free(clusterizer->region_ids.items);
    free(clusterizer->sizes.items);
    free(clusterizer->offsets.items);
    free(clusterizer->triangles.items);
    free(clusterizer->region_remap.items);
    free(clusterizer->last_vertex_regions.items);
    free(clusterizer->islands.items);
    free(clusterizer->large_regions.items);
    free(clusterizer);
}
