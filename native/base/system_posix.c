#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): declares sched_getaffinity

#include "base/system.h"

#ifndef _WIN32

#include "base/memory.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// macOS rejects longer reads and writes.
constexpr size_t MAX_TRANSFER_BYTES = INT32_MAX;

void system_initialize() {
}

int system_get_core_count() {
#ifdef __linux__
    cpu_set_t affinity;
    if (sched_getaffinity(0, sizeof affinity, &affinity) == 0)
        return CPU_COUNT(&affinity);
#endif
    return (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

uint64_t system_get_peak_resident_bytes() {
    struct rusage usage = {};
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return (uint64_t)usage.ru_maxrss; // in bytes
#else
    return (uint64_t)usage.ru_maxrss * 1024; // in KiB
#endif
}

int system_open_to_read(const char* path) {
    return open(path, O_RDONLY | O_NONBLOCK);
}

int system_open_to_write(const char* path) {
    return open(path, O_WRONLY | O_CREAT, 0666);
}

FILE* system_create_file(const char* path) {
    return fopen(path, "wb");
}

int system_open_to_update(const char* path) {
    return open(path, O_RDWR);
}

int system_open_temporary(char* path) {
    int descriptor = mkstemp(path);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

bool system_get_file_length(int descriptor, size_t* length) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *length = (size_t)status.st_size;
    return true;
}

ptrdiff_t system_read_at(int descriptor, void* bytes, size_t length, uint64_t offset) {
    return pread(descriptor, bytes, MIN(length, MAX_TRANSFER_BYTES), (off_t)offset);
}

ptrdiff_t system_write_at(int descriptor, const void* bytes, size_t length, uint64_t offset) {
    return pwrite(descriptor, bytes, MIN(length, MAX_TRANSFER_BYTES), (off_t)offset);
}

const uint8_t* system_map_file(int descriptor, size_t length) {
    void* bytes = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor, 0);
    return bytes == MAP_FAILED ? nullptr : bytes;
}

void system_release_pages(const void* bytes, size_t length) {
    madvise((void*)bytes, length, MADV_DONTNEED);
}

void system_unmap_file(const void* bytes, size_t length) {
    munmap((void*)bytes, length);
}

#endif
