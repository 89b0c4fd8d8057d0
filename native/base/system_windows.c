// The platform layer for MinGW-w64 with the Universal C Runtime, which provides the other POSIX functions that the tool
// uses, including threads.
#include "base/system.h"

#ifdef _WIN32

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <windows.h>

// This header must follow windows.h.
#include <psapi.h>

// The name of a temporary file ends in six decimal digits.
constexpr size_t SUFFIX_LENGTH = 6;
constexpr unsigned SUFFIX_COUNT = 1'000'000;
constexpr unsigned MAX_ACCESS_DENIED_RETRIES = 1000;

static HANDLE get_handle(int descriptor) {
    return (HANDLE)_get_osfhandle(descriptor);
}

static int open_path(const char* path, int flags) {
    int length = MultiByteToWideChar(CP_UTF8, 0, path, -1, nullptr, 0);
    wchar_t* wide_path = ALLOCATE(wchar_t, (size_t)length);
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide_path, length);
    int descriptor = _wopen(wide_path, flags, _S_IREAD | _S_IWRITE);
    free(wide_path);
    return descriptor;
}

void system_initialize() {
    _set_fmode(_O_BINARY);
    for (int descriptor = 0; descriptor < 3; descriptor++)
        _setmode(descriptor, _O_BINARY);
}

int system_get_core_count() {
    return (int)MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

uint64_t system_get_peak_resident_bytes() {
    PROCESS_MEMORY_COUNTERS counters = {};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.PeakWorkingSetSize;
}

int system_open_to_read(const char* path) {
    return open_path(path, _O_RDONLY);
}

int system_open_to_write(const char* path) {
    return open_path(path, _O_WRONLY | _O_CREAT);
}

FILE* system_create_file(const char* path) {
    int descriptor = open_path(path, _O_WRONLY | _O_CREAT | _O_TRUNC);
    return descriptor < 0 ? nullptr : _fdopen(descriptor, "wb");
}

int system_open_to_update(const char* path) {
    return open_path(path, _O_RDWR);
}

int system_open_temporary(char* path) {
    // `_mktemp` is unsuitable: it has only 26 names for each thread, and returns the same name to concurrent callers.
    char* suffix = path + strlen(path) - SUFFIX_LENGTH;
    for (unsigned attempt = 0; attempt < SUFFIX_COUNT; attempt++) {
        snprintf(suffix, SUFFIX_LENGTH + 1, "%06u", attempt);
        int descriptor = open_path(path, _O_RDWR | _O_CREAT | _O_EXCL | _O_TEMPORARY);
        if (descriptor >= 0)
            return descriptor;
        // A file whose deletion is pending keeps its name, and opening it fails with EACCES.
        bool is_name_in_use = errno == EEXIST || (errno == EACCES && attempt <= MAX_ACCESS_DENIED_RETRIES);
        if (!is_name_in_use)
            return -1;
    }
    return -1;
}

bool system_get_file_length(int descriptor, size_t* length) {
    struct _stat64 status;
    if (_fstat64(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *length = (size_t)status.st_size;
    return true;
}

static OVERLAPPED to_file_position(uint64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

// Sets `errno` from the last Windows error, and returns -1.
static ptrdiff_t fail_transfer() {
    errno = GetLastError() == ERROR_DISK_FULL ? ENOSPC : EIO;
    return -1;
}

ptrdiff_t system_read_at(int descriptor, void* bytes, size_t length, uint64_t offset) {
    OVERLAPPED position = to_file_position(offset);
    DWORD read_bytes;
    if (!ReadFile(get_handle(descriptor), bytes, (DWORD)MIN(length, INT32_MAX), &read_bytes, &position))
        return fail_transfer();
    return read_bytes;
}

ptrdiff_t system_write_at(int descriptor, const void* bytes, size_t length, uint64_t offset) {
    OVERLAPPED position = to_file_position(offset);
    DWORD written_bytes;
    if (!WriteFile(get_handle(descriptor), bytes, (DWORD)MIN(length, INT32_MAX), &written_bytes, &position))
        return fail_transfer();
    return written_bytes;
}

const uint8_t* system_map_file(int descriptor, size_t length) {
    HANDLE mapping = CreateFileMappingW(get_handle(descriptor), nullptr, PAGE_READONLY, 0, 0, nullptr);
    uint8_t* bytes = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, length) : nullptr;
    if (mapping)
        CloseHandle(mapping);
    if (!bytes)
        errno = ENOMEM;
    return bytes;
}

void system_release_pages(const void* bytes, size_t length) {
    // Unlocking pages that are not locked removes them from the working set.
    VirtualUnlock((void*)bytes, length);
}

void system_unmap_file(const void* bytes, [[maybe_unused]] size_t length) {
    UnmapViewOfFile(bytes);
}

#endif
