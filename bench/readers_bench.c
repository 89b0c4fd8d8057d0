// `readers_bench FILE FORMAT THREADS` opens a mesh file and reads every vertex and triangle, as the builder does. It
// prints the elapsed seconds and the peak resident memory in bytes. FORMAT is "ply", "obj" or "stl".
#include "base/parallel.h"
#include "input/mesh_file.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

constexpr uint32_t BATCH_SIZE = 4096;

static void read_vertex_batch(void* user_data, size_t batch_index, [[maybe_unused]] int thread_index) {
    const MeshSource* source = user_data;
    SourceVertex vertices[BATCH_SIZE];
    uint32_t first = (uint32_t)batch_index * BATCH_SIZE;
    source->read_vertices(source->user_data, first, MIN(BATCH_SIZE, source->vertex_count - first), vertices);
}

static void read_triangle_batch(void* user_data, size_t batch_index, [[maybe_unused]] int thread_index) {
    const MeshSource* source = user_data;
    uint32_t indices[3 * BATCH_SIZE];
    uint32_t first = (uint32_t)batch_index * BATCH_SIZE;
    Error error;
    if (!source->read_triangles(source->user_data, first, MIN(BATCH_SIZE, source->triangle_count - first), indices,
                                &error))
        abort();
}

static double get_time_seconds() {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Returns 0 except on Linux. `getrusage` is unsuitable, because its peak starts at that of the parent process.
static long get_peak_resident_bytes() {
    FILE* status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    long kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtol(line + 6, nullptr, 10);
    fclose(status);
    return 1024 * kibibytes;
}

int main(int argc, char** argv) {
    const MeshFormat* format = argc == 4 ? mesh_format_find(argv[2]) : nullptr;
    if (!format) {
        fputs("usage: readers_bench FILE ply|obj|stl THREADS\n", stderr);
        return EXIT_FAILURE;
    }
    int thread_count = (int)strtol(argv[3], nullptr, 10);
    double start_seconds = get_time_seconds();
    MeshFile file;
    Error error;
    if (!mesh_file_open(&file, argv[1], format, nullptr, thread_count, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    parallel_for(thread_count, (file.source.vertex_count + BATCH_SIZE - 1) / BATCH_SIZE, read_vertex_batch,
                 &file.source);
    parallel_for(thread_count, (file.source.triangle_count + BATCH_SIZE - 1) / BATCH_SIZE, read_triangle_batch,
                 &file.source);
    mesh_file_close(&file);
    printf("%f %ld\n", get_time_seconds() - start_seconds, get_peak_resident_bytes());
    return EXIT_SUCCESS;
}
