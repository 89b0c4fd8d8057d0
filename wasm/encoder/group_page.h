// A group of a hierarchy in memory, and the encoding and decoding of its page.
#pragma once

#include "codec/page_decoder.h"
#include "encoder/page_encoder.h"
#include "format/directory.h"

typedef struct Group {
    /// `parent_count`, `first_child_index` and the page's file and offset are set when the hierarchy is written.
    GroupRecord record;
    uint32_t* child_indices; ///< Indices into the hierarchy's groups.
    uint8_t* page_bytes;     ///< The encoded page with its checksum, or null if it is in the hierarchy's spill file.
    uint64_t spill_offset;   ///< The offset of the page in the spill file.
    uint32_t cluster_count;
    bool crosses_seams; ///< Whether the group's output may stretch a texture across a UV seam.
} Group;

/// Encodes `page` and replaces the group's page bytes and counts.
void group_encode_page(Group* group, PageEncoder* encoder, const Page* page, AttributeFlags attributes);

/// Decodes the group's page, which must be in memory and valid. The decoder owns the resulting arrays.
Page group_decode_page(const Group* group, PageDecoder* decoder, AttributeFlags attributes);
