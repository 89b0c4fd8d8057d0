#include "legacy/page_reader.h"

#include "base/hash.h"
#include "format/normal.h"

#ifdef __wasm__
// In the browser, these functions are imported from the meshoptimizer npm package.
__attribute__((import_name("decodeVertices"))) int meshopt_decodeVertexBuffer(void*, size_t, size_t, const uint8_t*,
                                                                              size_t);
__attribute__((import_name("decodeIndices"))) int meshopt_decodeIndexBuffer(void*, size_t, size_t, const uint8_t*,
                                                                            size_t);
#else
#include <meshoptimizer.h>
#endif

// A vertex of format 2.
typedef struct FloatVertex {
    float position[3], normal[3], uv[2];
} FloatVertex;

constexpr int FLOATS_PER_VERTEX = sizeof(FloatVertex) / sizeof(float);
constexpr int EMPTY_SLOT = UINT16_MAX;

static const char* const LENGTH_MISMATCH_MESSAGE = "has a header that does not match its length";

void page_reader_clear(PageReader* reader) {
    reader->records.count = reader->child_records.count = reader->hash_table.count = 0;
    reader->vertices.count = reader->indices.count = reader->clusters.count = 0;
    reader->stored_triangle_count = 0;
}

static bool has_capacity(const PageReader* reader, const LegacyPageHeader* header) {
    return header->cluster_count <= PAGE_MAX_CLUSTERS - reader->records.count &&
           header->index_count / 3 <= PAGE_MAX_TRIANGLES - reader->stored_triangle_count;
}

bool page_reader_has_capacity(const PageReader* reader, const uint8_t* bytes, size_t length) {
    LegacyPageHeader header = {};
    memcpy(&header, bytes, MIN(length, sizeof header));
    return has_capacity(reader, &header);
}

static uint64_t align_to_word(uint64_t bytes) {
    return (bytes + 3) / 4 * 4;
}

static const char* validate_header(const PageReader* reader, const LegacyFormat* format, const LegacyPageHeader* header,
                                   PageRange range) {
    uint64_t length =
        legacy_page_header_get_bytes(format) + (uint64_t)header->cluster_count * legacy_record_get_bytes(format);
    if (format->version == 2)
        length += ((uint64_t)header->vertex_count * FLOATS_PER_VERTEX + header->index_count) * sizeof(uint32_t);
    else
        length += align_to_word(header->vertex_bytes) + align_to_word(header->index_bytes);
    if (header->id != range.id)
        return "has another id in its header than the one by which it is referenced";
    if (length != range.length || header->index_count % 3 != 0)
        return LENGTH_MISMATCH_MESSAGE;
    if (header->cluster_count > format->max_page_cluster_count)
        return "has more clusters than the manifest's \"maxPageClusters\"";
    if (!has_capacity(reader, header) || header->vertex_count > PAGE_MAX_VERTICES)
        return "exceeds the limit of 21,845 triangles, 65,535 vertices or 4,096 clusters";
    return nullptr;
}

static bool read_float_vertex(PageReader* reader, const LegacyFormat* format, const FloatVertex* stored,
                              Vertex* vertex) {
    for (int axis = 0; axis < 3; axis++) {
        double steps = rint((stored->position[axis] - format->origin[axis]) / format->step);
        if (!(steps >= 0 && steps <= LEGACY_POSITION_MAX))
            return false;
        vertex->position[axis] = (int32_t)steps;
    }
    if (normal_is_valid(stored->normal))
        normal_encode((Vec3){stored->normal[0], stored->normal[1], stored->normal[2]}, 0, vertex->normal);
    for (int k = 0; k < 2; k++) {
        double steps = rint((double)stored->uv[k] * LEGACY_UV_ONE);
        if (!(fabs(steps) <= UV_MAX))
            return false;
        vertex->uv[k] = (int32_t)steps;
        reader->has_tiling_uvs |= steps < 0 || steps > LEGACY_UV_ONE;
    }
    return true;
}

static bool read_packed_vertex(const PackedVertex* stored, Vertex* vertex) {
    for (int axis = 0; axis < 3; axis++)
        vertex->position[axis] = (int32_t)stored->position[axis];
    for (int k = 0; k < 2; k++) {
        vertex->normal[k] = (int16_t)rintf((float)stored->normal[k] * NORMAL_ONE / INT16_MAX);
        vertex->uv[k] = stored->uv[k];
    }
    return MAX(stored->position[0], MAX(stored->position[1], stored->position[2])) <= LEGACY_POSITION_MAX;
}

// Decodes the vertices into `unwelded`, and the indices into the end of `decoded_words`.
static const char* read_geometry(PageReader* reader, const LegacyFormat* format, const LegacyPageHeader* header,
                                 const uint8_t* bytes) {
    size_t vertex_word_count = (size_t)header->vertex_count * FLOATS_PER_VERTEX;
    ARRAY_RESERVE(reader->decoded_words, 1);
    ARRAY_RESIZE(reader->decoded_words, vertex_word_count + header->index_count);
    uint32_t* decoded_words = reader->decoded_words.items;
    if (format->version == 2)
        memcpy(decoded_words, bytes, reader->decoded_words.count * sizeof *decoded_words);
    else if (header->index_count > 0 &&
             (meshopt_decodeVertexBuffer(decoded_words, header->vertex_count, sizeof(PackedVertex), bytes,
                                         header->vertex_bytes) ||
              meshopt_decodeIndexBuffer(decoded_words + vertex_word_count, header->index_count, sizeof *decoded_words,
                                        bytes + align_to_word(header->vertex_bytes), header->index_bytes)))
        return "has a compressed vertex or index buffer that cannot be decoded";

    ARRAY_RESIZE(reader->unwelded, header->index_count > 0 ? header->vertex_count : 0);
    for (size_t v = 0; v < reader->unwelded.count; v++) {
        Vertex* vertex = memset(&reader->unwelded.items[v], 0, sizeof *vertex);
        bool is_valid;
        if (format->version == 2) {
            FloatVertex stored;
            memcpy(&stored, (const uint8_t*)decoded_words + v * sizeof stored, sizeof stored);
            is_valid = read_float_vertex(reader, format, &stored, vertex);
        } else {
            PackedVertex stored;
            memcpy(&stored, (const uint8_t*)decoded_words + v * sizeof stored, sizeof stored);
            is_valid = read_packed_vertex(&stored, vertex);
        }
        if (!is_valid)
            return "has a vertex that is not finite, or is far outside the manifest's bounds";
    }
    return nullptr;
}

static uint16_t* find_slot(const PageReader* reader, const Vertex* vertex) {
    uint32_t normal;
    memcpy(&normal, vertex->normal, sizeof normal);
    uint64_t uv = (uint64_t)(uint32_t)vertex->uv[0] << 32 | (uint32_t)vertex->uv[1];
    size_t mask = reader->hash_table.count - 1;
    size_t slot = hash_mix(hash_position(vertex->position) + hash_mix(uv) + normal) & mask;
    uint16_t* hash_table = reader->hash_table.items;
    while (hash_table[slot] != EMPTY_SLOT &&
           memcmp(&reader->vertices.items[hash_table[slot]], vertex, sizeof *vertex) != 0)
        slot = (slot + 1) & mask;
    return &hash_table[slot];
}

static void reserve_slots(PageReader* reader, size_t added_count) {
    size_t slot_count = 16;
    while (slot_count < 2 * (reader->vertices.count + added_count))
        slot_count *= 2;
    if (slot_count <= reader->hash_table.count)
        return;
    ARRAY_RESIZE(reader->hash_table, slot_count);
    memset(reader->hash_table.items, 0xff, slot_count * sizeof(uint16_t));
    for (size_t v = 0; v < reader->vertices.count; v++)
        *find_slot(reader, &reader->vertices.items[v]) = (uint16_t)v;
}

// In these formats, each cluster has its own vertices. Identical vertices are welded, except within one triangle, since
// a `Page` may not repeat an index in a triangle.
static void add_triangle(PageReader* reader, const Vertex* const corners[3]) {
    uint16_t welded[3] = {EMPTY_SLOT, EMPTY_SLOT, EMPTY_SLOT};
    for (int k = 0; k < 3; k++) {
        uint16_t* slot = find_slot(reader, corners[k]);
        if (*slot == EMPTY_SLOT || *slot == welded[0] || *slot == welded[1]) {
            *slot = (uint16_t)reader->vertices.count;
            ARRAY_PUSH(reader->vertices, *corners[k]);
        }
        welded[k] = *slot;
        ARRAY_PUSH(reader->indices, *slot);
    }
}

static bool lod_bounds_are_valid(const LodBounds* lod_bounds) {
    const double* center = lod_bounds->sphere.center;
    return lod_bounds->error >= 0 && lod_bounds->sphere.radius >= 0 && isfinite(center[0] + center[1] + center[2]);
}

static const char* validate_record(const LegacyRecord* record, const LegacyPageHeader* header, PageRange range,
                                   uint32_t next_index) {
    if (record->page_id != range.id || record->level != range.level)
        return "has a record whose page id or level differs from the page's";
    if (record->first_index != next_index || record->index_count % 3 != 0 ||
        record->index_count > header->index_count - next_index ||
        (uint64_t)record->first_vertex + record->vertex_count > header->vertex_count)
        return "has a record whose index range is not contiguous with the previous one, or whose index or vertex range "
               "is invalid";
    if (record->index_count > 3 * CLUSTER_MAX_TRIANGLES)
        return "has a cluster that exceeds the limit of 512 triangles";
    if (!lod_bounds_are_valid(&record->own) || !lod_bounds_are_valid(&record->parent) ||
        !(record->own.error < ROOT_ERROR))
        return "has a record with an error or a sphere that is negative or not finite";
    if (record->child.id != NO_PAGE && record->child.level >= range.level)
        return "has a child page whose level is not lower than its own";
    return nullptr;
}

// Returns the index of the record's child in `child_records`, or that array's count if the child is new.
static uint16_t find_child_index(const PageReader* reader, const LegacyRecord* record) {
    size_t child_index = 0;
    while (child_index < reader->child_records.count &&
           memcmp(&reader->records.items[reader->child_records.items[child_index]].child, &record->child,
                  sizeof record->child) != 0)
        child_index++;
    return (uint16_t)child_index;
}

const char* page_reader_add_records(PageReader* reader, const LegacyFormat* format, PageRange range,
                                    const uint8_t* bytes) {
    if (range.length < legacy_page_header_get_bytes(format))
        return LENGTH_MISMATCH_MESSAGE;
    LegacyPageHeader header = legacy_page_header_read(format, bytes);
    const char* error_message = validate_header(reader, format, &header, range);
    if (error_message)
        return error_message;
    uint32_t next_index = 0;
    for (uint32_t i = 0; i < header.cluster_count; i++) {
        LegacyRecord record = legacy_record_read(
            format, bytes + legacy_page_header_get_bytes(format) + i * legacy_record_get_bytes(format), header.id);
        error_message = validate_record(&record, &header, range, next_index);
        if (error_message)
            return error_message;
        if (record.child.id != NO_PAGE && find_child_index(reader, &record) == reader->child_records.count)
            ARRAY_PUSH(reader->child_records, (uint32_t)reader->records.count);
        ARRAY_PUSH(reader->records, record);
        next_index += record.index_count;
    }
    reader->stored_triangle_count += next_index / 3;
    return next_index == header.index_count ? nullptr : "has indices that belong to no cluster";
}

static bool is_placeholder_triangle(const Vertex* const corners[3]) {
    return memcmp(corners[0], corners[1], sizeof(Vertex)) == 0 && memcmp(corners[0], corners[2], sizeof(Vertex)) == 0;
}

static bool add_cluster(PageReader* reader, const LegacyRecord* record, const uint32_t* indices) {
    PageCluster cluster = {.child_index = record->child.id == NO_PAGE ? NO_CHILD : find_child_index(reader, record)};
    for (uint32_t i = 0; i < record->index_count; i += 3) {
        const Vertex* corners[3];
        for (uint32_t k = 0; k < 3; k++) {
            if (indices[i + k] - record->first_vertex >= record->vertex_count)
                return false;
            corners[k] = &reader->unwelded.items[indices[i + k]];
        }
        // A triangle of three identical vertices is the placeholder for an empty output.
        if (cluster.child_index != NO_CHILD && is_placeholder_triangle(corners))
            continue;
        add_triangle(reader, corners);
        cluster.triangle_count++;
    }
    if (cluster.triangle_count > 0)
        ARRAY_PUSH(reader->clusters, cluster);
    return true;
}

const char* page_reader_add_page(PageReader* reader, const LegacyFormat* format, PageRange range,
                                 const uint8_t* bytes) {
    size_t first_record_index = reader->records.count;
    const char* error_message = page_reader_add_records(reader, format, range, bytes);
    if (error_message)
        return error_message;
    LegacyPageHeader header = legacy_page_header_read(format, bytes);
    const uint8_t* geometry =
        bytes + legacy_page_header_get_bytes(format) + header.cluster_count * legacy_record_get_bytes(format);
    error_message = read_geometry(reader, format, &header, geometry);
    if (error_message)
        return error_message;

    reserve_slots(reader, header.vertex_count);
    const uint32_t* indices = reader->decoded_words.items + reader->decoded_words.count - header.index_count;
    for (size_t i = first_record_index; i < reader->records.count; i++)
        if (!add_cluster(reader, &reader->records.items[i], indices + reader->records.items[i].first_index))
            return "has an index outside its cluster's vertex range";
    return nullptr;
}

Page page_reader_get_page(const PageReader* reader) {
    return (Page){.vertex_count = (uint32_t)reader->vertices.count,
                  .triangle_count = (uint32_t)reader->indices.count / 3,
                  .cluster_count = (uint32_t)reader->clusters.count,
                  .vertices = reader->vertices.items,
                  .indices = reader->indices.items,
                  .clusters = reader->clusters.items};
}

void page_reader_destroy(PageReader* reader) {
    free(reader->records.items);
    free(reader->child_records.items);
    free(reader->vertices.items);
    free(reader->indices.items);
    free(reader->clusters.items);
    free(reader->unwelded.items);
    free(reader->decoded_words.items);
    free(reader->hash_table.items);
}
