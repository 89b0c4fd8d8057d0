#include "support/shapes.h"

#include "support/random.h"

constexpr int OCTAVE_COUNT = 6;
// A grid with UVs is divided into this many islands along each side.
constexpr uint32_t ISLANDS_PER_SIDE = 3;
constexpr int CUBE_FACE_COUNT = 6;
constexpr int TORUS_GRID_COUNT = 3;
constexpr float TORUS_MINOR_RADIUS = 0.35f;

typedef struct ShapeBuilder {
    ShapeDef def;
    Random random;
    Vec3 wave_vectors[OCTAVE_COUNT];
    Mesh mesh;
    uint32_t resolution; // The number of quads along each side of a grid.
} ShapeBuilder;

// Returns the position of a grid vertex. Where two grids meet, their positions must be bit-identical.
typedef Vec3 SurfaceFunction(const ShapeBuilder* builder, int grid_index, uint32_t column, uint32_t row);

static Vec3 get_random_vector(Random* random, float max_magnitude) {
    float x = random_next_float(random, -max_magnitude, max_magnitude);
    float y = random_next_float(random, -max_magnitude, max_magnitude);
    float z = random_next_float(random, -max_magnitude, max_magnitude);
    return (Vec3){x, y, z};
}

// Returns a sum of sine waves, from -0.2 to 0.2.
static float get_displacement(const ShapeBuilder* builder, Vec3 position) {
    float height = 0;
    for (int i = 0; i < OCTAVE_COUNT; i++)
        height += sinf(vec3_dot(builder->wave_vectors[i], position) + (float)i) * 0.1f / (float)(1 << i);
    return height;
}

static Vec3 evaluate_sphere(const ShapeBuilder* builder, int grid_index, uint32_t column, uint32_t row) {
    float resolution = (float)builder->resolution;
    float sign = grid_index < 3 ? 1 : -1;
    float cube_point[3];
    cube_point[grid_index % 3] = sign * resolution;
    cube_point[(grid_index + 1) % 3] = sign * (2 * (float)column - resolution) + 0.0f; // Adding 0 turns -0 into 0.
    cube_point[(grid_index + 2) % 3] = 2 * (float)row - resolution;
    Vec3 normal = vec3_normalize((Vec3){cube_point[0], cube_point[1], cube_point[2]});
    return vec3_scale(normal, 1 + get_displacement(builder, normal));
}

static Vec3 evaluate_torus(const ShapeBuilder* builder, int grid_index, uint32_t column, uint32_t row) {
    uint32_t resolution = builder->resolution;
    uint32_t major_index = ((uint32_t)grid_index * resolution + column) % (TORUS_GRID_COUNT * resolution);
    float angle_step = 2 * (float)M_PI / (float)resolution;
    float major_angle = angle_step / TORUS_GRID_COUNT * (float)major_index;
    float minor_angle = angle_step * (float)(row % resolution);
    Vec3 center = {cosf(major_angle), sinf(major_angle), 0};
    Vec3 normal = {center.x * cosf(minor_angle), center.y * cosf(minor_angle), sinf(minor_angle)};
    float displacement = get_displacement(builder, vec3_add_scaled(center, normal, TORUS_MINOR_RADIUS));
    return vec3_add_scaled(center, normal, TORUS_MINOR_RADIUS + displacement / 2);
}

static Vec3 evaluate_terrain(const ShapeBuilder* builder, [[maybe_unused]] int grid_index, uint32_t column,
                             uint32_t row) {
    float resolution = (float)builder->resolution;
    Vec3 base = {2 * (float)row / resolution - 1, 0, 2 * (float)column / resolution - 1};
    return (Vec3){base.x, get_displacement(builder, base), base.z};
}

static uint32_t add_vertex(ShapeBuilder* builder, Vec3 position) {
    uint32_t index = mesh_add_vertex(&builder->mesh, position.x, position.y, position.z);
    if (builder->def.has_colors)
        for (int channel = 0; channel < 3; channel++)
            builder->mesh.vertices.items[index].color[channel] =
                (uint8_t)(128 + 120 * sinf(vec3_dot(builder->wave_vectors[channel], position)));
    return index;
}

// Adds the quads between the grid vertices `min` and `max`, as {column, row}, with their own vertices.
static void add_island(ShapeBuilder* builder, SurfaceFunction* evaluate, int grid_index, const uint32_t min[2],
                       const uint32_t max[2]) {
    float u_offset = random_next_float(&builder->random, 0, 0.5f);
    float v_offset = random_next_float(&builder->random, 0, 0.5f);
    uint32_t stride = max[0] - min[0] + 1;
    for (uint32_t row = min[1]; row <= max[1]; row++)
        for (uint32_t column = min[0]; column <= max[0]; column++) {
            uint32_t vertex = add_vertex(builder, evaluate(builder, grid_index, column, row));
            if (builder->def.has_uvs) {
                builder->mesh.vertices.items[vertex].uv[0] = u_offset + (float)column / (float)builder->resolution / 2;
                builder->mesh.vertices.items[vertex].uv[1] = v_offset + (float)row / (float)builder->resolution / 2;
            }
            if (row == min[1] || column == min[0])
                continue;
            mesh_add_triangle(&builder->mesh, vertex - stride - 1, vertex - stride, vertex);
            mesh_add_triangle(&builder->mesh, vertex - stride - 1, vertex, vertex - 1);
        }
}

static void add_grids(ShapeBuilder* builder, SurfaceFunction* evaluate, int grid_count) {
    uint32_t resolution =
        (uint32_t)fmax(round(sqrt(builder->def.triangle_count / (2.0 * grid_count))), ISLANDS_PER_SIDE);
    builder->resolution = resolution;
    uint32_t island_count = builder->def.has_uvs ? ISLANDS_PER_SIDE : 1;
    for (int grid_index = 0; grid_index < grid_count; grid_index++)
        for (uint32_t y = 0; y < island_count; y++)
            for (uint32_t x = 0; x < island_count; x++) {
                const uint32_t min[2] = {resolution * x / island_count, resolution * y / island_count};
                const uint32_t max[2] = {resolution * (x + 1) / island_count, resolution * (y + 1) / island_count};
                add_island(builder, evaluate, grid_index, min, max);
            }
}

static void add_tetrahedra(ShapeBuilder* builder) {
    static const Vec3 CORNERS[4] = {{1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}};
    static const uint32_t FACES[4][3] = {{0, 1, 2}, {0, 3, 1}, {0, 2, 3}, {1, 3, 2}};
    do {
        Vec3 center = get_random_vector(&builder->random, 0.8f);
        float size = random_next_float(&builder->random, 0.004f, 0.02f);
        uint32_t first = (uint32_t)builder->mesh.vertices.count;
        for (int i = 0; i < 4; i++)
            add_vertex(builder, vec3_add_scaled(center, CORNERS[i], size));
        for (int i = 0; i < 4; i++)
            mesh_add_triangle(&builder->mesh, first + FACES[i][0], first + FACES[i][1], first + FACES[i][2]);
    } while (mesh_get_triangle_count(&builder->mesh) < builder->def.triangle_count);
}

// Adds a fin to about one triangle in 30. Its tip is 6% farther from the origin than the midpoint of its edge.
static void add_fins(ShapeBuilder* builder) {
    Mesh* mesh = &builder->mesh;
    uint32_t triangle_count = mesh_get_triangle_count(mesh);
    for (uint32_t t = 0; t < triangle_count; t += 1 + random_next_below(&builder->random, 60)) {
        uint32_t a = mesh->indices.items[3 * t];
        uint32_t b = mesh->indices.items[3 * t + 1];
        Vec3 tip = vec3_scale(vec3_add(mesh_get_position(mesh, a), mesh_get_position(mesh, b)), 0.53f);
        mesh_add_triangle(mesh, a, b, add_vertex(builder, tip));
    }
}

// The normals approximate the shape without its displacement. They depend only on the position, so they have no seams.
static void set_normals(ShapeBuilder* builder) {
    for (uint32_t v = 0; v < builder->mesh.vertices.count; v++) {
        Vec3 position = mesh_get_position(&builder->mesh, v);
        Vec3 normal = position;
        if (builder->def.shape == SHAPE_TORUS)
            normal = vec3_sub(position, vec3_normalize((Vec3){position.x, position.y, 0}));
        else if (builder->def.shape == SHAPE_TERRAIN)
            normal = (Vec3){position.y, 1, -position.y};
        else if (builder->def.shape == SHAPE_TETRAHEDRA)
            normal = vec3_sub(position, mesh_get_position(&builder->mesh, v ^ 1));
        memcpy(builder->mesh.vertices.items[v].normal, &normal, sizeof normal);
    }
}

// Draws the triangles in random order, and replaces each drawn one with the last that remains.
static void convert_to_soup(ShapeBuilder* builder) {
    Mesh indexed = builder->mesh;
    builder->mesh = (Mesh){};
    for (uint32_t remaining_count = mesh_get_triangle_count(&indexed); remaining_count > 0; remaining_count--) {
        uint32_t* corners = indexed.indices.items + 3 * random_next_below(&builder->random, remaining_count);
        for (int k = 0; k < 3; k++) {
            ARRAY_PUSH(builder->mesh.indices, (uint32_t)builder->mesh.vertices.count);
            ARRAY_PUSH(builder->mesh.vertices, indexed.vertices.items[corners[k]]);
            corners[k] = indexed.indices.items[3 * (remaining_count - 1) + k];
        }
    }
    mesh_destroy(&indexed);
}

static void set_materials(ShapeBuilder* builder) {
    Mesh* mesh = &builder->mesh;
    for (size_t i = 0; i < mesh->indices.count; i += 3) {
        float band = (mesh_get_position(mesh, mesh->indices.items[i]).x + 2) / 2 * builder->def.material_count;
        ARRAY_PUSH(mesh->materials, (uint16_t)((uint32_t)band % builder->def.material_count));
    }
}

Mesh shape_create(ShapeDef def) {
    ShapeBuilder builder = {.def = def, .random = {def.seed}};
    for (int i = 0; i < OCTAVE_COUNT; i++)
        builder.wave_vectors[i] =
            vec3_scale(vec3_normalize(get_random_vector(&builder.random, 1)), 3 * powf(1.8f, (float)i));
    if (def.shape == SHAPE_TETRAHEDRA)
        add_tetrahedra(&builder);
    else if (def.shape == SHAPE_TERRAIN)
        add_grids(&builder, evaluate_terrain, 1);
    else if (def.shape == SHAPE_TORUS)
        add_grids(&builder, evaluate_torus, TORUS_GRID_COUNT);
    else
        add_grids(&builder, evaluate_sphere, CUBE_FACE_COUNT);
    if (def.shape == SHAPE_FINS)
        add_fins(&builder);
    if (def.has_normals)
        set_normals(&builder);
    if (def.is_soup)
        convert_to_soup(&builder);
    if (def.material_count > 1)
        set_materials(&builder);
    builder.mesh.attributes = (def.has_uvs ? ATTRIBUTE_UV : 0) | (def.has_colors ? ATTRIBUTE_COLOR : 0);
    return builder.mesh;
}

ShapeDef shape_get_random_def(uint64_t seed, uint32_t max_triangles) {
    Random random = {seed};
    ShapeDef def = {.shape = (Shape)(seed % SHAPE_COUNT), .seed = seed};
    def.triangle_count = max_triangles - random_next_below(&random, max_triangles / 4 * 3);
    def.has_normals = random_next_below(&random, 2);
    def.has_uvs = random_next_below(&random, 2);
    def.has_colors = random_next_below(&random, 3) == 0;
    def.material_count = random_next_below(&random, 3) == 0 ? 3 : 1;
    def.is_soup = random_next_below(&random, 4) == 0;
    return def;
}
