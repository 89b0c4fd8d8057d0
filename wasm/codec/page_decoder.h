// Decodes the pages of format 5. docs/page-codec.md specifies the encoding.
#pragma once

#include "format/page.h"

/// Holds tables and scratch memory that are reused between pages. Only one thread may use a decoder at a time.
typedef struct PageDecoder PageDecoder;

PageDecoder* page_decoder_create();
void page_decoder_destroy(PageDecoder* decoder);

/// Decodes the bytes that follow a page's checksum. The caller sets the vertex and triangle counts of `page` from the
/// directory. The decoder owns the resulting arrays, which are valid until its next call. Any input is safe: the
/// function returns false, or a page that satisfies every invariant in format/page.h.
bool page_decode(PageDecoder* decoder, const uint8_t* bytes, size_t length, AttributeFlags attributes, Page* page);
