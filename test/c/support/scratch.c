#include "support/scratch.h"

#include "support/check.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

void scratch_create(ScratchDirectory* scratch) {
    const char* parent = getenv("TMPDIR");
    snprintf(scratch->directory, sizeof scratch->directory, "%s/theia-XXXXXX", parent ? parent : "/tmp");
    CHECK_THAT(mkdtemp(scratch->directory), "%s", strerror(errno));
}

const char* scratch_write_file(ScratchDirectory* scratch, const char* name, const void* bytes, size_t length) {
    snprintf(scratch->last_file_path, sizeof scratch->last_file_path, "%s/%s", scratch->directory, name);
    FILE* file = fopen(scratch->last_file_path, "wb");
    CHECK_THAT(file, "%s: %s", scratch->last_file_path, strerror(errno));
    CHECK_EQ(fwrite(bytes, 1, length, file), length);
    CHECK_EQ(fclose(file), 0);
    return scratch->last_file_path;
}

void scratch_destroy(ScratchDirectory* scratch) {
    DIR* directory = opendir(scratch->directory);
    CHECK_THAT(directory, "%s: %s", scratch->directory, strerror(errno));
    int descriptor = dirfd(directory);
    CHECK_GE(descriptor, 0);
    for (const struct dirent* entry = readdir(directory); entry; entry = readdir(directory))
        if (entry->d_name[0] != '.')
            CHECK_EQ(unlinkat(descriptor, entry->d_name, 0), 0);
    CHECK_EQ(closedir(directory), 0);
    CHECK_EQ(rmdir(scratch->directory), 0);
}
