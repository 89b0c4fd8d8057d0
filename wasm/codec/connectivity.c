// Valence-driven connectivity coding: a front advances over the surface, and each new vertex codes the number of
// triangles around it. When only one remains at a vertex, that triangle is implied and costs no bits. Touma and
// Gotsman, "Triangle Mesh Compression", 1998.
//
// Unlike the paper, this needs no dummy vertices for borders: a border vertex codes separate triangle counts for its
// two sides, which splits the front into open chains. Non-manifold geometry is split into manifold fans, and a fan may
// refer to an earlier vertex.
#include "codec/connectivity.h"

// The last symbol is an escape. For a tip, a `RareTipKind` follows it.
constexpr int ESCAPE_SYMBOL = MODEL_SYMBOL_COUNT - 1;
// A split wedge fewer than this many steps along the front is coded by its distance from the gate.
constexpr int MAX_SPLIT_STEPS = 16;

typedef enum RareTipKind {
    RARE_COUNT,  // A new fan whose triangle count needs the escape.
    RARE_BORDER, // A new fan on a border that is not adjacent to the gate.
    RARE_SPLIT_AFTER,
    RARE_SPLIT_BEFORE,
    RARE_SPLIT_FAR,
    RARE_EXISTING_VERTEX,
} RareTipKind;

typedef struct ConnectivityModels {
    // These three code a tip's triangle count, for a gate with zero, one or two ends next to a border.
    SymbolModel interior[3], border, ear;
    SymbolModel rare_kinds[2];
    SymbolModel counts; // Triangle counts that follow an escape.
    SymbolModel sides;  // Triangle counts of seed vertices, and of each side of a rare border tip.
    SymbolModel steps;  // Distances to split wedges.
    SymbolModel seeds;  // The flags of seed edges.
} ConnectivityModels;

// The state of the traversal. The limits are the page's totals, and the counts are those coded so far.
typedef struct Front {
    RansCoder* coder;
    ConnectivityModels* models;
    TraversalTriangle* triangles;
    TriangleNeighbors* neighbors;
    Stencil* stencils;
    Wedge* wedges;
    uint32_t* narrow_queue;
    uint32_t triangle_count, triangle_limit, vertex_count, vertex_limit;
    uint32_t wedge_count, oldest_wedge, narrow_head, narrow_tail;
} Front;

static void create_models(ConnectivityModels* models) {
    models->interior[0] = symbol_model_create(0x27cda633);
    models->interior[1] = symbol_model_create(0x27cda633);
    models->interior[2] = symbol_model_create(0x049dc853);
    models->border = symbol_model_create(0xbfb52104);
    models->ear = symbol_model_create(0xf0000003);
    symbol_model_fill(models->rare_kinds, 2, 0x69663400);
    models->counts = symbol_model_create(0x48886321);
    models->sides = symbol_model_create(0xbfb52111);
    models->steps = symbol_model_create(0x2a864200);
    models->seeds = symbol_model_create(0x4f000000);
}

static inline uint16_t get_corner_vertex(const Front* front, uint32_t corner) {
    uint16_t vertex;
    memcpy(&vertex, (const char*)front->triangles + corner * sizeof vertex, sizeof vertex);
    return vertex;
}

static inline GateSide classify_gate_side(const Wedge* wedge, uint32_t neighbor) {
    return neighbor ? (GateSide)MIN((uint32_t)wedge->remaining_count - 1, SIDE_MORE) : SIDE_BORDER;
}

static inline void enqueue_if_narrow(Front* front, uint32_t wedge) {
    front->narrow_queue[front->narrow_tail] = wedge;
    front->narrow_tail += front->wedges[wedge].remaining_count == 2;
}

static inline void link_wedges(Front* front, uint32_t from, uint32_t to, uint32_t behind) {
    front->wedges[from].next = to;
    front->wedges[from].behind = behind;
    front->wedges[to].previous = from;
}

static inline uint32_t add_wedge(Front* front, uint32_t vertex, uint32_t remaining_count) {
    front->wedges[front->wedge_count] =
        (Wedge){.remaining_count = (int16_t)remaining_count, .vertex = (uint16_t)vertex};
    return front->wedge_count++;
}

static inline uint32_t add_vertex(Front* front, Tip tip, Stencil stencil) {
    if (tip.vertex != NEW_VERTEX)
        return tip.vertex;
    if (front->vertex_count == front->vertex_limit) {
        front->coder->has_failed = true;
        return 0;
    }
    Stencil* added = &front->stencils[front->vertex_count];
    *added = stencil;
    added->valence = (uint8_t)(tip.is_border ? 0 : MIN(MAX(tip.before + 1, MIN_VALENCE), MAX_VALENCE));
    return front->vertex_count++;
}

static inline bool has_implied_triangle(const Wedge* wedge) {
    return wedge->remaining_count == 1 && wedge->previous && wedge->next;
}

// Adds the triangles that are implied at either end of the edge from wedge `start`, repeating for each edge that
// replaces it.
static inline void add_implied_triangles(Front* front, uint32_t start) {
    Wedge* wedges = front->wedges;
    while (wedges[start].remaining_count > 0 && front->triangle_count < front->triangle_limit) {
        uint32_t end = wedges[start].next;
        uint32_t middle;
        if (has_implied_triangle(&wedges[start])) {
            middle = start;
            start = wedges[middle].previous;
        } else if (has_implied_triangle(&wedges[end])) {
            middle = end;
            end = wedges[middle].next;
        } else {
            enqueue_if_narrow(front, start);
            enqueue_if_narrow(front, end);
            return;
        }
        uint32_t triangle = ++front->triangle_count;
        uint32_t behind = wedges[start].behind;
        front->triangles[triangle] =
            (TraversalTriangle){{wedges[start].vertex, wedges[middle].vertex, wedges[end].vertex}, 0};
        front->neighbors[triangle] = (TriangleNeighbors){behind, behind, wedges[middle].behind, GATE_CLOSING};
        wedges[middle].remaining_count = 0;
        wedges[start].remaining_count--;
        wedges[end].remaining_count--;
        link_wedges(front, start, end, 4 * triangle + 1);
    }
}

// Returns the wedge at which the next gate starts, or 0 if the connected component is complete. Filling the narrowest
// wedges first keeps the front smooth, so that splits are rare and each new vertex has at least three decoded
// neighbors.
static inline uint32_t select_next_gate(Front* front) {
    const Wedge* wedges = front->wedges;
    uint32_t pivot = 0;
    while (!pivot && front->narrow_head < front->narrow_tail) {
        uint32_t wedge = front->narrow_queue[front->narrow_head++];
        pivot = wedges[wedge].remaining_count > 0 ? wedge : 0;
    }
    while (!pivot && front->oldest_wedge < front->wedge_count) {
        if (wedges[front->oldest_wedge].remaining_count > 0)
            pivot = front->oldest_wedge;
        else
            front->oldest_wedge++;
    }
    return !pivot || wedges[pivot].next ? pivot : wedges[pivot].previous;
}

static uint32_t code_triangle_count(Front* front, SymbolModel* model, uint32_t count) {
    uint32_t symbol = code_symbol(front->coder, model, MIN(count - 1, ESCAPE_SYMBOL));
    if (symbol == ESCAPE_SYMBOL)
        symbol += code_integer(front->coder, &front->models->counts, count - 1 - ESCAPE_SYMBOL);
    return symbol + 1;
}

static uint32_t code_existing_vertex(Front* front, uint32_t vertex) {
    front->coder->has_failed |= front->vertex_count == 0;
    return code_uniform(front->coder, front->vertex_count, vertex);
}

// Returns the number of `next` links from wedge `from` to wedge `to`, up to MAX_SPLIT_STEPS.
static uint32_t count_steps(const Wedge* wedges, uint32_t from, uint32_t to) {
    uint32_t steps = 0;
    for (; from != to && steps < MAX_SPLIT_STEPS; steps++)
        from = from ? wedges[from].next : 0;
    return steps;
}

static RareTipKind classify_rare_tip(const Front* front, uint32_t gate, Tip tip, bool is_border_known) {
    if (!tip.wedge) {
        if (tip.vertex != NEW_VERTEX)
            return RARE_EXISTING_VERTEX;
        return tip.is_border && !is_border_known ? RARE_BORDER : RARE_COUNT;
    }
    uint32_t steps_after = count_steps(front->wedges, front->wedges[gate].next, tip.wedge);
    uint32_t steps_before = count_steps(front->wedges, tip.wedge, gate);
    if (MIN(steps_after, steps_before) == MAX_SPLIT_STEPS)
        return RARE_SPLIT_FAR;
    return steps_after <= steps_before ? RARE_SPLIT_AFTER : RARE_SPLIT_BEFORE;
}

static uint32_t code_split_wedge(Front* front, uint32_t gate, RareTipKind rare_kind, uint32_t wedge) {
    const Wedge* wedges = front->wedges;
    if (rare_kind == RARE_SPLIT_FAR)
        return front->oldest_wedge +
               code_uniform(front->coder, front->wedge_count - front->oldest_wedge, wedge - front->oldest_wedge);
    bool is_after = rare_kind == RARE_SPLIT_AFTER;
    uint32_t found = is_after ? wedges[gate].next : gate, steps = 0;
    if (is_encoding(front->coder))
        steps = is_after ? count_steps(wedges, found, wedge) : count_steps(wedges, wedge, found);
    steps = code_integer(front->coder, &front->models->steps, steps - 1) + 1;
    for (steps = MIN(steps, MAX_SPLIT_STEPS); steps > 0; steps--)
        found = is_after ? wedges[found].next : wedges[found].previous;
    return found;
}

// Codes a tip that follows the escape symbol. A gate end with one remaining triangle is next to a border, so the tip
// has no triangles on that side.
static Tip code_rare_tip(Front* front, uint32_t gate, Tip tip) {
    RansCoder* coder = front->coder;
    ConnectivityModels* models = front->models;
    bool has_before = front->wedges[gate].remaining_count > 1;
    bool has_after = front->wedges[front->wedges[gate].next].remaining_count > 1;
    bool is_border_known = !has_before || !has_after;
    RareTipKind rare_kind = is_encoding(coder) ? classify_rare_tip(front, gate, tip, is_border_known) : RARE_COUNT;
    rare_kind = (RareTipKind)code_symbol(coder, &models->rare_kinds[is_border_known], rare_kind);

    Tip coded = {.vertex = NEW_VERTEX, .is_border = is_border_known || rare_kind == RARE_BORDER};
    if (rare_kind >= RARE_SPLIT_AFTER && rare_kind <= RARE_SPLIT_FAR) {
        coded.wedge = code_split_wedge(front, gate, rare_kind, tip.wedge);
        uint32_t remaining_count = (uint32_t)MAX(front->wedges[coded.wedge].remaining_count, 1) - 1;
        if (has_before)
            coded.before =
                has_after ? 1 + code_uniform(coder, MAX(remaining_count, 1) - 1, tip.before - 1) : remaining_count;
        coded.after = remaining_count - coded.before;
        return coded;
    }
    if (rare_kind == RARE_EXISTING_VERTEX) {
        coded.vertex = code_existing_vertex(front, tip.vertex);
        coded.is_border = is_border_known || code_uniform(coder, 2, tip.is_border);
    }
    if (!coded.is_border) {
        coded.before = code_integer(coder, &models->counts, tip.before);
        return coded;
    }
    coded.before = has_before ? code_triangle_count(front, &models->sides, tip.before) : 0;
    coded.after = has_after ? code_triangle_count(front, &models->sides, tip.after) : 0;
    return coded;
}

static inline Tip code_tip(Front* front, uint32_t gate, uint32_t kind, Tip tip) {
    ConnectivityModels* models = front->models;
    bool has_before = front->wedges[gate].remaining_count > 1;
    bool has_after = front->wedges[front->wedges[gate].next].remaining_count > 1;
    bool is_border = !has_before || !has_after;
    uint32_t joined_end_count = (kind / SIDE_COUNT == SIDE_TWO) + (kind % SIDE_COUNT == SIDE_TWO);
    SymbolModel* model = &models->interior[joined_end_count];
    if (is_border)
        model = has_before || has_after ? &models->border : &models->ear;
    uint32_t min_count = has_before + has_after;

    bool is_common = !tip.wedge && tip.vertex == NEW_VERTEX && tip.is_border == is_border;
    uint32_t symbol = is_common ? MIN(tip.before + tip.after - min_count, ESCAPE_SYMBOL) : ESCAPE_SYMBOL;
    symbol = code_symbol(front->coder, model, symbol);
    if (symbol == ESCAPE_SYMBOL)
        return code_rare_tip(front, gate, tip);
    uint32_t remaining_count = symbol + min_count;
    return (Tip){0, NEW_VERTEX, is_border, has_before ? remaining_count : 0, has_before ? 0 : remaining_count};
}

// Returns three 16-bit stencil points for one end of a gate: the end's vertex, the vertex of the adjacent wedge
// `outer`, and the vertex at `corner`, which is behind the edge between them. At a border, the last two are replaced by
// the end's vertex and `behind`.
static inline uint64_t pack_gate_end(const Front* front, const Wedge* end, uint32_t outer, uint32_t corner,
                                     uint64_t behind) {
    uint64_t outer_points = front->wedges[outer].vertex | (uint64_t)get_corner_vertex(front, corner) << 16;
    uint64_t border_mask = (uint64_t)(outer != 0) - 1;
    return end->vertex | ((outer_points & ~border_mask) | ((end->vertex | behind << 16) & border_mask)) << 16;
}

static inline Stencil build_stencil(const Front* front, const Wedge* start, const Wedge* end, uint32_t kind) {
    constexpr int MIRRORED = 8;
    // The table is indexed by gate kind: its rows are the start's side, and its columns are the end's side.
    // clang-format off
    static const uint8_t shapes[GATE_SEED + 1] = {
        STENCIL_OPEN, STENCIL_STEP | MIRRORED,   STENCIL_OPEN | MIRRORED, STENCIL_OPEN | MIRRORED,
        STENCIL_STEP, STENCIL_NOTCH,             STENCIL_CORNER,          STENCIL_STEP,
        STENCIL_OPEN, STENCIL_CORNER | MIRRORED, STENCIL_OPEN,            STENCIL_OPEN,
        STENCIL_OPEN, STENCIL_STEP | MIRRORED,   STENCIL_OPEN | MIRRORED, STENCIL_OPEN,
        STENCIL_SEED,
    };
    // clang-format on
    uint64_t behind = get_corner_vertex(front, start->behind);
    uint64_t first = pack_gate_end(front, start, start->previous, front->wedges[start->previous].behind, behind);
    uint64_t second = pack_gate_end(front, end, end->next, end->behind, behind);
    uint64_t swap = (first ^ second) & (0 - (uint64_t)(shapes[kind] / MIRRORED));
    return (Stencil){
        .words = {(first ^ swap) | behind << 48, (second ^ swap) | (uint64_t)(shapes[kind] % MIRRORED) << 48}};
}

// Attaches a triangle at `gate`, then adds the triangles that this implies.
static inline void advance_front(Front* front, uint32_t gate, Tip tip) {
    Wedge* wedges = front->wedges;
    uint32_t gate_end = wedges[gate].next;
    Wedge *start = &wedges[gate], *end = &wedges[gate_end];
    uint32_t kind = start->behind < 4
                        ? GATE_SEED
                        : SIDE_COUNT * classify_gate_side(start, start->previous) + classify_gate_side(end, end->next);
    tip = code_tip(front, gate, kind, tip);

    uint32_t triangle = ++front->triangle_count;
    front->neighbors[triangle] =
        (TriangleNeighbors){start->behind, start->previous ? wedges[start->previous].behind : start->behind,
                            end->next ? end->behind : start->behind, kind};

    // `first` is the tip's wedge on the side of the gate's start, and `second` is that on the side of its end.
    uint32_t first, second;
    if (tip.wedge) {
        first = tip.wedge;
        second = add_wedge(front, wedges[first].vertex, tip.after);
        link_wedges(front, wedges[first].previous, second, wedges[wedges[first].previous].behind);
        wedges[first].remaining_count = (int16_t)tip.before;
    } else {
        uint32_t vertex = add_vertex(front, tip, build_stencil(front, start, end, kind));
        first = add_wedge(front, vertex, tip.before);
        second = tip.is_border ? add_wedge(front, vertex, tip.after) : first;
    }
    front->triangles[triangle] = (TraversalTriangle){{start->vertex, end->vertex, wedges[first].vertex}, 0};
    start->remaining_count--;
    end->remaining_count--;
    link_wedges(front, gate, first, 4 * triangle + 1);
    link_wedges(front, second, gate_end, 4 * triangle);
    add_implied_triangles(front, gate);
    add_implied_triangles(front, second);
}

// Starts a connected component with one edge, and returns its gate. If it is not a border edge, its other side is also
// part of the front.
static uint32_t start_component(Front* front, Seed seed) {
    bool is_border = code_symbol(front->coder, &front->models->seeds, seed.is_border);
    uint32_t gate = front->wedge_count;
    uint16_t from = (uint16_t)(MAX(front->vertex_count, 1) - 1);
    for (uint32_t i = 0; i < 2; i++) {
        Tip end = {.vertex = NEW_VERTEX, .is_border = is_border};
        if (!code_symbol(front->coder, &front->models->seeds, seed.ends[i].vertex == NEW_VERTEX))
            end.vertex = code_existing_vertex(front, seed.ends[i].vertex);
        end.before = code_triangle_count(front, &front->models->sides, seed.ends[i].before);
        Stencil stencil = {.points = {from, from, from, from, from, from, from},
                           .shape = i ? STENCIL_SEED : STENCIL_ISOLATED};
        from = (uint16_t)add_vertex(front, end, stencil);
        add_wedge(front, from, end.before);
    }
    link_wedges(front, gate, gate + 1, 0);
    if (!is_border)
        link_wedges(front, gate + 1, gate, 1);
    front->triangles[0] = (TraversalTriangle){{from, from, from}, 0};
    return gate;
}

void code_connectivity(RansCoder* coder, Traversal* traversal, EncoderCallbacks* callbacks) {
    // In the worst case, each triangle is a seed with its tip on a border, which adds four wedges and queues the ends
    // of two edges.
    size_t slot_count = (size_t)traversal->triangle_count + 1;
    ARRAY_RESIZE(traversal->triangles, slot_count);
    ARRAY_RESIZE(traversal->neighbors, slot_count);
    ARRAY_RESIZE(traversal->stencils, traversal->vertex_count);
    ARRAY_RESIZE(traversal->wedges, 4 * slot_count);
    ARRAY_RESIZE(traversal->narrow_queue, 4 * slot_count);
    ConnectivityModels models;
    create_models(&models);
    Front front = {
        .coder = coder,
        .models = &models,
        .triangles = traversal->triangles.items,
        .neighbors = traversal->neighbors.items,
        .stencils = traversal->stencils.items,
        .wedges = traversal->wedges.items,
        .narrow_queue = traversal->narrow_queue.items,
        .triangle_limit = traversal->triangle_count,
        .vertex_limit = traversal->vertex_count,
    };
    add_wedge(&front, 0, 0);

    while (front.triangle_count < front.triangle_limit && !coder->has_failed) {
        uint32_t gate = select_next_gate(&front);
        if (!gate) {
            Seed seed = is_encoding(coder) ? callbacks->find_seed(callbacks, front.triangle_count, front.wedge_count)
                                           : (Seed){};
            gate = start_component(&front, seed);
        }
        Tip tip = is_encoding(coder) ? callbacks->find_tip(callbacks, front.triangle_count, front.wedge_count, gate)
                                     : (Tip){};
        advance_front(&front, gate, tip);
    }
    coder->has_failed |= front.vertex_count != front.vertex_limit;
}

void traversal_destroy(Traversal* traversal) {
    free(traversal->triangles.items);
    free(traversal->neighbors.items);
    free(traversal->stencils.items);
    free(traversal->boundary_links.items);
    free(traversal->wedges.items);
    free(traversal->narrow_queue.items);
}
