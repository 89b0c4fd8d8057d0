#include "support/fuzz_harness.h"

DEFINE_FUZZ_TARGET(FUZZ_TARGET_LEGACY_BUILD)
