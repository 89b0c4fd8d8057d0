#include "runtime/streaming/residency.h"

#include "base/sort.h"

#include <assert.h>

bool residency_add_page(Asset* asset, uint32_t node_index) {
    Residency* residency = &asset->residency;
    Node* node = &asset->graph.nodes.items[node_index];
    assert(node->resource.state == RESOURCE_DECODED);
    uint32_t vertex_count = asset_get_page_vertex_count(asset, node);
    if (!arena_allocate(&residency->arena, vertex_count, &node->first_vertex))
        return false;
    asset_set_resource_state(asset, resource_key_from_node(node_index), RESOURCE_RESIDENT);
    ARRAY_PUSH(residency->nodes, node_index);
    residency->vertex_count += vertex_count;
    return true;
}

void residency_remove_page(Asset* asset, uint32_t node_index) {
    Residency* residency = &asset->residency;
    const Node* node = &asset->graph.nodes.items[node_index];
    assert(node->resource.state == RESOURCE_RESIDENT);
    uint32_t vertex_count = asset_get_page_vertex_count(asset, node);
    arena_free(&residency->arena, (VertexRange){node->first_vertex, vertex_count});
    residency->vertex_count -= vertex_count;
    ARRAY_REMOVE_UNORDERED(residency->nodes, node_index);
    asset_discard_page(asset, node_index);
}

// The pages keep their order, so that adjacent ones need only one copy.
void residency_compact_arena(Asset* asset, uint32_t capacity, CopyRegions* regions) {
    Residency* residency = &asset->residency;
    size_t page_count = residency->nodes.count;
    SortEntry* order = ALLOCATE(SortEntry, page_count);
    for (size_t i = 0; i < page_count; i++) {
        uint32_t node_index = residency->nodes.items[i];
        order[i] = (SortEntry){asset->graph.nodes.items[node_index].first_vertex, node_index};
    }
    sort_entries(order, page_count);
    uint32_t used_count = 0;
    for (size_t i = 0; i < page_count; i++) {
        Node* node = &asset->graph.nodes.items[order[i].value];
        uint32_t vertex_count = asset_get_page_vertex_count(asset, node);
        copy_regions_append(regions, (CopyRegion){node->first_vertex, used_count, vertex_count});
        node->first_vertex = used_count;
        node->has_range_indices = false;
        used_count += vertex_count;
    }
    free(order);
    arena_reset(&residency->arena, used_count, capacity);
}

void copy_regions_append(CopyRegions* regions, CopyRegion region) {
    if (regions->count > 0) {
        CopyRegion* last = &regions->items[regions->count - 1];
        if (last->source_index + last->count == region.source_index &&
            last->destination_index + last->count == region.destination_index) {
            last->count += region.count;
            return;
        }
    }
    if (region.count > 0)
        ARRAY_PUSH(*regions, region);
}
