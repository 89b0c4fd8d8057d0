#include "builder/simplify/simplify.h"

#include "builder/simplify/attribute_repair.h"
#include "builder/simplify/edge_collapse.h"
#include "format/normal.h"

// The fraction of its triangles that a group keeps. Compared with 0.5, this stores and simplifies a tenth less, and a
// view draws about as many triangles. With a lower ratio, the larger gaps between levels start to cost triangles.
constexpr float TRIANGLE_RATIO = 0.45f;
// In coarse edge lengths. Simplification moves a surface by less, so a larger distance indicates a removed component.
constexpr float MAX_EXPECTED_DISTANCE_EDGES = 1;

// The quantization steps are proportional to the simplification error. Each doubling of them saves about 3% of a
// build's bytes. Above these factors, the saving is outweighed by the triangles that a view needs for the same image
// quality.
constexpr float POSITION_STEP_PER_ERROR = 0.4f;
constexpr float NORMAL_STEP_PER_ERROR = 0.2f; // Per unit of error / edge length, in units of NORMAL_ONE.
constexpr float COLOR_STEP_PER_NORMAL_STEP = 0.25f;
// In edge lengths. A coarser grid would flip triangles.
constexpr float MAX_POSITION_STEP_EDGES = 0.125f;

// The limits on the base-2 logarithms of the steps.
constexpr int MAX_POSITION_SHIFT = 20;
constexpr int MAX_NORMAL_SHIFT = 4;
constexpr int MAX_UV_SHIFT = 20;
constexpr int MAX_COLOR_SHIFT = 2;

struct Simplifier {
    const BuildHeader* header;
    const BuildDef* def;
    const Patch* fine;
    PatchAnalysis analysis;
    CollapseResult collapse;
    bool is_fitted; // The appearance fitter ran, so even vertices that do not move have new colors.
    ErrorEstimator* estimator;
    ARRAY(Vec3) face_normal_sums; // For each fine vertex, the sum of the normals of its remaining triangles.
    IndexArray coarse_vertices;   // For each fine vertex, the coarse vertex that it became, or NO_INDEX.

    // The fine vertices that a remaining triangle uses or that carry a lock token, followed by three parallel arrays.
    IndexArray retained;
    ARRAY(Vertex) retained_vertices;
    ARRAY(uint64_t) retained_tokens;
    IndexArray retained_remap;
    IndexArray free_slots,
        seam_slots; // The indices into `retained` of the unconstrained vertices and of those on seams.
};

// Returns floor(log2(step)), clamped to [0, max_shift].
static uint8_t get_step_shift(float step, int max_shift) {
    return (uint8_t)(step >= 2 ? MIN(ilogbf(step), max_shift) : 0);
}

static QuantizationShifts choose_quantization_shifts(const Simplifier* simplifier) {
    float error = simplifier->collapse.estimated_error;
    float edge_length = simplifier->analysis.edge_length;
    float steps_per_uv = simplifier->analysis.steps_per_uv;
    float position_step = MIN(error * POSITION_STEP_PER_ERROR, edge_length * MAX_POSITION_STEP_EDGES);
    float normal_step = error / edge_length * NORMAL_ONE * NORMAL_STEP_PER_ERROR;
    bool has_color = simplifier->header->grid.attributes & ATTRIBUTE_COLOR;
    return (QuantizationShifts){
        .position = get_step_shift(position_step, MAX_POSITION_SHIFT),
        .normal = get_step_shift(normal_step, MAX_NORMAL_SHIFT),
        .uv = steps_per_uv > 0 ? get_step_shift(position_step / steps_per_uv, MAX_UV_SHIFT) : 0,
        .color = has_color ? get_step_shift(normal_step * COLOR_STEP_PER_NORMAL_STEP, MAX_COLOR_SHIFT) : 0,
    };
}

// Returns the multiple of 2^shift in [min, max] that is nearest to `value`.
static inline int32_t round_to_step(double value, int shift, int32_t min, int32_t max) {
    // Subtracting `min_units` keeps the truncated value positive, so that the cast rounds down.
    int32_t min_units = -(-min >> shift);
    double clamped = MIN(MAX(value, min), max);
    int32_t units = min_units + (int32_t)(clamped * (1.0 / (1 << shift)) - min_units + 0.5);
    return MIN(units, max >> shift) * (1 << shift);
}

// Moves `vertex` to the grid position nearest to `local_position`, unless that is a locked position: there, it could
// duplicate an edge that is shared with an adjacent group.
static void quantize_position(const Simplifier* simplifier, Vertex* vertex, Vec3 local_position, uint8_t shift) {
    const Patch* fine = simplifier->fine;
    const float local[3] = {local_position.x, local_position.y, local_position.z};
    int32_t position[3];
    for (int axis = 0; axis < 3; axis++) {
        int32_t max = (int32_t)simplifier->header->size_steps[axis] + (1 << shift) / 2;
        position[axis] = round_to_step((double)fine->vertices[0].position[axis] + local[axis], shift, 0, max);
    }
    uint32_t existing = patch_find_position(fine, position);
    if (existing != NO_INDEX && patch_is_locked(fine, existing))
        return;
    memcpy(vertex->position, position, sizeof position);
    vertex->shifts.position = shift;
}

static void quantize_uv_and_color(const Simplifier* simplifier, Vertex* vertex, const VertexAttributes* attributes,
                                  QuantizationShifts shifts) {
    const QuantizationGrid* grid = &simplifier->header->grid;
    if (simplifier->analysis.steps_per_uv > 0) {
        const int32_t* uv_origin = simplifier->fine->vertices[0].uv;
        int32_t min = grid->has_tiling_uvs ? -UV_MAX : 0;
        int32_t max = grid->has_tiling_uvs ? UV_MAX : (int32_t)(1 / grid->uv_step);
        for (int k = 0; k < 2; k++)
            vertex->uv[k] = round_to_step((double)uv_origin[k] + attributes->uv[k], shifts.uv, min, max);
        vertex->shifts.uv = shifts.uv;
    }
    if (grid->attributes & ATTRIBUTE_COLOR) {
        for (int channel = 0; channel < 4; channel++) {
            int shift = channel < 3 ? shifts.color : 0; // Alpha keeps its full precision.
            int32_t value = round_to_step(attributes->color[channel], shift, 0, UINT8_MAX + 1);
            vertex->color[channel] = (uint8_t)MIN(value, UINT8_MAX);
        }
        vertex->shifts.color = shifts.color;
    }
}

static void quantize_normal(Vertex* vertex, Vec3 normal, uint8_t shift) {
    normal_encode(normal, shift, vertex->normal);
    vertex->shifts.normal = shift;
}

// Fills `retained_vertices`. There are three cases:
// - Locked vertices keep their position and normal, and so do those on hard edges and flat faces, where any rounding is
//   visible.
// - Other seam vertices round their original position and normal, because meshoptimizer optimizes each wedge
//   separately, and equal values would diverge. Their UVs stay, since rounding could move them into a gutter.
// - Unconstrained vertices round their optimized values.
// Each step has its own loop, so that the CPU can overlap the work of consecutive vertices.
static void quantize_vertices(Simplifier* simplifier, QuantizationShifts shifts) {
    const CollapseResult* collapse = &simplifier->collapse;
    const uint32_t* retained = simplifier->retained.items;
    size_t retained_count = simplifier->retained.count;
    ARRAY_RESIZE(simplifier->retained_vertices, retained_count);
    ARRAY_RESIZE(simplifier->free_slots, retained_count);
    ARRAY_RESIZE(simplifier->seam_slots, retained_count);
    Vertex* vertices = simplifier->retained_vertices.items;
    uint32_t* free_slots = simplifier->free_slots.items;
    uint32_t* seam_slots = simplifier->seam_slots.items;
    size_t free_count = 0;
    size_t seam_count = 0;
    for (uint32_t slot = 0; slot < retained_count; slot++) {
        vertices[slot] = simplifier->fine->vertices[retained[slot]];
        uint32_t flags = simplifier->analysis.flags.items[retained[slot]];
        uint32_t constraints = flags & (VERTEX_LOCKED | VERTEX_HARD_EDGE | VERTEX_FLAT | VERTEX_SEAM);
        if (simplifier->is_fitted && constraints && !(flags & FIXED_COLOR_FLAGS))
            quantize_uv_and_color(simplifier, &vertices[slot], &collapse->attributes.items[retained[slot]], shifts);
        free_slots[free_count] = slot;
        seam_slots[seam_count] = slot;
        free_count += constraints == 0;
        seam_count += constraints == VERTEX_SEAM;
    }
    for (size_t i = 0; i < free_count; i++) {
        uint32_t slot = free_slots[i];
        quantize_uv_and_color(simplifier, &vertices[slot], &collapse->attributes.items[retained[slot]], shifts);
        quantize_position(simplifier, &vertices[slot], collapse->positions.items[retained[slot]], shifts.position);
    }
    for (size_t i = 0; i < free_count; i++) {
        uint32_t slot = free_slots[i];
        Vec3 normal = collapse->attributes.items[retained[slot]].normal;
        Vec3 face_normal = simplifier->face_normal_sums.items[retained[slot]];
        // A normal that points away from its faces would shade as a dark spot.
        quantize_normal(&vertices[slot], vec3_normalize(vec3_dot(normal, face_normal) < 0 ? face_normal : normal),
                        shifts.normal);
    }
    for (size_t i = 0; i < seam_count; i++) {
        uint32_t slot = seam_slots[i];
        quantize_position(simplifier, &vertices[slot], simplifier->fine->positions[retained[slot]], shifts.position);
    }
    for (size_t i = 0; i < seam_count; i++) {
        uint32_t slot = seam_slots[i];
        quantize_normal(&vertices[slot], simplifier->analysis.normals.items[retained[slot]], shifts.normal);
    }
}

// Fills `retained` and `face_normal_sums`. In `coarse_vertices`, it marks the used vertices with 0.
static void find_retained_vertices(Simplifier* simplifier) {
    const CollapseResult* collapse = &simplifier->collapse;
    size_t capacity = (size_t)simplifier->fine->vertex_count + 1;
    ARRAY_RESIZE(simplifier->coarse_vertices, capacity);
    ARRAY_RESIZE(simplifier->face_normal_sums, capacity);
    ARRAY_RESIZE(simplifier->retained, capacity);
    uint32_t* coarse_vertices = simplifier->coarse_vertices.items;
    Vec3* normal_sums = simplifier->face_normal_sums.items;
    const Vec3* positions = collapse->positions.items;
    indices_clear(coarse_vertices, capacity);
    memset(normal_sums, 0, capacity * sizeof *normal_sums);
    for (size_t i = 0; i < collapse->indices.count; i += 3) {
        const uint32_t* corners = collapse->indices.items + i;
        Vec3 normal = triangle_get_area_normal(positions[corners[0]], positions[corners[1]], positions[corners[2]]);
        for (int k = 0; k < 3; k++) {
            normal_sums[corners[k]] = vec3_add(normal_sums[corners[k]], normal);
            coarse_vertices[corners[k]] = 0;
        }
    }
    size_t retained_count = 0;
    for (uint32_t v = 0; v < simplifier->fine->vertex_count; v++) {
        simplifier->retained.items[retained_count] = v;
        retained_count += (coarse_vertices[v] == 0) | (simplifier->fine->lock_tokens[v] != 0);
    }
    simplifier->retained.count = retained_count;
}

// Adds the retained vertices to `coarse`, in ranges of one material, and completes `coarse_vertices`.
static void weld_retained_vertices(Simplifier* simplifier, Patch* coarse) {
    const Patch* fine = simplifier->fine;
    const uint32_t* retained = simplifier->retained.items;
    uint32_t count = (uint32_t)simplifier->retained.count;
    ARRAY_RESIZE(simplifier->retained_tokens, count);
    ARRAY_RESIZE(simplifier->retained_remap, count);
    for (uint32_t first = 0; first < count;) {
        uint16_t material = fine->materials[retained[first]];
        uint32_t end = first;
        for (; end < count && fine->materials[retained[end]] == material; end++)
            simplifier->retained_tokens.items[end] = fine->lock_tokens[retained[end]];
        patch_add_vertices(coarse, simplifier->retained_vertices.items + first,
                           simplifier->retained_tokens.items + first, end - first, material,
                           simplifier->retained_remap.items + first);
        first = end;
    }
    for (uint32_t i = 0; i < count; i++)
        simplifier->coarse_vertices.items[retained[i]] = simplifier->retained_remap.items[i];
}

static void build_coarse_patch(Simplifier* simplifier, QuantizationShifts shifts, Patch* coarse) {
    const Patch* fine = simplifier->fine;
    const CollapseResult* collapse = &simplifier->collapse;
    find_retained_vertices(simplifier);
    quantize_vertices(simplifier, shifts);
    patch_reset(coarse, fine->vertex_count);
    weld_retained_vertices(simplifier, coarse);
    const uint32_t* coarse_vertices = simplifier->coarse_vertices.items;
    for (size_t i = 0; i < collapse->indices.count; i += 3) {
        const uint32_t* fine_corners = collapse->indices.items + i;
        uint32_t corners[3] = {coarse_vertices[fine_corners[0]], coarse_vertices[fine_corners[1]],
                               coarse_vertices[fine_corners[2]]};
        if (collapse->crosses_seams || fine->materials[fine_corners[0]] != fine->materials[fine_corners[1]] ||
            fine->materials[fine_corners[0]] != fine->materials[fine_corners[2]])
            repair_triangle_attributes(fine, &simplifier->analysis, fine_corners, coarse, corners);
        patch_add_triangle(coarse, corners[0], corners[1], corners[2]);
    }
}

// Removes color and alpha from `attributes` if they are constant, as in a textured group that is not baked yet. Each
// attribute slows meshoptimizer down.
static AttributeFlags get_varying_attributes(const Patch* patch, AttributeFlags attributes) {
    if (attributes & ATTRIBUTE_COLOR)
        for (uint32_t v = 1; v < patch->vertex_count; v++)
            if (memcmp(patch->vertices[v].color, patch->vertices[0].color, sizeof patch->vertices->color) != 0)
                return attributes;
    return attributes & ~(ATTRIBUTE_COLOR | ATTRIBUTE_ALPHA);
}

static void collapse_patch(Simplifier* simplifier, const Patch* fine, float ratio) {
    simplifier->fine = fine;
    simplifier->is_fitted = false;
    patch_analysis_compute(&simplifier->analysis, fine);
    AttributeFlags attributes = get_varying_attributes(fine, simplifier->header->grid.attributes);
    edge_collapse_simplify(&simplifier->collapse, fine, &simplifier->analysis, ratio, attributes, simplifier->def);
}

static SimplificationError build_and_measure(Simplifier* simplifier, Patch* coarse) {
    build_coarse_patch(simplifier, choose_quantization_shifts(simplifier), coarse);
    return error_estimator_measure(simplifier->estimator, simplifier->fine, &simplifier->analysis, coarse,
                                   simplifier->coarse_vertices.items);
}

SimplificationError simplifier_simplify_patch(Simplifier* simplifier, const Patch* fine, AppearanceFitter* fitter,
                                              Patch* coarse) {
    const PatchAnalysis* analysis = &simplifier->analysis;
    collapse_patch(simplifier, fine, TRIANGLE_RATIO);
    // The fitter moves vertices along the surface, which would distort any UVs.
    simplifier->is_fitted = fitter && analysis->steps_per_uv == 0;
    if (simplifier->is_fitted)
        appearance_fitter_fit_patch(fitter, fine, analysis, &simplifier->collapse);
    SimplificationError error = build_and_measure(simplifier, coarse);

    // A removed component is measured against this group's surface, although another group's may be much closer, and
    // every ancestor would inherit that error. Its removal is therefore left to a later group.
    bool is_distance_excessive = error.distance > MAX_EXPECTED_DISTANCE_EDGES * error.edge_length;
    bool has_adjacent_groups = analysis->combined_flags & VERTEX_LOCKED;
    if (is_distance_excessive && has_adjacent_groups &&
        edge_collapse_restore_small_components(&simplifier->collapse, fine, analysis))
        return build_and_measure(simplifier, coarse);
    return error;
}

bool simplifier_has_crossed_attribute_seams(const Simplifier* simplifier) {
    return simplifier->collapse.crosses_attribute_seams;
}

void simplifier_decimate_patch(Simplifier* simplifier, const Patch* fine, float ratio, Patch* coarse) {
    collapse_patch(simplifier, fine, MAX(ratio, TRIANGLE_RATIO));
    build_coarse_patch(simplifier, (QuantizationShifts){}, coarse);
}

Simplifier* simplifier_create(const BuildHeader* header, const BuildDef* def) {
    Simplifier* simplifier = ALLOCATE(Simplifier, 1);
    *simplifier =
        (Simplifier){.header = header, .def = def, .estimator = error_estimator_create(header->grid.attributes)};
    return simplifier;
}

void simplifier_destroy(Simplifier* simplifier) {
    error_estimator_destroy(simplifier->estimator);
    patch_analysis_destroy(&simplifier->analysis);
    collapse_result_destroy(&simplifier->collapse);
    free(simplifier->face_normal_sums.items);
    free(simplifier->coarse_vertices.items);
    free(simplifier->retained.items);
    free(simplifier->retained_vertices.items);
    free(simplifier->retained_tokens.items);
    free(simplifier->retained_remap.items);
    free(simplifier->free_slots.items);
    free(simplifier->seam_slots.items);
    free(simplifier);
}
