// The native tool's commands. cli/native/protocol.ts defines the request, the callbacks and the result of each.
#pragma once

#include "commands/request.h"

#include <limits.h>

/// Reads the command's `fields`, runs it and sends its result.
typedef bool Command(FieldGroup fields, Error* error);

Command build_command_run;
Command inspect_command_run;
Command lod_command_run;
Command measure_command_run;
Command repack_command_run;

/// Reads the field that every command has. Without it the result is 0, which selects one thread for each core.
static inline int command_read_thread_count(FieldGroup fields) {
    return (int)request_read_optional_uint(fields, "threadCount", INT_MAX, 0);
}
