#include "mesh/adjacency.h"

// An unpaired half-edge costs a little quality, whereas an unbounded search would be quadratic in a large triangle fan.
constexpr int MAX_PROBES = 32;

void adjacency_build(Adjacency* adjacency, const Patch* patch, AdjacencyMode mode) {
    size_t edge_count = patch->indices.count;
    ARRAY_RESIZE(adjacency->neighbors, edge_count);
    ARRAY_RESIZE(adjacency->end_vertices, edge_count);
    ARRAY_RESIZE(adjacency->next_unpaired, edge_count);
    ARRAY_RESIZE(adjacency->first_unpaired, (size_t)patch->vertex_count + 1);
    uint32_t* neighbors = adjacency->neighbors.items;
    uint32_t* end_vertices = adjacency->end_vertices.items;
    uint32_t* first_unpaired = adjacency->first_unpaired.items;
    uint32_t* next_unpaired = adjacency->next_unpaired.items;
    indices_clear(first_unpaired, patch->vertex_count);

    // A half-edge stays in the list of its start vertex until the opposite half-edge is visited.
    for (uint32_t first_edge = 0; first_edge < edge_count; first_edge += 3) {
        uint32_t corners[4];
        for (int k = 0; k < 3; k++) {
            uint32_t vertex = patch->indices.items[first_edge + k];
            corners[k] = mode == ADJACENCY_BY_POSITION ? patch->position_remap[vertex] : vertex;
        }
        corners[3] = corners[0];
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t edge = first_edge + k;
            uint32_t start = corners[k];
            uint32_t end = corners[k + 1];
            uint32_t* link = &first_unpaired[end];
            for (int probe = 0; *link != NO_INDEX && end_vertices[*link] != start && probe < MAX_PROBES; probe++)
                link = &next_unpaired[*link];
            uint32_t opposite = *link;
            if (opposite != NO_INDEX && end_vertices[opposite] == start) {
                *link = next_unpaired[opposite];
                neighbors[edge] = opposite / 3;
                neighbors[opposite] = first_edge / 3;
            } else {
                neighbors[edge] = NO_INDEX;
                end_vertices[edge] = end;
                next_unpaired[edge] = first_unpaired[start];
                first_unpaired[start] = edge;
            }
        }
    }
}

void adjacency_destroy(Adjacency* adjacency) {
    free(adjacency->neighbors.items);
    free(adjacency->end_vertices.items);
    free(adjacency->first_unpaired.items);
    free(adjacency->next_unpaired.items);
}
