// Hard edges divide the corners around a position into sectors, each of which gets one normal. Within a sector,
// adjacent coplanar corners form a planar fan.
//
// A CAD model has exact planes, and all of its creases are intentional. In a 3D scan most creases are noise, the more
// so the rougher it is. The crease angle is therefore chosen from the distribution of the mesh's dihedral angles.
//
// Angles are expressed as the squared distance between two unit normals: chord^2 = 2 - 2 * cos(angle).
#include "mesh/normal_generator.h"

#include "base/union_find.h"
#include "format/normal.h"

constexpr float COPLANAR_CHORD_SQUARED = 3e-6f;           // 0.1°
constexpr float CAD_CREASE_CHORD_SQUARED = 0.25f;         // 29°, so that a 30° chamfer is hard
constexpr float SMOOTH_SCAN_CREASE_CHORD_SQUARED = 1.65f; // 80°
constexpr float ROUGH_SCAN_CREASE_CHORD_SQUARED = 3.73f;  // 150°

// A mesh with fewer triangles is treated as a CAD model.
constexpr size_t MIN_SCAN_TRIANGLES = 200;
// A mesh with this fraction of coplanar edges is a CAD model. The fraction is 1/3 for triangulated planar quads, and up
// to 1/5 for a scan made by marching cubes.
constexpr float MIN_CAD_COPLANAR_FRACTION = 0.28f;
// A scan is rough if this fraction of its edges reaches the CAD crease angle.
constexpr float MIN_ROUGH_SHARP_FRACTION = 0.05f;
// A planar fan with this many times the weight of any other in its sector is a flat face next to a fillet.
constexpr float DOMINANT_WEIGHT_RATIO = 2.5f;

typedef struct Sector {
    Vec3 normal_sum;
    Vec3 heaviest_normal; // The normal of the corner with `max_weight`.
    float max_weight, second_weight;
} Sector;

// All arrays except `faces` have one element for each corner.
struct NormalGenerator {
    const FaceNormal* faces;
    IndexArray sector_ids, fan_ids; // The id of a sector or planar fan is its first corner.
    ARRAY(float) weights;
    ARRAY(Sector) sectors; // Indexed by sector id.
    ARRAY(CornerNormal) normals;
};

static float get_chord_squared(const NormalGenerator* generator, size_t triangle, size_t neighbor) {
    return vec3_distance_squared(generator->faces[triangle].normal, generator->faces[neighbor].normal);
}

// Returns the crease angle as a squared chord. Coplanar edges are measured both by count and by area, because the flat
// faces of a CAD model may be few and large.
static float choose_crease_threshold(const NormalGenerator* generator, const Adjacency* adjacency) {
    float paired_count = 0;
    float coplanar_count = 0;
    float sharp_count = 0;
    float total_weight = 0;
    float coplanar_weight = 0;
    for (size_t edge = 0; edge < adjacency->neighbors.count; edge++) {
        if (adjacency->neighbors.items[edge] == NO_INDEX)
            continue;
        float chord_squared = get_chord_squared(generator, edge / 3, adjacency->neighbors.items[edge]);
        float weight = generator->faces[edge / 3].weight;
        paired_count++;
        coplanar_count += chord_squared < COPLANAR_CHORD_SQUARED;
        sharp_count += chord_squared >= CAD_CREASE_CHORD_SQUARED;
        total_weight += weight;
        coplanar_weight += chord_squared < COPLANAR_CHORD_SQUARED ? weight : 0;
    }
    if (adjacency->neighbors.count / 3 < MIN_SCAN_TRIANGLES ||
        coplanar_count >= MIN_CAD_COPLANAR_FRACTION * paired_count ||
        coplanar_weight >= MIN_CAD_COPLANAR_FRACTION * total_weight)
        return CAD_CREASE_CHORD_SQUARED;
    return sharp_count < MIN_ROUGH_SHARP_FRACTION * paired_count ? SMOOTH_SCAN_CREASE_CHORD_SQUARED
                                                                 : ROUGH_SCAN_CREASE_CHORD_SQUARED;
}

// Merges the corners at each position across the edges whose angle is below `max_chord_squared`, and stores the first
// corner of each corner's set in `set_ids`.
static void group_corners(const NormalGenerator* generator, const IndexArray* position_indices,
                          const Adjacency* adjacency, float max_chord_squared, IndexArray* set_ids) {
    const uint32_t* indices = position_indices->items;
    ARRAY_RESIZE(*set_ids, position_indices->count);
    union_find_reset(set_ids->items, set_ids->count);
    for (uint32_t corner = 0; corner < set_ids->count; corner++) {
        uint32_t neighbor = adjacency->neighbors.items[corner];
        if (neighbor == NO_INDEX || get_chord_squared(generator, corner / 3, neighbor) >= max_chord_squared)
            continue;
        const uint32_t* neighbor_indices = indices + (size_t)neighbor * 3;
        uint32_t k = (neighbor_indices[1] == indices[corner]) + 2 * (neighbor_indices[2] == indices[corner]);
        union_find_merge(set_ids->items, corner, neighbor * 3 + k);
    }
    // A parent precedes its children, so one pass replaces every parent with the root.
    for (size_t corner = 0; corner < set_ids->count; corner++)
        set_ids->items[corner] = set_ids->items[set_ids->items[corner]];
}

// With `fan_ids`, each planar fan counts once, with the weight of its largest triangle, so that the triangulation of a
// cylinder's quads does not tilt its normals. If `fan_ids` is null, each corner has the weight of its triangle.
static void compute_corner_weights(NormalGenerator* generator, const uint32_t* fan_ids) {
    size_t corner_count = generator->sector_ids.count;
    ARRAY_RESIZE(generator->weights, corner_count);
    float* weights = generator->weights.items;
    for (size_t corner = 0; corner < corner_count; corner++) {
        size_t fan = fan_ids ? fan_ids[corner] : corner;
        weights[corner] = 0;
        weights[fan] = MAX(weights[fan], generator->faces[corner / 3].weight);
    }
}

static void accumulate_sectors(NormalGenerator* generator) {
    ARRAY_RESIZE(generator->sectors, generator->sector_ids.count);
    for (size_t corner = 0; corner < generator->sector_ids.count; corner++) {
        Sector* sector = &generator->sectors.items[generator->sector_ids.items[corner]];
        Vec3 normal = generator->faces[corner / 3].normal;
        float weight = generator->weights.items[corner];
        if (generator->sector_ids.items[corner] == corner)
            *sector = (Sector){.heaviest_normal = normal};
        sector->normal_sum = vec3_add_scaled(sector->normal_sum, normal, weight);
        sector->second_weight = MAX(sector->second_weight, MIN(sector->max_weight, weight));
        sector->heaviest_normal = weight > sector->max_weight ? normal : sector->heaviest_normal;
        sector->max_weight = MAX(sector->max_weight, weight);
    }
}

const CornerNormal* normal_generator_compute(NormalGenerator* generator, const IndexArray* position_indices,
                                             const Adjacency* adjacency, const FaceNormal* faces) {
    generator->faces = faces;
    float crease_threshold = choose_crease_threshold(generator, adjacency);
    bool is_cad = crease_threshold == CAD_CREASE_CHORD_SQUARED;
    group_corners(generator, position_indices, adjacency, crease_threshold, &generator->sector_ids);
    if (is_cad)
        group_corners(generator, position_indices, adjacency, COPLANAR_CHORD_SQUARED, &generator->fan_ids);
    compute_corner_weights(generator, is_cad ? generator->fan_ids.items : nullptr);
    accumulate_sectors(generator);

    ARRAY_RESIZE(generator->normals, position_indices->count);
    CornerNormal* normals = generator->normals.items;
    for (size_t corner = 0; corner < position_indices->count; corner++) {
        uint32_t sector_id = generator->sector_ids.items[corner];
        if (sector_id != corner) {
            normals[corner] = normals[sector_id];
            continue;
        }
        const Sector* sector = &generator->sectors.items[corner];
        bool is_flat = sector->second_weight == 0 ||
                       (is_cad && sector->max_weight >= DOMINANT_WEIGHT_RATIO * sector->second_weight);
        Vec3 normal = is_flat ? sector->heaviest_normal : vec3_normalize(sector->normal_sum);
        normal_encode(normal, 0, normals[corner].octahedral);
    }
    return normals;
}

NormalGenerator* normal_generator_create() {
    return ALLOCATE_ZEROED(NormalGenerator, 1);
}

void normal_generator_destroy(NormalGenerator* generator) {
    free(generator->sector_ids.items);
    free(generator->fan_ids.items);
    free(generator->weights.items);
    free(generator->sectors.items);
    free(generator->normals.items);
    free(generator);
}
