// The command "inspect": validates every directory block and page of a format 5 build.
#include "base/directory_store.h"
#include "commands/commands.h"
#include "commands/remote_store.h"
#include "commands/results.h"
#include "inspect/inspect.h"

static void add_scan(Reply* reply, const InspectionResult* inspection) {
    reply_begin_object(reply, "scan");
    reply_add_uint(reply, "openEdges", inspection->open_edge_count);
    reply_begin_array(reply, "levels");
    for (int level = 0; level < inspection->report.level_count; level++) {
        const TriangleDefects* defects = &inspection->defects[level];
        reply_begin_object(reply, ARRAY_ELEMENT);
        reply_add_uint(reply, "degenerate", defects->degenerate_count);
        reply_add_uint(reply, "inverted", defects->inverted_count);
        reply_add_uint(reply, "folded", defects->folded_count);
        reply_end_object(reply);
    }
    reply_end_array(reply);
    reply_end_object(reply);
}

bool inspect_command_run(FieldGroup fields, Error* error) {
    Store local_store = directory_store_create(request_read_string(fields, "buildDirectory"));
    Store store = request_read_flag(fields, "isRemote") ? remote_store_create(&local_store) : local_store;
    uint64_t head_hash = request_read_hash(fields, "headHash");
    InspectDef def = inspect_get_default_def();
    def.counts_defects = request_read_flag(fields, "scan");
    def.thread_count = command_read_thread_count(fields);
    def.allows_cracks = request_read_flag(fields, "allowCracks");
    InspectionResult inspection;
    if (!request_finish(fields.request, error) || !inspect_build(&store, head_hash, &def, &inspection, error))
        return false;

    Reply reply = reply_create_result();
    results_add_build_report(&reply, &inspection.report);
    reply_add_uint(&reply, "materialCount", inspection.material_count);
    reply_add_uint(&reply, "crackedGroupCount", inspection.cracked_group_count);
    if (def.counts_defects)
        add_scan(&reply, &inspection);
    reply_send(&reply);
    return true;
}
