// Counts the defective triangles of a page. Defects are not errors: a source may contain them, and simplification adds
// a few.
#pragma once

#include "base/vec3.h"
#include "inspect/page_edges.h"

typedef struct TriangleDefects {
    uint64_t degenerate_count; ///< Triangles with zero area.
    uint64_t inverted_count;   ///< Triangles with a vertex normal that points away from the face normal.
    /// Triangles whose normal differs from those of their edge neighbors in the page by more than 120 degrees on
    /// average.
    uint64_t folded_count;
} TriangleDefects;

/// Scratch memory that is reused between pages. A zero-initialized value is ready for use.
typedef struct DefectCounter {
    ARRAY(Vec3) face_normals;
    ARRAY(Vec3) vertex_normals;
} DefectCounter;

/// Adds the defects of `page` to `defects`.
void defect_counter_add_page(DefectCounter* defect_counter, const Page* page, const PageEdges* edges,
                             TriangleDefects* defects);

void defect_counter_destroy(DefectCounter* defect_counter);
