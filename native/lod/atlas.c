#include "lod/atlas.h"

#include "base/sort.h"
#include "mesh/adjacency.h"

// Each triangle is tested for overlap against all others in its chart, so the cost is quadratic in this limit.
constexpr uint32_t MAX_CHART_TRIANGLES = 256;
// The limit on the angle between a triangle and its chart's plane. Projection then stretches no texel more than
// twofold.
constexpr float MIN_CHART_COSINE = 0.5f;
// The rotations that are tried for a chart, in each 90°.
constexpr int ROTATIONS_PER_QUADRANT = 12;
// The factor on the area of a rectangle that is higher than wide. Wide rectangles pack better on shelves.
constexpr float TALL_RECTANGLE_PENALTY = 2;
constexpr int GUTTER_TEXELS = 3;
// Rectangles are aligned to this many texels, so that the first mip levels do not mix charts.
constexpr int ALIGNMENT_TEXELS = 4;

typedef struct ChartBuilder {
    Atlas* atlas;
    const LodMesh* mesh;
    const uint32_t* level_indices;
    Adjacency adjacency;
    bool* is_assigned; // For each triangle.

    // The chart that is growing. A dot product with `x_axis` or `y_axis` is in texels.
    size_t first_corner;
    Vec3 origin, normal, x_axis, y_axis;
} ChartBuilder;

// Returns whether all of `other` lies outside one edge of `triangle`.
static bool has_separating_edge(const TexelPoint triangle[3], const TexelPoint other[3]) {
    for (int k = 0; k < 3; k++) {
        TexelPoint start = triangle[k];
        TexelPoint end = triangle[(k + 1) % 3];
        if (texel_get_doubled_area(start, end, other[0]) <= 0 && texel_get_doubled_area(start, end, other[1]) <= 0 &&
            texel_get_doubled_area(start, end, other[2]) <= 0)
            return true;
    }
    return false;
}

// Adds `triangle` unless it is too steep or its projection overlaps the chart. The first triangle is always added.
static bool try_add_triangle(ChartBuilder* builder, uint32_t triangle) {
    Atlas* atlas = builder->atlas;
    const uint32_t* corners = builder->level_indices + 3 * (size_t)triangle;
    Vec3 normal = lod_mesh_get_triangle_normal(builder->mesh, corners);
    bool is_first = atlas->indices.count == builder->first_corner;
    if (!is_first && vec3_dot(normal, builder->normal) < MIN_CHART_COSINE * vec3_length(normal))
        return false;
    TexelPoint* projected = atlas->chart_coords + atlas->indices.count;
    for (int k = 0; k < 3; k++) {
        Vec3 offset = vec3_sub(builder->mesh->positions[corners[k]], builder->origin);
        projected[k] = (TexelPoint){vec3_dot(offset, builder->x_axis), vec3_dot(offset, builder->y_axis)};
    }
    for (const TexelPoint* other = atlas->chart_coords + builder->first_corner; other < projected; other += 3)
        if (!has_separating_edge(projected, other) && !has_separating_edge(other, projected))
            return false;
    for (int k = 0; k < 3; k++)
        ARRAY_PUSH(atlas->indices, corners[k]);
    builder->is_assigned[triangle] = true;
    return true;
}

// Grows a chart breadth-first in the plane of the triangle `seed`.
static Chart grow_chart(ChartBuilder* builder, uint32_t seed, float texel_size) {
    const uint32_t* corners = builder->level_indices + 3 * (size_t)seed;
    const Vec3* positions = builder->mesh->positions;
    builder->first_corner = builder->atlas->indices.count;
    builder->origin = positions[corners[0]];
    builder->normal = vec3_normalize(lod_mesh_get_triangle_normal(builder->mesh, corners));
    builder->x_axis = vec3_scale(vec3_normalize(vec3_sub(positions[corners[1]], builder->origin)), 1 / texel_size);
    builder->y_axis = vec3_cross(builder->normal, builder->x_axis);

    try_add_triangle(builder, seed);
    uint32_t triangles[MAX_CHART_TRIANGLES] = {seed};
    size_t triangle_count = 1;
    for (size_t edge = 0; edge < 3 * triangle_count && triangle_count < MAX_CHART_TRIANGLES; edge++) {
        uint32_t neighbor = builder->adjacency.neighbors.items[3 * (size_t)triangles[edge / 3] + edge % 3];
        if (neighbor != NO_INDEX && !builder->is_assigned[neighbor] && try_add_triangle(builder, neighbor))
            triangles[triangle_count++] = neighbor;
    }
    return (Chart){.first_corner = builder->first_corner, .end_corner = builder->atlas->indices.count};
}

// `rotation` holds the cosine and sine of the angle.
static TexelPoint rotate_point(TexelPoint point, TexelPoint rotation) {
    return (TexelPoint){point.x * rotation.x + point.y * rotation.y, point.y * rotation.x - point.x * rotation.y};
}

// Adds the gutters to `extent`, and rounds it up to the alignment.
static int get_padded_size(float extent) {
    int size = (int)MIN(extent, (float)ATLAS_MAX_SIZE) + 2 * GUTTER_TEXELS;
    return (size + ALIGNMENT_TEXELS) / ALIGNMENT_TEXELS * ALIGNMENT_TEXELS;
}

// Rotates `chart` to minimize its bounding rectangle, and makes its coordinates relative to that rectangle.
static void fit_chart_rectangle(Chart* chart, TexelPoint* coords) {
    TexelPoint best_rotation = {1, 0};
    Aabb best_box = aabb_create_empty();
    float min_cost = INFINITY;
    for (int i = 0; i < 2 * ROTATIONS_PER_QUADRANT; i++) {
        // t = tan(angle / 2) goes from -1 to 1. The cosine is (1 - t^2) / (1 + t^2), and the sine is 2t / (1 + t^2).
        float t = (float)i / ROTATIONS_PER_QUADRANT - 1;
        TexelPoint rotation = {(1 - t * t) / (1 + t * t), 2 * t / (1 + t * t)};
        Aabb box = aabb_create_empty();
        for (size_t corner = chart->first_corner; corner < chart->end_corner; corner++) {
            TexelPoint rotated = rotate_point(coords[corner], rotation);
            aabb_add_point(&box, (Vec3){rotated.x, rotated.y, 0});
        }
        Vec3 size = vec3_sub(box.max, box.min);
        float area = (size.x + 2 * GUTTER_TEXELS) * (size.y + 2 * GUTTER_TEXELS);
        float cost = size.x < size.y ? area * TALL_RECTANGLE_PENALTY : area;
        if (cost < min_cost) {
            min_cost = cost;
            best_rotation = rotation;
            best_box = box;
        }
    }
    for (size_t corner = chart->first_corner; corner < chart->end_corner; corner++) {
        TexelPoint rotated = rotate_point(coords[corner], best_rotation);
        coords[corner] =
            (TexelPoint){rotated.x - best_box.min.x + GUTTER_TEXELS, rotated.y - best_box.min.y + GUTTER_TEXELS};
    }
    chart->width = get_padded_size(best_box.max.x - best_box.min.x);
    chart->height = get_padded_size(best_box.max.y - best_box.min.y);
}

// Shelf packing in order of decreasing height. Returns whether the atlas is within ATLAS_MAX_SIZE.
static bool pack_charts(Atlas* atlas) {
    SortEntry* order = ALLOCATE(SortEntry, atlas->charts.count);
    double total_area = 0;
    for (uint32_t i = 0; i < atlas->charts.count; i++) {
        const Chart* chart = &atlas->charts.items[i];
        order[i] = (SortEntry){~sort_key_from_double(chart->height), i};
        total_area += (double)chart->width * chart->height;
        atlas->width = MAX(atlas->width, chart->width);
    }
    sort_entries(order, atlas->charts.count);
    atlas->width = MAX(atlas->width, get_padded_size((float)sqrt(total_area)));
    int left = 0;
    int top = 0;
    for (size_t i = 0; i < atlas->charts.count && atlas->height <= ATLAS_MAX_SIZE; i++) {
        Chart* chart = &atlas->charts.items[order[i].value];
        if (left + chart->width > atlas->width) {
            left = 0;
            top = atlas->height;
        }
        chart->left = left;
        chart->top = top;
        left += chart->width;
        atlas->height = MAX(atlas->height, top + chart->height);
    }
    free(order);
    return MAX(atlas->width, atlas->height) <= ATLAS_MAX_SIZE;
}

bool atlas_create(Atlas* atlas, const LodMesh* mesh, const IndexArray* level, float texel_size) {
    size_t triangle_count = level->count / 3;
    *atlas = (Atlas){.chart_coords = ALLOCATE(TexelPoint, level->count)};
    ChartBuilder builder = {
        .atlas = atlas,
        .mesh = mesh,
        .level_indices = level->items,
        .is_assigned = ALLOCATE_ZEROED(bool, triangle_count),
    };
    const Patch patch = {
        .vertex_count = (uint32_t)mesh->vertex_count, .position_remap = mesh->position_remap, .indices = *level};
    adjacency_build(&builder.adjacency, &patch, ADJACENCY_BY_POSITION);

    // The largest unassigned triangle starts each chart.
    SortEntry* seeds = ALLOCATE(SortEntry, triangle_count);
    for (uint32_t t = 0; t < triangle_count; t++) {
        float doubled_area = vec3_length(lod_mesh_get_triangle_normal(mesh, level->items + 3 * (size_t)t));
        seeds[t] = (SortEntry){~sort_key_from_double(doubled_area), t};
    }
    sort_entries(seeds, triangle_count);
    for (size_t i = 0; i < triangle_count; i++) {
        if (builder.is_assigned[seeds[i].value])
            continue;
        Chart chart = grow_chart(&builder, seeds[i].value, texel_size);
        fit_chart_rectangle(&chart, atlas->chart_coords);
        ARRAY_PUSH(atlas->charts, chart);
    }
    free(seeds);
    free(builder.is_assigned);
    adjacency_destroy(&builder.adjacency);
    return pack_charts(atlas);
}

LodMesh atlas_create_vertices(const Atlas* atlas, const LodMesh* mesh, uint16_t material, IndexArray* indices) {
    size_t corner_count = atlas->indices.count;
    LodMesh result = {
        .attribute_flags = mesh->attribute_flags,
        .vertex_count = corner_count,
        .positions = ALLOCATE(Vec3, corner_count),
        .attributes = ALLOCATE(VertexAttributes, corner_count),
        .materials = ALLOCATE(uint16_t, corner_count),
    };
    for (size_t i = 0; i < atlas->charts.count; i++) {
        const Chart* chart = &atlas->charts.items[i];
        for (size_t corner = chart->first_corner; corner < chart->end_corner; corner++) {
            uint32_t vertex = atlas->indices.items[corner];
            result.positions[corner] = mesh->positions[vertex];
            result.attributes[corner] = mesh->attributes[vertex];
            result.attributes[corner].uv[0] =
                ((float)chart->left + atlas->chart_coords[corner].x) / (float)atlas->width;
            result.attributes[corner].uv[1] =
                ((float)chart->top + atlas->chart_coords[corner].y) / (float)atlas->height;
            result.materials[corner] = material;
        }
    }
    // There is one vertex for each corner, so the remap table is the index buffer.
    *indices = (IndexArray){lod_mesh_weld_vertices(&result), corner_count, corner_count};
    return result;
}

void atlas_destroy(Atlas* atlas) {
    free(atlas->indices.items);
    free(atlas->chart_coords);
    free(atlas->charts.items);
    *atlas = (Atlas){};
}
