#include "support/hostile.h"

HOSTILE_FUZZER(HOSTILE_LEGACY_PAGE)
