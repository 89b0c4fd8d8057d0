// Encodes the pages of format 5. docs/page-codec.md specifies the encoding.
#pragma once

#include "format/page.h"

/// Holds tables and scratch memory that are reused between pages. Only one thread may use an encoder at a time.
typedef struct PageEncoder PageEncoder;

typedef struct EncodedPage {
    const uint8_t* bytes; ///< The encoder owns the bytes, which are valid until its next call.
    size_t length;
} EncodedPage;

PageEncoder* page_encoder_create();
void page_encoder_destroy(PageEncoder* encoder);

/// Encodes any valid page losslessly, manifold or not: each cluster decodes to the same triangles, with the same
/// winding and the same corner attributes, and all counts are preserved. The order of clusters, of triangles within a
/// cluster, of corners within a triangle and of vertices is not preserved. The result depends only on `page` and
/// `attributes`.
EncodedPage page_encode(PageEncoder* encoder, const Page* page, AttributeFlags attributes);
