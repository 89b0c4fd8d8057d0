// Tests the `Store` that keeps its files in a directory.
#include "base/directory_store.h"
#include "support/check.h"
#include "support/scratch.h"

#include <string.h>

static ScratchDirectory scratch;

static void check_file_contents(const Store* store, uint64_t hash, const char* expected) {
    uint8_t* bytes;
    size_t length;
    Error error;
    CHECK_THAT(store->read(store->user_data, hash, strlen(expected), &bytes, &length, &error), "%s", error.message);
    CHECK_EQ(length, strlen(expected));
    CHECK_BYTES_EQ(bytes, expected, length);
    free(bytes);
}

static void test_file_name_has_16_hexadecimal_digits_of_hash() {
    Store store = directory_store_create(scratch.directory);
    scratch_write_file(&scratch, "theia-0000000000000abc.bin", "page", 4);
    scratch_write_file(&scratch, "theia-ffffffffffffffff.bin", "", 0);
    check_file_contents(&store, 0xabc, "page");
    check_file_contents(&store, UINT64_MAX, "");
}

static void test_write_replaces_corrupt_file_and_is_idempotent() {
    Store store = directory_store_create(scratch.directory);
    Error error;
    scratch_write_file(&scratch, "theia-0000000000000001.bin", "something longer", 16);
    for (int i = 0; i < 2; i++) {
        CHECK_THAT(store.write(store.user_data, 1, (const uint8_t*)"block", 5, &error), "%s", error.message);
        check_file_contents(&store, 1, "block");
    }
}

static void test_errors_name_the_file() {
    Store store = directory_store_create(scratch.directory);
    uint8_t* bytes;
    size_t length;
    Error error;
    CHECK(!store.read(store.user_data, 2, 100, &bytes, &length, &error));
    CHECK_CONTAINS(error.message, "theia-0000000000000002.bin: No such file");

    const char* file_path = scratch_write_file(&scratch, "theia-0000000000000003.bin", "12345", 5);
    CHECK(!store.read(store.user_data, 3, 4, &bytes, &length, &error));
    CHECK_CONTAINS(error.message, "theia-0000000000000003.bin is longer");

    Store invalid_store = directory_store_create(file_path);
    CHECK(!invalid_store.write(invalid_store.user_data, 4, (const uint8_t*)"", 0, &error));
    CHECK_CONTAINS(error.message, "theia-0000000000000004.bin: Not a directory");
}

int main() {
    scratch_create(&scratch);
    RUN(test_file_name_has_16_hexadecimal_digits_of_hash);
    RUN(test_write_replaces_corrupt_file_and_is_idempotent);
    RUN(test_errors_name_the_file);
    scratch_destroy(&scratch);
}
