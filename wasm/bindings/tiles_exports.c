// The exports of tiles.wasm, which js/bindings/tiles.ts wraps. This side module has no memory of its own: `view` is a
// handle of the core, and `feedback` and the stack are in the core's input buffer.
#include "bindings/export.h"
#include "texture_feedback/feedback.h"

uint32_t EXPORT(measureSlice)(TileFeedback* feedback, const View* view, uint32_t first_quad_index,
                              float magnification) {
    return feedback_measure_slice(feedback, view, first_quad_index, magnification);
}

uint32_t EXPORT(getFeedbackVersion)(const View* view) {
    return feedback_get_version(view);
}
