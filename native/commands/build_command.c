// The command "build": builds the inputs into a hierarchy, and writes its binary files.
#include "base/directory_store.h"
#include "base/system.h"
#include "builder/build.h"
#include "commands/commands.h"
#include "commands/inputs.h"
#include "commands/results.h"
#include "commands/texture_setup.h"

#include <math.h>

/// Overwrites `*setting` if the field is present. The builder validates the range.
static void read_setting(FieldGroup fields, const char* name, int* setting) {
    *setting = (int)request_read_optional_uint(fields, name, INT_MAX, (uint64_t)*setting);
}

static BuildDef read_build_def(FieldGroup fields) {
    BuildDef def = build_get_default_def();
    read_setting(fields, "positionBits", &def.position_bits);
    if (request_has_field(fields, "gridStep"))
        def.precision = request_read_double(fields, "gridStep");
    read_setting(fields, "maxClusterTriangles", &def.max_cluster_triangles);
    read_setting(fields, "maxClusterVertices", &def.max_cluster_vertices);
    read_setting(fields, "maxGroupClusters", &def.max_group_cluster_count);
    // The default group size is lowered to the maximum. An explicit size above the maximum is an error.
    if (def.max_group_cluster_count > 0)
        def.group_cluster_count = MIN(def.group_cluster_count, def.max_group_cluster_count);
    read_setting(fields, "groupClusters", &def.group_cluster_count);
    def.target_triangle_count = (uint32_t)request_read_optional_uint(fields, "targetTriangleCount", UINT32_MAX, 0);
    def.lock_border = request_read_flag(fields, "lockBorder");
    def.permissive = request_read_flag(fields, "permissive");
    def.regularize = request_read_flag(fields, "regularize");
    def.thread_count = command_read_thread_count(fields);
    def.max_memory_bytes = request_read_uint(fields, "memoryLimitBytes", 0, INT64_MAX);
    def.temp_directory = request_read_string(fields, "tempDirectory");
    return def;
}

/// Completes `def` with the settings that depend on the textures.
static bool prepare_textures(TextureSetup* setup, const MeshSource* source, BuildDef* def, Error* error) {
    if (!texture_setup_open(setup, source->material_count, error))
        return false;
    FieldGroup fields = request_get_root(&setup->response);
    def->textures = setup->textures.map_count > 0 ? &setup->textures : nullptr;
    def->texture_size = (uint32_t)request_read_uint(fields, "maxTextureSize", 0, UINT32_MAX);
    def->keeps_uvs = request_read_flag(fields, "keepUvs");
    def->used_memory_bytes =
        request_read_uint(fields, "cliMemoryBytes", 0, INT64_MAX) + textures_get_heap_bytes(&setup->textures);
    return request_finish(&setup->response, error);
}

static void add_stage_seconds(Reply* reply, const char* name, double seconds) {
    double milliseconds = round(seconds * 1000);
    reply_add_number(reply, name, milliseconds / 1000, EXACT_DOUBLE_DIGITS);
}

static void send_result(const BuildReport* report) {
    Reply reply = reply_create_result();
    results_add_build_report(&reply, report);
    reply_add_uint(&reply, "seamLevel", (uint64_t)report->seam_level);
    reply_add_uint(&reply, "peakResidentBytes", system_get_peak_resident_bytes());
    reply_add_uint(&reply, "spilledBytes", report->spilled_bytes);
    reply_begin_object(&reply, "stageSeconds");
    add_stage_seconds(&reply, "reading", report->stage_seconds[BUILD_STAGE_READING]);
    add_stage_seconds(&reply, "clustering", report->stage_seconds[BUILD_STAGE_CLUSTERING]);
    add_stage_seconds(&reply, "levels", report->stage_seconds[BUILD_STAGE_LEVELS]);
    add_stage_seconds(&reply, "writing", report->stage_seconds[BUILD_STAGE_WRITING]);
    reply_end_object(&reply);
    reply_send(&reply);
}

bool build_command_run(FieldGroup fields, Error* error) {
    Store store = directory_store_create(request_read_string(fields, "outputDirectory"));
    ProgressReporter progress = {};
    BuildDef def = read_build_def(fields);
    def.on_progress = reply_send_progress;
    def.user_data = &progress;
    Inputs inputs = inputs_read_fields(fields);

    TextureSetup texture_setup = {};
    BuildReport report = {};
    bool succeeded = request_finish(fields.request, error) && inputs_open(&inputs, def.thread_count, error) &&
                     prepare_textures(&texture_setup, &inputs.source, &def, error) &&
                     builder_build_hierarchy(&inputs.source, &def, &store, &report, error);
    inputs_destroy(&inputs);
    if (succeeded)
        send_result(&report);
    texture_setup_destroy(&texture_setup);
    return succeeded;
}
