#include "storage/hierarchy.h"

void hierarchy_spill_page(const Hierarchy* hierarchy, Group* group) {
    if (hierarchy->spill_store && spill_store_spill_if_full(hierarchy->spill_store, group->page_bytes,
                                                            group->record.page_range.length, &group->spill_offset)) {
        free(group->page_bytes);
        group->page_bytes = nullptr;
    }
}

Page hierarchy_decode_page(const Hierarchy* hierarchy, const Group* group, PageDecoder* decoder) {
    AttributeFlags attributes = hierarchy->header.grid.attributes;
    if (group->page_bytes)
        return group_decode_page(group, decoder, attributes);
    SpillBuffer spill_buffer = {.offset = group->spill_offset, .length = group->record.page_range.length};
    Group loaded = {.record = {.page_range.length = group->record.page_range.length,
                               .vertex_count = group->record.vertex_count,
                               .triangle_count = group->record.triangle_count},
                    .page_bytes = ALLOCATE(uint8_t, spill_buffer.length)};
    Page page = {};
    if (spill_store_read(hierarchy->spill_store, &spill_buffer, loaded.page_bytes))
        page = group_decode_page(&loaded, decoder, attributes);
    free(loaded.page_bytes);
    return page;
}

void hierarchy_destroy(Hierarchy* hierarchy) {
    for (size_t i = 0; i < hierarchy->groups.count; i++) {
        free(hierarchy->groups.items[i].child_indices);
        free(hierarchy->groups.items[i].page_bytes);
    }
    free(hierarchy->groups.items);
    if (hierarchy->spill_store)
        spill_store_destroy(hierarchy->spill_store);
}
