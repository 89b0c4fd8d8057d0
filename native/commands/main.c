// The native tool. It reads one request from standard input (commands/request.h) and writes replies to standard output
// (commands/reply.h). On failure it writes a message to standard error and exits with status 1.
#include "base/system.h"
#include "commands/commands.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char* name;
    Command* run;
} COMMANDS[] = {
    {"build", build_command_run},     {"inspect", inspect_command_run}, {"lod", lod_command_run},
    {"measure", measure_command_run}, {"repack", repack_command_run},
};

static bool run_command(Request* request, Error* error) {
    FieldGroup fields = request_get_root(request);
    const char* name = request_read_string(fields, "command");
    for (size_t i = 0; i < sizeof COMMANDS / sizeof *COMMANDS; i++)
        if (strcmp(name, COMMANDS[i].name) == 0)
            return COMMANDS[i].run(fields, error);
    request_reject_field(fields, "command", "the name of a command");
    return request_check(request, error);
}

int main() {
    system_initialize();
    Request request;
    Error error;
    bool succeeded = request_parse(&request, stdin, &error) && run_command(&request, &error);
    request_destroy(&request);
    if (!succeeded)
        fprintf(stderr, "%s\n", error.message);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
