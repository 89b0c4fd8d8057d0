// Builds a cluster hierarchy from a source mesh, and writes its binary files.
#pragma once

#include "base/store.h"
#include "builder/common/build_def.h"
#include "format/directory.h"
#include "input/mesh_source.h"
#include "storage/report.h"

BuildDef build_get_default_def();

/// The files depend only on `source` and the settings in `def`, never on its thread count or memory limit.
bool builder_build_hierarchy(const MeshSource* source, const BuildDef* def, const Store* store, BuildReport* report,
                             Error* error);
