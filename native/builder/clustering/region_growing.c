// Regions grow one at a time, by adding the adjacent triangle with the lowest cost. Each starts at the unassigned
// triangle nearest to the first seed, which lies in the deepest gap between earlier regions. The regions therefore pack
// tightly and leave few fragments.
#include "builder/clustering/region_growing.h"

#include "base/hash.h"
#include "base/simd.h"
#include "format/page.h"

#include <float.h>

// cost = 1 + distance^2 * (1 + NORMAL_WEIGHT * (1 - cosine)), where the distance is from the seed, and the cosine is
// between the normals of the triangle and the region.
constexpr float NORMAL_WEIGHT = 6;
// This replaces 1 in (1 - cosine), so that rounding cannot make the term negative.
constexpr float MAX_COSINE = 1.001f;
// The mean normal of a region is updated after this many triangles.
constexpr uint32_t NORMAL_UPDATE_INTERVAL = 8;

// Each triangle of a region adds at most two to the frontier. The capacity must be a power of two; see `tag_cost`.
constexpr uint32_t FRONTIER_CAPACITY = 4 * CLUSTER_MAX_TRIANGLES;

// The triangles adjacent to the growing region. They are unordered, since a linear scan of so few is faster than a
// heap.
typedef struct Frontier {
    uint32_t count;
    float costs[FRONTIER_CAPACITY];
    uint32_t triangles[FRONTIER_CAPACITY];
} Frontier;

// A binary min-heap. An entry holds the bits of a nonnegative cost above a triangle index.
typedef ARRAY(uint64_t) SeedHeap;

struct RegionGrower {
    Frontier frontier;
    SeedHeap seeds;
    IndexArray queued_regions; // For each triangle, the last region whose frontier contained it.
};

static void heap_push(SeedHeap* heap, float cost, uint32_t triangle) {
    uint32_t bits;
    memcpy(&bits, &cost, sizeof bits);
    uint64_t entry = (uint64_t)bits << 32 | triangle;
    ARRAY_RESERVE(*heap, heap->count + 2);
    uint64_t* items = heap->items;
    size_t index = heap->count++;
    while (index > 0 && items[(index - 1) / 2] > entry) {
        items[index] = items[(index - 1) / 2];
        index = (index - 1) / 2;
    }
    items[index] = entry;
}

static uint32_t heap_pop(SeedHeap* heap) {
    uint64_t* items = heap->items;
    size_t count = --heap->count;
    uint64_t min_entry = items[0];
    uint64_t last_entry = items[count];
    size_t index = 0;
    for (size_t child = 1; child < count; child = 2 * child + 1) {
        child += items[child + 1] < items[child];
        if (items[child] >= last_entry)
            break;
        items[index] = items[child];
        index = child;
    }
    items[index] = last_entry;
    return (uint32_t)min_entry;
}

// Stores `slot` in the low mantissa bits of `cost`, so that one branchless pass finds the minimum and its slot.
static inline float tag_cost(float cost, uint32_t slot) {
    uint32_t bits;
    memcpy(&bits, &cost, sizeof bits);
    bits = (bits & ~(FRONTIER_CAPACITY - 1)) | slot;
    memcpy(&cost, &bits, sizeof bits);
    return cost;
}

// Removes and returns the triangle with the lowest cost.
static inline uint32_t frontier_pop(Frontier* frontier) {
    f32x4_store(frontier->costs + frontier->count, f32x4_splat(FLT_MAX));
    f32x4 min_costs = f32x4_load(frontier->costs);
    for (uint32_t i = 4; i < frontier->count; i += 4)
        min_costs = f32x4_min(min_costs, f32x4_load(frontier->costs + i));
    i32x4 min_cost_bits = (i32x4)f32x4_splat(f32x4_reduce_min(min_costs));
    uint32_t slot = (uint32_t)min_cost_bits[0] % FRONTIER_CAPACITY;
    uint32_t triangle = frontier->triangles[slot];
    frontier->count--;
    frontier->costs[slot] = tag_cost(frontier->costs[frontier->count], slot);
    frontier->triangles[slot] = frontier->triangles[frontier->count];
    return triangle;
}

// It is unpredictable which neighbors are new. Every neighbor is therefore written past the end of the frontier, and
// only the count depends on whether it is new.
static void grow_region(RegionGrower* grower, const RegionGrowingTask* task, uint32_t seed) {
    const RegionFace* faces = task->faces;
    uint32_t* region_ids = task->region_ids;
    uint32_t* queued_regions = grower->queued_regions.items;
    const uint32_t region = (uint32_t)task->region_sizes->count;
    const uint32_t max_size = task->max_region_size;
    const Vec3 center = faces[seed].centroid;
    Vec3 normal_sum = {};
    Vec3 mean_normal = faces[seed].normal;
    Frontier* frontier = &grower->frontier;
    frontier->count = 0;
    uint32_t size = 0;
    for (uint32_t triangle = seed; triangle != NO_INDEX && size < max_size;) {
        region_ids[triangle] = region;
        size++;
        normal_sum = vec3_add(normal_sum, faces[triangle].normal);
        if (size % NORMAL_UPDATE_INTERVAL == 0)
            mean_normal = vec3_normalize(normal_sum);
        const uint32_t* neighbors = task->neighbors + (size_t)triangle * 3;
        uint32_t next = NO_INDEX;
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            uint32_t neighbor = hash_slot_get_or(neighbors[k], triangle);
            bool is_unassigned = region_ids[neighbor] == NO_INDEX;
            bool is_queued = queued_regions[neighbor] == region;
            queued_regions[neighbor] = region;
            // A triangle with two edges on the region shortens its boundary, so it is added next, whatever its cost.
            bool is_next = is_unassigned & is_queued & (next == NO_INDEX);
            next &= neighbor | ((uint32_t)is_next - 1); // A branchless `if (is_next) next = neighbor`.
            float normal_deviation = MAX_COSINE - vec3_dot(faces[neighbor].normal, mean_normal);
            float distance_squared = vec3_distance_squared(faces[neighbor].centroid, center);
            float cost = 1 + distance_squared * (1 + NORMAL_WEIGHT * normal_deviation);
            uint32_t slot = frontier->count;
            frontier->costs[slot] = tag_cost(cost, slot);
            frontier->triangles[slot] = neighbor;
            frontier->count += is_unassigned & !is_queued;
        }
        while (next == NO_INDEX && frontier->count > 0 && size < max_size) {
            uint32_t candidate = frontier_pop(frontier);
            next = region_ids[candidate] == NO_INDEX ? candidate : NO_INDEX;
        }
        triangle = next;
    }
    ARRAY_PUSH(*task->region_sizes, size);
}

static uint32_t find_farthest_face(const RegionGrowingTask* task, Vec3 point) {
    uint32_t farthest = 0;
    float max_distance_squared = 0;
    for (uint32_t t = 0; t < task->face_count; t++) {
        float distance_squared = vec3_distance_squared(task->faces[t].centroid, point);
        if (distance_squared > max_distance_squared) {
            max_distance_squared = distance_squared;
            farthest = t;
        }
    }
    return farthest;
}

// Assigns every triangle that is connected to `first_seed` to a region.
static void cover_component(RegionGrower* grower, const RegionGrowingTask* task, uint32_t first_seed) {
    const Vec3 origin = task->faces[first_seed].centroid;
    heap_push(&grower->seeds, 0, first_seed);
    while (grower->seeds.count > 0) {
        uint32_t seed = heap_pop(&grower->seeds);
        if (task->region_ids[seed] != NO_INDEX)
            continue;
        grow_region(grower, task, seed);
        for (size_t i = 0; i < grower->frontier.count; i++) {
            uint32_t triangle = grower->frontier.triangles[i];
            if (task->region_ids[triangle] == NO_INDEX)
                heap_push(&grower->seeds, vec3_distance_squared(task->faces[triangle].centroid, origin), triangle);
        }
    }
}

void region_grower_run_task(RegionGrower* grower, const RegionGrowingTask* task) {
    const uint32_t count = task->face_count;
    ARRAY_RESIZE(grower->queued_regions, count);
    indices_clear(grower->queued_regions.items, count);
    task->region_sizes->count = 0;
    // Start at an extremity of the surface, and then visit the other triangles cyclically.
    uint32_t first = find_farthest_face(task, task->faces[0].centroid);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t triangle = first + i < count ? first + i : first + i - count;
        if (task->region_ids[triangle] == NO_INDEX)
            cover_component(grower, task, triangle);
    }
}

RegionGrower* region_grower_create() {
    return ALLOCATE_ZEROED(RegionGrower, 1);
}

void region_grower_destroy(RegionGrower* grower) {
    free(grower->seeds.items);
    free(grower->queued_regions.items);
    free(grower);
}
