// The command "lod": writes the geometry and the baked textures of a chain of discrete levels for each input.
#include "commands/commands.h"
#include "commands/inputs.h"
#include "commands/results.h"
#include "commands/texture_setup.h"
#include "lod/lod.h"

static const char* const BAKE_STATUS_NAMES[] = {
    [BAKE_STATUS_UNNECESSARY] = "notNeeded",        [BAKE_STATUS_BAKED] = "baked",
    [BAKE_STATUS_UNSUPPORTED] = "unsupported",      [BAKE_STATUS_FINEST_LEVEL] = "finestLevel",
    [BAKE_STATUS_INEFFECTIVE] = "insufficientGain", [BAKE_STATUS_ATLAS_TOO_LARGE] = "textureTooLarge",
};

static bool unpack_map([[maybe_unused]] void* user_data, size_t input_index, size_t map_index, Error* error) {
    Reply callback = reply_create_callback("unpackMap");
    reply_add_uint(&callback, "inputIndex", input_index);
    reply_add_uint(&callback, "mapIndex", map_index);
    return reply_invoke_callback(&callback, nullptr, error);
}

static LodDef read_lod_def(FieldGroup fields) {
    LodDef def = {.output_directory = request_read_string(fields, "outputDirectory")};
    def.level.normal_weight = (float)request_read_double(fields, "normalWeight");
    def.level.uv_weight = (float)request_read_double(fields, "uvWeight");
    def.level.lock_border = request_read_flag(fields, "lockBorder");
    def.texels_per_error = (float)request_read_double(fields, "texelsPerError");
    def.thread_count = command_read_thread_count(fields);
    def.are_errors_relative = request_read_flag(fields, "areErrorsRelative");
    def.level_count = (int)request_count_items(fields, "levels", 1, LOD_MAX_LEVELS);
    FieldGroup level = {};
    for (int i = 0; request_read_next_item(fields, "levels", &level); i++)
        def.target_errors[i] = request_read_double(level, "targetError");
    return def;
}

static void add_level(Reply* reply, const LodLevel* level) {
    const LodLevelReport* report = &level->report;
    reply_begin_object(reply, ARRAY_ELEMENT);
    reply_add_number(reply, "targetError", report->target_error, ROUNDED_FLOAT_DIGITS);
    reply_add_number(reply, "reportedError", report->reported_error, ROUNDED_FLOAT_DIGITS);
    results_add_distances(reply, &report->measured);
    reply_add_uint(reply, "triangleCount", report->triangle_count);
    reply_add_uint(reply, "positionCount", report->position_count);
    reply_add_uint(reply, "seamPositionCount", report->seam_position_count);
    reply_add_uint(reply, "borderPositionCount", report->border_position_count);
    reply_add_string(reply, "bakeStatus", BAKE_STATUS_NAMES[level->bake_status]);
    if (level->bake_status == BAKE_STATUS_BAKED) {
        reply_begin_array(reply, "bakedTextureSize");
        reply_add_uint(reply, ARRAY_ELEMENT, (uint64_t)level->texture_width);
        reply_add_uint(reply, ARRAY_ELEMENT, (uint64_t)level->texture_height);
        reply_end_array(reply);
    }
    reply_end_object(reply);
}

static void add_point(Reply* reply, const char* name, Vec3 point) {
    reply_add_vector(reply, name, (double[]){point.x, point.y, point.z}, EXACT_FLOAT_DIGITS);
}

static void add_chain(Reply* reply, const LodChain* chain, int level_count) {
    reply_begin_object(reply, ARRAY_ELEMENT);
    results_add_attributes(reply, chain->attributes);
    reply_add_uint(reply, "triangleCount", chain->triangle_count);
    reply_add_uint(reply, "droppedTriangleCount", chain->dropped_triangle_count);
    reply_add_uint(reply, "borderPositionCount", chain->border_position_count);
    reply_add_vector(reply, "origin", chain->origin, EXACT_DOUBLE_DIGITS);
    reply_begin_object(reply, "localBounds");
    add_point(reply, "min", chain->box.min);
    add_point(reply, "max", chain->box.max);
    reply_end_object(reply);
    reply_begin_array(reply, "levels");
    for (int i = 0; i < level_count; i++)
        add_level(reply, &chain->levels[i]);
    reply_end_array(reply);
    reply_end_object(reply);
}

static bool build_chains(const Inputs* inputs, const LodDef* def, Error* error) {
    LodChain* chains = ALLOCATE(LodChain, inputs->count);
    bool succeeded = lod_build_chains(inputs->parts, inputs->paths, inputs->count, def, chains, error);
    if (succeeded) {
        Reply reply = reply_create_result();
        reply_begin_array(&reply, "chains");
        for (size_t i = 0; i < inputs->count; i++)
            add_chain(&reply, &chains[i], def->level_count);
        reply_end_array(&reply);
        reply_send(&reply);
    }
    free(chains);
    return succeeded;
}

bool lod_command_run(FieldGroup fields, Error* error) {
    ProgressReporter progress = {};
    TextureSetup texture_setup = {};
    LodDef def = read_lod_def(fields);
    def.on_progress = reply_send_progress;
    def.user_data = &progress;
    def.texture_provider = (TextureProvider){.textures = &texture_setup.textures, .decode_map = unpack_map};
    Inputs inputs = inputs_read_fields(fields);

    bool succeeded = request_finish(fields.request, error) && inputs_open(&inputs, def.thread_count, error) &&
                     texture_setup_open(&texture_setup, inputs.source.material_count, error) &&
                     request_finish(&texture_setup.response, error) && build_chains(&inputs, &def, error);
    texture_setup_destroy(&texture_setup);
    inputs_destroy(&inputs);
    return succeeded;
}
