// Reads glTF accessors, which are strided arrays of typed elements in a mapped file. glTF and every supported platform
// are little-endian.
#pragma once

#include "base/mapped_file.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/// The values of glTF's `componentType`.
typedef enum GltfComponentType {
    COMPONENT_INT8 = 5120,
    COMPONENT_UINT8 = 5121,
    COMPONENT_INT16 = 5122,
    COMPONENT_UINT16 = 5123,
    COMPONENT_UINT32 = 5125,
    COMPONENT_FLOAT = 5126,
} GltfComponentType;

typedef struct GltfAccessor {
    uint32_t count;       ///< of elements; 0 if the primitive does not have this accessor
    uint32_t byte_stride; ///< from one element to the next
    uint64_t byte_offset; ///< of the first element, from the start of the buffer's file
    GltfComponentType component_type;
    uint32_t buffer_index;
    uint8_t component_count;
    bool is_normalized; ///< whether unsigned integers map to [0, 1] and signed integers to [-1, 1]
} GltfAccessor;

/// Returns 0 if `type` is invalid.
static inline uint32_t gltf_get_component_bytes(GltfComponentType type) {
    switch (type) {
    case COMPONENT_INT8:
    case COMPONENT_UINT8:
        return 1;
    case COMPONENT_INT16:
    case COMPONENT_UINT16:
        return 2;
    case COMPONENT_UINT32:
    case COMPONENT_FLOAT:
        return 4;
    }
    return 0;
}

/// Returns whether every element lies within its buffer, which the functions below require.
static inline bool accessor_is_within_buffer(const GltfAccessor* accessor, const MappedFile* buffers,
                                             size_t buffer_count) {
    if (accessor->count == 0)
        return true;
    uint64_t buffer_bytes = accessor->buffer_index < buffer_count ? buffers[accessor->buffer_index].length : 0;
    uint32_t element_bytes = accessor->component_count * gltf_get_component_bytes(accessor->component_type);
    uint64_t span_bytes = (uint64_t)(accessor->count - 1) * accessor->byte_stride + element_bytes;
    return element_bytes > 0 && accessor->byte_stride >= element_bytes && accessor->byte_offset <= buffer_bytes &&
           span_bytes <= buffer_bytes - accessor->byte_offset;
}

static inline const uint8_t* accessor_get_element(const GltfAccessor* accessor, const MappedFile* buffers,
                                                  uint32_t element_index) {
    return buffers[accessor->buffer_index].bytes + accessor->byte_offset +
           (uint64_t)element_index * accessor->byte_stride;
}

/// Loads an unsigned integer of 1, 2 or 4 bytes.
static inline uint32_t gltf_load_unsigned(const uint8_t* source, uint32_t length) {
    if (length == 1)
        return source[0];
    if (length == 2)
        return source[0] | (uint32_t)source[1] << 8;
    uint32_t value;
    memcpy(&value, source, sizeof value);
    return value;
}

static inline double gltf_load_integer(const uint8_t* source, GltfComponentType type, bool is_normalized) {
    uint32_t length = gltf_get_component_bytes(type);
    double value = gltf_load_unsigned(source, length);
    double range = (double)((uint64_t)1 << (8 * length));
    if (type != COMPONENT_INT8 && type != COMPONENT_INT16)
        return is_normalized ? value / (range - 1) : value;
    if (value >= range / 2)
        value -= range;
    return is_normalized ? fmax(value / (range / 2 - 1), -1) : value;
}

/// Reads the first `component_count` components of an element, or zeros if the accessor is absent.
static inline void accessor_read(const GltfAccessor* accessor, const MappedFile* buffers, uint32_t element_index,
                                 size_t component_count, double* values) {
    if (accessor->count == 0) {
        memset(values, 0, component_count * sizeof *values);
        return;
    }
    const uint8_t* source = accessor_get_element(accessor, buffers, element_index);
    if (accessor->component_type == COMPONENT_FLOAT) {
        for (size_t i = 0; i < component_count; i++) {
            float value;
            memcpy(&value, source + i * sizeof value, sizeof value);
            values[i] = value;
        }
    } else {
        for (size_t i = 0; i < component_count; i++)
            values[i] = gltf_load_integer(source + i * gltf_get_component_bytes(accessor->component_type),
                                          accessor->component_type, accessor->is_normalized);
    }
}
