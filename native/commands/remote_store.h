// A read-only store for a build on a web server. Before each read, the callback "downloadFile" has the CLI copy the
// file into a local store.
#pragma once

#include "base/store.h"

/// `local_store` must outlive the result.
Store remote_store_create(Store* local_store);
