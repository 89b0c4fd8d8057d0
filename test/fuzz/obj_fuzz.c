// Checks that the OBJ reader handles any bytes safely, and that its result does not depend on the block size.
#include "support/parsed.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    fuzz_mesh_reader("obj", data, size);
    return 0;
}
