#include "support/legacy.h"

#include "format/normal.h"
#include "storage/stored_hierarchy.h"
#include "support/check.h"

#include <meshoptimizer.h>

Hierarchy load_hierarchy(BuildResult result) {
    StoredBuild stored;
    Hierarchy hierarchy;
    Error error;
    CHECK_THAT(stored_build_open(&stored, &result.files->store, result.report.head_hash, 1, &error), "%s",
               error.message);
    CHECK_THAT(stored_hierarchy_load(&stored, 1, nullptr, &hierarchy, &error), "%s", error.message);
    stored_build_close(&stored);
    return hierarchy;
}

static bool append_to_level(void* user_data, uint32_t level, const ByteBuffer* bytes, [[maybe_unused]] Error* error) {
    write_bytes((ByteBuffer*)user_data + level, bytes->items, bytes->count);
    return true;
}

static void write_format_2_geometry(const LegacyFormat* format, const LegacyPageHeader* header, const uint8_t* input,
                                    ByteBuffer* output) {
    PackedVertex* vertices = ALLOCATE(PackedVertex, header->vertex_count);
    uint32_t* indices = ALLOCATE(uint32_t, header->index_count);
    CHECK_EQ(meshopt_decodeVertexBuffer(vertices, header->vertex_count, sizeof *vertices, input, header->vertex_bytes),
             0);
    input += (size_t)(header->vertex_bytes + 3) / 4 * 4;
    CHECK_EQ(meshopt_decodeIndexBuffer(indices, header->index_count, sizeof *indices, input, header->index_bytes), 0);
    for (const PackedVertex* vertex = vertices; vertex < vertices + header->vertex_count; vertex++) {
        Vec3 normal =
            normal_decode((int16_t[]){(int16_t)(vertex->normal[0] / 128), (int16_t)(vertex->normal[1] / 128)});
        float converted[8] = {[3] = normal.x,
                              normal.y,
                              normal.z,
                              (float)vertex->uv[0] / LEGACY_UV_ONE,
                              (float)vertex->uv[1] / LEGACY_UV_ONE};
        for (int axis = 0; axis < 3; axis++)
            converted[axis] = (float)(format->origin[axis] + format->step * vertex->position[axis]);
        write_bytes(output, converted, sizeof converted);
    }
    write_bytes(output, indices, header->index_count * sizeof *indices);
    free(vertices);
    free(indices);
}

// Converts a format 3 page to format 2, and returns the length of the input page. `ranges` is indexed by page id.
static size_t write_format_2_page(const LegacyFormat* format, uint32_t level, const uint8_t* page, PageRange* ranges,
                                  ByteBuffer* output) {
    LegacyPageHeader header;
    memcpy(&header, page, sizeof header);
    size_t start = output->count;
    size_t length = sizeof header;
    write_bytes(output, &header, offsetof(LegacyPageHeader, vertex_bytes));
    for (uint32_t i = 0; i < header.cluster_count; i++, length += legacy_record_get_bytes(format)) {
        LegacyRecord record = legacy_record_read(format, page + length, header.id);
        record.child = record.child.id == NO_PAGE ? record.child : ranges[record.child.id];
        legacy_record_write(format, &record, output);
    }
    write_format_2_geometry(format, &header, page + length, output);
    ranges[header.id] = (PageRange){header.id, level, (uint32_t)start, (uint32_t)(output->count - start)};
    return length + (size_t)(header.vertex_bytes + 3) / 4 * 4 + (size_t)(header.index_bytes + 3) / 4 * 4;
}

static void convert_to_format_2(SaveResult* result, ByteBuffer* levels) {
    PageRange* ranges = ALLOCATE_ZEROED(PageRange, (size_t)result->format.page_count);
    for (uint32_t level = 0; level < result->format.level_count; level++) {
        ByteBuffer converted = {};
        for (size_t offset = 0; offset < levels[level].count;)
            offset += write_format_2_page(&result->format, level, levels[level].items + offset, ranges, &converted);
        free(levels[level].items);
        levels[level] = converted;
    }
    for (size_t i = 0; i < result->roots.count; i++)
        result->roots.items[i] = ranges[result->roots.items[i].id];
    result->format.version = 2;
    free(ranges);
}

bool legacy_build_create(LegacyBuild* build, const Hierarchy* hierarchy, int version, Error* error) {
    ByteBuffer levels[LEGACY_MAX_LEVELS] = {};
    SaveResult result;
    bool is_saved =
        legacy_save_hierarchy(hierarchy, MAX(version, 3), (LevelSink){levels, append_to_level}, &result, error);
    if (is_saved && version == 2)
        convert_to_format_2(&result, levels);
    *build = (LegacyBuild){.format = result.format,
                           .roots = {result.roots.items, result.roots.count, result.roots.capacity}};
    for (int level = 0; level < LEGACY_MAX_LEVELS; level++)
        build->levels[level] = (LevelFile){"level.bin", {levels[level].items, levels[level].count}};
    if (!is_saved)
        legacy_build_destroy(build);
    return is_saved;
}

void legacy_build_destroy(LegacyBuild* build) {
    for (int level = 0; level < LEGACY_MAX_LEVELS; level++)
        free((void*)build->levels[level].content.bytes);
    free(build->roots.items);
}

// Answers the page requests one at a time, in random order. Each page is copied to an allocation of its exact length,
// so that the sanitizer detects any read past its end.
static const ByteBuffer* serve_range(void* user_data, FileRange range) {
    LegacyServer* server = user_data;
    while (true) {
        const PageRequestList* requests = transcoder_get_page_requests(server->transcoder, range);
        if (requests->count == 0)
            break;
        PageRequest request = requests->items[random_next_below(&server->random, (uint32_t)requests->count)];
        MappedFile file = server->build->levels[request.range.level].content;
        if (request.range.length == 0 || (uint64_t)request.range.offset + request.range.length > file.length)
            return nullptr;
        uint8_t* page =
            memcpy(ALLOCATE(uint8_t, request.range.length), file.bytes + request.range.offset, request.range.length);
        const char* error_message = transcoder_add_page(server->transcoder, request.entry_index, page);
        free(page);
        if (error_message)
            return nullptr;
        server->page_read_count++;
    }
    return transcoder_read_range(server->transcoder, range);
}

Simulator* legacy_simulator_create(LegacyServer* server, const LegacyBuild* build, SimulatorDef def) {
    *server = (LegacyServer){
        build,
        transcoder_create(&build->format, build->roots.items, build->roots.count, def.seed % 2 ? 2000 : SIZE_MAX),
        {def.seed},
        0};
    def.serve_range = serve_range;
    def.user_data = server;
    return server->transcoder ? simulator_create((BuildResult){}, def) : nullptr;
}
