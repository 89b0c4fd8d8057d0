#include "support/fuzz_harness.h"

#include "inspect/inspect.h"
#include "repack/requantize.h"
#include "runtime/directory/unpack.h"
#include "storage/writer.h"
#include "support/check.h"
#include "support/legacy.h"
#include "support/shapes.h"

constexpr int LEGACY_LEVEL_COUNT = 12;
constexpr size_t MAX_BLOCK_COUNT = 64;

typedef struct PagePrefix {
    uint16_t vertex_count, triangle_count, attributes;
} PagePrefix;

typedef struct LegacyPrefix {
    PageRange roots[2]; // The second is used only if its length is not zero.
    uint16_t format, lengths[LEGACY_LEVEL_COUNT];
} LegacyPrefix;

static const LegacyFormat LEGACY_FORMAT = {.origin = {-2, -2, -2},
                                           .step = 0x1p-8,
                                           .record_origin = {-2, -2, -2},
                                           .record_step = 0x1p-13,
                                           .bounds.radius = 2,
                                           .level_count = LEGACY_LEVEL_COUNT,
                                           .page_count = 64,
                                           .max_page_cluster_count = 32};

static Hierarchy build_small_hierarchy(FuzzTarget target, uint64_t seed) {
    ShapeDef shape = shape_get_random_def(seed, target == FUZZ_TARGET_LEGACY_BUILD ? 40 : 160);
    BuildDef def = build_get_default_def();
    def.position_bits = 10;
    def.thread_count = 1;
    def.max_cluster_triangles = target == FUZZ_TARGET_PAGE ? 24 : 12;
    def.group_cluster_count = target == FUZZ_TARGET_PAGE ? 8 : 3;
    if (target >= FUZZ_TARGET_LEGACY_BUILD) {
        shape.has_colors = false;
        shape.material_count = 0;
    }
    Mesh mesh = shape_create(shape);
    BuildResult result = mesh_build(&mesh, &def);
    Hierarchy hierarchy = load_hierarchy(result);
    memory_store_destroy(result.files);
    mesh_destroy(&mesh);
    return hierarchy;
}

static void write_page_sample(const Hierarchy* hierarchy, uint64_t seed, ByteBuffer* bytes) {
    const Group* group = &hierarchy->groups.items[seed % hierarchy->groups.count];
    PagePrefix prefix = {group->record.vertex_count, group->record.triangle_count,
                         (uint16_t)hierarchy->header.grid.attributes};
    write_bytes(bytes, &prefix, sizeof prefix);
    write_bytes(bytes, group->page_bytes + CHECKSUM_BYTES, group->record.page_range.length - CHECKSUM_BYTES);
}

// Writes one block for each level, after all pages. The root's page comes first.
static void write_build_sample(Hierarchy* hierarchy, ByteBuffer* bytes) {
    Group* groups = hierarchy->groups.items;
    size_t count = hierarchy->groups.count;
    uint32_t root_level = groups[count - 1].record.level;
    uint32_t child_level_start = 0;
    header_write(&hierarchy->header, bytes);
    for (size_t i = count; i-- > 0;) {
        groups[i].record.page_range =
            (FileRange){HEAD_FILE, (uint32_t)bytes->count, groups[i].record.page_range.length};
        write_bytes(bytes, groups[i].page_bytes, groups[i].record.page_range.length);
    }
    BlockLink link = {};
    for (uint32_t level = 0, i = 0; level <= root_level; level++) {
        DirectoryBlock block = {.index = root_level - level};
        if (level > 0)
            ARRAY_PUSH(block.links, link);
        link = (BlockLink){.block_index = block.index, .range.offset = (uint32_t)bytes->count};
        uint32_t level_start = i;
        for (; i < count && groups[i].record.level == level; i++) {
            ARRAY_PUSH(block.groups, groups[i].record);
            link.max_error = MAX(link.max_error, groups[i].record.error);
            for (uint32_t k = 0; k < groups[i].record.child_count; k++)
                ARRAY_PUSH(block.child_ids,
                           group_id_pack(block.index + 1, groups[i].child_indices[k] - child_level_start));
        }
        child_level_start = level_start;
        directory_block_write(&block, bytes);
        link.range.length = (uint32_t)bytes->count - link.range.offset;
        directory_block_destroy(&block);
    }
    hierarchy->header.block_count = root_level + 1;
    hierarchy->header.top_block_offset = link.range.offset;
    header_write(&hierarchy->header, &(ByteBuffer){bytes->items, 0, bytes->capacity});
}

static void write_legacy_sample(const Hierarchy* hierarchy, uint64_t seed, ByteBuffer* bytes) {
    LegacyBuild build;
    Error error;
    LegacyPrefix prefix;
    memset(&prefix, 0, sizeof prefix);
    prefix.format = (uint16_t)(seed / 1024 + seed) % 3;
    CHECK_THAT(legacy_build_create(&build, hierarchy, 2 + prefix.format, &error), "%s", error.message);
    prefix.roots[0] = build.roots.items[0];
    for (int level = 0; level < LEGACY_LEVEL_COUNT; level++)
        prefix.lengths[level] = (uint16_t)build.levels[level].content.length;
    write_bytes(bytes, &prefix, sizeof prefix);
    for (int level = 0; level < LEGACY_LEVEL_COUNT; level++)
        write_bytes(bytes, build.levels[level].content.bytes, build.levels[level].content.length);
    legacy_build_destroy(&build);
}

static void write_legacy_page_sample(const Hierarchy* hierarchy, uint64_t seed, ByteBuffer* bytes) {
    LegacyBuild build;
    Error error;
    ARRAY_PUSH(*bytes, (uint8_t)((seed / 1024 + seed) % 3));
    CHECK_THAT(legacy_build_create(&build, hierarchy, 2 + bytes->items[0], &error), "%s", error.message);
    PageRange range = build.roots.items[0];
    while (range.level > 1) {
        const uint8_t* page = build.levels[range.level].content.bytes + range.offset;
        range = legacy_record_read(&build.format, page + legacy_page_header_get_bytes(&build.format), range.id).child;
    }
    write_bytes(bytes, build.levels[range.level].content.bytes + range.offset, range.length);
    legacy_build_destroy(&build);
}

ByteBuffer fuzz_create_sample(FuzzTarget target, uint64_t seed) {
    Hierarchy hierarchy = build_small_hierarchy(target, seed);
    ByteBuffer bytes = {};
    if (target == FUZZ_TARGET_PAGE)
        write_page_sample(&hierarchy, seed, &bytes);
    else if (target == FUZZ_TARGET_BUILD)
        write_build_sample(&hierarchy, &bytes);
    else if (target == FUZZ_TARGET_LEGACY_BUILD)
        write_legacy_sample(&hierarchy, seed, &bytes);
    else
        write_legacy_page_sample(&hierarchy, seed, &bytes);
    hierarchy_destroy(&hierarchy);
    return bytes;
}

size_t fuzz_write_sample(FuzzTarget target, uint64_t seed, uint8_t* bytes, size_t capacity) {
    ByteBuffer sample = fuzz_create_sample(target, seed);
    size_t length = MIN(sample.count, capacity);
    memcpy(bytes, sample.items, length);
    free(sample.items);
    return length;
}

static PageDecoder* get_shared_decoder() {
    static PageDecoder* decoder;
    if (!decoder)
        decoder = page_decoder_create();
    return decoder;
}

// Checks that an accepted page can be encoded again, as `theia repack` does, and then decoded.
static void check_reencoding(const Page* page, AttributeFlags attributes) {
    static PageEncoder* encoder;
    if (!encoder)
        encoder = page_encoder_create();
    Group group = {};
    group_encode_page(&group, encoder, page, attributes);
    PageJob page_job = {
        .grid = {.step = 1, .uv_step = 0x1p-12, .attributes = attributes, .has_tiling_uvs = page->vertex_count % 2},
        .length = group.record.page_range.length,
        .vertex_count = group.record.vertex_count,
        .triangle_count = group.record.triangle_count};
    ByteBuffer jobs = {}, results = {};
    unpack_add_job(&jobs, &page_job, group.page_bytes);
    unpack_decode_batch(get_shared_decoder(), jobs.items, jobs.count, &results);
    CHECK(!((const DecodedPage*)results.items)->is_corrupt);
    free(group.page_bytes);
    free(jobs.items);
    free(results.items);
}

static bool check_page(const uint8_t* bytes, size_t length) {
    PagePrefix prefix;
    if (length < sizeof prefix)
        return false;
    memcpy(&prefix, bytes, sizeof prefix);
    AttributeFlags attributes = prefix.attributes & ALL_ATTRIBUTES;
    Page page = {.vertex_count = prefix.vertex_count, .triangle_count = prefix.triangle_count};
    bool is_decoded =
        page_decode(get_shared_decoder(), bytes + sizeof prefix, length - sizeof prefix, attributes, &page);
    if (is_decoded)
        check_reencoding(&page, attributes);
    return is_decoded;
}

static bool check_legacy_page(const uint8_t* bytes, size_t length) {
    if (length < 1 + sizeof(uint32_t))
        return false;
    LegacyFormat format = LEGACY_FORMAT;
    format.version = 2 + bytes[0] % 3;
    PageRange range = {.level = 1, .length = (uint32_t)length - 1};
    memcpy(&range.id, bytes + 1, sizeof range.id);
    PageReader reader = {};
    bool is_valid = !page_reader_add_page(&reader, &format, range, bytes + 1);
    if (is_valid)
        check_reencoding((Page[]){page_reader_get_page(&reader)}, ATTRIBUTE_UV);
    page_reader_destroy(&reader);
    return is_valid;
}

static bool fix_checksum(ByteBuffer file, FileRange range) {
    if (range.file_hash != HEAD_FILE || range.length < CHECKSUM_BYTES ||
        (size_t)range.offset + range.length > file.count)
        return false;
    write_checksum(&(ByteBuffer){file.items, (size_t)range.offset + range.length, 0}, range.offset);
    return true;
}

static void fix_all_checksums(ByteBuffer file) {
    BuildHeader header;
    if (!fix_checksum(file, (FileRange){HEAD_FILE, 0, HEADER_BYTES}) || !header_read(&header, file.items, file.count))
        return;
    FileRange ranges[MAX_BLOCK_COUNT] = {
        {HEAD_FILE, header.top_block_offset, (uint32_t)file.count - header.top_block_offset}};
    DirectoryBlock block = {};
    for (size_t i = 0, count = 1; i < count; i++) {
        if (!fix_checksum(file, ranges[i]) ||
            !directory_block_read(&block, file.items + ranges[i].offset, ranges[i].length, header.block_count))
            continue;
        for (size_t k = 0; k < block.groups.count; k++)
            fix_checksum(file, block.groups.items[k].page_range);
        for (size_t k = 0; k < block.links.count && count < MAX_BLOCK_COUNT; k++)
            ranges[count++] = block.links.items[k].range;
    }
    directory_block_destroy(&block);
}

static void stream_and_destroy(Simulator* simulator) {
    if (!simulator)
        return;
    Random random = {1};
    SimulatedView view = {
        .camera = camera_create_look_at((Point){1, 3, 5}, (Point){}), .pixel_error = 0.01, .culls_backfaces = true};
    view.camera.width_px = view.camera.height_px = 64;
    for (int frame = 0; frame < 24; frame++) {
        view.culls_occluded_groups = view.culls_occluded_clusters = frame >= 20;
        view.camera = frame >= 18 ? camera_perturb(view.camera, 1, &random) : view.camera;
        simulator_run_frame(simulator, &view, 1);
    }
    simulator_destroy(simulator);
}

// Performs the write step of `theia repack`, and checks the result.
static void write_in_all_formats(Hierarchy* hierarchy, int legacy_format) {
    MemoryStore* files = memory_store_create();
    BuildReport report;
    LegacyBuild legacy;
    Error error;
    if (legacy_build_create(&legacy, hierarchy, legacy_format, &error))
        legacy_build_destroy(&legacy);
    CHECK_THAT(hierarchy_write(hierarchy, &files->store, 1, &report, &error), "%s", error.message);
    InspectDef def = {.thread_count = 1, .counts_defects = true, .allows_cracks = true, .cell_vertex_count = 100};
    CHECK_THAT(inspect_build(&files->store, report.head_hash, &def, &(InspectionResult){}, &error), "%s",
               error.message);
    memory_store_destroy(files);
}

static bool check_build(const uint8_t* bytes, size_t length) {
    ByteBuffer file = {};
    ARRAY_RESERVE(file, length + 1);
    write_bytes(&file, bytes, length);
    fix_all_checksums(file);
    BuildResult result = {.files = memory_store_create(),
                          .report.head_hash = hash_file_content(file.items, file.count)};
    Error error;
    result.files->store.write(result.files, result.report.head_hash, file.items, file.count, &error);
    stream_and_destroy(simulator_create(result, (SimulatorDef){.max_page_count = length % 4 ? 0 : 5}));
    InspectDef def = {.thread_count = 1, .counts_defects = true, .allows_cracks = true, .cell_vertex_count = 100};
    bool is_valid = inspect_build(&result.files->store, result.report.head_hash, &def, &(InspectionResult){}, &error);
    if (is_valid) {
        Hierarchy hierarchy = load_hierarchy(result);
        requantize_hierarchy(&hierarchy, length % 2 ? 0 : 6, 1);
        write_in_all_formats(&hierarchy, 3 + (int)(length / 2 % 2));
        hierarchy_destroy(&hierarchy);
    }
    memory_store_destroy(result.files);
    free(file.items);
    return is_valid;
}

static bool check_legacy_build(const uint8_t* bytes, size_t length) {
    LegacyPrefix prefix;
    if (length < sizeof prefix)
        return false;
    memcpy(&prefix, bytes, sizeof prefix);
    LegacyBuild build = {.format = LEGACY_FORMAT, .roots = {prefix.roots, prefix.roots[1].length ? 2 : 1, 0}};
    build.format.version = 2 + prefix.format % 3;
    size_t offset = sizeof prefix;
    for (int level = 0; level < LEGACY_LEVEL_COUNT; level++) {
        size_t level_bytes = MIN(prefix.lengths[level], length - offset);
        build.levels[level] = (LevelFile){"level.bin", {bytes + offset, level_bytes}};
        offset += level_bytes;
    }

    LegacyServer server;
    stream_and_destroy(legacy_simulator_create(&server, &build, (SimulatorDef){.max_page_count = length % 4 ? 0 : 3}));
    if (server.transcoder)
        transcoder_destroy(server.transcoder);
    Hierarchy hierarchy;
    Error error;
    bool is_valid =
        legacy_load_hierarchy(&build, 1, nullptr, &hierarchy, &(LegacyTotals){}, &(NestingViolations){}, &error);
    if (is_valid) {
        requantize_legacy_hierarchy(&hierarchy, length % 2 ? 0 : 6, 1);
        write_in_all_formats(&hierarchy, 3 + (int)(length / 2 % 2));
    }
    hierarchy_destroy(&hierarchy);
    return is_valid;
}

bool fuzz_run_input(FuzzTarget target, const uint8_t* bytes, size_t length) {
    bool (*const checks[])(const uint8_t*, size_t) = {check_page, check_build, check_legacy_build, check_legacy_page};
    return checks[target](bytes, length);
}
