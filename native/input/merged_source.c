#include "input/merged_source.h"

#include "input/part_ranges.h"

#include <string.h>

typedef struct MergedPart {
    MeshSource source;
    uint32_t first_vertex;
    uint16_t* material_remap;
} MergedPart;

typedef struct MergedSource {
    ARRAY(MergedPart) parts;
    PartEnds vertex_ends, triangle_ends;
    bool is_z_up;
} MergedSource;

// Unlike `-y`, `0 - y` does not turn zero into a negative zero.
static void rotate_to_y_up(SourceVertex* vertex) {
    double y = vertex->position[1];
    vertex->position[1] = vertex->position[2];
    vertex->position[2] = 0 - y;
    float normal_y = vertex->normal[1];
    vertex->normal[1] = vertex->normal[2];
    vertex->normal[2] = 0 - normal_y;
}

static void read_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const MergedSource* merged = user_data;
    for (PartRange range = {}; part_ends_next_range(&merged->vertex_ends, first, count, &range);) {
        const MeshSource* source = &merged->parts.items[range.part_index].source;
        source->read_vertices(source->user_data, range.first, range.count, vertices + range.output_offset);
    }
    if (merged->is_z_up)
        for (uint32_t i = 0; i < count; i++)
            rotate_to_y_up(&vertices[i]);
}

static bool read_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices, Error* error) {
    const MergedSource* merged = user_data;
    for (PartRange range = {}; part_ends_next_range(&merged->triangle_ends, first, count, &range);) {
        const MergedPart* part = &merged->parts.items[range.part_index];
        uint32_t* part_indices = indices + (size_t)range.output_offset * 3;
        if (!part->source.read_triangles(part->source.user_data, range.first, range.count, part_indices, error))
            return false;
        uint32_t first_vertex = part->first_vertex;
        if (first_vertex > 0)
            for (size_t i = 0; i < (size_t)range.count * 3; i++)
                part_indices[i] += first_vertex;
    }
    return true;
}

static void read_materials(void* user_data, uint32_t first, uint32_t count, uint16_t* materials) {
    const MergedSource* merged = user_data;
    for (PartRange range = {}; part_ends_next_range(&merged->triangle_ends, first, count, &range);) {
        const MergedPart* part = &merged->parts.items[range.part_index];
        uint16_t* part_materials = materials + range.output_offset;
        if (part->source.material_count > 1)
            part->source.read_materials(part->source.user_data, range.first, range.count, part_materials);
        else
            memset(part_materials, 0, range.count * sizeof *part_materials);
        for (uint32_t i = 0; i < range.count; i++)
            part_materials[i] = part->material_remap[part_materials[i]];
    }
}

static void release_pages(void* user_data) {
    const MergedSource* merged = user_data;
    for (size_t i = 0; i < merged->parts.count; i++) {
        const MeshSource* source = &merged->parts.items[i].source;
        if (source->release_pages)
            source->release_pages(source->user_data);
    }
}

static void close_source(void* user_data) {
    MergedSource* merged = user_data;
    for (size_t i = 0; i < merged->parts.count; i++)
        free(merged->parts.items[i].material_remap);
    free(merged->parts.items);
    free(merged->vertex_ends.items);
    free(merged->triangle_ends.items);
    free(merged);
}

MeshSource merged_source_create(bool is_z_up) {
    MergedSource* merged = ALLOCATE_ZEROED(MergedSource, 1);
    merged->is_z_up = is_z_up;
    return (MeshSource){.material_count = 1,
                        .user_data = merged,
                        .read_vertices = read_vertices,
                        .read_triangles = read_triangles,
                        .read_materials = read_materials,
                        .release_pages = release_pages,
                        .close = close_source};
}

bool merged_source_add(MeshSource* merged, const MeshSource* part, const uint16_t* material_remap, Error* error) {
    MergedSource* state = merged->user_data;
    uint16_t* remap_copy = ALLOCATE(uint16_t, part->material_count);
    for (uint32_t i = 0; i < part->material_count; i++) {
        remap_copy[i] = material_remap[i];
        merged->material_count = MAX(merged->material_count, material_remap[i] + 1u);
    }
    ARRAY_PUSH(state->parts, (MergedPart){*part, merged->vertex_count, remap_copy});
    merged->heap_bytes += part->heap_bytes;
    merged->attributes |= part->attributes;
    if (!part_ends_append(&state->vertex_ends, &merged->vertex_count, part->vertex_count) ||
        !part_ends_append(&state->triangle_ends, &merged->triangle_count, part->triangle_count))
        return set_error(error, "the input files have more than %u vertices or triangles in total. Build them in parts",
                         UINT32_MAX);
    return true;
}
