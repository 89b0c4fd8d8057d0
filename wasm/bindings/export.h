// The calling convention of every wasm module. js/bindings/wasm-instance.ts is its TypeScript side.
//
// An export is an ordinary C function that only marshals. State that outlives a call is static, since each wasm
// instance has its own memory.
//
// - Numbers, booleans, enums and handles (pointers) are passed and returned directly.
// - A struct argument is written to the argument block (`getArgumentBlock`) and passed by pointer.
// - Bulk input is written to the input buffer (`reserveInput`) and passed as a pointer and a length.
// - Any other result is returned as a pointer to a named struct or an `ARRAY`, which is valid until the next call.
//
// Each module's NAME_layout.c lists the structs and constants that TypeScript uses. See layout.h.
#pragma once

#include <stddef.h>

/// Exports a function under its own name, which is in camel case because TypeScript calls it. Native builds compile the
/// exports only so that the compiler's warnings and clang-tidy cover them.
#ifdef __wasm__
#define EXPORT(name) __attribute__((export_name(#name))) name
#else
#define EXPORT(name) name
#endif

/// The struct arguments of one call must fit in this many bytes. The block is aligned to 16 bytes.
constexpr size_t ARGUMENT_BLOCK_BYTES = 1024;
