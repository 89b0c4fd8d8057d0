// Reads and writes the protocol's descriptions of a build in format 2, 3 or 4.
#pragma once

#include "commands/reply.h"
#include "storage/legacy_writer.h"

/// Reads the format, the paths of the level files and the root pages. It opens no file. The caller frees
/// `builder_build_hierarchy->roots.items`, and the paths are valid until the request is destroyed.
void legacy_fields_read_build(FieldGroup fields, LegacyBuild* build);

/// Adds the object `legacySource`, which describes the build that was read.
void legacy_fields_add_source(Reply* reply, const LegacyFormat* format, const LegacyTotals* totals,
                              const NestingViolations* violations);

/// Adds the object `legacyOutput`, which describes the build that was written.
void legacy_fields_add_output(Reply* reply, const SaveResult* output);
