#include "support/levels.h"

#include "encoder/group_page.h"
#include "storage/stored_hierarchy.h"
#include "support/check.h"

static uint32_t count_distinct_indices(const uint16_t* indices, uint32_t count) {
    uint32_t distinct_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = 0;
        while (indices[first] != indices[i])
            first++;
        distinct_count += first == i;
    }
    return distinct_count;
}

static void add_page(Levels* levels, const Group* groups, const Group* group, const Page* page) {
    const uint16_t* indices = page->indices;
    levels->max_group_clusters = MAX(levels->max_group_clusters, page->cluster_count);
    for (const PageCluster* cluster = page->clusters; cluster < page->clusters + page->cluster_count; cluster++) {
        uint32_t vertex_count = count_distinct_indices(indices, cluster->triangle_count * 3u);
        levels->max_cluster_vertices = MAX(levels->max_cluster_vertices, vertex_count);
        levels->max_cluster_triangles = MAX(levels->max_cluster_triangles, cluster->triangle_count);
        float error_steps =
            cluster->child_index == NO_CHILD ? 0 : groups[group->child_indices[cluster->child_index]].record.error;
        for (uint32_t t = 0; t < cluster->triangle_count; t++) {
            LevelTriangle triangle = {
                .corners = {page->vertices[indices[0]], page->vertices[indices[1]], page->vertices[indices[2]]},
                .material = cluster->material_index,
                .error = error_steps * (float)levels->header.grid.step,
            };
            ARRAY_PUSH(levels->triangles[group->record.level], triangle);
            indices += 3;
        }
    }
}

Levels* levels_build(const Mesh* mesh, const BuildDef* def) {
    BuildResult result = mesh_build(mesh, def);
    const Store* store = &result.files->store;
    Levels* levels = ALLOCATE_ZEROED(Levels, 1);
    InspectDef inspect_def = inspect_get_default_def();
    StoredBuild stored;
    Hierarchy hierarchy;
    Error error;
    CHECK_THAT(inspect_build(store, result.report.head_hash, &inspect_def, &levels->inspection, &error), "%s",
               error.message);
    CHECK_THAT(stored_build_open(&stored, store, result.report.head_hash, 1, &error), "%s", error.message);
    CHECK_THAT(stored_hierarchy_load(&stored, 1, nullptr, &hierarchy, &error), "%s", error.message);
    levels->report = result.report;
    levels->header = hierarchy.header;
    levels->count = result.report.level_count;
    PageDecoder* decoder = page_decoder_create();
    for (size_t i = 0; i < hierarchy.groups.count; i++) {
        Page page = group_decode_page(&hierarchy.groups.items[i], decoder, hierarchy.header.grid.attributes);
        add_page(levels, hierarchy.groups.items, &hierarchy.groups.items[i], &page);
    }
    page_decoder_destroy(decoder);
    hierarchy_destroy(&hierarchy);
    stored_build_close(&stored);
    memory_store_destroy(result.files);
    return levels;
}

void levels_destroy(Levels* levels) {
    for (int level = 0; level < levels->count; level++)
        free(levels->triangles[level].items);
    free(levels);
}

Error expect_build_failure(const Mesh* mesh, const BuildDef* def) {
    MemoryStore* files = memory_store_create();
    MeshSource source = mesh_create_source(mesh);
    BuildReport report;
    Error error = {};
    CHECK(!builder_build_hierarchy(&source, def, &files->store, &report, &error));
    memory_store_destroy(files);
    return error;
}

void levels_get_precise_position(const Levels* levels, const Vertex* vertex, double position[3]) {
    const BuildHeader* header = &levels->header;
    for (int axis = 0; axis < 3; axis++)
        position[axis] =
            header->origin[axis] + (header->grid.offset[axis] + header->grid.step * vertex->position[axis]);
}

Vec3 levels_get_position(const Levels* levels, const Vertex* vertex) {
    double position[3];
    levels_get_precise_position(levels, vertex, position);
    return (Vec3){(float)position[0], (float)position[1], (float)position[2]};
}

static float get_triangle_distance(const Vec3 corners[3], Vec3 point) {
    Vec3 normal = vec3_normalize(triangle_get_area_normal(corners[0], corners[1], corners[2]));
    bool projects_inside = vec3_length(normal) > 0;
    float edge_distance = INFINITY;
    for (int k = 0; k < 3; k++) {
        Vec3 edge = vec3_sub(corners[(k + 1) % 3], corners[k]);
        Vec3 offset = vec3_sub(point, corners[k]);
        float t = fminf(fmaxf(vec3_dot(offset, edge) / vec3_dot(edge, edge), 0), 1);
        edge_distance = fminf(edge_distance, vec3_length(vec3_add_scaled(offset, edge, -t)));
        projects_inside &= vec3_dot(vec3_cross(edge, offset), normal) >= 0;
    }
    return projects_inside ? fabsf(vec3_dot(vec3_sub(point, corners[0]), normal)) : edge_distance;
}

float levels_get_excess_distance(const Levels* levels, int level, Vec3 point, float error_factor) {
    float min_excess = INFINITY;
    for (size_t t = 0; t < levels->triangles[level].count; t++) {
        const LevelTriangle* triangle = &levels->triangles[level].items[t];
        Vec3 corners[3];
        for (int k = 0; k < 3; k++)
            corners[k] = levels_get_position(levels, &triangle->corners[k]);
        min_excess = fminf(min_excess, get_triangle_distance(corners, point) - error_factor * triangle->error);
    }
    return min_excess;
}

float get_angle_degrees(Vec3 a, Vec3 b) {
    return atan2f(vec3_length(vec3_cross(a, b)), vec3_dot(a, b)) * (float)(180 / M_PI);
}
