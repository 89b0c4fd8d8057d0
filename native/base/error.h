// Error reporting for the native tool. A function that fails returns false and stores a message that names the file,
// the line or offset, the value and the remedy.
#pragma once

typedef struct Error {
    char message[1024];
} Error;

/// Formats the message and returns false, so that a caller can write `return set_error(error, ...)`.
[[gnu::format(printf, 2, 3)]] bool set_error(Error* error, const char* format, ...);
