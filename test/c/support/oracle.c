#include "support/oracle.h"

#include "base/hash.h"
#include "base/sort.h"
#include "format/octahedral.h"
#include "storage/page_walk.h"
#include "support/check.h"

constexpr uint32_t NO_PRODUCER = UINT32_MAX;

// The factors by which a cut may exceed the required detail and the viewport, so that it lasts while the camera moves.
constexpr double MAX_ERROR_MARGIN = 1.3;
constexpr double MAX_VIEWPORT_MARGIN = 1.25;
// The runtime computes in floats. These tolerances absorb that, and its quantization of normals and UVs.
constexpr double PIXEL_ERROR_TOLERANCE = 1.001;
constexpr double FRUSTUM_INSET = 1e-4;
constexpr double HIT_POSITION_TOLERANCE = 1e-6;
constexpr double HIT_NORMAL_TOLERANCE = 2e-3;
constexpr double HIT_UV_TOLERANCE = 1e-4;

struct Oracle {
    StoredBuild build;
    OracleTriangles* group_triangles; // indexed like `builder_build_hierarchy.groups`
    bool is_closed;
};

OracleTriangle oracle_create_triangle(const float* positions, size_t stride_floats, const uint32_t indices[3]) {
    OracleTriangle triangle = {.producer_index = NO_PRODUCER};
    uint64_t corner_hashes[3];
    for (int k = 0; k < 3; k++) {
        const float* position = positions + indices[k] * stride_floats;
        int32_t bits[3];
        memcpy(bits, position, sizeof bits);
        corner_hashes[k] = hash_position(bits);
        triangle.corners[k] = (Point){position[0], position[1], position[2]};
    }
    for (int k = 0; k < 3; k++) {
        uint64_t start = corner_hashes[k], end = corner_hashes[(k + 1) % 3];
        triangle.hash += hash_mix(3 * start + end);
        triangle.boundary_hash += hash_mix(3 * start + end) - hash_mix(3 * end + start);
    }
    return triangle;
}

static OracleTriangle read_triangle(const Page* page, const QuantizationGrid* grid, const uint16_t indices[3]) {
    float positions[9];
    for (int k = 0; k < 3; k++)
        for (int axis = 0; axis < 3; axis++)
            positions[k * 3 + axis] =
                (float)(grid->offset[axis] + grid->step * page->vertices[indices[k]].position[axis]);
    OracleTriangle triangle = oracle_create_triangle(positions, 3, (uint32_t[]){0, 1, 2});
    for (int k = 0; k < 3; k++) {
        const Vertex* vertex = &page->vertices[indices[k]];
        Vec3 normal = octahedral_decode(vertex->normal);
        triangle.normals[k] = point_normalize((Point){normal.x, normal.y, normal.z});
        for (int axis = 0; axis < 2; axis++)
            triangle.uvs[k][axis] = grid->uv_step * vertex->uv[axis];
    }
    return triangle;
}

static bool add_page_triangles(void* user_data, uint32_t group_index, const VisitedPage* walked,
                               [[maybe_unused]] int thread_index, [[maybe_unused]] Error* error) {
    Oracle* oracle = user_data;
    const GroupRecord* record = &oracle->build.groups.items[group_index].record;
    const Page* page = &walked->page;
    const uint16_t* indices = page->indices;
    for (const PageCluster* cluster = page->clusters; cluster < page->clusters + page->cluster_count; cluster++)
        for (uint32_t t = 0; t < cluster->triangle_count; t++, indices += 3) {
            OracleTriangle triangle = read_triangle(page, &oracle->build.header.grid, indices);
            triangle.material_index = cluster->material_index;
            if (cluster->child_index != NO_CHILD)
                triangle.producer_index = stored_build_get_child_index(&oracle->build, record, cluster->child_index);
            ARRAY_PUSH(oracle->group_triangles[group_index], triangle);
        }
    return true;
}

Oracle* oracle_create(BuildResult built, bool is_closed) {
    Oracle* oracle = ALLOCATE(Oracle, 1);
    Error error;
    CHECK_THAT(stored_build_open(&oracle->build, &built.files->store, built.report.head_hash, 1, &error), "%s",
               error.message);
    oracle->group_triangles = ALLOCATE_ZEROED(OracleTriangles, oracle->build.groups.count);
    oracle->is_closed = is_closed;
    CHECK_THAT(stored_build_walk_pages(&oracle->build, nullptr, 0, 1, add_page_triangles, oracle, &error), "%s",
               error.message);
    return oracle;
}

void oracle_destroy(Oracle* oracle) {
    for (size_t i = 0; i < oracle->build.groups.count; i++)
        free(oracle->group_triangles[i].items);
    free(oracle->group_triangles);
    stored_build_close(&oracle->build);
    free(oracle);
}

static bool is_in_cut(const OracleTriangle* triangle, const bool* is_open) {
    return triangle->producer_index == NO_PRODUCER || !is_open[triangle->producer_index];
}

// Returns the triangles of the cut with these open groups, and frees `is_open`.
static OracleTriangles list_triangles(const Oracle* oracle, bool* is_open) {
    OracleTriangles triangles = {};
    for (size_t i = 0; i < oracle->build.groups.count; i++)
        for (size_t t = 0; is_open[i] && t < oracle->group_triangles[i].count; t++)
            if (is_in_cut(&oracle->group_triangles[i].items[t], is_open))
                ARRAY_PUSH(triangles, oracle->group_triangles[i].items[t]);
    free(is_open);
    return triangles;
}

static bool* list_open_groups(const Oracle* oracle, const Simulator* simulator, size_t view_index) {
    bool* is_open = ALLOCATE(bool, oracle->build.groups.count);
    for (size_t i = 0; i < oracle->build.groups.count; i++)
        is_open[i] = simulator_is_group_open(simulator, view_index, oracle->build.groups.items[i].id);
    return is_open;
}

// Repeats until nothing changes, because the groups are in no particular order.
static void close_groups_with_closed_parents(const Oracle* oracle, bool* is_open) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < oracle->build.groups.count; i++) {
            const GroupRecord* record = &oracle->build.groups.items[i].record;
            for (uint32_t k = 0; !is_open[i] && k < record->child_count; k++) {
                uint32_t child_index = stored_build_get_child_index(&oracle->build, record, k);
                has_changed |= is_open[child_index];
                is_open[child_index] = false;
            }
        }
    }
}

OracleTriangles oracle_list_source_triangles(const Oracle* oracle) {
    bool* is_open = ALLOCATE(bool, oracle->build.groups.count);
    memset(is_open, true, oracle->build.groups.count);
    return list_triangles(oracle, is_open);
}

OracleTriangles oracle_list_cut_triangles(const Oracle* oracle, const Simulator* simulator, size_t view_index) {
    return list_triangles(oracle, list_open_groups(oracle, simulator, view_index));
}

OracleTriangles oracle_list_resident_triangles(const Oracle* oracle, const Simulator* simulator) {
    bool* is_open = ALLOCATE(bool, oracle->build.groups.count);
    for (size_t i = 0; i < oracle->build.groups.count; i++)
        is_open[i] = simulator_is_group_resident(simulator, oracle->build.groups.items[i].id);
    close_groups_with_closed_parents(oracle, is_open);
    return list_triangles(oracle, is_open);
}

OracleTriangles oracle_list_surface_triangles(const Oracle* oracle, float max_deviation) {
    bool* is_open = ALLOCATE(bool, oracle->build.groups.count);
    for (size_t i = 0; i < oracle->build.groups.count; i++) {
        double deviation = oracle->build.groups.items[i].record.distance * oracle->build.header.grid.step;
        is_open[i] = i == 0 || deviation > max_deviation;
    }
    close_groups_with_closed_parents(oracle, is_open);
    return list_triangles(oracle, is_open);
}

uint64_t oracle_hash_triangles(OracleTriangles triangles) {
    uint64_t hash = 0;
    for (size_t t = 0; t < triangles.count; t++)
        hash += hash_mix(triangles.items[t].hash + triangles.items[t].material_index);
    return hash;
}

static Point convert_to_point(const double coordinates[3]) {
    return (Point){coordinates[0], coordinates[1], coordinates[2]};
}

static double get_distance(Point a, Point b) {
    Point difference = point_subtract(a, b);
    return sqrt(point_dot(difference, difference));
}

// Intersects the ray with the triangle's plane, and computes the barycentric coordinates as ratios of areas. The
// runtime uses a different method.
static bool intersect_triangle(const OracleTriangle* triangle, const Ray* ray, Hit* hit) {
    const Point* corners = triangle->corners;
    Point origin = convert_to_point(ray->origin), direction = convert_to_point(ray->direction);
    Point normal = point_cross(point_subtract(corners[1], corners[0]), point_subtract(corners[2], corners[0]));
    double distance = point_dot(point_subtract(corners[0], origin), normal) / point_dot(direction, normal);
    if (!(distance >= 0 && distance < INFINITY))
        return false;
    Point point = point_add_scaled(origin, direction, distance);
    *hit = (Hit){.point = {point.x, point.y, point.z},
                 .face_normal = {normal.x, normal.y, normal.z},
                 .material_index = triangle->material_index};
    for (int k = 0; k < 3; k++) {
        Point area =
            point_cross(point_subtract(corners[(k + 1) % 3], point), point_subtract(corners[(k + 2) % 3], point));
        double weight = point_dot(area, normal) / point_dot(normal, normal);
        if (weight < 0)
            return false;
        hit->normal[0] += weight * triangle->normals[k].x;
        hit->normal[1] += weight * triangle->normals[k].y;
        hit->normal[2] += weight * triangle->normals[k].z;
        hit->uv[0] += weight * triangle->uvs[k][0];
        hit->uv[1] += weight * triangle->uvs[k][1];
    }
    return true;
}

static bool are_hits_equal(const Hit* a, const Hit* b) {
    return get_distance(convert_to_point(a->point), convert_to_point(b->point)) <= HIT_POSITION_TOLERANCE &&
           get_distance(convert_to_point(a->face_normal), convert_to_point(b->face_normal)) == 0 &&
           get_distance(convert_to_point(a->normal), convert_to_point(b->normal)) <= HIT_NORMAL_TOLERANCE &&
           hypot(a->uv[0] - b->uv[0], a->uv[1] - b->uv[1]) <= HIT_UV_TOLERANCE &&
           a->material_index == b->material_index;
}

void oracle_check_hits(OracleTriangles triangles, const Ray* ray, const Hits* hits) {
    size_t expected_count = 0;
    for (size_t t = 0; t < triangles.count; t++) {
        Hit expected;
        if (!intersect_triangle(&triangles.items[t], ray, &expected))
            continue;
        expected_count++;
        bool is_found = false;
        for (size_t i = 0; i < hits->count; i++)
            is_found |= are_hits_equal(&hits->items[i], &expected);
        CHECK_THAT(is_found, "no hit at (%g, %g, %g)", expected.point[0], expected.point[1], expected.point[2]);
    }
    CHECK_EQ(hits->count, expected_count);
}

static void check_open_groups(const Oracle* oracle, const Simulator* simulator, const bool* is_open,
                              uint32_t min_level) {
    CHECK(is_open[0]);
    for (uint32_t i = 0; i < oracle->build.groups.count; i++) {
        const StoredGroup* group = &oracle->build.groups.items[i];
        if (is_open[i])
            CHECK(simulator_is_group_resident(simulator, group->id));
        if (is_open[i] && i > 0)
            CHECK_GE(group->record.level, min_level);
        for (uint32_t k = 0; !is_open[i] && k < group->record.child_count; k++)
            CHECK(!is_open[stored_build_get_child_index(&oracle->build, &group->record, k)]);
    }
}

static bool is_visible(const OracleTriangle* triangle, const SimulatedView* view) {
    bool is_in_frustum = false;
    for (int k = 0; k < 3; k++)
        is_in_frustum =
            is_in_frustum || camera_get_sphere_scale(&view->camera, triangle->corners[k], -FRUSTUM_INSET) > 0;
    return is_in_frustum && (!view->culls_backfaces || camera_is_front_facing(&view->camera, triangle->corners));
}

static OracleTriangle get_drawn_triangle(DrawnTriangles drawn, size_t triangle_index) {
    return oracle_create_triangle(drawn.positions, 3, drawn.indices + triangle_index * 3);
}

bool drawn_triangles_are_closed(DrawnTriangles drawn) {
    uint64_t boundary_hash = 0;
    for (size_t t = 0; t < drawn.triangle_count; t++)
        boundary_hash += get_drawn_triangle(drawn, t).boundary_hash;
    return boundary_hash == 0;
}

// Returns the sorted hashes of the drawn triangles. An entry's value is 1 once it has been matched, and initially 0.
static SortEntry* sort_drawn_triangles(DrawnTriangles drawn) {
    SortEntry* entries = ALLOCATE(SortEntry, drawn.triangle_count);
    for (size_t t = 0; t < drawn.triangle_count; t++)
        entries[t] = (SortEntry){get_drawn_triangle(drawn, t).hash, 0};
    sort_entries(entries, drawn.triangle_count);
    return entries;
}

// Marks one unmatched entry with this hash as matched. Returns whether any entry has the hash, matched or not.
static bool match_drawn_triangle(SortEntry* entries, size_t count, uint64_t hash) {
    size_t first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (entries[middle].key < hash)
            first = middle + 1;
        else
            end = middle;
    }
    size_t index = first;
    while (index < count && entries[index].key == hash && entries[index].value)
        index++;
    if (index < count && entries[index].key == hash)
        entries[index].value = 1;
    return first < count && entries[first].key == hash;
}

void oracle_check_frame(const Oracle* oracle, const Simulator* simulator, size_t view_index,
                        const SimulatedView* view) {
    bool* is_open = list_open_groups(oracle, simulator, view_index);
    check_open_groups(oracle, simulator, is_open, view->min_level);
    DrawnTriangles drawn = simulator_get_drawn_triangles(simulator, view_index);
    SortEntry* entries = sort_drawn_triangles(drawn);
    uint64_t boundary_hash = 0;
    for (size_t i = 0; i < oracle->build.groups.count; i++)
        for (size_t t = 0; is_open[i] && t < oracle->group_triangles[i].count; t++) {
            const OracleTriangle* triangle = &oracle->group_triangles[i].items[t];
            if (!is_in_cut(triangle, is_open))
                continue;
            boundary_hash += triangle->boundary_hash;
            if (!match_drawn_triangle(entries, drawn.triangle_count, triangle->hash))
                CHECK(!is_visible(triangle, view));
        }
    if (oracle->is_closed)
        CHECK_EQ(boundary_hash, 0);
    for (size_t t = 0; t < drawn.triangle_count; t++)
        CHECK_EQ(entries[t].value, 1);
    free(entries);
    free(is_open);
}

void oracle_check_fine_enough(const Oracle* oracle, const Simulator* simulator, size_t view_index,
                              const SimulatedView* view) {
    bool* is_open = list_open_groups(oracle, simulator, view_index);
    for (size_t i = 0; i < oracle->build.groups.count; i++)
        for (size_t t = 0; t < oracle->group_triangles[i].count; t++) {
            const OracleTriangle* triangle = &oracle->group_triangles[i].items[t];
            if (triangle->producer_index == NO_PRODUCER || is_open[triangle->producer_index])
                continue;
            const GroupRecord* producer = &oracle->build.groups.items[triangle->producer_index].record;
            double error = producer->error * oracle->build.header.grid.step;
            for (int k = 0; k < 3 && producer->level >= view->min_level; k++)
                CHECK_LE(error * camera_get_sphere_scale(&view->camera, triangle->corners[k], -FRUSTUM_INSET),
                         view->pixel_error * PIXEL_ERROR_TOLERANCE);
        }
    free(is_open);
}

void oracle_check_coarse_enough(const Oracle* oracle, const Simulator* simulator, size_t view_index,
                                const SimulatedView* view) {
    const QuantizationGrid* grid = &oracle->build.header.grid;
    TestCamera wide_camera = view->camera;
    double margin_px = (MAX_VIEWPORT_MARGIN - 1) * MAX(wide_camera.width_px, wide_camera.height_px);
    wide_camera.half_height *= 1 + margin_px / wide_camera.height_px;
    wide_camera.width_px += margin_px;
    wide_camera.height_px += margin_px;
    // Errors and spheres are monotonic, so a group passes this test if any of its descendants does.
    for (uint32_t i = 1; i < oracle->build.groups.count; i++) {
        const StoredGroup* group = &oracle->build.groups.items[i];
        if (!simulator_is_group_open(simulator, view_index, group->id))
            continue;
        const GroupBounds* bounds = &group->record.bounds;
        Point center_steps = {bounds->center[0], bounds->center[1], bounds->center[2]};
        Point center = point_add_scaled(convert_to_point(grid->offset), center_steps, grid->step);
        double scale = camera_get_sphere_scale(&wide_camera, center, bounds->radius * grid->step);
        CHECK_GT(group->record.error * grid->step * scale * MAX_ERROR_MARGIN, view->pixel_error);
    }
}

uint64_t oracle_hash_cut(const Oracle* oracle, const Simulator* simulator, size_t view_index) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < oracle->build.groups.count; i++)
        if (simulator_is_group_open(simulator, view_index, oracle->build.groups.items[i].id))
            hash += hash_mix(i + 1);
    return hash;
}
