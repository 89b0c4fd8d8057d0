#include "base/mapped_file.h"

#include "base/system.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool map_descriptor(int descriptor, const char* path, MappedFile* file, Error* error) {
    size_t length;
    if (!system_get_file_length(descriptor, &length))
        return set_error(error, "%s is not a regular file", path);
    if (length == 0)
        return true;
    const uint8_t* bytes = system_map_file(descriptor, length);
    if (!bytes)
        return set_error(error, "cannot map %s into memory: %s", path, strerror(errno));
    *file = (MappedFile){bytes, length};
    return true;
}

bool mapped_file_open(const char* path, MappedFile* file, Error* error) {
    *file = (MappedFile){};
    int descriptor = system_open_to_read(path);
    if (descriptor < 0)
        return set_error(error, "cannot read %s: %s", path, strerror(errno));
    bool is_mapped = map_descriptor(descriptor, path, file, error);
    close(descriptor);
    return is_mapped;
}

void mapped_file_release_pages(const MappedFile* file) {
    if (file->bytes)
        system_release_pages(file->bytes, file->length);
}

void mapped_file_close(MappedFile* file) {
    if (file->bytes)
        system_unmap_file(file->bytes, file->length);
    *file = (MappedFile){};
}
