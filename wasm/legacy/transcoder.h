// Presents a build in format 2, 3 or 4 as virtual format 5 files, converted on demand, so that the runtime streams it
// like any other build.
//
// Each legacy page becomes a directory block with one group, and that group's page. A block must store the group's
// parent count, which the legacy formats lack. Errors and spheres are nested, so all parents are known once every
// discovered page that is coarser than the group and encloses it has been read.
#pragma once

#include "legacy/page_index.h"

typedef struct Transcoder Transcoder;

/// A legacy page that the caller must fetch.
typedef struct PageRequest {
    uint32_t entry_index;
    PageRange range;
} PageRequest;

typedef ARRAY(PageRequest) PageRequestList;

/// Returns null if `format` or a root is invalid. When the converted pages exceed `max_cache_bytes`, the oldest are
/// evicted, and are requested again if they are needed later.
Transcoder* transcoder_create(const LegacyFormat* format, const PageRange* roots, size_t root_count,
                              size_t max_cache_bytes);
void transcoder_destroy(Transcoder* transcoder);

/// Returns the pages that must be added before `range` can be read. Repeat the call until the list is empty, because
/// each page may reveal others. A range of HEAD_FILE with length 0 denotes the entire head file, which must be read
/// first. Any other range must consist of entire pages or blocks that earlier results refer to.
const PageRequestList* transcoder_get_page_requests(Transcoder* transcoder, FileRange range);

/// Adds the bytes of a requested page. Returns null, or an error message that continues a sentence whose subject is the
/// page.
const char* transcoder_add_page(Transcoder* transcoder, uint32_t entry_index, const uint8_t* bytes);

/// Returns the bytes of `range`, which must have no outstanding page requests. They are valid until the next call.
const ByteBuffer* transcoder_read_range(Transcoder* transcoder, FileRange range);
