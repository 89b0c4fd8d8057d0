// The two sides of a seam are borders that run in opposite directions. If a vertex's neighbor along the border has a
// duplicate, that duplicate's neighbor on the same side is therefore likely to be the vertex's own duplicate.
#include "codec/seam_vertices.h"

constexpr int SYMBOL_UNIQUE = 0;
constexpr int SYMBOL_EXPLICIT = 1;        // The index of the duplicated vertex follows.
constexpr int SYMBOL_FIRST_CANDIDATE = 2; // This and later symbols index the candidate list.
constexpr int MAX_CANDIDATES = MODEL_SYMBOL_COUNT - SYMBOL_FIRST_CANDIDATE;

constexpr int LINEAR_BITS = 20;

// Finds each border vertex's two neighbors without an adjacency structure. Over the triangles of a fan, the sum of
// f(next) - f(previous) telescopes to the two border neighbors. With f(x) = x + x^2 * 2^20, the sum contains both their
// difference and the difference of their squares, which determine them. A vertex with several fans gets arbitrary
// neighbors, which only costs compression.
static void find_border_neighbors(const Traversal* traversal, BoundaryLink* links) {
    for (uint32_t t = 1; t <= traversal->triangle_count; t++) {
        const uint16_t* corners = traversal->triangles.items[t].vertices;
        uint64_t f[3];
        for (int k = 0; k < 3; k++)
            f[k] = corners[k] + ((uint64_t)corners[k] * corners[k] << LINEAR_BITS);
        links[corners[0]].sum += f[1] - f[2];
        links[corners[1]].sum += f[2] - f[0];
        links[corners[2]].sum += f[0] - f[1];
    }
    for (uint32_t v = 0; v < traversal->vertex_count; v++) {
        int64_t difference = (int64_t)(links[v].sum << (64 - LINEAR_BITS)) >> (64 - LINEAR_BITS);
        int64_t neighbor_sum =
            difference ? ((int64_t)(links[v].sum - (uint64_t)difference) >> LINEAR_BITS) / difference : -2;
        links[v] = (BoundaryLink){
            .neighbors = {(uint16_t)((neighbor_sum - difference) >> 1), (uint16_t)((neighbor_sum + difference) >> 1)},
            .next_duplicate = (uint16_t)v};
    }
}

static uint32_t list_candidates(const BoundaryLink* links, uint32_t v, uint32_t candidates[MAX_CANDIDATES]) {
    uint32_t candidate_count = 0;
    for (int side = 0; side < 2; side++) {
        uint32_t neighbor = links[v].neighbors[side];
        uint32_t duplicate = neighbor;
        for (int step = 0; neighbor < v && step < MAX_CANDIDATES / 2; step++) {
            duplicate = links[duplicate].next_duplicate;
            if (duplicate == neighbor && step > 0)
                break;
            candidates[candidate_count] = links[duplicate].neighbors[side];
            candidate_count += candidates[candidate_count] < v;
        }
    }
    return candidate_count;
}

static void link_duplicate(BoundaryLink* links, uint16_t* position_remap, uint32_t v, uint32_t duplicate) {
    position_remap[v] = position_remap[duplicate];
    links[v].next_duplicate = links[duplicate].next_duplicate;
    links[duplicate].next_duplicate = (uint16_t)v;
}

SeamMode code_seam_vertices(RansCoder* coder, Traversal* traversal, SeamMode seam_mode, uint16_t* position_remap) {
    seam_mode = (SeamMode)code_uniform(coder, SEAM_MODE_COUNT, seam_mode);
    for (uint32_t v = 0; v < traversal->vertex_count && !is_encoding(coder); v++)
        position_remap[v] = (uint16_t)v;
    if (seam_mode == SEAM_MODE_NONE)
        return seam_mode;
    ARRAY_RESIZE(traversal->boundary_links, traversal->vertex_count);
    BoundaryLink* links = memset(traversal->boundary_links.items, 0, traversal->vertex_count * sizeof(BoundaryLink));
    find_border_neighbors(traversal, links);

    SymbolModel models[2][3];
    symbol_model_fill(models[0], 6, 0xa6a43111);
    for (uint32_t v = 1; v < traversal->vertex_count; v++) {
        if (!stencil_is_on_border(&traversal->stencils.items[v]))
            continue;
        uint32_t candidates[MAX_CANDIDATES];
        uint32_t candidate_count = list_candidates(links, v, candidates);
        uint32_t symbol = SYMBOL_UNIQUE;
        if (is_encoding(coder) && position_remap[v] != v) {
            symbol = SYMBOL_EXPLICIT;
            for (uint32_t i = candidate_count; i-- > 0;)
                symbol = position_remap[candidates[i]] == position_remap[v] ? SYMBOL_FIRST_CANDIDATE + i : symbol;
        }
        // A neighbor that is not yet coded is replaced by `v`, which has no duplicate so far.
        uint32_t previous = MIN(links[v].neighbors[0], v);
        uint32_t next = MIN(links[v].neighbors[1], v);
        bool is_next_to_seam = links[previous].next_duplicate != previous || links[next].next_duplicate != next;
        symbol = code_symbol(coder, &models[is_next_to_seam][MIN(candidate_count, 2)], symbol);
        if (symbol == SYMBOL_EXPLICIT)
            link_duplicate(links, position_remap, v, code_uniform(coder, v, position_remap[v]));
        else if (symbol - SYMBOL_FIRST_CANDIDATE < candidate_count)
            link_duplicate(links, position_remap, v, candidates[symbol - SYMBOL_FIRST_CANDIDATE]);
        else
            coder->has_failed |= symbol != SYMBOL_UNIQUE;
    }
    return seam_mode;
}
