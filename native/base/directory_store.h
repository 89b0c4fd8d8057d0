// A `Store` in a directory. Each file is named `theia-HASH.bin`, where HASH is 16 lowercase hexadecimal digits.
#pragma once

#include "base/store.h"

/// The directory must exist, and `path` must outlive the store. The store owns no resources.
Store directory_store_create(const char* path);
