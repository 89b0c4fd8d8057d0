#include "input/gltf/deformation.h"

constexpr size_t MAX_COMPONENT_COUNT = 4;

static void add_displacement(const GltfAccessor* accessor, const MappedFile* buffers, uint32_t vertex_index,
                             double weight, size_t max_component_count, double* values) {
    size_t component_count = accessor->component_count;
    if (component_count > max_component_count)
        component_count = max_component_count;
    double displacement[MAX_COMPONENT_COUNT];
    accessor_read(accessor, buffers, vertex_index, component_count, displacement);
    for (size_t i = 0; i < component_count; i++)
        values[i] += weight * displacement[i];
}

void morph_target_apply(const GltfMorphTarget* target, const MappedFile* buffers, uint32_t vertex_index,
                        GltfVertex* vertex) {
    add_displacement(&target->positions, buffers, vertex_index, target->weight, 3, vertex->position);
    add_displacement(&target->normals, buffers, vertex_index, target->weight, 3, vertex->normal);
    add_displacement(&target->uvs, buffers, vertex_index, target->weight, 2, vertex->uv);
    add_displacement(&target->colors, buffers, vertex_index, target->weight, 4, vertex->color);
}

typedef struct Influences {
    double joint_indices[INFLUENCES_PER_SET];
    double weights[INFLUENCES_PER_SET];
} Influences;

static Influences read_influences(const GltfInfluenceSet* set, const MappedFile* buffers, uint32_t vertex_index) {
    Influences influences;
    accessor_read(&set->joints, buffers, vertex_index, INFLUENCES_PER_SET, influences.joint_indices);
    accessor_read(&set->weights, buffers, vertex_index, INFLUENCES_PER_SET, influences.weights);
    return influences;
}

// Clamps `value` to [0, `max_index`], with NaN as 0.
static uint32_t clamp_index(double value, uint32_t max_index) {
    return (uint32_t)fmin(fmax(value, 0), max_index);
}

uint32_t skin_find_max_joint_index(const GltfSkin* skin, const MappedFile* buffers, uint32_t vertex_count) {
    double max_index = 0;
    for (uint32_t set_index = 0; set_index < skin->influence_set_count; set_index++) {
        for (uint32_t vertex_index = 0; vertex_index < vertex_count; vertex_index++) {
            Influences influences = read_influences(&skin->influence_sets[set_index], buffers, vertex_index);
            for (int i = 0; i < INFLUENCES_PER_SET; i++)
                if (influences.weights[i] != 0)
                    max_index = fmax(max_index, influences.joint_indices[i]);
        }
    }
    return clamp_index(max_index, UINT32_MAX);
}

// The index is clamped because exporters leave arbitrary values in influences whose weight is zero.
static const GltfJoint* get_joint(const GltfSkin* skin, double joint_index) {
    return &skin->joints[clamp_index(joint_index, skin->joint_count - 1)];
}

void skin_blend_transforms(const GltfSkin* skin, const MappedFile* buffers, uint32_t vertex_index,
                           double transform[4][3]) {
    double weighted_sum[4][3] = {};
    double total_weight = 0;
    for (uint32_t set_index = 0; set_index < skin->influence_set_count; set_index++) {
        Influences influences = read_influences(&skin->influence_sets[set_index], buffers, vertex_index);
        for (int i = 0; i < INFLUENCES_PER_SET; i++) {
            double weight = influences.weights[i];
            if (weight == 0)
                continue;
            const GltfJoint* joint = get_joint(skin, influences.joint_indices[i]);
            for (int column = 0; column < 4; column++)
                for (int row = 0; row < 3; row++)
                    weighted_sum[column][row] += weight * joint->transform[column][row];
            total_weight += weight;
        }
    }
    if (total_weight == 0) {
        Influences influences = read_influences(&skin->influence_sets[0], buffers, vertex_index);
        memcpy(transform, get_joint(skin, influences.joint_indices[0])->transform, sizeof weighted_sum);
        return;
    }
    // Stored weights sum to 1 only approximately, and the difference would scale the distance from the origin.
    for (int column = 0; column < 4; column++)
        for (int row = 0; row < 3; row++)
            transform[column][row] = weighted_sum[column][row] / total_weight;
}
