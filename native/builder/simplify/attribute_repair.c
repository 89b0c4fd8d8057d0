#include "builder/simplify/attribute_repair.h"

#include "format/normal.h"

// At most this many wedges of a position are examined, so that the apex of a faceted cone is not quadratic.
constexpr uint32_t MAX_PROBED_WEDGES = 32;
// A locked position has this many votes for a material, and so outvotes the other two corners.
constexpr int LOCKED_VOTE_WEIGHT = 4;

// Thresholds on the cosine between a corner's normal and the face normal.
constexpr float ALIGNED_COSINE = 0.99f;    // Within 8°, the normal may be copied to the other corners.
constexpr float ACCEPTABLE_COSINE = 0.94f; // Within 20°, it is never replaced.
constexpr float MIN_COSINE = 0.7f;         // Beyond 45°, it is always replaced.

// Returns the wedge at the position of `vertex` that has `material` and whose normal is closest to `face_normal`, or
// NO_INDEX if none has `material`.
static uint32_t find_best_wedge(const Patch* fine, const PatchAnalysis* analysis, uint32_t vertex, uint16_t material,
                                Vec3 face_normal) {
    uint32_t best_wedge = NO_INDEX;
    float best_cosine = -2;
    uint32_t wedge = fine->position_remap[vertex];
    for (uint32_t probe = 0; wedge != NO_INDEX && probe < MAX_PROBED_WEDGES; probe++) {
        float cosine = vec3_dot(analysis->normals.items[wedge], face_normal);
        if (fine->materials[wedge] == material && cosine > best_cosine) {
            best_wedge = wedge;
            best_cosine = cosine;
        }
        wedge = fine->next_wedge[wedge];
    }
    return best_wedge;
}

// Returns the corner whose material exists at the most of the three positions. Locked positions take precedence,
// because an adjacent group depends on them.
static uint32_t choose_material_vertex(const Patch* fine, const PatchAnalysis* analysis, const uint32_t corners[3]) {
    uint32_t best_vertex = corners[0];
    if (fine->materials[corners[0]] == fine->materials[corners[1]] &&
        fine->materials[corners[0]] == fine->materials[corners[2]])
        return best_vertex;
    int max_votes = 0;
    for (int candidate = 0; candidate < 3; candidate++) {
        int votes = 0;
        for (int k = 0; k < 3; k++)
            if (find_best_wedge(fine, analysis, corners[k], fine->materials[corners[candidate]], (Vec3){}) != NO_INDEX)
                votes += analysis->flags.items[corners[k]] & VERTEX_LOCKED ? LOCKED_VOTE_WEIGHT : 1;
        if (votes > max_votes) {
            best_vertex = corners[candidate];
            max_votes = votes;
        }
    }
    return best_vertex;
}

static void copy_uv_and_color(Vertex* vertex, const Vertex* source) {
    memcpy(vertex->uv, source->uv, sizeof vertex->uv);
    memcpy(vertex->color, source->color, sizeof vertex->color);
    vertex->shifts.uv = source->shifts.uv;
    vertex->shifts.color = source->shifts.color;
}

static void copy_normal(Vertex* vertex, const Vertex* source) {
    memcpy(vertex->normal, source->normal, sizeof vertex->normal);
    vertex->shifts.normal = source->shifts.normal;
}

static bool is_on_hard_edge(const PatchAnalysis* analysis, uint32_t vertex) {
    return analysis->flags.items[vertex] & VERTEX_HARD_EDGE;
}

// Replaces the normals on hard edges that deviate from `face_normal`. If a flat face has absorbed a chamfer, one corner
// still has the flat face's normal, which is copied. Otherwise `face_normal` looks better than a distant wedge normal.
static void align_hard_edge_normals(const PatchAnalysis* analysis, const uint32_t fine_corners[3], Vec3 face_normal,
                                    Vertex vertices[3]) {
    float cosines[3];
    int best_corner = 0;
    for (int k = 0; k < 3; k++) {
        cosines[k] = vec3_dot(normal_decode(vertices[k].normal), face_normal);
        best_corner = cosines[k] > cosines[best_corner] ? k : best_corner;
    }
    for (int k = 0; k < 3; k++) {
        if (!is_on_hard_edge(analysis, fine_corners[k]) || cosines[k] >= ACCEPTABLE_COSINE)
            continue;
        if (cosines[best_corner] > ALIGNED_COSINE)
            copy_normal(&vertices[k], &vertices[best_corner]);
        else if (cosines[k] < MIN_COSINE)
            normal_encode(face_normal, vertices[k].shifts.normal, vertices[k].normal);
    }
}

void repair_triangle_attributes(const Patch* fine, const PatchAnalysis* analysis, const uint32_t fine_corners[3],
                                Patch* coarse, uint32_t coarse_corners[3]) {
    uint32_t material_vertex = choose_material_vertex(fine, analysis, fine_corners);
    uint16_t material = fine->materials[material_vertex];
    bool needs_repair[3];
    for (int k = 0; k < 3; k++)
        needs_repair[k] = fine->materials[fine_corners[k]] != material || is_on_hard_edge(analysis, fine_corners[k]);
    if (!(needs_repair[0] | needs_repair[1] | needs_repair[2]))
        return;

    const Vec3* positions = coarse->positions;
    Vec3 face_normal = vec3_normalize(triangle_get_area_normal(
        positions[coarse_corners[0]], positions[coarse_corners[1]], positions[coarse_corners[2]]));
    Vertex vertices[3];
    for (int k = 0; k < 3; k++) {
        vertices[k] = coarse->vertices[coarse_corners[k]];
        if (!needs_repair[k])
            continue;
        uint32_t wedge = find_best_wedge(fine, analysis, fine_corners[k], material, face_normal);
        bool is_locked = analysis->flags.items[fine_corners[k]] & VERTEX_LOCKED;
        if (fine->materials[fine_corners[k]] != material && (wedge != NO_INDEX || !is_locked))
            copy_uv_and_color(&vertices[k], &fine->vertices[wedge == NO_INDEX ? material_vertex : wedge]);
        if (wedge != NO_INDEX)
            copy_normal(&vertices[k], &fine->vertices[wedge]);
    }
    if (vec3_dot(face_normal, face_normal) > 0)
        align_hard_edge_normals(analysis, fine_corners, face_normal, vertices);
    for (int k = 0; k < 3; k++)
        if (needs_repair[k])
            coarse_corners[k] = patch_add_vertex(coarse, &vertices[k], material, 0);
}
