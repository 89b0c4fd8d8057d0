#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool set_error(Error* error, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not recognize the C23 form of `va_start`
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}
