// Half-edges are paired greedily in index order. For any input, the result is a manifold with borders, in which a
// vertex may be the center of several fans.
#include "encoder/corner_table.h"

#include "base/hash.h"

constexpr uint32_t NONE = UINT32_MAX;

static uint32_t get_next_corner(uint32_t corner) {
    return corner + 1 - 3 * (corner % 3 / 2);
}

static uint32_t get_previous_corner(uint32_t corner) {
    return corner - 1 + 3 * (corner % 3 == 0);
}

static uint32_t pack_edge_key(uint32_t from, uint32_t to) {
    return from << 16 | to;
}

// Returns the slot that contains `key`, or the empty slot in which to insert it.
// The loop condition is a branch-free form of `slot_key != key && slot_key != NONE`.
static EdgeSlot* find_edge(CornerTable* table, uint32_t key) {
    uint32_t mask = (uint32_t)table->edges.count - 1;
    uint32_t slot = key * 0x9e3779b1u >> __builtin_clz(mask);
    while (MIN(table->edges.items[slot].key ^ key, ~table->edges.items[slot].key) != 0)
        slot = (slot + 1) & mask;
    return &table->edges.items[slot];
}

// Fills `opposites`. Whether a half-edge finds a partner is unpredictable, so the loop is branch-free: a half-edge
// without one writes to a dummy corner after the last.
static void pair_edges(CornerTable* table) {
    uint32_t corner_count = 3 * table->page->triangle_count;
    const uint16_t* indices = table->page->indices;
    ARRAY_RESIZE(table->edges, (size_t)2 << get_bit_length(corner_count));
    memset(table->edges.items, 0xff, table->edges.count * sizeof(EdgeSlot));
    uint32_t* opposites = table->opposites.items;
    for (uint32_t first = 0; first < corner_count; first += 3)
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t corner = first + k;
            uint32_t from = indices[first + (k + 1) % 3];
            uint32_t to = indices[first + (k + 2) % 3];
            uint32_t key = pack_edge_key(MIN(from, to), MAX(from, to));
            EdgeSlot* edge = find_edge(table, key);
            uint32_t unpaired = edge->unpaired;
            bool is_first = unpaired == NONE;
            bool is_paired = unpaired >> 16 == to;
            uint32_t partner = (unpaired & UINT16_MAX) | ((uint32_t)is_paired - 1);
            opposites[corner] = partner;
            opposites[hash_slot_get_or(partner, corner_count)] = corner;

            // The slot gets this half-edge if it held none, and NONE if it has just been paired. Otherwise it is
            // unchanged.
            uint32_t retained = unpaired & ((from << 16 | corner) | ((uint32_t)is_first - 1));
            *edge = (EdgeSlot){key, retained | -(uint32_t)is_paired};
        }
}

static void compute_swings(CornerTable* table) {
    const uint32_t* opposites = table->opposites.items;
    for (uint32_t first = 0; first < 3 * table->page->triangle_count; first += 3)
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t opposite = opposites[first + k];
            uint32_t none_mask = -(uint32_t)(opposite == NONE);
            table->swings[SWING_OUTGOING].items[first + (k + 1) % 3] = get_previous_corner(opposite) | none_mask;
            table->swings[SWING_INCOMING].items[first + (k + 2) % 3] = get_next_corner(opposite) | none_mask;
        }
}

// Records that the front edge opposite the traversal corner `corner` starts at `wedge`, and that `input_corner` is on
// its other side.
static void add_front_edge(CornerTable* table, uint32_t corner, uint32_t wedge, uint32_t input_corner) {
    table->input_corners.items[corner] = input_corner;
    table->gate_wedges.items[hash_slot_get_or(input_corner, (uint32_t)table->gate_wedges.count - 1)] = wedge;
}

// Remaps the triangles that the traversal has added since the previous callback. Only the first has a tip from
// `find_tip`; the others are implied. That tip's wedge on the side of the gate's end is the most recently created
// wedge.
static void remap_new_triangles(CornerTable* table, uint32_t triangle_count, uint32_t wedge_count) {
    const uint32_t* opposites = table->opposites.items;
    for (uint32_t t = table->triangle_count + 1; t <= triangle_count; t++) {
        uint32_t tip = table->input_corners.items[table->traversal->neighbors.items[t].gate];
        table->triangle_remap.items[tip / 3] = t;
        add_front_edge(table, 4 * t + 1, table->gate_wedges.items[tip], opposites[get_previous_corner(tip)]);
        if (t == table->triangle_count + 1)
            add_front_edge(table, 4 * t, wedge_count - 1, opposites[get_next_corner(tip)]);
    }
    table->triangle_count = triangle_count;
}

// Returns the number of other triangles in the fan of `corner` in one direction, and marks their corners as reached.
// Sets `*is_border` to whether the fan ends at a border.
static uint32_t visit_fan_side(CornerTable* table, uint32_t corner, SwingDirection direction, bool* is_border) {
    const uint32_t* swings = table->swings[direction].items;
    uint8_t* is_reached = table->is_reached.items;
    uint32_t count = 0;
    uint32_t current = swings[corner];
    // The condition is a branch-free form of `current != NONE && current != corner`.
    for (; MIN(~current, current ^ corner) != 0; current = swings[current], count++)
        is_reached[current] = true;
    *is_border = current == NONE;
    return count;
}

static Tip visit_fan(CornerTable* table, uint32_t corner) {
    Tip tip = {};
    table->is_reached.items[corner] = true;
    tip.before = visit_fan_side(table, corner, SWING_OUTGOING, &tip.is_border);
    if (tip.is_border)
        tip.after = visit_fan_side(table, corner, SWING_INCOMING, &tip.is_border);
    uint32_t* remap = &table->vertex_remap.items[table->page->indices[corner]];
    tip.vertex = *remap == NONE ? NEW_VERTEX : *remap;
    if (*remap == NONE)
        *remap = table->vertex_count++;
    return tip;
}

// Returns the tip that splits the wedge containing `corner`. The search alternates between the two directions, so its
// cost is proportional to the smaller part of the split.
static Tip split_wedge(const CornerTable* table, uint32_t corner) {
    const Wedge* wedges = table->traversal->wedges.items;
    uint32_t ends[2] = {corner, corner};
    for (uint32_t step = 0;; step++) {
        SwingDirection direction = step % 2;
        uint32_t current = ends[direction];
        ends[direction] = current == NONE ? NONE : table->swings[direction].items[current];
        if (ends[direction] == NONE || table->triangle_remap.items[ends[direction] / 3] == 0)
            continue;
        const uint32_t* gate_wedges = table->gate_wedges.items;
        bool is_outgoing = direction == SWING_OUTGOING;
        uint32_t wedge = is_outgoing ? gate_wedges[get_previous_corner(current)]
                                     : wedges[gate_wedges[get_next_corner(current)]].next;
        uint32_t near_count = step / 2;
        uint32_t far_count = (uint32_t)wedges[wedge].remaining_count - 1 - near_count;
        return (Tip){wedge, NEW_VERTEX, false, is_outgoing ? near_count : far_count,
                     is_outgoing ? far_count : near_count};
    }
}

static Tip find_tip(EncoderCallbacks* callbacks, uint32_t triangle_count, uint32_t wedge_count, uint32_t gate) {
    CornerTable* table = (CornerTable*)callbacks;
    remap_new_triangles(table, triangle_count, wedge_count);
    uint32_t corner = table->input_corners.items[table->traversal->wedges.items[gate].behind];
    return table->is_reached.items[corner] ? split_wedge(table, corner) : visit_fan(table, corner);
}

// `seed_cursor` makes two passes over the triangles: the first finds border edges, and the second finds the remaining
// closed components.
static Seed find_seed(EncoderCallbacks* callbacks, uint32_t triangle_count, uint32_t wedge_count) {
    CornerTable* table = (CornerTable*)callbacks;
    remap_new_triangles(table, triangle_count, wedge_count);
    uint32_t count = table->page->triangle_count;
    uint32_t triangle = table->seed_cursor;
    const uint32_t* opposites = table->opposites.items;
    const uint32_t* remap = table->triangle_remap.items;
    while (triangle < count &&
           (remap[triangle] ||
            MAX(opposites[3 * triangle], MAX(opposites[3 * triangle + 1], opposites[3 * triangle + 2])) != NONE))
        triangle++;
    Seed seed = {.is_border = triangle < count};
    while (triangle >= count && remap[triangle - count])
        triangle++;
    table->seed_cursor = triangle + 1;
    uint32_t corner = 3 * (seed.is_border ? triangle : triangle - count);
    while (seed.is_border && opposites[corner] != NONE)
        corner++;

    for (uint32_t i = 0; i < 2; i++) {
        seed.ends[i] = visit_fan(table, i ? get_previous_corner(corner) : get_next_corner(corner));
        seed.ends[i].before += seed.ends[i].after + 1;
        add_front_edge(table, i, wedge_count + i, i ? table->opposites.items[corner] : corner);
    }
    return seed;
}

void corner_table_encode(CornerTable* table, const Page* page, RansCoder* coder, Traversal* traversal) {
    size_t corner_count = 3 * (size_t)page->triangle_count;
    table->callbacks = (EncoderCallbacks){find_seed, find_tip};
    table->page = page;
    table->traversal = traversal;
    table->vertex_count = table->triangle_count = table->seed_cursor = 0;
    ARRAY_RESIZE(table->opposites, corner_count + 1);
    ARRAY_RESIZE(table->gate_wedges, corner_count + 1);
    ARRAY_RESIZE(table->swings[SWING_INCOMING], corner_count);
    ARRAY_RESIZE(table->swings[SWING_OUTGOING], corner_count);
    ARRAY_RESIZE(table->is_reached, corner_count);
    ARRAY_RESIZE(table->input_corners, 4 * ((size_t)page->triangle_count + 1));
    ARRAY_RESIZE(table->triangle_remap, page->triangle_count);
    ARRAY_RESIZE(table->vertex_remap, page->vertex_count);
    memset(table->is_reached.items, 0, corner_count);
    memset(table->triangle_remap.items, 0, page->triangle_count * sizeof(uint32_t));
    memset(table->vertex_remap.items, 0xff, page->vertex_count * sizeof(uint32_t));
    pair_edges(table);
    compute_swings(table);

    traversal->vertex_count = page->vertex_count;
    traversal->triangle_count = page->triangle_count;
    code_connectivity(coder, traversal, &table->callbacks);
    remap_new_triangles(table, page->triangle_count, 1);
}

void corner_table_destroy(CornerTable* table) {
    free(table->edges.items);
    free(table->opposites.items);
    free(table->gate_wedges.items);
    free(table->swings[SWING_INCOMING].items);
    free(table->swings[SWING_OUTGOING].items);
    free(table->is_reached.items);
    free(table->input_corners.items);
    free(table->triangle_remap.items);
    free(table->vertex_remap.items);
}
