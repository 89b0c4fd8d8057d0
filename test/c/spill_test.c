// Tests builds and repacks that spill to temporary files under a memory limit.
#include "builder/memory_budget.h"
#include "repack/requantize.h"
#include "storage/stored_hierarchy.h"
#include "storage/writer.h"
#include "support/check.h"
#include "support/legacy.h"
#include "support/levels.h"
#include "support/scratch.h"
#include "support/shapes.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static Mesh mesh;
static ScratchDirectory scratch;

// The limit is `extra_bytes` above the minimum. Small clusters give the mesh several batches and batch ranges.
static BuildDef create_limited_def(uint64_t extra_bytes) {
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = 16;
    def.thread_count = 3;
    def.temp_directory = scratch.directory;
    MeshSource source = mesh_create_source(&mesh);
    def.max_memory_bytes = memory_budget_get_min_bytes(&source, &def) + extra_bytes;
    return def;
}

// Simulates a full disk by limiting the size of files. Returns the previous limit.
static rlim_t set_file_size_limit(rlim_t max_bytes) {
    struct rlimit previous;
    CHECK_EQ(getrlimit(RLIMIT_FSIZE, &previous), 0);
    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    struct rlimit limit = {max_bytes, previous.rlim_max};
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    return previous.rlim_cur;
}

static void test_files_do_not_depend_on_memory_limit() {
    BuildDef def = create_limited_def((uint64_t)1 << 33);
    BuildResult in_core = mesh_build(&mesh, &def);
    CHECK_EQ(in_core.report.spilled_bytes, 0);
    static const uint64_t EXTRA_BYTES[] = {0, 48 << 20}; // The second is enough for two threads.
    uint64_t previous_spilled_bytes = UINT64_MAX;
    for (int i = 0; i < 2; i++) {
        def = create_limited_def(EXTRA_BYTES[i]);
        BuildResult result = mesh_build(&mesh, &def);
        CHECK_GT(result.report.spilled_bytes, 0);
        CHECK_LT(result.report.spilled_bytes, previous_spilled_bytes);
        CHECK(memory_stores_are_equal(result.files, in_core.files));
        previous_spilled_bytes = result.report.spilled_bytes;
        memory_store_destroy(result.files);
    }
    memory_store_destroy(in_core.files);
}

static void test_limit_below_minimum_is_rejected() {
    BuildDef def = create_limited_def(0);
    def.max_memory_bytes--;
    Error error = expect_build_failure(&mesh, &def);
    CHECK_CONTAINS(error.message, "Raise --memory");
}

static void test_invalid_temp_directory_is_named_in_error() {
    BuildDef def = create_limited_def(0);
    def.temp_directory = scratch_write_file(&scratch, "a file", "", 0);
    Error error = expect_build_failure(&mesh, &def);
    CHECK_CONTAINS(error.message, "a file: Not a directory");
    CHECK_EQ(unlink(def.temp_directory), 0);
}

static void test_full_disk_is_reported_at_every_stage() {
    for (rlim_t max_bytes = 100000; max_bytes < 4000000; max_bytes *= 3) {
        BuildDef def = create_limited_def(0);
        rlim_t previous_limit = set_file_size_limit(max_bytes);
        Error error = expect_build_failure(&mesh, &def);
        set_file_size_limit(previous_limit);
        CHECK_CONTAINS(error.message, "cannot write a temporary file");
    }
}

// The file is sparse, so the skipped range takes no disk space.
static void test_spill_file_may_exceed_4_gib() {
    constexpr uint64_t HIGH_OFFSET = (uint64_t)1 << 32;
    SpillContext spill = {.directory = scratch.directory};
    SpillStore* store = spill_store_create(&spill);
    SpillBuffer low_buffer = {.length = sizeof "low"};
    SpillBuffer high_buffer = {.length = sizeof "high"};
    spill_store_write(store, "low", &low_buffer, 1);
    store->file_bytes = HIGH_OFFSET;
    spill_store_write(store, "high", &high_buffer, 1);
    char text[sizeof "high"];
    CHECK(spill_store_read(store, &low_buffer, text));
    CHECK_STRING_EQ(text, "low");
    CHECK_EQ(high_buffer.offset, HIGH_OFFSET);
    CHECK(spill_store_read(store, &high_buffer, text));
    CHECK_STRING_EQ(text, "high");
    spill_store_destroy(store);
}

// Writes and destroys `hierarchy`. Returns the hash of its head file, or 0 if it cannot be written.
static uint64_t write_and_hash(Hierarchy* hierarchy, Error* error) {
    BuildReport report;
    MemoryStore* files = memory_store_create();
    bool is_written = hierarchy_write(hierarchy, &files->store, 3, &report, error);
    memory_store_destroy(files);
    hierarchy_destroy(hierarchy);
    return is_written ? report.head_hash : 0;
}

static uint64_t repack_and_hash(BuildResult original, SpillContext* spill, Error* error) {
    StoredBuild stored;
    Hierarchy hierarchy;
    CHECK_THAT(stored_build_open(&stored, &original.files->store, original.report.head_hash, 3, error), "%s",
               error->message);
    CHECK_THAT(stored_hierarchy_load(&stored, 3, spill, &hierarchy, error), "%s", error->message);
    stored_build_close(&stored);
    requantize_hierarchy(&hierarchy, 12, 3);
    return write_and_hash(&hierarchy, error);
}

static uint64_t upgrade_and_hash(const LegacyBuild* legacy, int thread_count, SpillContext* spill) {
    Hierarchy hierarchy;
    Error error;
    CHECK_THAT(legacy_load_hierarchy(legacy, thread_count, spill, &hierarchy, &(LegacyTotals){}, &(NestingViolations){},
                                     &error),
               "%s", error.message);
    requantize_legacy_hierarchy(&hierarchy, 0, thread_count);
    return write_and_hash(&hierarchy, &error);
}

static BuildResult build_small_mesh() {
    Mesh small_mesh = shape_create((ShapeDef){.triangle_count = 20000, .has_uvs = true});
    BuildDef def = build_get_default_def();
    BuildResult result = mesh_build(&small_mesh, &def);
    mesh_destroy(&small_mesh);
    return result;
}

static void test_repack_does_not_depend_on_spilling() {
    BuildResult original = build_small_mesh();
    SpillContext spill = {.directory = scratch.directory, .max_heap_bytes = original.report.total_bytes / 2};
    Error error;
    uint64_t hash = repack_and_hash(original, &spill, &error);
    CHECK_GT(atomic_load(&spill.written_bytes), 0);
    CHECK_NE(hash, 0);
    CHECK_NE(hash, original.report.head_hash);
    CHECK_EQ(hash, repack_and_hash(original, nullptr, &error));
    memory_store_destroy(original.files);
}

static void test_format_3_upgrade_does_not_depend_on_threads_or_spilling() {
    BuildResult original = build_small_mesh();
    Hierarchy hierarchy = load_hierarchy(original);
    LegacyBuild legacy;
    Error error;
    CHECK_THAT(legacy_build_create(&legacy, &hierarchy, 3, &error), "%s", error.message);
    hierarchy_destroy(&hierarchy);
    SpillContext spill = {.directory = scratch.directory, .max_heap_bytes = original.report.total_bytes / 2};
    uint64_t hash = upgrade_and_hash(&legacy, 4, &spill);
    CHECK_GT(atomic_load(&spill.written_bytes), 0);
    CHECK_NE(hash, 0);
    CHECK_EQ(hash, upgrade_and_hash(&legacy, 1, nullptr));
    legacy_build_destroy(&legacy);
    memory_store_destroy(original.files);
}

// The spill file can hold the old pages, but not the new ones as well.
static void test_full_disk_is_reported_during_repack() {
    BuildResult original = build_small_mesh();
    SpillContext spill = {.directory = scratch.directory, .error_hint = "Free some disk space."};
    Error error;
    rlim_t previous_limit = set_file_size_limit(original.report.total_bytes);
    uint64_t hash = repack_and_hash(original, &spill, &error);
    set_file_size_limit(previous_limit);
    CHECK_EQ(hash, 0);
    CHECK_CONTAINS(error.message, "cannot write a temporary file");
    CHECK_CONTAINS(error.message, spill.error_hint);
    memory_store_destroy(original.files);
}

static void test_no_temporary_file_remains() {
    CHECK_EQ(rmdir(scratch.directory), 0);
}

int main() {
    mesh = shape_create((ShapeDef){.triangle_count = 230000, .has_uvs = true, .has_colors = true, .material_count = 2});
    scratch_create(&scratch);
    RUN(test_files_do_not_depend_on_memory_limit);
    RUN(test_limit_below_minimum_is_rejected);
    RUN(test_invalid_temp_directory_is_named_in_error);
    RUN(test_full_disk_is_reported_at_every_stage);
    RUN(test_spill_file_may_exceed_4_gib);
    RUN(test_repack_does_not_depend_on_spilling);
    RUN(test_format_3_upgrade_does_not_depend_on_threads_or_spilling);
    RUN(test_full_disk_is_reported_during_repack);
    RUN(test_no_temporary_file_remains);
    mesh_destroy(&mesh);
}
