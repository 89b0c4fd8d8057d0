// The manifest fields, page headers and cluster records of formats 2, 3 and 4. docs/formats-2-4.md specifies them.
#pragma once

#include "format/bytes.h"

#include <string.h>

/// This child page id marks a source cluster.
constexpr uint32_t NO_PAGE = UINT32_MAX;
/// The records of a root page store this as their parent error.
constexpr float ROOT_ERROR = 3e38f;

/// This limit leaves format 5 enough levels for the root groups above the converted hierarchy.
constexpr int LEGACY_MAX_LEVELS = 62;
constexpr int LEGACY_MAX_PAGES = (1 << 20) - 1;
constexpr int LEGACY_POSITION_MAX = 1 << 28;
constexpr int LEGACY_UV_ONE = UINT16_MAX;
constexpr int COMPACT_RECORD_MAX_VERTICES = UINT8_MAX;

typedef struct Sphere {
    double center[3], radius;
} Sphere;

/// The manifest fields that a reader needs. They are doubles, like the JSON numbers they come from, and
/// `legacy_format_is_valid` checks their ranges.
typedef struct LegacyFormat {
    double version;
    double origin[3], step; ///< The position grid. Format 2 stores floats, which are quantized to this grid.
    double record_origin[3], record_step; ///< The grid of format 4's spheres and cone apexes.
    Sphere bounds;
    double level_count, page_count, max_page_cluster_count;
} LegacyFormat;

/// The id of a page, and its byte range in the file of its level.
typedef struct PageRange {
    uint32_t id, level, offset, length;
} PageRange;

/// Format 2 stores only the first four fields.
typedef struct LegacyPageHeader {
    uint32_t id, cluster_count, vertex_count, index_count, vertex_bytes, index_bytes;
} LegacyPageHeader;

/// A vertex of formats 3 and 4.
typedef struct PackedVertex {
    uint32_t position[3];
    int16_t normal[2];
    uint16_t uv[2];
} PackedVertex;

/// A group's error and bounding sphere, in source units. The radius is infinite if format 4's has saturated.
typedef struct LodBounds {
    float error;
    Sphere sphere;
} LodBounds;

/// The record of one cluster, in a form common to all three formats.
typedef struct LegacyRecord {
    uint32_t level, page_id, id;
    uint32_t first_index, index_count, first_vertex, vertex_count;
    PageRange child; ///< The page of the group that produced the cluster. Its id may be NO_PAGE.
    /// The bounds of the producing group, and of the group that has the cluster as a member.
    LodBounds own, parent;
    double apex[3]; ///< The normal cone and the UV centroid are written but never read.
    float axis[3], cutoff;
    float uv[2];
} LegacyRecord;

static inline size_t legacy_page_header_get_bytes(const LegacyFormat* format) {
    return format->version == 2 ? offsetof(LegacyPageHeader, vertex_bytes) : sizeof(LegacyPageHeader);
}

static inline LegacyPageHeader legacy_page_header_read(const LegacyFormat* format, const uint8_t* bytes) {
    LegacyPageHeader header = {};
    memcpy(&header, bytes, legacy_page_header_get_bytes(format));
    return header;
}

static inline size_t legacy_record_get_bytes(const LegacyFormat* format) {
    return sizeof(uint32_t) * (format->version == 4 ? 17 : 32);
}

/// Parses one record. `page_id` is the id of the page that contains it, which format 4 does not store.
LegacyRecord legacy_record_read(const LegacyFormat* format, const uint8_t* bytes, uint32_t page_id);

/// Appends one record to `buffer`. In format 4, its spheres and apex must be within the record grid.
void legacy_record_write(const LegacyFormat* format, const LegacyRecord* record, ByteBuffer* buffer);

/// Returns how far `inner` extends beyond `outer`. The result is at most 0 if `outer` contains `inner`.
double sphere_get_protrusion(const Sphere* outer, const Sphere* inner);
