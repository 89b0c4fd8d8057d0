#include "input/parse/face_source.h"

#include "base/hash.h"
#include "input/parse/smoothing.h"
#include "input/parse/triangulate.h"
#include "input/part_ranges.h"

// The corner cache has one slot for this many bytes of a block.
constexpr size_t BLOCK_BYTES_PER_CACHE_SLOT = 16;

// The parsed faces of one block.
typedef struct FaceBlock {
    const uint32_t* indices; // as in `FaceWriter`: they do not count the corners of earlier blocks
    const FaceCorner* corners;
    const uint16_t* materials;
    const uint32_t* smoothing_groups; // for each smoothing run
    size_t smoothing_run_count;
} FaceBlock;

// The source's vertices are those of the table, if `uses_table_vertices` is set, followed by each block's corners.
typedef struct FaceSource {
    Input* input; // must be first: see `MeshReader`
    FaceSourceDef def;
    uint32_t table_vertex_count;
    FaceBlock* blocks;
    PartEnds triangle_ends, corner_ends;
    float (*smoothing_normals)[3]; // for each vertex, or null if there are no smoothing runs
    FaceWriter* writers;           // one for each thread, valid only during parsing
} FaceSource;

void face_writer_add_corner(FaceWriter* writer, FaceCorner corner) {
    uint64_t uv_bits;
    memcpy(&uv_bits, corner.uv, sizeof uv_bits);
    // Each vertex has four slots, selected by a hash of the attributes, and consecutive vertices have adjacent slots.
    // Every hit is verified against `corners`, so the cache is not cleared between blocks.
    uint32_t way = (uint32_t)(hash_mix(uv_bits + corner.normal_index) >> 62);
    uint32_t* slot = &writer->corner_cache[(corner.vertex_index * 4 + way) & writer->corner_cache_mask];
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits must match, even those of a NaN
    if (*slot >= writer->corners.count || memcmp(&writer->corners.items[*slot], &corner, sizeof corner) != 0) {
        *slot = (uint32_t)writer->corners.count;
        ARRAY_PUSH(writer->corners, corner);
    }
    ARRAY_PUSH(writer->indices, writer->table_vertex_count + *slot);
}

// Replaces the corners of the current face in `writer->indices` with its triangles.
static void triangulate_face(FaceWriter* writer, size_t corner_count) {
    const uint32_t* polygon = writer->indices.items + writer->face_offset;
    size_t index_count = 3 * (corner_count - 2);
    ARRAY_RESERVE(writer->polygon_positions, 3 * corner_count);
    ARRAY_RESERVE(writer->polygon_triangles, index_count);
    for (size_t i = 0; i < corner_count; i++) {
        uint32_t vertex_index = polygon[i];
        if (vertex_index >= writer->table_vertex_count)
            vertex_index = writer->corners.items[vertex_index - writer->table_vertex_count].vertex_index;
        vertex_table_get_position(&writer->def->table, vertex_index, writer->polygon_positions.items + 3 * i);
    }
    uint32_t* triangles = writer->polygon_triangles.items;
    triangulate_polygon((const double (*)[3])writer->polygon_positions.items, (uint32_t)corner_count, triangles);
    for (size_t i = 0; i < index_count; i++)
        triangles[i] = polygon[triangles[i]];
    ARRAY_RESIZE(writer->indices, writer->face_offset + index_count);
    memcpy(writer->indices.items + writer->face_offset, triangles, index_count * sizeof *triangles);
}

bool face_writer_end_face(FaceWriter* writer, uint16_t material) {
    size_t corner_count = face_writer_get_corner_count(writer);
    if (corner_count > MAX_POLYGON_CORNERS)
        return false;
    if (corner_count > 3) {
        triangulate_face(writer, corner_count);
    } else if (corner_count < 3) {
        writer->indices.count = writer->face_offset;
        writer->has_dropped_faces = true;
    }
    writer->face_offset = writer->indices.count;
    if (writer->def->has_materials)
        for (size_t i = 2; i < corner_count; i++)
            ARRAY_PUSH(writer->materials, material);
    return true;
}

static bool parse_block(void* user_data, size_t block_index, int thread_index, Error* error) {
    FaceSource* source = user_data;
    FaceWriter writer = source->writers[thread_index]; // a copy on the stack avoids false sharing
    writer.indices.count = 0;
    writer.face_offset = 0;
    writer.materials.count = 0;
    writer.corners.count = 0;
    writer.smoothing_groups.count = 0;
    bool is_parsed = source->def.parse_block(source->def.user_data, block_index, &writer, error);
    source->writers[thread_index] = writer;
    if (!is_parsed)
        return false;
    Input* input = source->input;
    source->blocks[block_index] = (FaceBlock){
        .indices = input_copy_array(input, writer.indices.items, writer.indices.count, sizeof(uint32_t)),
        .corners = input_copy_array(input, writer.corners.items, writer.corners.count, sizeof(FaceCorner)),
        .materials = input_copy_array(input, writer.materials.items, writer.materials.count, sizeof(uint16_t)),
        .smoothing_groups =
            input_copy_array(input, writer.smoothing_groups.items, writer.smoothing_groups.count, sizeof(uint32_t)),
        .smoothing_run_count = writer.smoothing_groups.count};
    source->triangle_ends.items[block_index] = (uint32_t)MIN(writer.indices.count / 3, UINT32_MAX);
    source->corner_ends.items[block_index] = (uint32_t)MIN(writer.corners.count, UINT32_MAX);
    return true;
}

static void destroy_writer(FaceWriter* writer) {
    free(writer->indices.items);
    free(writer->materials.items);
    free(writer->corners.items);
    free(writer->smoothing_groups.items);
    free(writer->corner_cache);
    free(writer->polygon_positions.items);
    free(writer->polygon_triangles.items);
}

static bool parse_blocks(FaceSource* source, MeshFile* file, Error* error) {
    const Input* input = source->input;
    uint32_t slot_count = (uint32_t)(input->block_bytes / BLOCK_BYTES_PER_CACHE_SLOT);
    source->writers = ALLOCATE(FaceWriter, (size_t)input->thread_count);
    for (int i = 0; i < input->thread_count; i++)
        source->writers[i] = (FaceWriter){.def = &source->def,
                                          .corner_cache = ALLOCATE_ZEROED(uint32_t, slot_count),
                                          .corner_cache_mask = slot_count - 1,
                                          .table_vertex_count = source->table_vertex_count};
    bool is_parsed = input_for_each_block(input, source->def.block_count, parse_block, source, error);
    bool has_dropped_faces = false;
    for (int i = 0; i < input->thread_count; i++) {
        has_dropped_faces |= source->writers[i].has_dropped_faces;
        destroy_writer(&source->writers[i]);
    }
    free(source->writers);
    if (is_parsed && has_dropped_faces)
        mesh_file_add_ignored_feature(file, "faces with fewer than three corners");
    return is_parsed;
}

static void read_corner(const FaceSource* source, const FaceCorner* corner, size_t vertex_index, SourceVertex* vertex) {
    const FaceSourceDef* def = &source->def;
    vertex_table_get_vertex(&def->table, corner->vertex_index, vertex);
    if (def->corner_attributes & ATTRIBUTE_UV)
        memcpy(vertex->uv, corner->uv, sizeof vertex->uv);
    if (def->corner_attributes & ATTRIBUTE_COLOR)
        memcpy(vertex->color, corner->color, sizeof vertex->color);
    if (def->corner_normals && corner->normal_index < def->corner_normal_count)
        memcpy(vertex->normal, def->corner_normals[corner->normal_index], sizeof vertex->normal);
    else if (source->smoothing_normals)
        memcpy(vertex->normal, source->smoothing_normals[vertex_index], sizeof vertex->normal);
    else if (def->corner_normals)
        memset(vertex->normal, 0, sizeof vertex->normal);
}

static void read_vertices(void* user_data, uint32_t first, uint32_t count, SourceVertex* vertices) {
    const FaceSource* source = user_data;
    uint32_t table_count = first < source->table_vertex_count ? MIN(count, source->table_vertex_count - first) : 0;
    vertex_table_read_vertices(&source->def.table, first, table_count, vertices);
    uint32_t first_corner = first + table_count - source->table_vertex_count;
    uint32_t corner_count = count - table_count;
    for (PartRange range = {}; part_ends_next_range(&source->corner_ends, first_corner, corner_count, &range);) {
        const FaceCorner* corners = source->blocks[range.part_index].corners + range.first;
        size_t offset = table_count + range.output_offset;
        for (size_t i = 0; i < range.count; i++)
            read_corner(source, &corners[i], first + offset + i, &vertices[offset + i]);
    }
}

static bool read_triangles(void* user_data, uint32_t first, uint32_t count, uint32_t* indices,
                           [[maybe_unused]] Error* error) {
    const FaceSource* source = user_data;
    for (PartRange range = {}; part_ends_next_range(&source->triangle_ends, first, count, &range);) {
        const uint32_t* block_indices = source->blocks[range.part_index].indices + 3 * (size_t)range.first;
        uint32_t* output = indices + 3 * (size_t)range.output_offset;
        uint32_t table_vertex_count = source->table_vertex_count;
        uint32_t corner_offset = part_ends_get_start(&source->corner_ends, range.part_index);
        for (size_t i = 0; i < 3 * (size_t)range.count; i++)
            output[i] = block_indices[i] + (block_indices[i] < table_vertex_count ? 0 : corner_offset);
    }
    return true;
}

static void read_materials(void* user_data, uint32_t first, uint32_t count, uint16_t* materials) {
    const FaceSource* source = user_data;
    for (PartRange range = {}; part_ends_next_range(&source->triangle_ends, first, count, &range);)
        memcpy(materials + range.output_offset, source->blocks[range.part_index].materials + range.first,
               range.count * sizeof *materials);
}

static void generate_smoothing_normals(FaceSource* source, const MeshSource* mesh) {
    bool has_runs = false;
    for (size_t i = 0; i < source->def.block_count; i++)
        has_runs |= source->blocks[i].smoothing_run_count > 0;
    if (!has_runs)
        return;
    const SmoothingKey unspecified_key = {.group = SMOOTHING_UNSPECIFIED};
    SmoothingVertex* vertices = ALLOCATE(SmoothingVertex, mesh->vertex_count);
    for (uint32_t i = 0; i < source->table_vertex_count; i++)
        vertices[i] = (SmoothingVertex){unspecified_key, i};
    size_t vertex_index = source->table_vertex_count, first_run = 0;
    for (size_t block_index = 0; block_index < source->def.block_count; block_index++) {
        const FaceBlock* block = &source->blocks[block_index];
        size_t corner_count =
            source->corner_ends.items[block_index] - part_ends_get_start(&source->corner_ends, block_index);
        for (size_t i = 0; i < corner_count; i++) {
            const FaceCorner* corner = &block->corners[i];
            SmoothingKey key = unspecified_key;
            if (corner->normal_index >= source->def.corner_normal_count && corner->normal_index != NO_CORNER_NORMAL) {
                size_t run = corner->normal_index - source->def.corner_normal_count;
                key.group = block->smoothing_groups[run];
                key.owner = key.group == SMOOTHING_FLAT ? (uint32_t)(first_run + run) : corner->vertex_index;
            }
            vertices[vertex_index++] = (SmoothingVertex){key, corner->vertex_index};
        }
        first_run += block->smoothing_run_count;
    }
    source->smoothing_normals = input_allocate(source->input, mesh->vertex_count, sizeof *source->smoothing_normals);
    smoothing_generate_normals(mesh, &source->def.table, vertices, source->smoothing_normals);
    free(vertices);
}

bool face_source_read(Input* input, const FaceSourceDef* def, MeshFile* file, Error* error) {
    size_t block_count = def->block_count;
    FaceSource* source = INPUT_ALLOCATE(input, FaceSource, 1);
    *source =
        (FaceSource){.input = input,
                     .def = *def,
                     .table_vertex_count = def->uses_table_vertices ? def->table.vertex_count : 0,
                     .blocks = INPUT_ALLOCATE(input, FaceBlock, block_count),
                     .triangle_ends = {.items = INPUT_ALLOCATE(input, uint32_t, block_count), .count = block_count},
                     .corner_ends = {.items = INPUT_ALLOCATE(input, uint32_t, block_count), .count = block_count}};
    if (!parse_blocks(source, file, error))
        return false;
    uint64_t triangle_count = part_ends_accumulate_counts(&source->triangle_ends);
    uint64_t vertex_count = source->table_vertex_count + part_ends_accumulate_counts(&source->corner_ends);
    if (triangle_count == 0)
        return input_fail_no_faces(input, def->table.vertex_count, error);
    file->source = (MeshSource){.vertex_count = (uint32_t)vertex_count,
                                .triangle_count = (uint32_t)triangle_count,
                                .attributes = vertex_table_get_attributes(&def->table) | def->corner_attributes,
                                .user_data = source,
                                .read_vertices = read_vertices,
                                .read_triangles = read_triangles,
                                .read_materials = read_materials};
    if (!input_check_count(input, triangle_count, "triangles", error) ||
        !input_check_count(input, vertex_count, "vertices", error))
        return false;
    generate_smoothing_normals(source, &file->source);
    return true;
}
