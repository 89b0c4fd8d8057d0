// Checks that the STL reader handles any bytes safely, and that its result does not depend on the block size.
#include "support/parsed.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    fuzz_mesh_reader("stl", data, size);
    return 0;
}
