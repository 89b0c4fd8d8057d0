#include "builder/bake/accumulated_error.h"

#include <string.h>

// An error e is encoded as the exponent and the top three mantissa bits of the float e + 1, relative to those of 1.
constexpr int DROPPED_MANTISSA_BITS = 20;
constexpr uint32_t TRUNCATED_ONE = 0x3f800000 >> DROPPED_MANTISSA_BITS;

// A match that is farther than this fraction of the largest distance may be a local minimum of the mesh walk, so it is
// verified by a brute-force search.
constexpr float VERIFIED_DISTANCE_FRACTION = 0.5f;

// Rounds up, and saturates at 255.
static uint8_t encode_error(float error_steps) {
    float biased = error_steps + 1;
    uint32_t bits;
    memcpy(&bits, &biased, sizeof bits);
    uint32_t rounded_up = ((bits - 1) >> DROPPED_MANTISSA_BITS) + 1;
    return (uint8_t)MIN(rounded_up - TRUNCATED_ONE, UINT8_MAX);
}

static float decode_error(uint8_t encoded) {
    uint32_t bits = (encoded + TRUNCATED_ONE) << DROPPED_MANTISSA_BITS;
    float biased;
    memcpy(&biased, &bits, sizeof biased);
    return biased - 1;
}

// Sets `fine_errors` to the largest error that any member has at each position.
static void gather_fine_errors(ErrorAccumulator* accumulator, const Cluster* const* members, size_t member_count,
                               const Patch* fine) {
    ARRAY_RESIZE(accumulator->fine_errors, fine->vertex_count);
    uint8_t* errors = accumulator->fine_errors.items;
    memset(errors, 0, fine->vertex_count);
    for (size_t i = 0; i < member_count; i++) {
        const Cluster* member = members[i];
        if (!member->has_accumulated_errors)
            continue;
        for (uint32_t vertex = 0; vertex < member->used_vertex_count; vertex++) {
            uint32_t position_index = patch_find_position(fine, cluster_get_vertices(member)[vertex].position);
            errors[position_index] = MAX(errors[position_index], cluster_get_accumulated_errors(member)[vertex]);
        }
    }
}

// Each fine vertex passes its total error to the three corners of the closest coarse triangle.
AccumulatedError error_accumulator_propagate(ErrorAccumulator* accumulator, const Cluster* const* members,
                                             size_t member_count, const Patch* fine,
                                             const SimplificationError* deviation, Patch* coarse) {
    gather_fine_errors(accumulator, members, member_count, fine);
    ARRAY_RESIZE(accumulator->coarse_errors, coarse->vertex_count);
    uint8_t* coarse_errors = accumulator->coarse_errors.items;
    memset(coarse_errors, 0, coarse->vertex_count);
    float max_error = deviation->distance, squared_distance_sum = 0;
    float threshold = VERIFIED_DISTANCE_FRACTION * deviation->distance;
    float threshold_squared = threshold * threshold;
    brute_force_search_reset(&accumulator->search, coarse);
    for (uint32_t vertex = 0; vertex < fine->vertex_count; vertex++) {
        ClosestPoint match = deviation->closest_points[vertex];
        if (match.distance_squared > threshold_squared)
            match = brute_force_search_find(&accumulator->search, match,
                                            patch_get_local_position(coarse, fine->vertices[vertex].position),
                                            threshold_squared, ANY_MATERIAL);
        float distance = sqrtf(match.distance_squared);
        float total_error = distance + decode_error(accumulator->fine_errors.items[fine->position_remap[vertex]]);
        squared_distance_sum += distance * distance;
        max_error = MAX(max_error, total_error);
        const uint32_t* corners = coarse->indices.items + (size_t)match.triangle * 3;
        for (size_t i = 0; i < 3; i++) {
            uint8_t* corner_error = &coarse_errors[coarse->position_remap[corners[i]]];
            *corner_error = MAX(*corner_error, encode_error(total_error));
        }
    }
    coarse->accumulated_errors = coarse_errors;
    return (AccumulatedError){max_error, sqrtf(squared_distance_sum / (float)fine->vertex_count)};
}

void error_accumulator_destroy(ErrorAccumulator* accumulator) {
    brute_force_search_destroy(&accumulator->search);
    free(accumulator->fine_errors.items);
    free(accumulator->coarse_errors.items);
}
