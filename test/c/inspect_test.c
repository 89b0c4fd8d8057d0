#include "encoder/group_page.h"
#include "inspect/inspect.h"
#include "storage/writer.h"
#include "support/check.h"
#include "support/legacy.h"
#include "support/shapes.h"

#include <string.h>

// A loaded hierarchy that a test corrupts. `page` is the decoded page of `group`, which is on level 1.
typedef struct Fixture {
    Hierarchy hierarchy;
    Group *group, *child;
    Page page;
} Fixture;

static BuildResult ball, terrain;

static BuildResult build_shape(ShapeDef shape) {
    Mesh mesh = shape_create(shape);
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = 32;
    def.group_cluster_count = 4;
    BuildResult result = mesh_build(&mesh, &def);
    mesh_destroy(&mesh);
    return result;
}

static InspectionResult expect_valid(BuildResult result, InspectDef def) {
    InspectionResult inspection;
    Error error;
    CHECK_THAT(inspect_build(&result.files->store, result.report.head_hash, &def, &inspection, &error), "%s",
               error.message);
    return inspection;
}

// Checks that inspection fails with `expected_message`, both in one cell on one thread and in many cells on several.
static void expect_error(BuildResult result, const char* expected_message) {
    const InspectDef defs[] = {{.thread_count = 1, .cell_vertex_count = UINT32_MAX},
                               {.thread_count = 3, .cell_vertex_count = 1500}};
    for (int i = 0; i < 2; i++) {
        InspectionResult inspection;
        Error error;
        CHECK_THAT(!inspect_build(&result.files->store, result.report.head_hash, &defs[i], &inspection, &error),
                   "expected \"%s\"", expected_message);
        CHECK_CONTAINS(error.message, expected_message);
    }
}

static BuildResult create_modified_build(BuildResult result, void (*modify)(Fixture*)) {
    Fixture fixture = {.hierarchy = load_hierarchy(result)};
    Error error;
    Group* groups = fixture.hierarchy.groups.items;
    fixture.group = &groups[result.report.levels[0].page_count + result.report.levels[1].page_count / 2];
    fixture.child = &groups[fixture.group->child_indices[0]];

    PageDecoder* decoder = page_decoder_create();
    PageEncoder* encoder = page_encoder_create();
    fixture.page = group_decode_page(fixture.group, decoder, result.report.attributes);
    modify(&fixture);
    group_encode_page(fixture.group, encoder, &fixture.page, result.report.attributes);
    page_decoder_destroy(decoder);
    page_encoder_destroy(encoder);

    BuildResult modified = {.files = memory_store_create()};
    CHECK_THAT(hierarchy_write(&fixture.hierarchy, &modified.files->store, 1, &modified.report, &error), "%s",
               error.message);
    hierarchy_destroy(&fixture.hierarchy);
    return modified;
}

static void expect_error_after(BuildResult result, void (*modify)(Fixture*), const char* expected_message) {
    BuildResult modified = create_modified_build(result, modify);
    expect_error(modified, expected_message);
    memory_store_destroy(modified.files);
}

static void test_valid_builds_pass_with_the_builders_totals_for_any_cell_size() {
    for (uint64_t seed = 0; seed < 10; seed++) {
        ShapeDef shape = shape_get_random_def(seed, 8000);
        BuildResult result = build_shape(shape);
        InspectionResult single_cell = expect_valid(result, inspect_get_default_def());
        CHECK_EQ(single_cell.report.total_bytes, result.report.total_bytes);
        CHECK_EQ(single_cell.report.level_count, result.report.level_count);
        CHECK_BYTES_EQ(single_cell.report.levels, result.report.levels, sizeof result.report.levels);
        CHECK_EQ((single_cell.open_edge_count == 0), shape_is_closed(shape.shape));
        InspectionResult many_cells =
            expect_valid(result, (InspectDef){.thread_count = 3, .counts_defects = true, .cell_vertex_count = 1000});
        CHECK_EQ(many_cells.open_edge_count, single_cell.open_edge_count);
        CHECK_BYTES_EQ(many_cells.defects, single_cell.defects, sizeof single_cell.defects);
        memory_store_destroy(result.files);
    }
}

static void change_nothing([[maybe_unused]] Fixture* fixture) {
}

static void test_unmodified_rewritten_build_passes() {
    BuildResult modified = create_modified_build(ball, change_nothing);
    expect_valid(modified, inspect_get_default_def());
    memory_store_destroy(modified.files);
}

static void test_flipped_bits_and_missing_files_are_errors() {
    for (size_t i = 0; i < ball.files->files.count; i++) {
        MemoryFile* file = &ball.files->files.items[i];
        for (size_t offset = 0; offset < file->length; offset += file->length / 3 + 1) {
            file->bytes[offset] ^= 4;
            expect_error(ball, "is corrupt");
            file->bytes[offset] ^= 4;
        }
        file->hash++;
        expect_error(ball, "is missing");
        file->hash--;
    }
}

static void raise_error(Fixture* fixture) {
    fixture->child->record.error = 2 * fixture->group->record.error + 1;
}

static void raise_distance(Fixture* fixture) {
    fixture->child->record.distance = 2 * fixture->group->record.distance + 1;
}

static void enlarge_sphere(Fixture* fixture) {
    fixture->child->record.bounds.radius += 2 * fixture->group->record.bounds.radius;
}

static void shrink_sphere(Fixture* fixture) {
    fixture->child->record.bounds.radius = 0;
}

static void collapse_box(Fixture* fixture) {
    GroupBounds* bounds = &fixture->child->record.bounds;
    memcpy(bounds->max, bounds->min, sizeof bounds->max);
}

static void duplicate_child(Fixture* fixture) {
    fixture->group->child_indices[1] = fixture->group->child_indices[0];
}

static void corrupt_checksum(Fixture* fixture) {
    fixture->child->page_bytes[0]++;
}

static void increment_triangle_count(Fixture* fixture) {
    fixture->child->record.triangle_count++;
}

static void test_unnested_or_inconsistent_records_are_errors() {
    expect_error_after(ball, raise_error, "smaller error");
    expect_error_after(ball, raise_distance, "smaller distance");
    expect_error_after(ball, enlarge_sphere, "sphere that does not contain");
    expect_error_after(ball, shrink_sphere, "outside its sphere");
    expect_error_after(ball, collapse_box, "outside its box");
    expect_error_after(ball, duplicate_child, "lists a child twice");
    expect_error_after(ball, corrupt_checksum, "wrong checksum");
    expect_error_after(ball, increment_triangle_count, "does not decode");
}

static void invalidate_child_index(Fixture* fixture) {
    fixture->page.clusters[0].child_index = fixture->group->record.child_count;
}

static void move_vertices(Fixture* fixture) {
    for (Vertex* vertex = fixture->page.vertices; vertex < fixture->page.vertices + fixture->page.vertex_count;
         vertex++) {
        vertex->position[0] += vertex->position[0] < fixture->group->record.bounds.center[0] ? 1 : -1;
        vertex->shifts.position = 0;
    }
}

static void flip_triangle(Fixture* fixture) {
    uint16_t* corners = fixture->page.indices;
    uint16_t first = corners[0];
    corners[0] = corners[1];
    corners[1] = first;
}

static void mirror_normals(Fixture* fixture) {
    for (uint32_t v = 0; v < fixture->page.vertex_count; v++)
        fixture->page.vertices[v].normal[0] = (int16_t)-fixture->page.vertices[v].normal[0];
}

static void test_mismatched_page_borders_are_errors() {
    expect_error_after(ball, invalidate_child_index, "none of its children produced");
    expect_error_after(ball, move_vertices, "leaves a crack");
    expect_error_after(terrain, move_vertices, "leaves a crack");
    expect_error_after(ball, flip_triangle, "leaves a");
    expect_error_after(ball, mirror_normals, "leaves a seam");
}

static void test_cracks_among_duplicate_and_opposite_faces_are_errors() {
    Mesh mesh = shape_create((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 3000, .has_normals = true});
    for (size_t triangle = 0, count = mesh_get_triangle_count(&mesh); triangle < count; triangle += 75) {
        const uint32_t* corners = mesh.indices.items + 3 * triangle;
        mesh_add_triangle(&mesh, corners[triangle % 2], corners[1 - triangle % 2], corners[2]);
    }
    BuildDef def = build_get_default_def();
    def.max_cluster_triangles = 32;
    def.group_cluster_count = 4;
    BuildResult result = mesh_build(&mesh, &def);
    expect_valid(result, inspect_get_default_def());
    expect_error_after(result, move_vertices, "leaves a crack");
    memory_store_destroy(result.files);
    mesh_destroy(&mesh);
}

static void change_colors(Fixture* fixture) {
    for (Vertex* vertex = fixture->page.vertices; vertex < fixture->page.vertices + fixture->page.vertex_count;
         vertex++) {
        vertex->color[1] ^= 16;
        vertex->shifts.color = 0;
    }
}

static void mark_baked(Fixture* fixture) {
    for (size_t i = 0; i < fixture->hierarchy.groups.count; i++)
        fixture->hierarchy.groups.items[i].record.is_baked = true;
}

static void test_baked_group_may_change_shared_colors_but_not_normals() {
    BuildResult unbaked =
        build_shape((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 6000, .has_normals = true, .has_colors = true});
    expect_error_after(unbaked, change_colors, "leaves a seam");
    BuildResult baked = create_modified_build(unbaked, mark_baked);
    BuildResult recolored = create_modified_build(baked, change_colors);
    expect_valid(recolored, inspect_get_default_def());
    expect_error_after(baked, mirror_normals, "leaves a seam");
    memory_store_destroy(unbaked.files);
    memory_store_destroy(baked.files);
    memory_store_destroy(recolored.files);
}

static InspectionResult inspect_two_triangles(double tip_x, double tip_y, float tip_normal_z, bool counts_defects) {
    Mesh mesh = {};
    const double corners[4][2] = {{0, 0}, {4, 0}, {0, 4}, {tip_x, tip_y}};
    for (int i = 0; i < 4; i++) {
        uint32_t added = mesh_add_vertex(&mesh, corners[i][0], corners[i][1], 0);
        mesh.vertices.items[added].normal[2] = i == 3 ? tip_normal_z : 1;
    }
    mesh_add_triangle(&mesh, 0, 1, 2);
    mesh_add_triangle(&mesh, 2, 1, 3);
    BuildDef def = build_get_default_def();
    def.precision = 1.0 / 64;
    BuildResult result = mesh_build(&mesh, &def);
    InspectionResult inspection =
        expect_valid(result, (InspectDef){.counts_defects = counts_defects, .cell_vertex_count = 100});
    memory_store_destroy(result.files);
    mesh_destroy(&mesh);
    return inspection;
}

static void check_defects(InspectionResult inspection, TriangleDefects expected) {
    CHECK_EQ(inspection.defects[0].degenerate_count, expected.degenerate_count);
    CHECK_EQ(inspection.defects[0].inverted_count, expected.inverted_count);
    CHECK_EQ(inspection.defects[0].folded_count, expected.folded_count);
}

static void test_each_kind_of_triangle_defect_is_counted() {
    CHECK_EQ(inspect_two_triangles(4, 4, 1, true).open_edge_count, 4);
    check_defects(inspect_two_triangles(4, 4, 1, true), (TriangleDefects){});
    check_defects(inspect_two_triangles(4, 4, -1, true), (TriangleDefects){.inverted_count = 1});
    check_defects(inspect_two_triangles(1, 1, 1, true), (TriangleDefects){.inverted_count = 1, .folded_count = 2});
    check_defects(inspect_two_triangles(1, 1, 1, false), (TriangleDefects){});
}

int main() {
    ball = build_shape((ShapeDef){.shape = SHAPE_SPHERE, .triangle_count = 12000, .has_normals = true});
    terrain = build_shape((ShapeDef){.shape = SHAPE_TERRAIN, .triangle_count = 6000, .has_uvs = true});
    RUN(test_valid_builds_pass_with_the_builders_totals_for_any_cell_size);
    RUN(test_unmodified_rewritten_build_passes);
    RUN(test_flipped_bits_and_missing_files_are_errors);
    RUN(test_unnested_or_inconsistent_records_are_errors);
    RUN(test_mismatched_page_borders_are_errors);
    RUN(test_cracks_among_duplicate_and_opposite_faces_are_errors);
    RUN(test_baked_group_may_change_shared_colors_but_not_normals);
    RUN(test_each_kind_of_triangle_defect_is_counted);
    memory_store_destroy(ball.files);
    memory_store_destroy(terrain.files);
}
