#include "commands/inputs.h"

#include "base/parallel.h"
#include "commands/gltf_scene.h"
#include "commands/results.h"
#include "input/merged_source.h"

#include <string.h>

constexpr size_t MAX_INPUT_COUNT = 1 << 20;

Inputs inputs_read_fields(FieldGroup fields) {
    size_t count = request_count_items(fields, "inputs", 1, MAX_INPUT_COUNT);
    Inputs inputs = {.count = count,
                     .paths = ALLOCATE_ZEROED(const char*, count),
                     .formats = ALLOCATE_ZEROED(const MeshFormat*, count),
                     .files = ALLOCATE_ZEROED(MeshFile, count),
                     .parts = ALLOCATE_ZEROED(MeshSource, count)};
    inputs.is_z_up = request_read_flag(fields, "isZUp");
    if (request_has_field(fields, "meshSelector"))
        inputs.mesh_selector = request_read_string(fields, "meshSelector");
    FieldGroup input = {};
    for (size_t i = 0; request_read_next_item(fields, "inputs", &input); i++) {
        inputs.paths[i] = request_read_string(input, "path");
        const char* format_name = request_read_string(input, "format");
        inputs.formats[i] = mesh_format_find(format_name);
        if (!inputs.formats[i] && strcmp(format_name, "gltf") != 0)
            request_reject_field(input, "format", "the name of a mesh format");
    }
    return inputs;
}

static bool open_file(Inputs* inputs, size_t index, int thread_count, Error* error) {
    MeshFile* file = &inputs->files[index];
    const char* path = inputs->paths[index];
    if (!inputs->formats[index])
        return gltf_scene_open(index, path, &file->source, error);
    return mesh_file_open(file, path, inputs->formats[index], inputs->mesh_selector, thread_count, error);
}

static void add_names(Reply* reply, const char* member_name, const NameList* names) {
    reply_begin_array(reply, member_name);
    for (size_t i = 0; i < names->count; i++)
        reply_add_string(reply, ARRAY_ELEMENT, names->items[i]);
    reply_end_array(reply);
}

static Reply create_materials_callback(const Inputs* inputs) {
    Reply callback = reply_create_callback("resolveMaterials");
    reply_begin_array(&callback, "inputs");
    for (size_t i = 0; i < inputs->count; i++) {
        const MeshFile* file = &inputs->files[i];
        reply_begin_object(&callback, ARRAY_ELEMENT);
        results_add_attributes(&callback, file->source.attributes);
        add_names(&callback, "materialNames", &file->material_names);
        add_names(&callback, "materialLibraries", &file->material_libraries);
        add_names(&callback, "ignoredFeatures", &file->ignored_features);
        add_names(&callback, "warnings", &file->warnings);
        reply_add_bool(&callback, "hasMaterialStatements", file->has_material_statements);
        reply_begin_array(&callback, "vertexColoredMaterials");
        for (size_t k = 0; k < file->vertex_colored_materials.count; k++)
            reply_add_uint(&callback, ARRAY_ELEMENT, file->vertex_colored_materials.items[k]);
        reply_end_array(&callback);
        reply_end_object(&callback);
    }
    reply_end_array(&callback);
    return callback;
}

/// Reads the merged source's index for each material of `file_source`.
static void read_material_remap(FieldGroup input, const MeshSource* file_source, uint16_t remap[MAX_MATERIALS]) {
    request_count_items(input, "materials", file_source->material_count, file_source->material_count);
    FieldGroup material = {};
    for (size_t i = 0; request_read_next_item(input, "materials", &material); i++)
        remap[i] = (uint16_t)request_read_uint(material, "mergedIndex", 0, MAX_MATERIALS - 1);
}

static bool merge_files(Inputs* inputs, Request* response, Error* error) {
    FieldGroup fields = request_get_root(response);
    uint32_t attribute_mask = request_read_flag(fields, "keepColors") ? ALL_ATTRIBUTES : ATTRIBUTE_UV;
    request_count_items(fields, "inputs", inputs->count, inputs->count);
    inputs->source = merged_source_create(inputs->is_z_up);
    FieldGroup input = {};
    for (size_t i = 0; request_read_next_item(fields, "inputs", &input); i++) {
        const MeshSource* file_source = &inputs->files[i].source;
        uint16_t material_remap[MAX_MATERIALS];
        read_material_remap(input, file_source, material_remap);
        inputs->parts[i] = merged_source_create(inputs->is_z_up);
        if (!request_check(response, error) ||
            !merged_source_add(&inputs->source, file_source, material_remap, error) ||
            !merged_source_add(&inputs->parts[i], file_source, material_remap, error))
            return false;
        inputs->parts[i].attributes &= attribute_mask;
    }
    inputs->source.attributes &= attribute_mask;
    return request_finish(response, error);
}

bool inputs_open(Inputs* inputs, int thread_count, Error* error) {
    for (size_t i = 0; i < inputs->count; i++)
        if (!open_file(inputs, i, parallel_resolve_thread_count(thread_count), error))
            return false;
    Reply callback = create_materials_callback(inputs);
    Request response;
    bool succeeded = reply_invoke_callback(&callback, &response, error) && merge_files(inputs, &response, error);
    request_destroy(&response);
    return succeeded;
}

static void close_source(const MeshSource* source) {
    if (source->close)
        source->close(source->user_data);
}

void inputs_destroy(Inputs* inputs) {
    close_source(&inputs->source);
    for (size_t i = 0; i < inputs->count; i++) {
        close_source(&inputs->parts[i]);
        mesh_file_close(&inputs->files[i]);
    }
    free(inputs->parts);
    free(inputs->files);
    free((void*)inputs->formats);
    free((void*)inputs->paths);
}
