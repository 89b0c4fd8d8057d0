#include "input/mesh_file.h"

#include "input/obj/obj.h"
#include "input/ply/ply.h"
#include "input/stl/stl.h"

#include <string.h>

constexpr size_t BLOCK_BYTES = 4 << 20;

struct MeshFormat {
    const char* name; // as the CLI sends it
    MeshReader* read;
};

// To add an input format, write its `MeshReader` and add a row here.
static const MeshFormat MESH_FORMATS[] = {
    {"ply", ply_read},
    {"obj", obj_read},
    {"stl", stl_read},
};

const MeshFormat* mesh_format_find(const char* name) {
    for (size_t i = 0; i < sizeof MESH_FORMATS / sizeof *MESH_FORMATS; i++)
        if (strcmp(name, MESH_FORMATS[i].name) == 0)
            return &MESH_FORMATS[i];
    return nullptr;
}

// The user data of every reader's source begins with a pointer to its input: see `MeshReader`.
static Input* get_input(void* user_data) {
    return *(Input**)user_data;
}

static void release_pages(void* user_data) {
    mapped_file_release_pages(&get_input(user_data)->mapping);
}

static void close_source(void* user_data) {
    input_destroy(get_input(user_data));
}

static bool run_reader(const MeshFormat* format, Input* input, MeshFile* file, Error* error) {
    if (input->begin == input->end)
        return set_error(error, "%s is empty. " REMEDY_COPY, input->path);
    return format->read(input, file, error);
}

bool mesh_file_open_input(MeshFile* file, const Input* settings, const MeshFormat* format, Error* error) {
    *file = (MeshFile){};
    Input* input = ALLOCATE(Input, 1);
    memcpy(input, settings, sizeof *settings);
    if (!run_reader(format, input, file, error)) {
        input_destroy(input);
        file->source = (MeshSource){};
        return false;
    }
    if (file->material_names.count == 0)
        name_list_add(&file->material_names, "", 0);
    file->source.material_count = (uint32_t)file->material_names.count;
    file->source.heap_bytes = input->heap_bytes;
    file->source.release_pages = release_pages;
    file->source.close = close_source;
    return true;
}

bool mesh_file_open(MeshFile* file, const char* path, const MeshFormat* format, const char* mesh_selector,
                    int thread_count, Error* error) {
    *file = (MeshFile){};
    Input input = {
        .path = path, .mesh_selector = mesh_selector, .thread_count = MAX(thread_count, 1), .block_bytes = BLOCK_BYTES};
    if (!mapped_file_open(path, &input.mapping, error))
        return false;
    input.begin = input.mapping.bytes ? (const char*)input.mapping.bytes : "";
    input.end = input.begin + input.mapping.length;
    return mesh_file_open_input(file, &input, format, error);
}

void mesh_file_close(MeshFile* file) {
    if (file->source.close)
        file->source.close(file->source.user_data);
    name_list_destroy(&file->material_names);
    name_list_destroy(&file->material_libraries);
    name_list_destroy(&file->ignored_features);
    name_list_destroy(&file->warnings);
    free(file->vertex_colored_materials.items);
    *file = (MeshFile){};
}
