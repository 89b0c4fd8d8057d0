// Macros of the program that prints js/bindings/layout.ts. The wasm build compiles it for wasm32 and runs it, so the
// printed offsets and sizes are those of the modules.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Prints the size of `Type` as `TYPE_BYTES`.
#define PRINT_STRUCT(Type) layout_print_struct(#Type, sizeof(Type))

/// Prints the byte offset of a field as `TYPE_FIELD`. Its TypeScript type records the field's C type, so that tsc
/// rejects an accessor of any other type. A nested struct or an `ARRAY` has the type "struct".
#define PRINT_FIELD(Type, field)                                                                                       \
    layout_print_field(#Type, #field, offsetof(Type, field), LAYOUT_TYPE_NAME(((Type*)nullptr)->field), "")

/// Prints the byte offset of a fixed-size array or a vector, with a type such as "float64[]".
#define PRINT_ARRAY_FIELD(Type, field)                                                                                 \
    layout_print_field(#Type, #field, offsetof(Type, field), LAYOUT_TYPE_NAME(((Type*)nullptr)->field[0]), "[]")

/// Prints the byte offset of a pointer. TypeScript reads it as a "uint32".
#define PRINT_POINTER_FIELD(Type, field) layout_print_field(#Type, #field, offsetof(Type, field), "uint32", "")

/// Prints an enumerator or a numeric constant under its own name.
#define PRINT_CONSTANT(name) layout_print_constant(#name, name)

// An enum matches its underlying type. On wasm32, `size_t` is a 32-bit `unsigned long`.
// clang-format off
#define LAYOUT_TYPE_NAME(value)                                                                                        \
    _Generic(value, bool: "bool", uint8_t: "uint8", uint16_t: "uint16", int32_t: "int32", uint32_t: "uint32",          \
             unsigned long: "uint32", float: "float32", double: "float64", default: "struct")
// clang-format on

void layout_print_struct(const char* type_name, size_t size_bytes);
void layout_print_field(const char* type_name, const char* field_name, size_t offset, const char* field_type,
                        const char* type_suffix);
void layout_print_constant(const char* name, double value);

/// Each of these is in its module's NAME_layout.c.
void layout_print_core();
void layout_print_instancing();
void layout_print_tiles();
void layout_print_legacy();
