#include "base/file_io.h"

#include "base/system.h"

#include <errno.h>

// Adds the `result` of a read or write to `*completed_bytes`. Returns false if it is an error that a retry cannot fix.
static bool add_progress(ptrdiff_t result, size_t* completed_bytes) {
    if (result > 0) {
        *completed_bytes += (size_t)result;
        return true;
    }
    if (result == 0)
        errno = EIO;
    return errno == EINTR;
}

bool file_read_range(int descriptor, void* bytes, size_t length, uint64_t offset) {
    for (size_t completed_bytes = 0; completed_bytes < length;) {
        ptrdiff_t result = system_read_at(descriptor, (uint8_t*)bytes + completed_bytes, length - completed_bytes,
                                          offset + completed_bytes);
        if (!add_progress(result, &completed_bytes))
            return false;
    }
    return true;
}

bool file_write_range(int descriptor, const void* bytes, size_t length, uint64_t offset) {
    for (size_t completed_bytes = 0; completed_bytes < length;) {
        ptrdiff_t result = system_write_at(descriptor, (const uint8_t*)bytes + completed_bytes,
                                           length - completed_bytes, offset + completed_bytes);
        if (!add_progress(result, &completed_bytes))
            return false;
    }
    return true;
}
