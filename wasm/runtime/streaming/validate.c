#include "runtime/streaming/validate.h"

#include "base/sort.h"
#include "runtime/streaming/scheduler.h"
#include "runtime/streaming/view.h"

// Stores the text of `condition` in `*error`, if it is false and is the first such condition.
#define EXPECT(condition) record_condition(error, condition, #condition)

static void record_condition(const char** error, bool condition, const char* text) {
    if (!condition && !*error)
        *error = text;
}

static void validate_byte_totals(const Context* context, const char** error) {
    double in_flight_bytes = 0, resident_bytes = 0, candidate_bytes = 0, directory_bytes = 0, histogram_bytes = 0;
    for (size_t asset_index = 0; asset_index < context->assets.count; asset_index++) {
        const Asset* asset = context->assets.items[asset_index];
        directory_bytes += asset->directory_bytes;
        for (uint32_t i = 0; i < asset->graph.nodes.count; i++) {
            ResourceState state = asset->graph.nodes.items[i].resource.state;
            if (state == RESOURCE_RESIDENT)
                resident_bytes += asset_get_page_bytes(asset, resource_key_from_node(i));
            else if (state > RESOURCE_ABSENT && state < RESOURCE_RESIDENT)
                in_flight_bytes += asset_get_page_bytes(asset, resource_key_from_node(i));
        }
        for (size_t i = 0; i < asset->admission.candidates.count; i++) {
            ResourceKey key = asset->admission.candidates.items[i].key;
            double extra_index_bytes = asset_get_extra_index_bytes(asset, key);
            candidate_bytes += asset_get_page_bytes(asset, key) + extra_index_bytes;
            if (graph_get_resource(&asset->graph, key)->priority > 0)
                resident_bytes += extra_index_bytes;
        }
    }
    for (uint32_t bucket = 0; bucket < PRIORITY_BUCKET_COUNT; bucket++) {
        EXPECT(context->priority_histogram[bucket] >= 0);
        histogram_bytes += context->priority_histogram[bucket];
    }
    EXPECT(context->in_flight_bytes == in_flight_bytes);
    EXPECT(context->resident_bytes == resident_bytes);
    EXPECT(context->directory_bytes == directory_bytes);
    EXPECT(context->candidate_bytes == candidate_bytes);
    EXPECT(context->candidate_bytes == histogram_bytes);
}

// Each page is in the one queue or list that its state implies.
static void validate_page_states(const Asset* asset, const char** error) {
    const Node* nodes = asset->graph.nodes.items;
    size_t state_counts[RESOURCE_FAILED + 1] = {};
    for (size_t i = 0; i < asset->graph.nodes.count; i++) {
        ResourceState state = nodes[i].resource.state;
        state_counts[state]++;
        EXPECT((nodes[i].page != nullptr) == (state == RESOURCE_DECODED || state == RESOURCE_RESIDENT));
    }

    size_t request_count = 0, requested_page_count = 0;
    for (size_t i = 0; i < asset->context->requests.count; i++) {
        const PendingRequest* request = asset->context->requests.items[i];
        if (request->asset != asset)
            continue;
        request_count++;
        for (size_t k = request->finished_count; k < request->keys.count; k++) {
            EXPECT(graph_get_resource(&asset->graph, request->keys.items[k])->state == RESOURCE_FETCHING);
            requested_page_count += resource_key_is_page(request->keys.items[k]);
        }
    }
    for (size_t i = 0; i < asset->upload_queue.count; i++)
        EXPECT(nodes[asset->upload_queue.items[i]].resource.state == RESOURCE_DECODED);
    for (size_t i = 0; i < asset->residency.nodes.count; i++)
        EXPECT(nodes[asset->residency.nodes.items[i]].resource.state == RESOURCE_RESIDENT);
    EXPECT(asset->request_queue.totals.in_flight_count == request_count);
    EXPECT(state_counts[RESOURCE_UNKNOWN] == 0);
    EXPECT(state_counts[RESOURCE_FETCHING] == requested_page_count);
    EXPECT(state_counts[RESOURCE_DECODING] == asset->decode_queue.page_count);
    EXPECT(state_counts[RESOURCE_DECODED] == asset->upload_queue.count);
    EXPECT(state_counts[RESOURCE_RESIDENT] == asset->residency.nodes.count);
}

// The pages that have a priority are exactly the admitted candidates.
static void validate_admission(const Asset* asset, const char** error) {
    const Admission* admission = &asset->admission;
    size_t candidate_page_count = 0, admitted_page_count = 0, prioritized_page_count = 0;
    for (size_t i = 0; i < admission->candidates.count; i++) {
        LoadCandidate candidate = admission->candidates.items[i];
        float priority = graph_get_resource(&asset->graph, candidate.key)->priority;
        bool is_rejected = priority == 0;
        EXPECT(is_rejected ? candidate.priority <= admission->max_rejected_priority : candidate.priority == priority);
        candidate_page_count += resource_key_is_page(candidate.key);
        admitted_page_count += resource_key_is_page(candidate.key) && !is_rejected;
    }
    for (size_t i = 0; i < asset->graph.nodes.count; i++)
        prioritized_page_count += asset->graph.nodes.items[i].resource.priority != 0;
    EXPECT(admission->candidate_page_count == candidate_page_count);
    EXPECT(prioritized_page_count == admitted_page_count);
    EXPECT(admission->max_rejected_priority <= MAX_VIEW_PRIORITY);
}

// The ranges of the resident pages and the free ranges together cover the arena exactly once.
static void validate_arena(const Asset* asset, const char** error) {
    const Residency* residency = &asset->residency;
    const Arena* arena = &residency->arena;
    SortEntry* ranges = ALLOCATE(SortEntry, residency->nodes.count + arena->free_ranges.count);
    size_t range_count = 0;
    uint32_t resident_vertex_count = 0;
    for (size_t i = 0; i < residency->nodes.count; i++) {
        const Node* node = &asset->graph.nodes.items[residency->nodes.items[i]];
        uint32_t vertex_count = asset_get_page_vertex_count(asset, node);
        resident_vertex_count += vertex_count;
        if (vertex_count > 0)
            ranges[range_count++] = (SortEntry){node->first_vertex, vertex_count};
    }
    for (size_t i = 0; i < arena->free_ranges.count; i++) {
        const VertexRange* free_range = &arena->free_ranges.items[i];
        EXPECT(free_range->count > 0);
        EXPECT(i == 0 || free_range[-1].first + free_range[-1].count < free_range->first);
        ranges[range_count++] = (SortEntry){free_range->first, free_range->count};
    }
    sort_entries(ranges, range_count);
    uint64_t covered_count = 0;
    for (size_t i = 0; i < range_count; i++) {
        EXPECT(ranges[i].key == covered_count);
        covered_count += ranges[i].value;
    }
    EXPECT(covered_count == arena->capacity);
    EXPECT(residency->vertex_count == resident_vertex_count);
    free(ranges);
}

// An open group is resident, and so are all of its parents, which are open too.
static void validate_cut(const Graph* graph, const Cut* cut, const char** error) {
    uint32_t* open_parent_counts = ALLOCATE_ZEROED(uint32_t, graph->nodes.count);
    for (size_t i = 0; i < cut->open_nodes.count; i++) {
        uint32_t node_index = cut->open_nodes.items[i];
        const Node* node = &graph->nodes.items[node_index];
        EXPECT(cut_is_open(cut, node_index));
        EXPECT(node->resource.state == RESOURCE_RESIDENT);
        // A corrupt directory may give a group more parents than its record states.
        EXPECT(open_parent_counts[node_index] >= node->parent_count);
        for (uint32_t k = 0; k < node->child_count; k++) {
            uint32_t child = graph_find_child(graph, node, k);
            if (child != NO_NODE)
                open_parent_counts[child]++;
        }
    }
    for (size_t i = 0; i < cut->quads.count; i++)
        EXPECT(cut_is_open(cut, cut->quads.items[i].node_index));
    free(open_parent_counts);
}

static void validate_views(const Asset* asset, const char** error) {
    const Graph* graph = &asset->graph;
    for (size_t i = 0; i < asset->views.count; i++) {
        const View* view = asset->views.items[i];
        validate_cut(graph, &view->cut, error);
        EXPECT(view->occlusion.cut.open_nodes.count == 0);
        bool has_current_offsets = !(view->dirty_flags & VIEW_DIRTY_VERTEX_OFFSETS);
        for (size_t k = 0; has_current_offsets && k < view->draw_list.ranges.count; k++) {
            const DrawRange* range = &view->draw_list.ranges.items[k];
            EXPECT(range->first_vertex == graph->nodes.items[range->node_index].first_vertex);
        }
    }
    for (uint32_t node_index = 0; node_index < graph->nodes.count; node_index++) {
        uint32_t open_cut_count = 0;
        for (size_t i = 0; i < asset->views.count; i++)
            open_cut_count += cut_is_open(&asset->views.items[i]->cut, node_index);
        EXPECT(graph->nodes.items[node_index].open_cut_count == open_cut_count);
    }
}

const char* asset_validate(const Asset* asset) {
    const char* error = nullptr;
    validate_byte_totals(asset->context, &error);
    validate_page_states(asset, &error);
    validate_admission(asset, &error);
    validate_arena(asset, &error);
    validate_views(asset, &error);
    return error;
}
