#include "mesh/vertex_flags.h"

#include "format/normal.h"

// cos(25°). Smaller differences between wedge normals mostly result from smoothing each UV island separately.
constexpr float HARD_EDGE_COSINE = 0.906f;

static float get_doubled_uv_area(const int32_t a[2], const int32_t b[2], const int32_t c[2]) {
    return fabsf((float)(b[0] - a[0]) * (float)(c[1] - a[1]) - (float)(b[1] - a[1]) * (float)(c[0] - a[0]));
}

static bool is_flat_shaded(const Vertex* a, const Vertex* b, const Vertex* c) {
    return memcmp(a->normal, b->normal, sizeof a->normal) == 0 && memcmp(a->normal, c->normal, sizeof a->normal) == 0 &&
           (a->shifts.normal | b->shifts.normal | c->shifts.normal) == 0;
}

static void analyze_triangles(PatchAnalysis* analysis, const Patch* patch) {
    float* areas = analysis->areas.items;
    uint32_t* boundary_sums = analysis->boundary_sums.items;
    // These three sums are of doubled areas.
    float total_area = 0;
    float mapped_area = 0;
    float uv_area = 0;
    for (size_t t = 0; t < patch_get_triangle_count(patch); t++) {
        const uint32_t* corners = patch->indices.items + t * 3;
        const Vertex* a = &patch->vertices[corners[0]];
        const Vertex* b = &patch->vertices[corners[1]];
        const Vertex* c = &patch->vertices[corners[2]];
        // The minimum of 1 gives the vertices of a degenerate triangle a nonzero area, which marks them as used.
        float doubled_area = MAX(vec3_length(patch_get_triangle_normal(patch, t)), 1);
        float doubled_uv_area = get_doubled_uv_area(a->uv, b->uv, c->uv);
        total_area += doubled_area;
        mapped_area += doubled_uv_area > 0 ? doubled_area : 0;
        uv_area += doubled_uv_area;
        const uint32_t ids[3] = {patch->position_remap[corners[0]], patch->position_remap[corners[1]],
                                 patch->position_remap[corners[2]]};
        for (int k = 0; k < 3; k++)
            areas[corners[k]] += doubled_area * (1.0f / 6);
        // Each neighbor of an interior position follows it in one triangle and precedes it in another, so the sum of
        // (next id - previous id) is zero. On a boundary it is not.
        boundary_sums[ids[0]] += ids[1] - ids[2];
        boundary_sums[ids[1]] += ids[2] - ids[0];
        boundary_sums[ids[2]] += ids[0] - ids[1];
        if (is_flat_shaded(a, b, c))
            for (int k = 0; k < 3; k++)
                analysis->flags.items[ids[k]] = VERTEX_FLAT;
    }
    analysis->total_area = total_area / 2;
    analysis->edge_length = MAX(sqrtf(total_area / (float)MAX(patch_get_triangle_count(patch), 1)), 1);
    analysis->steps_per_uv = uv_area > 0 ? sqrtf(mapped_area / uv_area) : 0;
}

// Returns the flags that describe how two wedges of one position differ.
static uint8_t classify_seam(const PatchAnalysis* analysis, const Patch* patch, uint32_t wedge_a, uint32_t wedge_b) {
    const Vertex* a = &patch->vertices[wedge_a];
    const Vertex* b = &patch->vertices[wedge_b];
    bool is_hard = vec3_dot(analysis->normals.items[wedge_a], analysis->normals.items[wedge_b]) < HARD_EDGE_COSINE;
    bool is_attribute_seam =
        memcmp(a->uv, b->uv, sizeof a->uv) != 0 || memcmp(a->color, b->color, sizeof a->color) != 0;
    bool is_material_seam = patch->materials[wedge_a] != patch->materials[wedge_b];
    return VERTEX_SEAM | (is_hard ? VERTEX_HARD_EDGE : 0) | (is_attribute_seam ? VERTEX_ATTRIBUTE_SEAM : 0) |
           (is_material_seam ? VERTEX_MATERIAL_SEAM : 0);
}

static void analyze_vertices(PatchAnalysis* analysis, const Patch* patch) {
    uint8_t* flags = analysis->flags.items;
    normals_decode(patch->vertices, patch->vertex_count, analysis->normals.items);
    for (uint32_t v = 0; v < patch->vertex_count; v++) {
        uint32_t position_id = patch->position_remap[v];
        analysis->has_multiple_materials |= patch->materials[v] != patch->materials[0];
        if (position_id == v)
            flags[v] |=
                (patch->lock_tokens[v] ? VERTEX_LOCKED : 0) | (analysis->boundary_sums.items[v] ? VERTEX_BOUNDARY : 0);
        else if (analysis->areas.items[v] > 0)
            flags[position_id] |= classify_seam(analysis, patch, v, position_id);
    }

    // Copy the flags of each position to its wedges.
    uint32_t combined_flags = 0;
    const uint32_t* position_ids = patch->position_remap;
    const uint32_t vertex_count = patch->vertex_count;
    for (uint32_t v = 0; v < vertex_count; v++) {
        flags[v] = flags[position_ids[v]];
        combined_flags |= flags[v];
    }
    analysis->combined_flags = combined_flags;
}

void patch_analysis_compute(PatchAnalysis* analysis, const Patch* patch) {
    size_t count = (size_t)patch->vertex_count + 1; // The extra element keeps the arrays of an empty patch non-null.
    ARRAY_RESIZE(analysis->flags, count);
    ARRAY_RESIZE(analysis->normals, count);
    ARRAY_RESIZE(analysis->areas, count);
    ARRAY_RESIZE(analysis->boundary_sums, count);
    memset(analysis->flags.items, 0, count);
    memset(analysis->areas.items, 0, count * sizeof(float));
    memset(analysis->boundary_sums.items, 0, count * sizeof(uint32_t));
    analysis->has_multiple_materials = false;
    analyze_triangles(analysis, patch);
    analyze_vertices(analysis, patch);
}

void patch_analysis_destroy(PatchAnalysis* analysis) {
    free(analysis->flags.items);
    free(analysis->normals.items);
    free(analysis->areas.items);
    free(analysis->boundary_sums.items);
}
