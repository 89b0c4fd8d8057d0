// Parses and validates pages of formats 2, 3 and 4, and converts them to format 5's `Page`. Any input is safe.
#pragma once

#include "format/page.h"
#include "legacy/records.h"

/// Accumulates one page, or several merged pages. A zero-initialized reader is empty.
typedef struct PageReader {
    ARRAY(LegacyRecord) records;
    /// For each child, the index of the first record that refers to it. A cluster's `child_index` indexes this array.
    ARRAY(uint32_t) child_records;
    ARRAY(Vertex) vertices; ///< Identical vertices are welded.
    ARRAY(uint16_t) indices;
    ARRAY(PageCluster) clusters;
    uint32_t stored_triangle_count; ///< This includes placeholder triangles, which represent an empty output.
    bool has_tiling_uvs;

    ARRAY(Vertex) unwelded;
    ARRAY(uint32_t) decoded_words; ///< The decompressed vertices of the last page, followed by its indices.
    ARRAY(uint16_t) hash_table;    ///< A hash table of indices into `vertices`.
} PageReader;

void page_reader_clear(PageReader* reader);

/// Returns whether the page in `bytes` can be merged without exceeding format 5's limits.
bool page_reader_has_capacity(const PageReader* reader, const uint8_t* bytes, size_t length);

/// Merges the `range.length` bytes of a page. Returns null, or an error message that continues a sentence whose subject
/// is the page.
const char* page_reader_add_page(PageReader* reader, const LegacyFormat* format, PageRange range, const uint8_t* bytes);

/// Works like `page_reader_add_page`, but skips the geometry and adds only to `records` and `child_records`, which is
/// much faster.
const char* page_reader_add_records(PageReader* reader, const LegacyFormat* format, PageRange range,
                                    const uint8_t* bytes);

/// Returns the merged page. The reader owns its arrays.
Page page_reader_get_page(const PageReader* reader);

void page_reader_destroy(PageReader* reader);
