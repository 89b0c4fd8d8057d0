#include "runtime/cut/raycast.h"

static Hit interpolate_hit(const DecodedPage* page, const QuantizationGrid* grid, const uint16_t* indices,
                           const TriangleHit* triangle) {
    Hit hit = {};
    memcpy(hit.face_normal, triangle->face_normal, sizeof hit.face_normal);
    for (uint32_t corner = 0; corner < 3; corner++) {
        FloatVertex vertex = decoded_page_get_vertex(page, grid, indices[triangle->triangle_index * 3 + corner]);
        double weight = triangle->barycentrics[corner];
        for (int axis = 0; axis < 3; axis++) {
            hit.point[axis] += weight * vertex.position[axis];
            hit.normal[axis] += weight * vertex.normal[axis];
        }
        for (int axis = 0; axis < 2; axis++)
            hit.uv[axis] += weight * vertex.uv[axis];
    }
    return hit;
}

static void raycast_cluster(const DecodedPage* page, const QuantizationGrid* grid, const uint16_t* indices,
                            PageCluster cluster, const Ray* ray, Hits* hits) {
    const float* positions = decoded_page_get_positions(page);
    TriangleHit triangle;
    uint32_t next_triangle = 0;
    while (ray_find_triangle(ray, positions, indices, next_triangle, cluster.triangle_count, &triangle)) {
        Hit hit = interpolate_hit(page, grid, indices, &triangle);
        hit.material_index = cluster.material_index;
        ARRAY_PUSH(*hits, hit);
        next_triangle = triangle.triangle_index + 1;
    }
}

// Tests the page's clusters that are in `cut`, or its source clusters if `cut` is null.
static void raycast_page(const Graph* graph, const Node* node, const Cut* cut, const Ray* ray, Hits* hits) {
    const DecodedPage* page = node->page;
    const PageCluster* clusters = decoded_page_get_clusters(page);
    const uint16_t* indices = decoded_page_get_indices(page, 0);
    for (uint32_t i = 0; i < page->cluster_count; i++) {
        PageCluster cluster = clusters[i];
        bool is_included =
            cut ? !cut_is_open(cut, graph_find_producer(graph, node, cluster)) : cluster.child_index == NO_CHILD;
        if (is_included) {
            Box box = cluster_quad_get_box(&page->quads[i / 4], i % 4);
            if (ray_intersects_box(ray, &box) && !graph_is_clipped(graph, box))
                raycast_cluster(page, &graph->header.grid, indices, cluster, ray, hits);
        }
        indices += (size_t)cluster.triangle_count * 3;
    }
}

void raycast_source_clusters(const Graph* graph, const Node* node, const Ray* ray, Hits* hits) {
    raycast_page(graph, node, nullptr, ray, hits);
}

void raycast_cut(const Graph* graph, const Cut* cut, const Ray* ray, Hits* hits) {
    for (size_t i = 0; i < cut->open_nodes.count; i++) {
        const Node* node = &graph->nodes.items[cut->open_nodes.items[i]];
        if (ray_intersects_box(ray, &node->box))
            raycast_page(graph, node, cut, ray, hits);
    }
}

void raycast_resident_pages(Graph* graph, const Ray* ray, Hits* hits) {
    Selection selection = {};
    Cut cut = {};
    // An allowed error of zero selects every group that has any error.
    selection_build(&selection, graph,
                    &(SelectionDef){.frustum = &FRUSTUM_UNBOUNDED, .pixel_error = 0, .threshold = 1});
    cut_build(&cut, graph, &selection, CUT_USE_ALL_RESIDENT_PAGES);
    raycast_cut(graph, &cut, ray, hits);
    cut_destroy(&cut, graph);
    selection_destroy(&selection);
}
