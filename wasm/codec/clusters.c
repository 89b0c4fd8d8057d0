// The traversal ignores cluster boundaries, so a triangle's cluster is predicted from the three triangles around its
// gate. If these are in one cluster, the neighborhood is uniform and the triangle almost always belongs to that
// cluster, so only the run length up to the next exception is coded.
#include "codec/clusters.h"

typedef enum ClusterPrediction {
    FROM_GATE,
    FROM_BEFORE,
    FROM_AFTER,
    FROM_SUCCESSOR,   // The cluster that was most recently entered from the gate's cluster.
    FROM_NEW_CLUSTER, // The triangle starts a new cluster.
    FROM_EARLIER,     // Any other cluster, coded by how recently it was created.
} ClusterPrediction;

typedef struct MembershipCoder {
    RansCoder* coder;
    TraversalTriangle* triangles;
    const TriangleNeighbors* neighbors;
    uint32_t triangle_count, cluster_count;
    SymbolModel runs[2]; // Run lengths of opening and of closing triangles.
    // These code a `ClusterPrediction`. An opening triangle is one that is neither a seed nor a closing triangle.
    SymbolModel exceptions, seeds, closing, opening[3][2];
    SymbolModel ages; // For FROM_EARLIER, the number of clusters that were created after the coded one.
    uint16_t successors[PAGE_MAX_CLUSTERS];
} MembershipCoder;

// A gate corner below 4 belongs to the placeholder triangle 0, which means that the gate is a seed edge.
static inline bool is_uniform_neighborhood(const TraversalTriangle* triangles, TriangleNeighbors neighbors) {
    uint32_t cluster = triangles[neighbors.gate / 4].cluster;
    return !((cluster ^ triangles[neighbors.before / 4].cluster) | (cluster ^ triangles[neighbors.after / 4].cluster) |
             (neighbors.gate < 4));
}

// Codes how many consecutive triangles with a uniform neighborhood, from index `first` on, are in their gate's cluster.
// Closing triangles and other triangles have separate runs. The last run extends to the end of the page.
static uint32_t code_run_length(MembershipCoder* membership, uint32_t first, bool is_closing) {
    const TraversalTriangle* triangles = membership->triangles;
    uint32_t run_length = 0;
    for (uint32_t t = first; is_encoding(membership->coder) && t <= membership->triangle_count; t++) {
        TriangleNeighbors neighbors = membership->neighbors[t];
        uint32_t is_counted =
            ((neighbors.kind == GATE_CLOSING) == is_closing) & is_uniform_neighborhood(triangles, neighbors);
        if ((triangles[t].cluster ^ triangles[neighbors.gate / 4].cluster) & (0 - is_counted))
            break;
        run_length += is_counted;
    }
    return code_integer(membership->coder, &membership->runs[is_closing], run_length);
}

static SymbolModel* select_model(MembershipCoder* membership, TriangleNeighbors neighbors, bool before_differs,
                                 bool after_differs) {
    if (neighbors.gate < 4)
        return &membership->seeds;
    if (!before_differs && !after_differs)
        return &membership->exceptions;
    if (neighbors.kind == GATE_CLOSING)
        return &membership->closing;
    uint32_t side = before_differs ? neighbors.kind / SIDE_COUNT : neighbors.kind % SIDE_COUNT;
    return &membership->opening[before_differs + 2 * after_differs - 1][side == SIDE_TWO];
}

static uint32_t code_triangle_cluster(MembershipCoder* membership, uint32_t triangle) {
    const TraversalTriangle* triangles = membership->triangles;
    TriangleNeighbors neighbors = membership->neighbors[triangle];
    if (neighbors.gate < 4)
        neighbors = (TriangleNeighbors){neighbors.gate, 4 * triangle - 4, 4 * triangle - 4, GATE_SEED};
    uint32_t gate_cluster = triangles[(neighbors.gate < 4 ? neighbors.before : neighbors.gate) / 4].cluster;
    uint32_t cluster_count = membership->cluster_count;
    uint32_t cluster = triangles[triangle].cluster;
    const uint32_t candidates[FROM_EARLIER] = {gate_cluster, triangles[neighbors.before / 4].cluster,
                                               triangles[neighbors.after / 4].cluster,
                                               membership->successors[gate_cluster], cluster_count};
    uint32_t prediction = 0;
    while (is_encoding(membership->coder) && prediction < FROM_EARLIER && candidates[prediction] != cluster)
        prediction++;
    SymbolModel* model = select_model(membership, neighbors, candidates[FROM_BEFORE] != gate_cluster,
                                      candidates[FROM_AFTER] != gate_cluster);
    prediction = code_symbol(membership->coder, model, prediction);
    if (prediction <= FROM_AFTER)
        return candidates[prediction];

    if (prediction < FROM_EARLIER)
        cluster = candidates[prediction];
    else
        cluster = cluster_count - 1 - code_integer(membership->coder, &membership->ages, cluster_count - 1 - cluster);
    if (cluster > cluster_count || cluster == PAGE_MAX_CLUSTERS) {
        membership->coder->has_failed = true;
        return 0;
    }
    if (cluster == cluster_count)
        membership->successors[membership->cluster_count++] = (uint16_t)gate_cluster;
    membership->successors[gate_cluster] = (uint16_t)cluster;
    return cluster;
}

uint32_t code_membership(RansCoder* coder, Traversal* traversal) {
    TraversalTriangle* triangles = traversal->triangles.items;
    MembershipCoder membership = {
        .coder = coder,
        .triangles = triangles,
        .neighbors = traversal->neighbors.items,
        .triangle_count = traversal->triangle_count,
        .cluster_count = 1,
        .runs = {symbol_model_create(0x66789974), symbol_model_create(0x2223457f)},
        .exceptions = symbol_model_create(0x000c9900),
        .seeds = symbol_model_create(0xc0046600),
        .closing = symbol_model_create(0xc0c11100),
        .opening = {{symbol_model_create(0xe8011100), symbol_model_create(0xe8011100)},
                    {symbol_model_create(0xe0811100), symbol_model_create(0xe0811100)},
                    {symbol_model_create(0xca611100), symbol_model_create(0xca611100)}},
        .ages = symbol_model_create(0x88aa6211),
    };
    uint32_t runs[2];
    runs[0] = code_run_length(&membership, 2, false);
    runs[1] = code_run_length(&membership, 2, true);
    for (uint32_t t = 2; t <= traversal->triangle_count; t++) {
        TriangleNeighbors neighbors = traversal->neighbors.items[t];
        bool is_uniform = is_uniform_neighborhood(triangles, neighbors);
        bool is_closing = neighbors.kind == GATE_CLOSING;
        if (is_uniform && runs[is_closing] > 0) {
            runs[is_closing]--;
            triangles[t].cluster = triangles[neighbors.gate / 4].cluster;
            continue;
        }
        triangles[t].cluster = (uint16_t)code_triangle_cluster(&membership, t);
        if (is_uniform)
            runs[is_closing] = code_run_length(&membership, t + 1, is_closing);
    }
    return membership.cluster_count;
}

// Codes a value below `limit`, with one symbol if it equals `previous`.
static uint16_t code_field(RansCoder* coder, SymbolModel* repeat_model, uint32_t limit, uint32_t previous,
                           uint32_t value) {
    if (limit > 1 && code_symbol(coder, repeat_model, value == previous))
        return (uint16_t)previous;
    return (uint16_t)code_uniform(coder, limit, value);
}

void code_clusters(RansCoder* coder, PageCluster* clusters, uint32_t cluster_count) {
    // Child indices are coded plus one, which wraps NO_CHILD to zero.
    uint32_t max_child = 0, max_material = 0;
    for (uint32_t i = 0; is_encoding(coder) && i < cluster_count; i++) {
        max_child = MAX(max_child, (uint16_t)(clusters[i].child_index + 1));
        max_material = MAX(max_material, clusters[i].material_index);
    }
    SymbolModel limits = symbol_model_create(0xf6886333);
    SymbolModel children = symbol_model_create(0x98000000);
    SymbolModel materials = symbol_model_create(0x6f000000);
    uint32_t child_limit = (code_integer(coder, &limits, max_child) & UINT16_MAX) + 1;
    uint32_t material_limit = code_integer(coder, &limits, max_material) % MAX_MATERIALS + 1;
    uint32_t previous_child = child_limit - 1, previous_material = material_limit - 1;
    for (uint32_t i = 0; i < cluster_count; i++) {
        previous_child =
            code_field(coder, &children, child_limit, previous_child, (uint16_t)(clusters[i].child_index + 1));
        previous_material =
            code_field(coder, &materials, material_limit, previous_material, clusters[i].material_index);
        clusters[i].child_index = (uint16_t)(previous_child - 1);
        clusters[i].material_index = (uint16_t)previous_material;
    }
}
