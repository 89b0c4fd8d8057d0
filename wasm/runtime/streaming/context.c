#include "runtime/streaming/context.h"

#include "runtime/directory/unpack.h"

#include <assert.h>

constexpr double DEFAULT_BUDGET_BYTES = 256 << 20;

// The fraction of the budget for pages. The rest covers directories, heap fragmentation, the step by which the heap
// grows, and the second copy of an arena during compaction.
constexpr double PAGE_BUDGET_FRACTION = 0.7;
// External memory reduces the budget by at most this fraction, so that some always remains for geometry.
constexpr double MAX_EXTERNAL_FRACTION = 0.75;
// Directories only grow. They do not reduce the page budget until they exceed this reserve, so that the page budget
// normally does not depend on where the camera has been.
constexpr double DIRECTORY_RESERVE_FRACTION = 1.0 / 16;
constexpr double MIN_DIRECTORY_RESERVE_BYTES = 1 << 20;

constexpr uint32_t FIRST_RETRY_DELAY_MS = 200;
constexpr uint32_t MAX_RETRY_DOUBLINGS = 4;

Context* context_create() {
    Context* context = ALLOCATE_ZEROED(Context, 1);
    context->budget_bytes = DEFAULT_BUDGET_BYTES;
    context->decoder = page_decoder_create();
    return context;
}

void context_destroy(Context* context) {
    assert(context->assets.count == 0 && context->requests.count == 0);
    page_decoder_destroy(context->decoder);
    free(context->assets.items);
    free(context->requests.items);
    free(context->decoded_pages.items);
    free(context);
}

const ByteBuffer* context_decode_jobs(Context* context, const uint8_t* jobs, size_t length) {
    context->decoded_pages.count = 0;
    unpack_decode_batch(context->decoder, jobs, length, &context->decoded_pages);
    return &context->decoded_pages;
}

double context_get_page_budget(const Context* context) {
    double budget_bytes = context->budget_bytes;
    double available_bytes = budget_bytes - MIN(context->external_bytes, budget_bytes * MAX_EXTERNAL_FRACTION);
    double directory_reserve_bytes = MAX(budget_bytes * DIRECTORY_RESERVE_FRACTION, MIN_DIRECTORY_RESERVE_BYTES);
    return available_bytes * PAGE_BUDGET_FRACTION - MAX(context->directory_bytes - directory_reserve_bytes, 0);
}

// The delay is multiplied by a random factor in [0.5, 1.5), so that the clients of a failed server do not all retry at
// once. The generator is the linear congruential one of Numerical Recipes.
double context_draw_retry_time(Context* context, uint32_t failure_count) {
    context->jitter_state = context->jitter_state * 1664525u + 1013904223u;
    uint32_t delay_ms = FIRST_RETRY_DELAY_MS << MIN(failure_count, MAX_RETRY_DOUBLINGS);
    return context->now_ms + delay_ms * (0.5 + context->jitter_state * 0x1p-32);
}
