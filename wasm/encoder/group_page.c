#include "encoder/group_page.h"

#include <assert.h>

void group_encode_page(Group* group, PageEncoder* encoder, const Page* page, AttributeFlags attributes) {
    EncodedPage encoded = page_encode(encoder, page, attributes);
    ByteBuffer buffer = {};
    ARRAY_RESERVE(buffer, CHECKSUM_BYTES + encoded.length);
    size_t start_offset = write_begin_checksummed(&buffer);
    write_bytes(&buffer, encoded.bytes, encoded.length);
    write_checksum(&buffer, start_offset);
    free(group->page_bytes);
    group->page_bytes = buffer.items;
    group->record.page_range.length = (uint32_t)buffer.count;
    group->record.vertex_count = (uint16_t)page->vertex_count;
    group->record.triangle_count = (uint16_t)page->triangle_count;
    group->cluster_count = page->cluster_count;
}

Page group_decode_page(const Group* group, PageDecoder* decoder, AttributeFlags attributes) {
    Page page = {.vertex_count = group->record.vertex_count, .triangle_count = group->record.triangle_count};
    [[maybe_unused]] bool is_decoded = page_decode(decoder, group->page_bytes + CHECKSUM_BYTES,
                                                   group->record.page_range.length - CHECKSUM_BYTES, attributes, &page);
    assert(is_decoded);

    return page;
}
