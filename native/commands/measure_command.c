// The command "measure": compares each level of a build with the source that it was built from.
#include "base/directory_store.h"
#include "base/parallel.h"
#include "commands/commands.h"
#include "commands/inputs.h"
#include "commands/results.h"
#include "inspect/build_distances.h"

static void send_result(const LevelDistances* levels, int level_count) {
    Reply reply = reply_create_result();
    reply_begin_array(&reply, "levels");
    for (int i = 0; i < level_count; i++) {
        const LevelDistances* level = &levels[i];
        reply_begin_object(&reply, ARRAY_ELEMENT);
        reply_begin_object(&reply, "declared");
        reply_add_number(&reply, "min", level->min_declared_error, ROUNDED_FLOAT_DIGITS);
        reply_add_number(&reply, "max", level->max_declared_error, ROUNDED_FLOAT_DIGITS);
        reply_end_object(&reply);
        results_add_distances(&reply, &level->measured);
        reply_add_number(&reply, "within", level->measured.within_fraction, ROUNDED_FLOAT_DIGITS);
        reply_add_number(&reply, "worst", level->measured.max_error_ratio, ROUNDED_FLOAT_DIGITS);
        reply_end_object(&reply);
    }
    reply_end_array(&reply);
    reply_send(&reply);
}

static bool measure_build(const Store* store, uint64_t head_hash, const MeshSource* source, int thread_count,
                          Error* error) {
    StoredBuild stored_build;
    LevelDistances levels[MAX_LEVELS];
    int level_count = 0;
    bool succeeded = stored_build_open(&stored_build, store, head_hash, thread_count, error) &&
                     measure_level_distances(&stored_build, source, thread_count, levels, &level_count, error);
    stored_build_close(&stored_build);
    if (succeeded)
        send_result(levels, level_count);
    return succeeded;
}

bool measure_command_run(FieldGroup fields, Error* error) {
    Store store = directory_store_create(request_read_string(fields, "buildDirectory"));
    uint64_t head_hash = request_read_hash(fields, "headHash");
    int thread_count = parallel_resolve_thread_count(command_read_thread_count(fields));
    Inputs inputs = inputs_read_fields(fields);
    bool succeeded = request_finish(fields.request, error) && inputs_open(&inputs, thread_count, error) &&
                     measure_build(&store, head_hash, &inputs.source, thread_count, error);
    inputs_destroy(&inputs);
    return succeeded;
}
