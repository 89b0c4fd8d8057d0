#include "runtime/streaming/admission.h"

// A bucket index is a float's exponent and its first five mantissa bits, relative to those of 0.5.
constexpr int BUCKET_MANTISSA_BITS = 5;
constexpr int FLOAT_MANTISSA_BITS = 23;
constexpr int32_t BIASED_EXPONENT_OF_HALF = 126;

static uint32_t get_priority_bucket(float priority) {
    int32_t bits;
    memcpy(&bits, &priority, sizeof bits);
    int32_t bucket =
        (bits >> (FLOAT_MANTISSA_BITS - BUCKET_MANTISSA_BITS)) - (BIASED_EXPONENT_OF_HALF << BUCKET_MANTISSA_BITS);
    return MIN((uint32_t)MAX(bucket, 0), PRIORITY_BUCKET_COUNT - 1);
}

// Returns the lowest bucket that fits `capacity` together with all higher ones. The top bucket is always admitted.
static uint32_t find_min_fitting_bucket(const double histogram[PRIORITY_BUCKET_COUNT], double capacity) {
    uint32_t bucket = PRIORITY_BUCKET_COUNT - 1;
    double remaining = capacity - histogram[bucket];
    while (bucket > 0 && histogram[bucket - 1] <= remaining) {
        bucket--;
        remaining -= histogram[bucket];
    }
    return bucket;
}

static uint32_t compute_min_bucket_by_page_count(const Asset* asset) {
    const Admission* admission = &asset->admission;
    if (admission->candidate_page_count <= asset->settings.max_page_count || !asset->settings.is_uniform_lod_reduction)
        return 0;
    double page_counts[PRIORITY_BUCKET_COUNT] = {};
    for (size_t i = 0; i < admission->candidates.count; i++) {
        LoadCandidate candidate = admission->candidates.items[i];
        page_counts[get_priority_bucket(candidate.priority)] += resource_key_is_page(candidate.key);
    }
    return find_min_fitting_bucket(page_counts, asset->settings.max_page_count);
}

static uint32_t compute_min_bucket(const Asset* asset) {
    const Context* context = asset->context;
    double page_budget = context_get_page_budget(context);
    uint32_t bucket = 0;
    if (context->candidate_bytes > page_budget)
        bucket = find_min_fitting_bucket(context->priority_histogram, page_budget);
    return MAX(bucket, asset->admission.min_bucket_by_page_count);
}

// Adds the asset's candidates to the context's histogram if `sign` is 1, or removes them if it is -1.
static void accumulate_histogram(Asset* asset, double sign) {
    Context* context = asset->context;
    for (size_t i = 0; i < asset->admission.candidates.count; i++) {
        LoadCandidate candidate = asset->admission.candidates.items[i];
        double size_bytes =
            asset_get_page_bytes(asset, candidate.key) + asset_get_extra_index_bytes(asset, candidate.key);
        context->priority_histogram[get_priority_bucket(candidate.priority)] += sign * size_bytes;
        context->candidate_bytes += sign * size_bytes;
    }
}

void admission_begin_update(Asset* asset) {
    Admission* admission = &asset->admission;
    accumulate_histogram(asset, -1);
    for (size_t i = 0; i < admission->candidates.count; i++) {
        Resource* resource = graph_get_resource(&asset->graph, admission->candidates.items[i].key);
        if (resource->priority > 0)
            resource->last_used_ms = asset->context->now_ms;
        resource->priority = 0;
        resource->view_count = 0;
    }
    admission->candidates.count = 0;
    admission->candidate_page_count = 0;
}

void admission_add_candidate(Asset* asset, LoadCandidate candidate) {
    Resource* resource = graph_get_resource(&asset->graph, candidate.key);
    if (resource->priority == 0) {
        ARRAY_PUSH(asset->admission.candidates, candidate);
        asset->admission.candidate_page_count += resource_key_is_page(candidate.key);
    }
    resource->priority = MAX(resource->priority, candidate.priority);
}

void admission_add_view_page(Asset* asset, uint32_t node_index, float priority) {
    admission_add_candidate(asset, (LoadCandidate){resource_key_from_node(node_index), priority});
    asset->graph.nodes.items[node_index].resource.view_count++;
}

static void reject_candidate(Asset* asset, LoadCandidate candidate) {
    graph_get_resource(&asset->graph, candidate.key)->priority = 0;
    asset->admission.max_rejected_priority = MAX(asset->admission.max_rejected_priority, candidate.priority);
}

static void reject_low_priorities(Asset* asset) {
    const Admission* admission = &asset->admission;
    for (size_t i = 0; i < admission->candidates.count; i++)
        if (get_priority_bucket(admission->candidates.items[i].priority) < admission->min_bucket)
            reject_candidate(asset, admission->candidates.items[i]);
}

// Enforces `max_page_count` in order of arrival. The first pass counts the pages that have been requested or loaded,
// and the second admits absent pages from coarse to fine.
static void reject_excess_pages(Asset* asset) {
    uint32_t page_count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < asset->admission.candidates.count; i++) {
            LoadCandidate candidate = asset->admission.candidates.items[i];
            const Resource* resource = graph_get_resource(&asset->graph, candidate.key);
            int resource_pass = resource->state == RESOURCE_ABSENT ? 1 : 0;
            if (!resource_key_is_page(candidate.key) || resource->priority == 0 || resource_pass != pass)
                continue;
            page_count++;
            if (page_count > asset->settings.max_page_count && candidate.priority <= MAX_VIEW_PRIORITY)
                reject_candidate(asset, candidate);
        }
}

static void update_extra_index_bytes(Asset* asset) {
    Admission* admission = &asset->admission;
    double total_bytes = 0;
    for (size_t i = 0; i < admission->candidates.count; i++) {
        ResourceKey key = admission->candidates.items[i].key;
        if (graph_get_resource(&asset->graph, key)->priority > 0)
            total_bytes += asset_get_extra_index_bytes(asset, key);
    }
    asset->context->resident_bytes += total_bytes - admission->extra_index_bytes;
    admission->extra_index_bytes = total_bytes;
}

void admission_end_update(Asset* asset) {
    Admission* admission = &asset->admission;
    // A candidate that was added more than once has its highest priority only in its resource.
    for (size_t i = 0; i < admission->candidates.count; i++) {
        LoadCandidate* candidate = &admission->candidates.items[i];
        candidate->priority = graph_get_resource(&asset->graph, candidate->key)->priority;
    }
    accumulate_histogram(asset, 1);
    admission->max_rejected_priority = 0;
    admission->min_bucket_by_page_count = compute_min_bucket_by_page_count(asset);
    admission->min_bucket = compute_min_bucket(asset);
    if (admission->min_bucket > 0)
        reject_low_priorities(asset);
    if (!asset->settings.is_uniform_lod_reduction)
        reject_excess_pages(asset);
    update_extra_index_bytes(asset);
    admission->version++;
}

bool admission_is_outdated(const Asset* asset) {
    return compute_min_bucket(asset) != asset->admission.min_bucket;
}

uint32_t admission_count_resources(const Asset* asset, ResourceState state) {
    uint32_t count = 0;
    for (size_t i = 0; i < asset->admission.candidates.count; i++) {
        const Resource* resource = graph_get_resource(&asset->graph, asset->admission.candidates.items[i].key);
        count += resource->priority > 0 && resource->state == state;
    }
    return count;
}
