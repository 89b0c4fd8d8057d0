// Creates builds in formats 2, 3 and 4 in memory, and streams them through the transcoder.
#pragma once

#include "legacy/transcoder.h"
#include "storage/legacy_writer.h"
#include "support/simulator.h"

/// Serves a legacy build to the streaming simulation, as js/legacy does in the browser.
typedef struct LegacyServer {
    const LegacyBuild* build;
    Transcoder* transcoder;
    Random random;
    uint32_t page_read_count;
} LegacyServer;

/// Loads the hierarchy of a format 5 build. Release it with `hierarchy_destroy`.
Hierarchy load_hierarchy(BuildResult result);

/// Writes `hierarchy` in format `version`. Format 2, which only tests write, is converted from format 3. If the writer
/// rejects the hierarchy, it returns false and there is nothing to destroy.
bool legacy_build_create(LegacyBuild* build, const Hierarchy* hierarchy, int version, Error* error);
void legacy_build_destroy(LegacyBuild* build);

/// Returns null if the build's roots are invalid. With an odd `def.seed`, the transcoder's cache holds only a few
/// pages. Destroy the result before `server->transcoder`.
Simulator* legacy_simulator_create(LegacyServer* server, const LegacyBuild* build, SimulatorDef def);
