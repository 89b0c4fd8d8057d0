#include "commands/legacy_fields.h"

#include "commands/results.h"

constexpr int MIN_LEGACY_FORMAT = 2;
constexpr int MAX_LEGACY_FORMAT = 4;

static void read_grid(FieldGroup parent, const char* name, double origin[3], double* step) {
    FieldGroup fields = request_read_group(parent, name);
    request_read_doubles(fields, "origin", 3, origin);
    *step = request_read_double(fields, "step");
}

static PageRange read_page_range(FieldGroup fields) {
    PageRange range = {};
    range.id = (uint32_t)request_read_uint(fields, "id", 0, UINT32_MAX);
    range.level = (uint32_t)request_read_uint(fields, "level", 0, UINT32_MAX);
    range.offset = (uint32_t)request_read_uint(fields, "offset", 0, UINT32_MAX);
    range.length = (uint32_t)request_read_uint(fields, "length", 0, UINT32_MAX);
    return range;
}

void legacy_fields_read_build(FieldGroup fields, LegacyBuild* build) {
    LegacyFormat* format = &build->format;
    format->version = (uint32_t)request_read_uint(fields, "format", MIN_LEGACY_FORMAT, MAX_LEGACY_FORMAT);
    read_grid(fields, "positionGrid", format->origin, &format->step);
    read_grid(fields, "recordGrid", format->record_origin, &format->record_step);
    FieldGroup sphere = request_read_group(fields, "boundingSphere");
    request_read_doubles(sphere, "center", 3, format->bounds.center);
    format->bounds.radius = request_read_double(sphere, "radius");
    format->page_count = (uint32_t)request_read_uint(fields, "pageCount", 1, LEGACY_MAX_PAGES);
    format->max_page_cluster_count = (uint32_t)request_read_uint(fields, "maxPageClusters", 1, UINT32_MAX);

    format->level_count = (uint32_t)request_count_items(fields, "levels", 1, LEGACY_MAX_LEVELS);
    FieldGroup level = {};
    for (size_t i = 0; request_read_next_item(fields, "levels", &level); i++)
        build->levels[i].name = request_read_string(level, "path");

    request_count_items(fields, "roots", 1, LEGACY_MAX_PAGES);
    for (FieldGroup root = {}; request_read_next_item(fields, "roots", &root);)
        ARRAY_PUSH(build->roots, read_page_range(root));
}

static void add_totals(Reply* reply, const LegacyFormat* format, const LegacyTotals* totals) {
    reply_begin_object(reply, "totals");
    results_add_level_totals(reply, totals->levels, (int)format->level_count);
    reply_add_uint(reply, "sourceTriangleCount", totals->source_triangle_count);
    reply_add_uint(reply, "rootTriangleCount", totals->root_triangle_count);
    reply_begin_object(reply, "maxima");
    reply_add_uint(reply, "maxPageVertices", totals->max_page_vertex_count);
    reply_add_uint(reply, "maxPageIndices", totals->max_page_index_count);
    reply_add_uint(reply, "maxPageClusters", totals->max_page_cluster_count);
    reply_add_uint(reply, "maxClusterVertices", totals->max_cluster_vertex_count);
    reply_end_object(reply);
    reply_end_object(reply);
}

void legacy_fields_add_source(Reply* reply, const LegacyFormat* format, const LegacyTotals* totals,
                              const NestingViolations* violations) {
    reply_begin_object(reply, "legacySource");
    add_totals(reply, format, totals);
    reply_add_uint(reply, "unnestedSphereCount", violations->unnested_sphere_count);
    reply_add_uint(reply, "saturatedSphereCount", violations->saturated_sphere_count);
    reply_add_uint(reply, "unnestedErrorCount", violations->unnested_error_count);
    reply_end_object(reply);
}

static void add_grid(Reply* reply, const char* name, const double origin[3], double step) {
    reply_begin_object(reply, name);
    reply_add_vector(reply, "origin", origin, EXACT_DOUBLE_DIGITS);
    reply_add_number(reply, "step", step, EXACT_DOUBLE_DIGITS);
    reply_end_object(reply);
}

void legacy_fields_add_output(Reply* reply, const SaveResult* output) {
    const LegacyFormat* format = &output->format;
    reply_begin_object(reply, "legacyOutput");
    add_totals(reply, format, &output->totals);
    reply_add_uint(reply, "format", (uint64_t)format->version);
    add_grid(reply, "positionGrid", format->origin, format->step);
    add_grid(reply, "recordGrid", format->record_origin, format->record_step);
    reply_begin_object(reply, "boundingSphere");
    reply_add_vector(reply, "center", format->bounds.center, EXACT_DOUBLE_DIGITS);
    reply_add_number(reply, "radius", format->bounds.radius, EXACT_DOUBLE_DIGITS);
    reply_end_object(reply);
    reply_begin_array(reply, "roots");
    for (size_t i = 0; i < output->roots.count; i++) {
        const PageRange* root = &output->roots.items[i];
        reply_begin_object(reply, ARRAY_ELEMENT);
        reply_add_uint(reply, "id", root->id);
        reply_add_uint(reply, "level", root->level);
        reply_add_uint(reply, "offset", root->offset);
        reply_add_uint(reply, "length", root->length);
        reply_end_object(reply);
    }
    reply_end_array(reply);
    reply_end_object(reply);
}
