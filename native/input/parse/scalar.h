// Loads binary numbers of any PLY type, at any alignment. Every supported platform is little-endian.
#pragma once

#include "base/simd.h"

#include <stdint.h>
#include <string.h>

/// The low four bits are the size in bytes.
typedef enum ScalarType {
    SCALAR_NONE = 0,
    SCALAR_UINT8 = 0x01,
    SCALAR_UINT16 = 0x02,
    SCALAR_UINT32 = 0x04,
    SCALAR_UINT64 = 0x08,
    SCALAR_INT8 = 0x11,
    SCALAR_INT16 = 0x12,
    SCALAR_INT32 = 0x14,
    SCALAR_INT64 = 0x18,
    SCALAR_FLOAT = 0x24,
    SCALAR_DOUBLE = 0x28,
} ScalarType;

typedef enum ByteOrder : uint8_t {
    BYTE_ORDER_LITTLE,
    BYTE_ORDER_BIG,
} ByteOrder;

static inline size_t scalar_get_bytes(ScalarType type) {
    return type & 0xf;
}

static inline bool scalar_is_integer(ScalarType type) {
    return type < SCALAR_FLOAT;
}

/// Loads an unsigned integer of 1 to 8 bytes.
static inline uint64_t scalar_load_bits(const char* source, size_t length, ByteOrder byte_order) {
    uint64_t bits = 0;
    memcpy(&bits, source, length);
    return byte_order == BYTE_ORDER_BIG ? __builtin_bswap64(bits) >> (64 - 8 * length) : bits;
}

ALWAYS_INLINE double scalar_load(const char* source, ScalarType type, ByteOrder byte_order) {
    // The most common types are tested first, which avoids the jump table of the switch.
    if (type == SCALAR_FLOAT) {
        uint32_t bits = (uint32_t)scalar_load_bits(source, 4, byte_order);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == SCALAR_DOUBLE) {
        uint64_t bits = scalar_load_bits(source, 8, byte_order);
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == SCALAR_INT32)
        return (int32_t)scalar_load_bits(source, 4, byte_order);
    if (type == SCALAR_UINT8)
        return (uint8_t)*source;
    switch (type) {
    case SCALAR_INT8:
        return (int8_t)*source;
    case SCALAR_INT16:
        return (int16_t)scalar_load_bits(source, 2, byte_order);
    case SCALAR_UINT16:
        return (uint16_t)scalar_load_bits(source, 2, byte_order);
    case SCALAR_UINT32:
        return (uint32_t)scalar_load_bits(source, 4, byte_order);
    case SCALAR_INT64:
        return (double)(int64_t)scalar_load_bits(source, 8, byte_order);
    default:
        return (double)scalar_load_bits(source, 8, byte_order);
    }
}

/// Returns whether `value` is an integer in [0, `count`). `count` is at most 2^32.
static inline bool is_valid_index(double value, double count) {
    return value >= 0 && value < count && (uint32_t)value == value;
}
