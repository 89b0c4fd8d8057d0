// Assembles clusters into a page of format 3 or 4.
#pragma once

#include "format/page.h"
#include "legacy/records.h"

/// Initialize `format` and `uv_step`, and zero the other fields.
typedef struct LegacyPageWriter {
    const LegacyFormat* format;
    double uv_step; ///< The UV step of the input vertices, whose positions must be on the grid of `format`.
    LegacyPageHeader header;
    ARRAY(LegacyRecord) records;
    ARRAY(PackedVertex) vertices;
    ARRAY(uint32_t) indices;
    uint32_t cluster_count; ///< The number of clusters in all pages so far, which is the next cluster id.
    ByteBuffer bytes;
} LegacyPageWriter;

/// Returns a sphere on the record grid that contains `sphere`: the center is rounded to the nearest grid point, and the
/// radius is rounded up. The center of `sphere` must be within the grid.
Sphere round_sphere_to_record_grid(const LegacyFormat* format, Sphere sphere);

/// Adds a cluster to the page, and returns its vertex count. The caller sets `child` and `parent` of `record`, and also
/// `own` if the cluster has a child.
uint32_t legacy_page_writer_add_cluster(LegacyPageWriter* writer, LegacyRecord record, const Vertex* vertices,
                                        const uint16_t* indices, uint32_t triangle_count);

/// Encodes the page. The result is valid until the next call of this function.
const ByteBuffer* legacy_page_writer_finish(LegacyPageWriter* writer, uint32_t id, uint32_t level);

void legacy_page_writer_clear(LegacyPageWriter* writer);
void legacy_page_writer_destroy(LegacyPageWriter* writer);
