#include "lod/border.h"

#include "base/union_find.h"
#include "lod/footprint.h"

// A loop belongs to the border if at most this fraction of its length is a crack.
constexpr float MAX_CRACK_FRACTION = 0.25f;
// In mesh extents: the largest distance of a cut from the face of the bounding box.
constexpr float CUT_TOLERANCE_EXTENTS = 1e-5f;
// In edge lengths: how far beyond an open edge to test for more surface. It is short, so that a notch is not a crack.
constexpr float CRACK_PROBE_DISTANCE_EDGES = 0.25f;

// The fields are position ids. `opposite` is the third corner of the edge's triangle.
typedef struct OpenEdge {
    uint32_t start, end, opposite;
} OpenEdge;

typedef struct EdgeLoop {
    bool touches_perimeter;
    float length, crack_length;
} EdgeLoop;

// Tests the start of `edge`. A face of the box cuts the surface there if the start lies in it and the opposite corner
// does not.
static bool is_on_perimeter(const LodMesh* mesh, const Footprint* footprint, const OpenEdge* edge) {
    int axis = footprint->axis;
    const float box_faces[] = {get_coordinate(mesh->box.min, axis), get_coordinate(mesh->box.max, axis)};
    float tolerance = CUT_TOLERANCE_EXTENTS * lod_mesh_get_extent(mesh);
    for (int i = 0; i < 2; i++) {
        float start_distance = fabsf(get_coordinate(mesh->positions[edge->start], axis) - box_faces[i]);
        float opposite_distance = fabsf(get_coordinate(mesh->positions[edge->opposite], axis) - box_faces[i]);
        if (start_distance <= tolerance && opposite_distance > tolerance)
            return true;
    }
    return footprint_is_on_outline(footprint, mesh->positions[edge->start]);
}

// An edge is a crack if there is surface near a point just beyond its midpoint, in the plane of its triangle.
static void add_edge_to_loop(const LodMesh* mesh, const OpenEdge* edge, EdgeLoop* loop) {
    Vec3 start = mesh->positions[edge->start];
    Vec3 direction = vec3_sub(mesh->positions[edge->end], start);
    Vec3 normal = vec3_normalize(vec3_cross(direction, vec3_sub(mesh->positions[edge->opposite], start)));
    Vec3 midpoint = vec3_add_scaled(start, direction, 0.5f);
    Vec3 probe = vec3_add_scaled(midpoint, vec3_cross(direction, normal), CRACK_PROBE_DISTANCE_EDGES);
    float length = vec3_length(direction);
    loop->length += length;
    if (triangle_bvh_find_nearest(&mesh->bvh, probe, 0).distance < CRACK_PROBE_DISTANCE_EDGES * length / 2)
        loop->crack_length += length;
}

static void mark_border(const LodMesh* mesh, const OpenEdge* edges, size_t edge_count, bool* is_on_border) {
    const OpenEdge* edges_end = edges + edge_count;
    uint32_t* parents = ALLOCATE(uint32_t, mesh->vertex_count);
    union_find_reset(parents, mesh->vertex_count);
    for (const OpenEdge* edge = edges; edge < edges_end; edge++)
        union_find_merge(parents, edge->start, edge->end);

    EdgeLoop* loops = ALLOCATE_ZEROED(EdgeLoop, mesh->vertex_count); // Indexed by union-find root.
    Footprint footprint = footprint_create(mesh);
    for (const OpenEdge* edge = edges; edge < edges_end; edge++) {
        is_on_border[edge->start] |= is_on_perimeter(mesh, &footprint, edge);
        loops[union_find_get_root(parents, edge->start)].touches_perimeter |= is_on_border[edge->start];
    }
    footprint_destroy(&footprint);
    for (const OpenEdge* edge = edges; edge < edges_end; edge++) {
        EdgeLoop* loop = &loops[union_find_get_root(parents, edge->start)];
        if (loop->touches_perimeter)
            add_edge_to_loop(mesh, edge, loop);
    }
    for (const OpenEdge* edge = edges; edge < edges_end; edge++) {
        const EdgeLoop* loop = &loops[union_find_get_root(parents, edge->start)];
        is_on_border[edge->start] |= loop->touches_perimeter && loop->crack_length <= MAX_CRACK_FRACTION * loop->length;
    }
    free(loops);
    free(parents);
}

bool* border_find_positions(const LodMesh* mesh, const uint32_t* neighbors) {
    const uint32_t* position_ids = mesh->position_remap;
    ARRAY(OpenEdge) edges = {};
    for (size_t edge = 0; edge < 3 * mesh->triangle_count; edge++) {
        const uint32_t* corners = mesh->indices + edge / 3 * 3;
        if (neighbors[edge] == NO_INDEX)
            ARRAY_PUSH(edges, (OpenEdge){position_ids[corners[edge % 3]], position_ids[corners[(edge + 1) % 3]],
                                         position_ids[corners[(edge + 2) % 3]]});
    }
    bool* is_on_border = ALLOCATE_ZEROED(bool, mesh->vertex_count);
    if (edges.count > 0)
        mark_border(mesh, edges.items, edges.count, is_on_border);
    free(edges.items);
    return is_on_border;
}
