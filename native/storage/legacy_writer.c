#include "storage/legacy_writer.h"

#include "storage/legacy_page_writer.h"

#include <math.h>
#include <string.h>

// The viewer of the original Theia sizes every GPU slot for the largest page, so a large root is split into several
// pages.
constexpr size_t MAX_ROOT_PAGE_CLUSTERS = 8;

// Rounding to the record grid enlarges a radius by less than this fraction, summed over all levels.
constexpr double RADIUS_HEADROOM = 0.01;

typedef struct LegacyWriter {
    const Hierarchy* hierarchy;
    LevelSink sink;
    SaveResult* result;
    PageDecoder* decoder;
    LegacyPageWriter page_writer;
    LodBounds* lod_bounds;           // One for each group.
    PageRange* ranges;               // One for each group.
    ARRAY(bool) is_child_referenced; // For each child of the current group, whether a cluster refers to it.
    uint32_t page_count;
} LegacyWriter;

static Sphere get_group_sphere(const LegacyFormat* format, const GroupBounds* bounds) {
    Sphere sphere = {.radius = bounds->radius * format->step};
    for (int axis = 0; axis < 3; axis++)
        sphere.center[axis] = format->origin[axis] + bounds->center[axis] * format->step;
    return sphere;
}

static LegacyFormat compute_format(const Hierarchy* hierarchy, int version) {
    const BuildHeader* header = &hierarchy->header;
    LegacyFormat format = {.version = version, .step = header->grid.step};
    GroupBounds box = {};
    double span = 1;
    double diagonal_squared = 0;
    for (const Group* group = hierarchy->groups.items; group < hierarchy->groups.items + hierarchy->groups.count;
         group++) {
        const GroupBounds* bounds = &group->record.bounds;
        for (int axis = 0; axis < 3; axis++) {
            box.min[axis] = MIN(box.min[axis], bounds->center[axis]);
            box.max[axis] = MAX(box.max[axis], MAX(bounds->center[axis], (int32_t)header->size_steps[axis]));
            span = MAX(span, (double)box.max[axis] - box.min[axis]);
        }
        span = MAX(span, bounds->radius * (1 + RADIUS_HEADROOM));
        if (group->record.triangle_count > 0 || !isinf(group->record.error))
            format.level_count = group->record.level + 1;
    }
    for (int axis = 0; axis < 3; axis++) {
        format.origin[axis] = header->origin[axis] + header->grid.offset[axis];
        format.record_origin[axis] = format.origin[axis] + box.min[axis] * format.step;
        format.bounds.center[axis] = format.origin[axis] + header->size_steps[axis] * format.step / 2;
        diagonal_squared += (double)header->size_steps[axis] * header->size_steps[axis];
    }
    format.record_step = span * format.step / UINT16_MAX;
    format.bounds.radius = fmax(sqrt(diagonal_squared), 1) * format.step / 2;
    return format;
}

static void compute_lod_bounds(LegacyWriter* writer, uint32_t group_index) {
    const LegacyFormat* format = &writer->result->format;
    const Group* group = &writer->hierarchy->groups.items[group_index];
    LodBounds* lod_bounds = &writer->lod_bounds[group_index];
    lod_bounds->error = (float)fmin(group->record.error * format->step, ROOT_ERROR);
    lod_bounds->sphere = round_sphere_to_record_grid(format, get_group_sphere(format, &group->record.bounds));
    for (uint32_t k = 0; k < group->record.child_count; k++) {
        double protrusion =
            sphere_get_protrusion(&lod_bounds->sphere, &writer->lod_bounds[group->child_indices[k]].sphere);
        lod_bounds->sphere.radius += fmax(ceil(protrusion / format->record_step), 0) * format->record_step;
    }
    lod_bounds->sphere.radius = fmin(lod_bounds->sphere.radius, UINT16_MAX * format->record_step);
}

static bool finish_page(LegacyWriter* writer, uint32_t group_index, Error* error) {
    SaveResult* result = writer->result;
    const GroupRecord* group = &writer->hierarchy->groups.items[group_index].record;
    uint64_t offset = result->totals.levels[group->level].bytes;
    const ByteBuffer* bytes = legacy_page_writer_finish(&writer->page_writer, writer->page_count, group->level);
    if (offset + bytes->count > UINT32_MAX)
        return set_error(error, "level %d exceeds 4 GB, which format %g cannot hold. Use --format 5.", group->level,
                         result->format.version);
    PageRange range = {writer->page_count, group->level, (uint32_t)offset, (uint32_t)bytes->count};
    writer->ranges[group_index] = range;
    writer->page_count++;
    legacy_totals_add_page(&result->totals, range, &writer->page_writer.header, writer->page_writer.records.items);
    if (isinf(group->error))
        ARRAY_PUSH(result->roots, range);
    legacy_page_writer_clear(&writer->page_writer);
    return writer->sink.append(writer->sink.user_data, group->level, bytes, error);
}

static bool add_cluster(LegacyWriter* writer, uint32_t group_index, const Page* page, const uint16_t* indices,
                        PageCluster cluster, Error* error) {
    const Group* group = &writer->hierarchy->groups.items[group_index];
    LegacyPageWriter* page_writer = &writer->page_writer;
    if (cluster.material_index > 0)
        return set_error(error,
                         "formats 3 and 4 cannot hold several materials, but a cluster has material index %u. Use "
                         "--format 5, or give the mesh one material.",
                         cluster.material_index);
    if (isinf(group->record.error) && page_writer->records.count == MAX_ROOT_PAGE_CLUSTERS &&
        !finish_page(writer, group_index, error))
        return false;
    LegacyRecord record = {.child = {NO_PAGE, NO_PAGE, 0, 0}, .parent = writer->lod_bounds[group_index]};
    if (cluster.child_index != NO_CHILD) {
        record.child = writer->ranges[group->child_indices[cluster.child_index]];
        record.own = writer->lod_bounds[group->child_indices[cluster.child_index]];
        writer->is_child_referenced.items[cluster.child_index] = true;
    }
    uint32_t vertex_count =
        legacy_page_writer_add_cluster(page_writer, record, page->vertices, indices, cluster.triangle_count);
    if (page_writer->header.index_count > PAGE_MAX_VERTICES)
        return set_error(error,
                         "a page has at least %u indices, but formats 3 and 4 cannot hold more than %d. Build with a "
                         "lower --max-group.",
                         page_writer->header.index_count, PAGE_MAX_VERTICES);
    if (page_writer->format->version == 4 && vertex_count > COMPACT_RECORD_MAX_VERTICES)
        return set_error(
            error, "a cluster has %u vertices, but format 4 cannot hold more than %d. Build with a lower --max-verts.",
            vertex_count, COMPACT_RECORD_MAX_VERTICES);
    return true;
}

// A page is reachable only through a cluster, so a child with an empty output gets one zero-area triangle.
static bool add_placeholder_cluster(LegacyWriter* writer, uint32_t group_index, uint16_t child_index, Error* error) {
    const Group* groups = writer->hierarchy->groups.items;
    const Group* child = &groups[groups[group_index].child_indices[child_index]];
    if (isinf(child->record.error))
        return true;
    Vertex corners[3] = {};
    for (int k = 0; k < 3; k++)
        for (int axis = 0; axis < 3; axis++)
            corners[k].position[axis] = MAX(child->record.bounds.center[axis], 0);
    return add_cluster(writer, group_index, &(Page){.vertices = corners}, (uint16_t[]){0, 1, 2},
                       (PageCluster){1, child_index, 0}, error);
}

static bool write_group(LegacyWriter* writer, uint32_t group_index, Error* error) {
    const Group* group = &writer->hierarchy->groups.items[group_index];
    compute_lod_bounds(writer, group_index);
    ARRAY_RESIZE(writer->is_child_referenced, (size_t)group->record.child_count + 1);
    memset(writer->is_child_referenced.items, 0, writer->is_child_referenced.count);
    Page page = hierarchy_decode_page(writer->hierarchy, group, writer->decoder);
    const uint16_t* indices = page.indices;
    for (uint32_t i = 0; i < page.cluster_count; i++) {
        if (!add_cluster(writer, group_index, &page, indices, page.clusters[i], error))
            return false;
        indices += (size_t)page.clusters[i].triangle_count * 3;
    }
    for (uint16_t child_index = 0; child_index < group->record.child_count; child_index++)
        if (!writer->is_child_referenced.items[child_index] &&
            !add_placeholder_cluster(writer, group_index, child_index, error))
            return false;
    bool is_empty_root = isinf(group->record.error) && writer->page_writer.records.count == 0;
    return is_empty_root || finish_page(writer, group_index, error);
}

static bool write_levels(LegacyWriter* writer, Error* error) {
    const Hierarchy* hierarchy = writer->hierarchy;
    uint32_t group_index = 0;
    for (uint32_t level = 0; level < writer->result->format.level_count; level++) {
        if (!writer->sink.append(writer->sink.user_data, level, &(ByteBuffer){}, error))
            return false;
        for (; group_index < hierarchy->groups.count && hierarchy->groups.items[group_index].record.level == level;
             group_index++)
            if (!write_group(writer, group_index, error))
                return false;
    }
    writer->result->format.page_count = writer->page_count;
    writer->result->format.max_page_cluster_count = writer->result->totals.max_page_cluster_count;
    return true;
}

bool legacy_save_hierarchy(const Hierarchy* hierarchy, int version, LevelSink sink, SaveResult* result, Error* error) {
    const QuantizationGrid* grid = &hierarchy->header.grid;
    *result = (SaveResult){.format = compute_format(hierarchy, version)};
    if (grid->attributes & ATTRIBUTE_COLOR)
        return set_error(
            error, "formats 3 and 4 cannot hold vertex colors. Use --format 5, or remove the colors from the mesh.");
    if (grid->has_tiling_uvs)
        return set_error(error, "formats 3 and 4 cannot hold tiling UVs, which are outside [0, 1]. Use --format 5.");
    if (result->format.level_count > LEGACY_MAX_LEVELS)
        return set_error(error,
                         "the hierarchy has %.0f levels, but the limit in formats 3 and 4 is %d. Use --format 5.",
                         result->format.level_count, LEGACY_MAX_LEVELS);
    LegacyWriter writer = {.hierarchy = hierarchy,
                           .sink = sink,
                           .result = result,
                           .decoder = page_decoder_create(),
                           .page_writer = {.format = &result->format, .uv_step = grid->uv_step},
                           .lod_bounds = ALLOCATE(LodBounds, hierarchy->groups.count),
                           .ranges = ALLOCATE(PageRange, hierarchy->groups.count)};
    bool is_written = write_levels(&writer, error) &&
                      (!hierarchy->spill_store || spill_context_check(hierarchy->spill_store->context, error));
    page_decoder_destroy(writer.decoder);
    legacy_page_writer_destroy(&writer.page_writer);
    free(writer.lod_bounds);
    free(writer.ranges);
    free(writer.is_child_referenced.items);
    return is_written;
}
