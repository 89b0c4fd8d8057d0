// Connected components of a triangle mesh. Triangles that have a position in common are connected.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Writes the component index of each vertex to `labels`, and returns the number of components. Components are ordered
/// by their lowest vertex. `position_remap` maps each vertex to the first vertex with the same position.
uint32_t components_label_vertices(uint32_t* labels, const uint32_t* position_remap, size_t vertex_count,
                                   const uint32_t* indices, size_t index_count);
