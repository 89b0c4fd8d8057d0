// The command "repack": loads a build in format 2 to 5, requantizes it, and writes it in format 3, 4 or 5.
#include "base/directory_store.h"
#include "base/parallel.h"
#include "base/system.h"
#include "commands/commands.h"
#include "commands/legacy_fields.h"
#include "commands/results.h"
#include "inspect/inspect.h"
#include "repack/requantize.h"
#include "storage/stored_hierarchy.h"
#include "storage/writer.h"

#include <errno.h>
#include <string.h>

constexpr int OLDEST_OUTPUT_FORMAT = 3;
constexpr int CURRENT_OUTPUT_FORMAT = 5;
constexpr int MAX_REPACK_POSITION_BITS = 24;
constexpr int MAX_REPACK_THREAD_COUNT = 1024;
/// Pages beyond this total are spilled to a temporary file.
constexpr uint64_t MAX_HEAP_PAGE_BYTES = 64 << 20;

typedef struct RepackState {
    const char* output_directory;
    int output_format;
    int position_bits; ///< 0 keeps the source's grid.
    int thread_count;
    SpillContext spill;
    Hierarchy hierarchy;
    uint64_t source_triangle_count;
    Reply result; ///< Loading and writing each add their members.
} RepackState;

/// The state of a `LevelSink` that writes each level to `level-N.bin`.
typedef struct LevelFileWriter {
    const char* directory;
    char path[PATH_MAX];
    FILE* file; ///< The file of `level`, or null if none is open.
    uint32_t level;
} LevelFileWriter;

static bool map_level_files(LegacyBuild* build, Error* error) {
    for (int level = 0; level < (int)build->format.level_count; level++) {
        LevelFile* file = &build->levels[level];
        if (!mapped_file_open(file->name, &file->content, error))
            return false;
    }
    return true;
}

static bool load_legacy_build(RepackState* state, FieldGroup source, Error* error) {
    LegacyBuild build = {.is_mapped = true};
    legacy_fields_read_build(source, &build);
    LegacyTotals totals;
    NestingViolations violations;
    bool succeeded = request_finish(source.request, error) && map_level_files(&build, error) &&
                     legacy_load_hierarchy(&build, state->thread_count, &state->spill, &state->hierarchy, &totals,
                                           &violations, error);
    for (int level = 0; level < LEGACY_MAX_LEVELS; level++)
        mapped_file_close(&build.levels[level].content);
    free(build.roots.items);
    if (!succeeded)
        return false;
    requantize_legacy_hierarchy(&state->hierarchy, state->position_bits, state->thread_count);
    state->source_triangle_count = totals.source_triangle_count;
    legacy_fields_add_source(&state->result, &build.format, &totals, &violations);
    return true;
}

static bool load_stored_build(RepackState* state, FieldGroup source, Error* error) {
    Store store = directory_store_create(request_read_string(source, "buildDirectory"));
    uint64_t head_hash = request_read_hash(source, "headHash");
    InspectDef def = inspect_get_default_def();
    def.thread_count = state->thread_count;
    def.counts_defects = false;
    def.allows_cracks = true;
    InspectionResult inspection;
    if (!request_finish(source.request, error) || !inspect_build(&store, head_hash, &def, &inspection, error))
        return false;
    state->source_triangle_count =
        inspection.report.levels[0].triangle_count + inspection.report.carried_triangle_count;

    StoredBuild build;
    bool succeeded = stored_build_open(&build, &store, head_hash, state->thread_count, error) &&
                     stored_hierarchy_load(&build, state->thread_count, &state->spill, &state->hierarchy, error);
    stored_build_close(&build);
    if (succeeded)
        requantize_hierarchy(&state->hierarchy, state->position_bits, state->thread_count);
    return succeeded;
}

static bool load_source(RepackState* state, FieldGroup fields, Error* error) {
    if (request_has_field(fields, "legacySource"))
        return load_legacy_build(state, request_read_group(fields, "legacySource"), error);
    return load_stored_build(state, request_read_group(fields, "source"), error);
}

static bool set_write_error(const LevelFileWriter* writer, Error* error) {
    return set_error(error, "cannot write %s: %s", writer->path, strerror(errno));
}

static bool close_level_file(LevelFileWriter* writer, Error* error) {
    FILE* file = writer->file;
    writer->file = nullptr;
    if (file && fclose(file) != 0)
        return set_write_error(writer, error);
    return true;
}

static bool append_to_level_file(void* user_data, uint32_t level, const ByteBuffer* bytes, Error* error) {
    LevelFileWriter* writer = user_data;
    if (!writer->file || level != writer->level) {
        if (!close_level_file(writer, error))
            return false;
        writer->level = level;
        (void)snprintf(writer->path, sizeof writer->path, "%s/level-%u.bin", writer->directory, level);
        writer->file = system_create_file(writer->path);
        if (!writer->file)
            return set_write_error(writer, error);
    }
    if (bytes->count > 0 && fwrite(bytes->items, bytes->count, 1, writer->file) != 1)
        return set_write_error(writer, error);
    return true;
}

static bool write_legacy_build(RepackState* state, Error* error) {
    LevelFileWriter writer = {.directory = state->output_directory};
    LevelSink sink = {&writer, append_to_level_file};
    SaveResult output;
    bool succeeded = legacy_save_hierarchy(&state->hierarchy, state->output_format, sink, &output, error);
    Error ignored_error;
    if (succeeded)
        succeeded = close_level_file(&writer, error);
    else
        close_level_file(&writer, &ignored_error);
    if (succeeded) {
        BuildReport report = report_create(&state->hierarchy.header);
        results_add_build_report(&state->result, &report);
        legacy_fields_add_output(&state->result, &output);
    }
    free(output.roots.items);
    return succeeded;
}

static bool write_stored_build(RepackState* state, Error* error) {
    Store store = directory_store_create(state->output_directory);
    BuildReport report;
    if (!hierarchy_write(&state->hierarchy, &store, state->thread_count, &report, error))
        return false;
    report.carried_triangle_count = state->source_triangle_count - report.levels[0].triangle_count;
    results_add_build_report(&state->result, &report);
    return true;
}

static bool write_output(RepackState* state, Error* error) {
    if (state->output_format == CURRENT_OUTPUT_FORMAT)
        return write_stored_build(state, error);
    return write_legacy_build(state, error);
}

bool repack_command_run(FieldGroup fields, Error* error) {
    RepackState state = {.result = reply_create_result()};
    state.output_directory = request_read_string(fields, "outputDirectory");
    state.output_format = (int)request_read_uint(fields, "outputFormat", OLDEST_OUTPUT_FORMAT, CURRENT_OUTPUT_FORMAT);
    state.position_bits = (int)request_read_optional_uint(fields, "positionBits", MAX_REPACK_POSITION_BITS, 0);
    int thread_count = parallel_resolve_thread_count(command_read_thread_count(fields));
    state.thread_count = MIN(thread_count, MAX_REPACK_THREAD_COUNT);
    state.spill = (SpillContext){.directory = state.output_directory,
                                 .error_hint = "Free disk space, or repack into another directory.",
                                 .max_heap_bytes = MAX_HEAP_PAGE_BYTES};

    bool succeeded = load_source(&state, fields, error) && write_output(&state, error);
    if (succeeded)
        reply_send(&state.result);
    else
        reply_discard(&state.result);
    hierarchy_destroy(&state.hierarchy);
    return succeeded;
}
