#include "mesh/components.h"

#include "base/union_find.h"

uint32_t components_label_vertices(uint32_t* labels, const uint32_t* position_remap, size_t vertex_count,
                                   const uint32_t* indices, size_t index_count) {
    // `labels` first holds the parents of a union-find forest, in which the wedges of a position start out merged.
    memcpy(labels, position_remap, vertex_count * sizeof *labels);
    for (size_t i = 0; i < index_count; i += 3) {
        union_find_merge(labels, indices[i], indices[i + 1]);
        union_find_merge(labels, indices[i], indices[i + 2]);
    }
    // A parent has a lower index than its children, so it already holds its label when they read it.
    uint32_t component_count = 0;
    for (uint32_t v = 0; v < vertex_count; v++) {
        uint32_t parent = labels[v];
        if (parent == v)
            labels[v] = component_count++;
        else
            labels[v] = labels[parent];
    }
    return component_count;
}
