#include "storage/legacy_page_writer.h"

#include <math.h>
#include <meshoptimizer.h>
#include <string.h>

constexpr int MAX_CORNERS = 3 * CLUSTER_MAX_TRIANGLES;
constexpr int VERTEX_CODEC_VERSION = 1;
constexpr int VERTEX_CODEC_LEVEL = 2;

// This margin covers the quantization error of a normal cone's axis and apex.
constexpr float CUTOFF_MARGIN = 0.01f;

Sphere round_sphere_to_record_grid(const LegacyFormat* format, Sphere sphere) {
    Sphere rounded = {};
    for (int axis = 0; axis < 3; axis++) {
        double steps = rint((sphere.center[axis] - format->record_origin[axis]) / format->record_step);
        rounded.center[axis] = format->record_origin[axis] + fmin(fmax(steps, 0), UINT16_MAX) * format->record_step;
    }
    rounded.radius = ceil(sphere_get_protrusion(&rounded, &sphere) / format->record_step) * format->record_step;
    return rounded;
}

static PackedVertex pack_vertex(const LegacyPageWriter* writer, const Vertex* vertex) {
    PackedVertex packed;
    memcpy(packed.position, vertex->position, sizeof packed.position);
    for (int k = 0; k < 2; k++) {
        packed.normal[k] = (int16_t)lrintf((float)vertex->normal[k] * INT16_MAX / NORMAL_ONE);
        packed.uv[k] = (uint16_t)lrint(fmin(vertex->uv[k] * writer->uv_step, 1) * LEGACY_UV_ONE);
    }
    return packed;
}

// Copies the cluster's vertices in order of first use, which is the order that the index codec compresses best. Writes
// cluster-relative indices to `local_indices`.
static void copy_geometry(LegacyPageWriter* writer, LegacyRecord* record, const Vertex* vertices,
                          const uint16_t* indices, uint32_t* local_indices) {
    uint16_t source_indices[MAX_CORNERS];
    record->vertex_count = 0;
    for (uint32_t i = 0; i < record->index_count; i++) {
        // The search runs backward, and leaves the local index plus one, or 0 for a new vertex.
        uint32_t position = record->vertex_count;
        while (position > 0 && source_indices[position - 1] != indices[i])
            position--;
        if (position == 0) {
            source_indices[record->vertex_count] = indices[i];
            record->vertex_count++;
            position = record->vertex_count;
            ARRAY_PUSH(writer->vertices, pack_vertex(writer, &vertices[indices[i]]));
        }
        local_indices[i] = position - 1;
        ARRAY_PUSH(writer->indices, record->first_vertex + local_indices[i]);
    }
}

static void compute_cluster_bounds(const LegacyPageWriter* writer, LegacyRecord* record,
                                   const uint32_t* local_indices) {
    const LegacyFormat* format = writer->format;
    const PackedVertex* vertices = writer->vertices.items + record->first_vertex;
    float steps[MAX_CORNERS][3];
    double uv[2] = {};
    for (uint32_t v = 0; v < record->vertex_count; v++) {
        for (int axis = 0; axis < 3; axis++)
            steps[v][axis] = (float)((double)vertices[v].position[axis] - vertices[0].position[axis]);
        for (int k = 0; k < 2; k++)
            uv[k] += vertices[v].uv[k];
    }
    for (int k = 0; k < 2; k++)
        record->uv[k] = (float)(uv[k] / record->vertex_count / LEGACY_UV_ONE);

    struct meshopt_Bounds bounds =
        meshopt_computeClusterBounds(local_indices, record->index_count, steps[0], record->vertex_count, sizeof *steps);
    Sphere sphere = {.radius = bounds.radius * format->step};
    Sphere apex = {};
    for (int axis = 0; axis < 3; axis++) {
        sphere.center[axis] =
            format->origin[axis] + (vertices[0].position[axis] + (double)bounds.center[axis]) * format->step;
        apex.center[axis] =
            format->origin[axis] + (vertices[0].position[axis] + (double)bounds.cone_apex[axis]) * format->step;
    }
    if (record->child.id == NO_PAGE) {
        sphere = round_sphere_to_record_grid(format, sphere);
        record->own.sphere = bounds.radius > 0 && sphere_get_protrusion(&record->parent.sphere, &sphere) <= 0
                                 ? sphere
                                 : record->parent.sphere;
    }
    // An apex outside the record grid cannot be stored, so such a cluster gets no normal cone.
    apex = round_sphere_to_record_grid(format, apex);
    bool has_cone =
        bounds.cone_cutoff + CUTOFF_MARGIN < 1 && bounds.radius > 0 && apex.radius < 2 * format->record_step;
    memcpy(record->apex, apex.center, sizeof record->apex);
    record->cutoff = has_cone ? bounds.cone_cutoff + CUTOFF_MARGIN : 1;
    if (has_cone)
        memcpy(record->axis, bounds.cone_axis, sizeof record->axis);
}

uint32_t legacy_page_writer_add_cluster(LegacyPageWriter* writer, LegacyRecord record, const Vertex* vertices,
                                        const uint16_t* indices, uint32_t triangle_count) {
    record.id = writer->cluster_count++;
    record.first_index = writer->header.index_count;
    record.first_vertex = writer->header.vertex_count;
    record.index_count = 3 * triangle_count;
    uint32_t local_indices[MAX_CORNERS];
    copy_geometry(writer, &record, vertices, indices, local_indices);
    compute_cluster_bounds(writer, &record, local_indices);
    ARRAY_PUSH(writer->records, record);
    writer->header.cluster_count++;
    writer->header.index_count += record.index_count;
    writer->header.vertex_count += record.vertex_count;
    return record.vertex_count;
}

// Commits `length` bytes that were written after the end of `bytes`, pads to a multiple of 4, and returns `length`.
static uint32_t commit_and_pad(ByteBuffer* bytes, size_t length) {
    bytes->count += length;
    while (bytes->count % sizeof(uint32_t) != 0)
        ARRAY_PUSH(*bytes, 0);
    return (uint32_t)length;
}

const ByteBuffer* legacy_page_writer_finish(LegacyPageWriter* writer, uint32_t id, uint32_t level) {
    LegacyPageHeader* header = &writer->header;
    ByteBuffer* bytes = &writer->bytes;
    header->id = id;
    ARRAY_RESIZE(*bytes, sizeof *header);
    for (size_t i = 0; i < writer->records.count; i++) {
        writer->records.items[i].page_id = id;
        writer->records.items[i].level = level;
        legacy_record_write(writer->format, &writer->records.items[i], bytes);
    }
    ARRAY_RESERVE(writer->vertices, 1);
    size_t max_bytes = meshopt_encodeVertexBufferBound(header->vertex_count, sizeof(PackedVertex));
    ARRAY_RESERVE(*bytes, bytes->count + max_bytes);
    header->vertex_bytes =
        commit_and_pad(bytes, meshopt_encodeVertexBufferLevel(
                                  bytes->items + bytes->count, max_bytes, writer->vertices.items, header->vertex_count,
                                  sizeof(PackedVertex), VERTEX_CODEC_LEVEL, VERTEX_CODEC_VERSION));
    max_bytes = meshopt_encodeIndexBufferBound(header->index_count, header->vertex_count);
    ARRAY_RESERVE(*bytes, bytes->count + max_bytes);
    header->index_bytes = commit_and_pad(bytes, meshopt_encodeIndexBuffer(bytes->items + bytes->count, max_bytes,
                                                                          writer->indices.items, header->index_count));
    memcpy(bytes->items, header, sizeof *header);
    return bytes;
}

void legacy_page_writer_clear(LegacyPageWriter* writer) {
    writer->header = (LegacyPageHeader){};
    writer->records.count = writer->vertices.count = writer->indices.count = 0;
}

void legacy_page_writer_destroy(LegacyPageWriter* writer) {
    free(writer->records.items);
    free(writer->vertices.items);
    free(writer->indices.items);
    free(writer->bytes.items);
}
