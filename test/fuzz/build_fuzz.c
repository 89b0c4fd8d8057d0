#include "support/fuzz_harness.h"

HOSTILE_FUZZER(HOSTILE_BUILD)
