#include "base/directory_store.h"

#include "base/mapped_file.h"
#include "base/memory.h"
#include "base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool get_file_path(const char* directory, uint64_t hash, char path[PATH_MAX], Error* error) {
    int length = snprintf(path, PATH_MAX, "%s/theia-%016" PRIx64 ".bin", directory, hash);
    if (length >= PATH_MAX)
        return set_error(error, "a file path would be %d bytes long, but the limit is %d. Use a shorter path than %s",
                         length, PATH_MAX - 1, directory);
    return true;
}

// Writes `bytes` and truncates the file after them. Sets `errno` on failure.
static bool replace_contents(int descriptor, const uint8_t* bytes, size_t length) {
    for (size_t offset = 0; offset < length;) {
        ssize_t written_bytes = write(descriptor, bytes + offset, length - offset);
        if (written_bytes < 0 && errno != EINTR)
            return false;
        offset += (size_t)MAX(written_bytes, 0);
    }
    return ftruncate(descriptor, (off_t)length) == 0;
}

// Returns 0, or the `errno` of the first call that failed. The file is not truncated when it is opened, so threads that
// write the same file concurrently only ever store the same bytes at the same offsets.
static int write_to_path(const char* path, const uint8_t* bytes, size_t length) {
    int descriptor = system_open_to_write(path);
    if (descriptor < 0)
        return errno;
    int error_number = replace_contents(descriptor, bytes, length) ? 0 : errno;
    if (close(descriptor) != 0 && error_number == 0)
        error_number = errno;
    return error_number;
}

static bool write_file(void* directory, uint64_t hash, const uint8_t* bytes, size_t length, Error* error) {
    char path[PATH_MAX];
    if (!get_file_path(directory, hash, path, error))
        return false;
    int error_number = write_to_path(path, bytes, length);
    if (error_number != 0)
        return set_error(error, "cannot write %s: %s", path, strerror(error_number));
    return true;
}

static bool read_file(void* directory, uint64_t hash, size_t max_length, uint8_t** bytes, size_t* length,
                      Error* error) {
    char path[PATH_MAX];
    MappedFile file;
    if (!get_file_path(directory, hash, path, error) || !mapped_file_open(path, &file, error))
        return false;
    bool is_within_limit = file.length <= max_length;
    if (is_within_limit) {
        *length = file.length;
        *bytes = ALLOCATE(uint8_t, file.length);
        if (file.bytes)
            memcpy(*bytes, file.bytes, file.length);
    } else {
        set_error(error, "%s is longer than the limit for a file of a build: expected at most %zu bytes, got %zu", path,
                  max_length, file.length);
    }
    mapped_file_close(&file);
    return is_within_limit;
}

Store directory_store_create(const char* path) {
    return (Store){.user_data = (void*)path, .write = write_file, .read = read_file};
}
