#include "legacy/records.h"

#include "format/octahedral.h"

typedef struct FullLodBounds {
    float error, center[3], radius;
} FullLodBounds;

// The stored record of formats 2 and 3.
typedef struct FullRecord {
    uint32_t level, page_id, child_id, first_index, index_count, first_vertex, vertex_count;
    FullLodBounds own, parent;
    float apex[3], axis[3], cutoff;
    uint32_t child_level, child_offset, child_length;
    float uv[2];
    uint32_t id, unused[2];
} FullRecord;

typedef struct CompactSphere {
    uint16_t center[3], radius;
} CompactSphere;

// The stored record of format 4.
typedef struct CompactRecord {
    uint8_t level, child_level, vertex_count, unused;
    uint16_t first_index, index_count, first_vertex, uv[2];
    int16_t cutoff;
    uint32_t child_id, child_offset, child_length, id;
    float own_error, parent_error;
    CompactSphere own, parent;
    uint16_t apex[3];
    int16_t axis[2], padding;
} CompactRecord;

static_assert(sizeof(FullRecord) == 128 && sizeof(CompactRecord) == 68 && sizeof(PackedVertex) == 20,
              "the structs must match the stored layouts");

static LodBounds decode_full_bounds(FullLodBounds lod_bounds) {
    return (LodBounds){lod_bounds.error,
                       {{lod_bounds.center[0], lod_bounds.center[1], lod_bounds.center[2]}, lod_bounds.radius}};
}

static LodBounds decode_compact_bounds(const LegacyFormat* format, float error, CompactSphere sphere) {
    LodBounds lod_bounds = {error,
                            {.radius = sphere.radius == UINT16_MAX ? INFINITY : sphere.radius * format->record_step}};
    for (int axis = 0; axis < 3; axis++)
        lod_bounds.sphere.center[axis] = format->record_origin[axis] + sphere.center[axis] * format->record_step;
    return lod_bounds;
}

LegacyRecord legacy_record_read(const LegacyFormat* format, const uint8_t* bytes, uint32_t page_id) {
    if (format->version == 4) {
        CompactRecord stored;
        memcpy(&stored, bytes, sizeof stored);
        return (LegacyRecord){
            .level = stored.level,
            .page_id = page_id,
            .id = stored.id,
            .first_index = stored.first_index,
            .index_count = stored.index_count,
            .first_vertex = stored.first_vertex,
            .vertex_count = stored.vertex_count,
            .child = {stored.child_id, stored.child_level, stored.child_offset, stored.child_length},
            .own = decode_compact_bounds(format, stored.own_error, stored.own),
            .parent = decode_compact_bounds(format, stored.parent_error, stored.parent),
        };
    }
    FullRecord stored;
    memcpy(&stored, bytes, sizeof stored);
    return (LegacyRecord){
        .level = stored.level,
        .page_id = stored.page_id,
        .id = stored.id,
        .first_index = stored.first_index,
        .index_count = stored.index_count,
        .first_vertex = stored.first_vertex,
        .vertex_count = stored.vertex_count,
        .child = {stored.child_id, stored.child_level, stored.child_offset, stored.child_length},
        .own = decode_full_bounds(stored.own),
        .parent = decode_full_bounds(stored.parent),
    };
}

// Encodes a direction as two octahedral snorm16 values.
static void pack_direction(const float direction[3], int16_t packed[2]) {
    f32x4 projected = octahedral_project((f32x4){direction[0], direction[1], direction[2]});
    for (int k = 0; k < 2; k++)
        packed[k] = (int16_t)lrintf(MIN(MAX(projected[k] / NORMAL_ONE, -1), 1) * INT16_MAX);
}

static FullLodBounds encode_full_bounds(const LodBounds* lod_bounds) {
    const double* center = lod_bounds->sphere.center;
    return (FullLodBounds){
        lod_bounds->error, {(float)center[0], (float)center[1], (float)center[2]}, (float)lod_bounds->sphere.radius};
}

static void quantize_point(const LegacyFormat* format, const double point[3], uint16_t steps[3]) {
    for (int axis = 0; axis < 3; axis++)
        steps[axis] = (uint16_t)lrint((point[axis] - format->record_origin[axis]) / format->record_step);
}

static CompactSphere encode_compact_sphere(const LegacyFormat* format, const Sphere* sphere) {
    CompactSphere stored = {.radius = (uint16_t)lrint(sphere->radius / format->record_step)};
    quantize_point(format, sphere->center, stored.center);
    return stored;
}

static CompactRecord encode_compact_record(const LegacyFormat* format, const LegacyRecord* record) {
    CompactRecord stored = {
        .level = (uint8_t)record->level,
        .child_level = (uint8_t)record->child.level,
        .vertex_count = (uint8_t)record->vertex_count,
        .first_index = (uint16_t)record->first_index,
        .index_count = (uint16_t)record->index_count,
        .first_vertex = (uint16_t)record->first_vertex,
        .uv = {(uint16_t)lrintf(record->uv[0] * LEGACY_UV_ONE), (uint16_t)lrintf(record->uv[1] * LEGACY_UV_ONE)},
        .cutoff = (int16_t)ceilf(record->cutoff * INT16_MAX),
        .child_id = record->child.id,
        .child_offset = record->child.offset,
        .child_length = record->child.length,
        .id = record->id,
        .own_error = record->own.error,
        .parent_error = record->parent.error,
        .own = encode_compact_sphere(format, &record->own.sphere),
        .parent = encode_compact_sphere(format, &record->parent.sphere)};
    quantize_point(format, record->apex, stored.apex);
    pack_direction(record->axis, stored.axis);
    return stored;
}

static FullRecord encode_full_record(const LegacyRecord* record) {
    return (FullRecord){.level = record->level,
                        .page_id = record->page_id,
                        .child_id = record->child.id,
                        .first_index = record->first_index,
                        .index_count = record->index_count,
                        .first_vertex = record->first_vertex,
                        .vertex_count = record->vertex_count,
                        .own = encode_full_bounds(&record->own),
                        .parent = encode_full_bounds(&record->parent),
                        .apex = {(float)record->apex[0], (float)record->apex[1], (float)record->apex[2]},
                        .axis = {record->axis[0], record->axis[1], record->axis[2]},
                        .cutoff = record->cutoff,
                        .child_level = record->child.level,
                        .child_offset = record->child.offset,
                        .child_length = record->child.length,
                        .uv = {record->uv[0], record->uv[1]},
                        .id = record->id};
}

void legacy_record_write(const LegacyFormat* format, const LegacyRecord* record, ByteBuffer* buffer) {
    if (format->version == 4)
        write_bytes(buffer, (CompactRecord[]){encode_compact_record(format, record)}, sizeof(CompactRecord));
    else
        write_bytes(buffer, (FullRecord[]){encode_full_record(record)}, sizeof(FullRecord));
}

double sphere_get_protrusion(const Sphere* outer, const Sphere* inner) {
    double distance_squared = 0;
    for (int axis = 0; axis < 3; axis++)
        distance_squared += (outer->center[axis] - inner->center[axis]) * (outer->center[axis] - inner->center[axis]);
    return sqrt(distance_squared) + inner->radius - outer->radius;
}
