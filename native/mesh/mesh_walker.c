#include "mesh/mesh_walker.h"

void mesh_walker_prepare(MeshWalker* walker, const Patch* patch) {
    walker->patch = patch;
    ARRAY_RESIZE(walker->frames, patch_get_triangle_count(patch));
    float area = 0;
    for (size_t t = 0; t < walker->frames.count; t++)
        area += triangle_frame_compute(&walker->frames.items[t], patch, t);
    walker->area = area;
}

// Returns the closest point on the edges of the visited triangles. Only a walk that ends outside its triangle, on a
// ridge or at a boundary, requires this.
static ClosestPoint find_closest_point_on_path(const Patch* patch, const Walk* walk) {
    // A key holds the bits of a squared distance above a triangle index. Nonnegative floats sort like their bits.
    uint64_t min_key = UINT64_MAX;
    for (uint32_t step = 0; step < walk->step_count; step++) {
        float distance_squared = project_onto_edges(patch, walk->path[step], walk->point).min_distance_squared;
        uint32_t bits;
        memcpy(&bits, &distance_squared, sizeof bits);
        min_key = MIN(min_key, (uint64_t)bits << 32 | walk->path[step]);
    }
    return find_closest_edge_point(patch, (uint32_t)min_key, walk->point);
}

// Returns the edge opposite the corner with the smallest barycentric coordinate, without branching.
static inline size_t get_exit_edge(const ClosestPoint* projection) {
    float a = projection->weights[0];
    float b = projection->weights[1];
    float c = projection->weights[2];
    return (size_t)((c > a) | (c > b)) << (a > b);
}

// All walks advance in lockstep, and the list of active walks is compacted without branches, so that the end of a walk
// causes no branch misprediction.
void mesh_walker_run_walks(MeshWalker* walker, const Adjacency* adjacency, Walk* walks, uint32_t walk_count,
                           ClosestPoint* results) {
    ARRAY_RESIZE(walker->active_walks, walk_count);
    ARRAY_RESIZE(walker->blocked_walks, walk_count);
    uint32_t* active_walks = walker->active_walks.items;
    uint32_t* blocked_walks = walker->blocked_walks.items;
    const uint32_t* neighbors = adjacency->neighbors.items;
    const TriangleFrame* frames = walker->frames.items;
    for (uint32_t i = 0; i < walk_count; i++)
        active_walks[i] = i;

    uint32_t active_count = walk_count;
    uint32_t blocked_count = 0;
    for (uint32_t step = 0; active_count > 0; step++) {
        uint32_t remaining_count = 0;
        for (uint32_t i = 0; i < active_count; i++) {
            uint32_t walk_index = active_walks[i];
            Walk* walk = &walks[walk_index];
            uint32_t triangle = walk->path[step];
            uint32_t previous = walk->path[step - (step > 0)];
            ClosestPoint projection = triangle_frame_project(&frames[triangle], triangle, walk->point);
            results[walk->result_index] = projection;
            uint32_t next = neighbors[(size_t)triangle * 3 + get_exit_edge(&projection)];
            walk->path[step + 1] = next;
            bool is_outside = !triangle_frame_contains(&frames[triangle], &projection);
            bool is_blocked = (next == NO_INDEX) | (next == previous) | (step + 1 == MAX_WALK_STEPS);
            walk->step_count = step + 1;
            blocked_walks[blocked_count] = walk_index;
            active_walks[remaining_count] = walk_index;
            remaining_count += is_outside & !is_blocked;
            blocked_count += is_outside & is_blocked;
        }
        active_count = remaining_count;
    }
    for (uint32_t i = 0; i < blocked_count; i++) {
        const Walk* walk = &walks[blocked_walks[i]];
        results[walk->result_index] = find_closest_point_on_path(walker->patch, walk);
    }
}

// Copies start triangles between the vertices of each triangle until nothing changes. `pending_triangles` lists the
// triangles whose vertices still have none.
static void propagate_within_seams(MeshWalker* walker, const Patch* fine, uint32_t* start_triangles) {
    uint32_t* pending = walker->pending_triangles.items;
    size_t previous_count;
    do {
        previous_count = walker->pending_triangles.count;
        size_t pending_count = 0;
        for (size_t i = 0; i < previous_count; i++) {
            const uint32_t* corners = fine->indices.items + (size_t)pending[i] * 3;
            uint32_t a = start_triangles[corners[0]];
            uint32_t b = start_triangles[corners[1]];
            uint32_t c = start_triangles[corners[2]];
            uint32_t start = MIN(a, MIN(b, c));
            start_triangles[corners[0]] = a == NO_INDEX ? start : a;
            start_triangles[corners[1]] = b == NO_INDEX ? start : b;
            start_triangles[corners[2]] = c == NO_INDEX ? start : c;
            pending[pending_count] = pending[i];
            pending_count += start == NO_INDEX;
        }
        walker->pending_triangles.count = pending_count;
    } while (walker->pending_triangles.count < previous_count);
}

// Copies start triangles between the wedges of each position. Returns whether any was copied.
static bool propagate_across_seams(const Patch* fine, uint32_t* start_triangles) {
    bool has_changed = false;
    for (uint32_t v = 0; v < fine->vertex_count; v++) {
        uint32_t position_id = fine->position_remap[v];
        if ((start_triangles[v] == NO_INDEX) != (start_triangles[position_id] == NO_INDEX)) {
            uint32_t start = MIN(start_triangles[v], start_triangles[position_id]);
            start_triangles[v] = start;
            start_triangles[position_id] = start;
            has_changed = true;
        }
    }
    return has_changed;
}

void mesh_walker_propagate_starts(MeshWalker* walker, const Patch* fine, uint32_t* start_triangles) {
    ARRAY_RESIZE(walker->pending_triangles, patch_get_triangle_count(fine));
    for (uint32_t t = 0; t < walker->pending_triangles.count; t++)
        walker->pending_triangles.items[t] = t;
    do
        propagate_within_seams(walker, fine, start_triangles);
    while (walker->pending_triangles.count > 0 && propagate_across_seams(fine, start_triangles));
}

void mesh_walker_destroy(MeshWalker* walker) {
    free(walker->pending_triangles.items);
    free(walker->frames.items);
    free(walker->active_walks.items);
    free(walker->blocked_walks.items);
}
