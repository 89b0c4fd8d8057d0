// The exports of legacy.wasm, which js/bindings/legacy.ts wraps. Each wasm instance transcodes one build.
#include "bindings/legacy_exports.h"

#include "bindings/export.h"

/// This holds about three million triangles. Most pages are read only once, just after their directory block.
constexpr size_t MAX_CACHE_BYTES = 8 << 20;

static Transcoder* transcoder;

/// Returns false if the format or a root is invalid.
bool EXPORT(createTranscoder)(const TranscoderArguments* arguments, const PageRange* roots, size_t root_count) {
    LegacyFormat format = {
        .version = arguments->version,
        .step = arguments->position_step,
        .record_step = arguments->record_step,
        .bounds.radius = arguments->bounds_radius,
        .level_count = arguments->level_count,
        .page_count = arguments->page_count,
        .max_page_cluster_count = arguments->max_page_cluster_count,
    };
    for (int axis = 0; axis < 3; axis++) {
        format.origin[axis] = arguments->position_origin[axis];
        format.record_origin[axis] = arguments->record_origin[axis];
        format.bounds.center[axis] = arguments->bounds_center[axis];
    }
    transcoder = transcoder_create(&format, roots, root_count, MAX_CACHE_BYTES);
    return transcoder != nullptr;
}

const MissingPages* EXPORT(getMissingPages)(uint32_t file_index, uint32_t offset, uint32_t length) {
    static MissingPages pages;
    const PageRequestList* requests = transcoder_get_page_requests(transcoder, (FileRange){file_index, offset, length});
    ARRAY_RESIZE(pages, requests->count);
    for (size_t i = 0; i < requests->count; i++)
        pages.items[i] = (MissingPage){requests->items[i].entry_index, requests->items[i].range};
    return &pages;
}

/// Returns null, or a description of the page's defect. The page's length is that of its `MissingPage`.
const char* EXPORT(addPage)(uint32_t entry_index, const uint8_t* bytes) {
    return transcoder_add_page(transcoder, entry_index, bytes);
}

const ByteBuffer* EXPORT(readRange)(uint32_t file_index, uint32_t offset, uint32_t length) {
    return transcoder_read_range(transcoder, (FileRange){file_index, offset, length});
}
