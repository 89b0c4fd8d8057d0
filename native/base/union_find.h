// Disjoint sets of indices. `parents[i]` is the parent of element i, and the root of a set is its smallest element.
#pragma once

#include "base/memory.h"

#include <stdint.h>

/// Puts each element in a set of its own.
static inline void union_find_reset(uint32_t* parents, size_t count) {
    for (uint32_t element = 0; element < count; element++)
        parents[element] = element;
}

/// Returns the root of the set that contains `element`, and shortens the path to it by path halving.
static inline uint32_t union_find_get_root(uint32_t* parents, uint32_t element) {
    while (parents[element] != element) {
        uint32_t grandparent = parents[parents[element]];
        parents[element] = grandparent;
        element = grandparent;
    }
    return element;
}

static inline void union_find_merge(uint32_t* parents, uint32_t a, uint32_t b) {
    uint32_t root_a = union_find_get_root(parents, a);
    uint32_t root_b = union_find_get_root(parents, b);
    parents[MAX(root_a, root_b)] = MIN(root_a, root_b);
}
