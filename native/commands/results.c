#include "commands/results.h"

#include "format/page.h"

void results_add_attributes(Reply* reply, uint32_t attributes) {
    reply_add_bool(reply, "hasUvs", (attributes & ATTRIBUTE_UV) != 0);
    reply_add_bool(reply, "hasColors", (attributes & ATTRIBUTE_COLOR) != 0);
}

void results_add_level_totals(Reply* reply, const LevelTotals* levels, int level_count) {
    reply_begin_array(reply, "levels");
    for (int i = 0; i < level_count; i++) {
        reply_begin_object(reply, ARRAY_ELEMENT);
        reply_add_uint(reply, "pages", levels[i].page_count);
        reply_add_uint(reply, "clusters", levels[i].cluster_count);
        reply_add_uint(reply, "triangles", levels[i].triangle_count);
        reply_add_uint(reply, "bytes", levels[i].bytes);
        reply_end_object(reply);
    }
    reply_end_array(reply);
}

void results_add_build_report(Reply* reply, const BuildReport* report) {
    reply_begin_object(reply, "report");
    reply_add_hash(reply, "headHash", report->head_hash);
    reply_add_uint(reply, "bytes", report->total_bytes);
    reply_add_uint(reply, "droppedTriangleCount", report->dropped_triangle_count);
    reply_add_uint(reply, "repairedUvCount", report->repaired_uv_count);
    reply_add_uint(reply, "carriedTriangleCount", report->carried_triangle_count);
    results_add_attributes(reply, report->attributes);
    reply_add_number(reply, "displacement", report->max_displacement, EXACT_DOUBLE_DIGITS);
    reply_add_number(reply, "gridStep", report->grid_step, EXACT_DOUBLE_DIGITS);
    reply_add_vector(reply, "origin", report->origin, EXACT_DOUBLE_DIGITS);
    reply_begin_object(reply, "bounds");
    reply_add_vector(reply, "min", report->min, EXACT_DOUBLE_DIGITS);
    reply_add_vector(reply, "max", report->max, EXACT_DOUBLE_DIGITS);
    reply_end_object(reply);
    results_add_level_totals(reply, report->levels, report->level_count);
    reply_end_object(reply);
}

void results_add_distances(Reply* reply, const SurfaceDistances* distances) {
    reply_begin_object(reply, "measured");
    reply_add_number(reply, "mean", distances->mean, ROUNDED_FLOAT_DIGITS);
    reply_add_number(reply, "p50", distances->p50, ROUNDED_FLOAT_DIGITS);
    reply_add_number(reply, "p95", distances->p95, ROUNDED_FLOAT_DIGITS);
    reply_add_number(reply, "max", distances->max, ROUNDED_FLOAT_DIGITS);
    reply_end_object(reply);
}
