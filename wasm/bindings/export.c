// The exports that all standalone modules have.
#include "bindings/export.h"

#include "base/memory.h"

#include <stdint.h>

void* EXPORT(getArgumentBlock)() {
    alignas(16) static uint8_t argument_block[ARGUMENT_BLOCK_BYTES];
    return argument_block;
}

/// Grows the input buffer to at least `length` bytes and returns its address, which is valid until the next call of
/// this function.
void* EXPORT(reserveInput)(size_t length) {
    static ARRAY(uint8_t) input_buffer;
    ARRAY_RESERVE(input_buffer, length);
    return input_buffer.items;
}
