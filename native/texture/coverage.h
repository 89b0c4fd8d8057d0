// A bitmap of the texels of an image that the mesh's triangles cover in UV space.
#pragma once

#include "texture/pyramid.h"

typedef struct Coverage {
    int width, height;
    size_t words_per_row, word_count;
    uint64_t* words;
    size_t summary_count;    ///< the length of each of the next two arrays
    uint64_t* full_words;    ///< one bit for each element of `words`, set if all of its texels are covered
    uint64_t* marked_hashes; ///< a direct-mapped cache of the hashes of large triangles that have been marked
} Coverage;

/// Returns a bitmap in which no texel is covered.
Coverage coverage_create(int width, int height);
void coverage_destroy(Coverage* coverage);

size_t coverage_get_heap_bytes(const Coverage* coverage);

/// Marks the texels whose centers are inside the triangle. It also marks the texel under the centroid, because the
/// triangle may be smaller than a texel. Where the texels are already covered, the time is at most proportional to the
/// perimeter, not the area. Thread-safe.
void coverage_mark_triangle(const Coverage* coverage, const TexelPoint corners[3]);

/// Writes one byte for each texel of `row`: 255 if it is covered, and 0 otherwise.
void coverage_expand_row(const Coverage* coverage, int row, uint8_t* row_coverage);
