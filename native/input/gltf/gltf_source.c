#include "input/gltf/gltf_source.h"

#include "input/part_ranges.h"

#include <inttypes.h>

// Linear colors are quantized to 16 bits, and then converted to sRGB with a table.
constexpr int MAX_LINEAR_VALUE = 65535;

typedef struct GltfPart {
    GltfPrimitive primitive;
    uint32_t first_vertex; // the same as in the previous part if the two share their vertices
    double normal_transform[3][3];
    bool is_mirrored; // the transform has a negative determinant, so the winding is reversed
} GltfPart;

typedef struct GltfReader {
    const char* path;
    MappedFile* buffers;
    size_t buffer_count;
    ARRAY(GltfPart) parts;
    GltfDeformations deformations;
    PartEnds vertex_ends, triangle_ends;
    uint8_t* srgb_table; // indexed by quantized linear value; null if the scene has no vertex colors
} GltfReader;

static uint8_t* create_srgb_table() {
    uint8_t* table = ALLOCATE(uint8_t, MAX_LINEAR_VALUE + 1);
    for (int i = 0; i <= MAX_LINEAR_VALUE; i++) {
        double linear = (double)i / MAX_LINEAR_VALUE;
        double srgb = linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055;
        table[i] = (uint8_t)lround(255 * srgb);
    }
    return table;
}

// Clamps `value` to [0, 1], with NaN as 0, and scales it to [0, `max_value`].
static uint32_t quantize_unorm(double value, uint32_t max_value) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is positive
    return value > 0 ? (uint32_t)(MIN(value, 1) * max_value + 0.5) : 0;
}

static void encode_color(const GltfReader* reader, const double linear[4], uint8_t color[4]) {
    for (int i = 0; i < 3; i++)
        color[i] = reader->srgb_table[quantize_unorm(linear[i], MAX_LINEAR_VALUE)];
    color[3] = (uint8_t)quantize_unorm(linear[3], 255);
}

static double transform_component(const double (*columns)[3], const double vector[3], int axis) {
    return columns[0][axis] * vector[0] + columns[1][axis] * vector[1] + columns[2][axis] * vector[2];
}

// Normals are transformed by the cofactor matrix, which is the inverse transpose times the determinant. Unlike the
// inverse, it exists for a singular transform. Returns whether the determinant is negative.
static bool compute_normal_transform(const double (*axes)[3], double cofactors[3][3]) {
    double max_cofactor = 0;
    for (int i = 0; i < 3; i++) {
        const double *a = axes[(i + 1) % 3], *b = axes[(i + 2) % 3];
        for (int j = 0; j < 3; j++) {
            cofactors[i][j] = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
            max_cofactor = fmax(max_cofactor, fabs(cofactors[i][j]));
        }
    }
    double determinant = axes[0][0] * cofactors[0][0] + axes[0][1] * cofactors[0][1] + axes[0][2] * cofactors[0][2];
    bool is_mirrored = determinant < 0;
    // The largest entry is scaled to 1, so that a transformed normal fits in a float whatever the model's units.
    for (int i = 0; i < 9 && max_cofactor > 0; i++)
        cofactors[i / 3][i % 3] /= is_mirrored ? -max_cofactor : max_cofactor;
    return is_mirrored;
}

static bool is_skinned(const GltfPrimitive* primitive) {
    return primitive->joints.count > 0 && primitive->influence_sets.count > 0;
}

static GltfSkin get_skin(const GltfReader* reader, const GltfPrimitive* primitive) {
    return (GltfSkin){.joints = &reader->deformations.joints.items[primitive->joints.first],
                      .joint_count = primitive->joints.count,
                      .influence_sets = &reader->deformations.influence_sets.items[primitive->influence_sets.first],
                      .influence_set_count = primitive->influence_sets.count};
}

static inline void transform_vertex(const GltfVertex* local, const double (*transform)[3],
                                    const double (*normal_transform)[3], SourceVertex* vertex) {
    for (int axis = 0; axis < 3; axis++) {
        vertex->position[axis] = transform_component(transform, local->position, axis) + transform[3][axis];
        vertex->normal[axis] = (float)transform_component(normal_transform, local->normal, axis);
    }
}

[[gnu::always_inline]] static inline void read_part_vertex(const GltfReader* reader, const GltfPart* part,
                                                           uint32_t vertex_index, bool is_deformed,
                                                           SourceVertex* restrict vertex) {
    const GltfPrimitive* primitive = &part->primitive;
    GltfVertex local; // An initializer would zero all of it, which is measurably slower.
    accessor_read(&primitive->positions, reader->buffers, vertex_index, 3, local.position);
    accessor_read(&primitive->normals, reader->buffers, vertex_index, 3, local.normal);
    accessor_read(&primitive->uvs, reader->buffers, vertex_index, 2, local.uv);
    for (int i = 0; i < 4; i++)
        local.color[i] = 1;
    if (primitive->colors.count > 0)
        accessor_read(&primitive->colors, reader->buffers, vertex_index, primitive->colors.component_count,
                      local.color);
    for (uint32_t i = 0; is_deformed && i < primitive->morph_targets.count; i++)
        morph_target_apply(&reader->deformations.morph_targets.items[primitive->morph_targets.first + i],
                           reader->buffers, vertex_index, &local);

    if (is_deformed && is_skinned(primitive)) {
        GltfSkin skin = get_skin(reader, primitive);
        double transform[4][3], normal_transform[3][3];
        skin_blend_transforms(&skin, reader->buffers, vertex_index, transform);
        compute_normal_transform(transform, normal_transform);
        transform_vertex(&local, transform, normal_transform, vertex);
    } else {
        transform_vertex(&local, primitive->transform, part->normal_transform, vertex);
    }
    for (int k = 0; k < 2; k++) {
        double uv = local.uv[k];
        vertex->uv[k] =
            (float)(primitive->has_uv_dequantization ? primitive->uv_scale[k] * uv + primitive->uv_offset[k] : uv);
    }
    memset(vertex->color, 255, sizeof vertex->color);
    if (primitive->colors.count > 0)
        encode_color(reader, local.color, vertex->color);
}

// `is_deformed` is a constant in each loop, so the compiler omits morphing and skinning from the second one.
static void read_part_vertices(const GltfReader* reader, const GltfPart* part, uint32_t first, uint32_t count,
                               SourceVertex* restrict vertices) {
    if (part->primitive.morph_targets.count > 0 || is_skinned(&part->primitive)) {
        for (uint32_t i = 0; i < count; i++)
            read_part_vertex(reader, part, first + i, true, &vertices[i]);
    } else {
        for (uint32_t i = 0; i < count; i++)
            read_part_vertex(reader, part, first + i, false, &vertices[i]);
    }
}

static void read_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const GltfReader* reader = user_data;
    for (PartRange range = {}; part_ends_next_range(&reader->vertex_ends, first, count, &range);)
        read_part_vertices(reader, &reader->parts.items[range.part_index], range.first, range.count,
                           vertices + range.output_offset);
}

// Returns the position of a triangle's corner in the primitive's index list. The odd triangles of a strip swap two
// corners to preserve the winding.
static uint32_t get_index_position(GltfTopology topology, uint32_t triangle, uint32_t corner) {
    if (topology == TOPOLOGY_STRIP)
        return triangle + (triangle % 2 == 1 && corner > 0 ? 3 - corner : corner);
    if (topology == TOPOLOGY_FAN)
        return corner == 2 ? 0 : triangle + 1 + corner;
    return 3 * triangle + corner;
}

static void read_indices(const GltfPrimitive* primitive, const MappedFile* buffers, uint32_t first, uint32_t count,
                         uint32_t* restrict corners) {
    const GltfAccessor* indices = &primitive->indices;
    uint32_t index_bytes = gltf_get_component_bytes(indices->component_type);
    if (primitive->topology == TOPOLOGY_TRIANGLES && indices->count > 0 && index_bytes == 4 &&
        indices->byte_stride == 4) {
        memcpy(corners, accessor_get_element(indices, buffers, 3 * first), (size_t)count * 3 * sizeof *corners);
        return;
    }
    for (uint32_t triangle = first; triangle < first + count; triangle++) {
        for (uint32_t corner = 0; corner < 3; corner++) {
            uint32_t position = get_index_position(primitive->topology, triangle, corner);
            if (indices->count > 0)
                *corners++ = gltf_load_unsigned(accessor_get_element(indices, buffers, position), index_bytes);
            else
                *corners++ = position;
        }
    }
}

static bool read_part_triangles(const GltfReader* reader, const GltfPart* part, uint32_t first, uint32_t count,
                                uint32_t* restrict indices, Error* error) {
    const GltfPrimitive* primitive = &part->primitive;
    read_indices(primitive, reader->buffers, first, count, indices);
    uint32_t max_index = 0;
    for (size_t i = 0; i < (size_t)count * 3; i++) {
        max_index = MAX(max_index, indices[i]);
        indices[i] += part->first_vertex;
    }
    if (max_index >= primitive->positions.count)
        return set_error(
            error, "%s: primitive %u of mesh %u has the index %u, but only %u vertices. Export the file again",
            reader->path, primitive->primitive_index, primitive->mesh_index, max_index, primitive->positions.count);
    for (size_t i = 0; part->is_mirrored && i < (size_t)count * 3; i += 3) {
        uint32_t second = indices[i + 1];
        indices[i + 1] = indices[i + 2];
        indices[i + 2] = second;
    }
    return true;
}

static bool read_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error) {
    const GltfReader* reader = user_data;
    for (PartRange range = {}; part_ends_next_range(&reader->triangle_ends, first, count, &range);) {
        const GltfPart* part = &reader->parts.items[range.part_index];
        if (!read_part_triangles(reader, part, range.first, range.count, indices + (size_t)range.output_offset * 3,
                                 error))
            return false;
    }
    return true;
}

static void read_materials(void* user_data, uint32_t first, uint32_t count, uint16_t* materials) {
    const GltfReader* reader = user_data;
    for (PartRange range = {}; part_ends_next_range(&reader->triangle_ends, first, count, &range);)
        for (uint32_t i = 0; i < range.count; i++)
            materials[range.output_offset + i] = reader->parts.items[range.part_index].primitive.material;
}

static uint32_t count_triangles(const GltfPrimitive* primitive) {
    uint32_t index_count = primitive->indices.count ? primitive->indices.count : primitive->positions.count;
    return primitive->topology == TOPOLOGY_TRIANGLES ? index_count / 3 : MAX(index_count, 2) - 2;
}

static bool are_accessors_equal(const GltfAccessor* a, const GltfAccessor* b) {
    return a->count == b->count && a->byte_stride == b->byte_stride && a->byte_offset == b->byte_offset &&
           a->component_type == b->component_type && a->buffer_index == b->buffer_index &&
           a->component_count == b->component_count && a->is_normalized == b->is_normalized;
}

static bool are_morph_targets_equal(const GltfMorphTarget* a, const GltfMorphTarget* b) {
    return a->weight == b->weight && are_accessors_equal(&a->positions, &b->positions) &&
           are_accessors_equal(&a->normals, &b->normals) && are_accessors_equal(&a->uvs, &b->uvs) &&
           are_accessors_equal(&a->colors, &b->colors);
}

static bool have_same_deformation(const GltfDeformations* deformations, const GltfPrimitive* a,
                                  const GltfPrimitive* b) {
    if (a->morph_targets.count != b->morph_targets.count || a->influence_sets.count != b->influence_sets.count ||
        a->joints.first != b->joints.first || a->joints.count != b->joints.count)
        return false;
    const GltfMorphTarget* targets = deformations->morph_targets.items;
    for (uint32_t i = 0; i < a->morph_targets.count; i++)
        if (!are_morph_targets_equal(&targets[a->morph_targets.first + i], &targets[b->morph_targets.first + i]))
            return false;
    for (uint32_t i = 0; i < a->influence_sets.count; i++) {
        const GltfInfluenceSet* set_a = &deformations->influence_sets.items[a->influence_sets.first + i];
        const GltfInfluenceSet* set_b = &deformations->influence_sets.items[b->influence_sets.first + i];
        if (!are_accessors_equal(&set_a->joints, &set_b->joints) ||
            !are_accessors_equal(&set_a->weights, &set_b->weights))
            return false;
    }
    return true;
}

// Exporters often write one primitive for each material, with separate indices into the same vertex accessors.
static bool have_same_vertices(const GltfReader* reader, const GltfPrimitive* a, const GltfPrimitive* b) {
    for (int i = 0; i < 12; i++)
        if (a->transform[i / 3][i % 3] != b->transform[i / 3][i % 3])
            return false;
    for (int k = 0; k < 2; k++)
        if (a->uv_scale[k] != b->uv_scale[k] || a->uv_offset[k] != b->uv_offset[k])
            return false;
    return are_accessors_equal(&a->positions, &b->positions) && are_accessors_equal(&a->normals, &b->normals) &&
           are_accessors_equal(&a->uvs, &b->uvs) && are_accessors_equal(&a->colors, &b->colors) &&
           a->has_uv_dequantization == b->has_uv_dequantization && have_same_deformation(&reader->deformations, a, b);
}

// `name` is a plural noun for the accessor's elements. An absent accessor is valid.
static bool validate_accessor(const GltfReader* reader, const GltfPrimitive* primitive, const GltfAccessor* accessor,
                              const char* name, int min_component_count, Error* error) {
    if (accessor->count == 0)
        return true;
    if (accessor->component_count < min_component_count || accessor->component_count > 4 ||
        !accessor_is_within_buffer(accessor, reader->buffers, reader->buffer_count))
        return set_error(error,
                         "%s: primitive %u of mesh %u has an accessor that does not fit the file: %u %s of %d "
                         "components at byte %" PRIu64 " of buffer %u, with a stride of %u. Export the file again",
                         reader->path, primitive->primitive_index, primitive->mesh_index, accessor->count, name,
                         accessor->component_count, accessor->byte_offset, accessor->buffer_index,
                         accessor->byte_stride);
    bool is_per_vertex = accessor != &primitive->indices;
    if (is_per_vertex && accessor->count < primitive->positions.count)
        return set_error(error,
                         "%s: primitive %u of mesh %u has fewer %s than positions: expected %u, got %u. Export "
                         "the file again",
                         reader->path, primitive->primitive_index, primitive->mesh_index, name,
                         primitive->positions.count, accessor->count);
    return true;
}

static bool validate_morph_targets(const GltfReader* reader, const GltfPrimitive* primitive, Error* error) {
    for (uint32_t i = 0; i < primitive->morph_targets.count; i++) {
        const GltfMorphTarget* target = &reader->deformations.morph_targets.items[primitive->morph_targets.first + i];
        if (!validate_accessor(reader, primitive, &target->positions, "position displacements", 3, error) ||
            !validate_accessor(reader, primitive, &target->normals, "normal displacements", 3, error) ||
            !validate_accessor(reader, primitive, &target->uvs, "UV displacements", 2, error) ||
            !validate_accessor(reader, primitive, &target->colors, "color displacements", 3, error))
            return false;
    }
    return true;
}

static bool validate_skin(const GltfReader* reader, const GltfPrimitive* primitive, Error* error) {
    GltfSkin skin = get_skin(reader, primitive);
    for (uint32_t i = 0; i < skin.influence_set_count; i++) {
        const GltfInfluenceSet* set = &skin.influence_sets[i];
        if (!validate_accessor(reader, primitive, &set->joints, "joint indices", INFLUENCES_PER_SET, error) ||
            !validate_accessor(reader, primitive, &set->weights, "joint weights", INFLUENCES_PER_SET, error))
            return false;
    }
    uint32_t max_joint_index = skin_find_max_joint_index(&skin, reader->buffers, primitive->positions.count);
    if (max_joint_index >= skin.joint_count)
        return set_error(
            error, "%s: primitive %u of mesh %u has the joint index %u, but only %u joints. Export the file again",
            reader->path, primitive->primitive_index, primitive->mesh_index, max_joint_index, skin.joint_count);
    return true;
}

static bool validate_vertices(const GltfReader* reader, const GltfPrimitive* primitive, Error* error) {
    return validate_accessor(reader, primitive, &primitive->positions, "positions", 3, error) &&
           validate_accessor(reader, primitive, &primitive->normals, "normals", 3, error) &&
           validate_accessor(reader, primitive, &primitive->uvs, "UVs", 2, error) &&
           validate_accessor(reader, primitive, &primitive->colors, "colors", 3, error) &&
           validate_morph_targets(reader, primitive, error) &&
           (!is_skinned(primitive) || validate_skin(reader, primitive, error));
}

static bool add_part(GltfReader* reader, const GltfPrimitive* primitive, MeshSource* source, Error* error) {
    const GltfPart* previous = reader->parts.count > 0 ? &reader->parts.items[reader->parts.count - 1] : nullptr;
    bool shares_vertices = previous && have_same_vertices(reader, primitive, &previous->primitive);
    if ((!shares_vertices && !validate_vertices(reader, primitive, error)) ||
        !validate_accessor(reader, primitive, &primitive->indices, "indices", 1, error))
        return false;

    GltfPart part = {.primitive = *primitive,
                     .first_vertex = shares_vertices ? previous->first_vertex : source->vertex_count};
    part.is_mirrored = compute_normal_transform(primitive->transform, part.normal_transform);
    ARRAY_PUSH(reader->parts, part);
    if (!part_ends_append(&reader->vertex_ends, &source->vertex_count,
                          shares_vertices ? 0 : primitive->positions.count) ||
        !part_ends_append(&reader->triangle_ends, &source->triangle_count, count_triangles(primitive)))
        return set_error(error, "%s: the scene has more than %u vertices or triangles. Build it in parts", reader->path,
                         UINT32_MAX);

    source->material_count = MAX(source->material_count, primitive->material + 1u);
    source->attributes |= primitive->uvs.count > 0 ? ATTRIBUTE_UV : 0;
    if (primitive->colors.count > 0)
        source->attributes |= ATTRIBUTE_COLOR | (primitive->colors.component_count == 4 ? ATTRIBUTE_ALPHA : 0);
    return true;
}

static void release_pages(void* user_data) {
    const GltfReader* reader = user_data;
    for (size_t i = 0; i < reader->buffer_count; i++)
        mapped_file_release_pages(&reader->buffers[i]);
}

void gltf_deformations_destroy(GltfDeformations* deformations) {
    free(deformations->morph_targets.items);
    free(deformations->influence_sets.items);
    free(deformations->joints.items);
}

static GltfDeformations copy_deformations(const GltfDeformations* original) {
    GltfDeformations copy = {};
    for (size_t i = 0; i < original->morph_targets.count; i++)
        ARRAY_PUSH(copy.morph_targets, original->morph_targets.items[i]);
    for (size_t i = 0; i < original->influence_sets.count; i++)
        ARRAY_PUSH(copy.influence_sets, original->influence_sets.items[i]);
    for (size_t i = 0; i < original->joints.count; i++)
        ARRAY_PUSH(copy.joints, original->joints.items[i]);
    return copy;
}

static void close_source(void* user_data) {
    GltfReader* reader = user_data;
    for (size_t i = 0; i < reader->buffer_count; i++)
        mapped_file_close(&reader->buffers[i]);
    free(reader->buffers);
    free(reader->parts.items);
    gltf_deformations_destroy(&reader->deformations);
    free(reader->vertex_ends.items);
    free(reader->triangle_ends.items);
    free(reader->srgb_table);
    free(reader);
}

static bool open_scene(GltfReader* reader, const GltfScene* scene, MeshSource* source, Error* error) {
    for (size_t i = 0; i < scene->buffer_count; i++)
        if (!mapped_file_open(scene->buffer_paths[i], &reader->buffers[i], error))
            return false;
    for (size_t i = 0; i < scene->primitive_count; i++)
        if (!add_part(reader, &scene->primitives[i], source, error))
            return false;
    if (source->attributes & ATTRIBUTE_COLOR)
        reader->srgb_table = create_srgb_table();
    if (source->triangle_count == 0)
        return set_error(error, "%s: the scene has no triangles. Theia builds surfaces, not points or lines",
                         scene->path);
    return true;
}

bool gltf_source_open(const GltfScene* scene, MeshSource* source, Error* error) {
    GltfReader* reader = ALLOCATE(GltfReader, 1);
    *reader = (GltfReader){.path = scene->path,
                           .buffers = ALLOCATE_ZEROED(MappedFile, scene->buffer_count),
                           .buffer_count = scene->buffer_count,
                           .deformations = copy_deformations(&scene->deformations)};
    *source = (MeshSource){.material_count = 1,
                           .user_data = reader,
                           .read_vertices = read_vertices,
                           .read_triangles = read_triangles,
                           .read_materials = read_materials,
                           .release_pages = release_pages,
                           .close = close_source};
    if (open_scene(reader, scene, source, error))
        return true;
    close_source(reader);
    *source = (MeshSource){};
    return false;
}
