// Checks the runtime's invariants by recomputing its incremental state. It takes time linear in the size of the graph,
// so only tests call it, and the wasm module does not contain it.
#pragma once

#include "runtime/streaming/asset.h"

/// Checks an asset's queues, arena and cuts, and the byte totals of its context. Returns null if all invariants hold,
/// and otherwise the text of the first condition that is false. They hold between any two calls of the runtime.
const char* asset_validate(const Asset* asset);
