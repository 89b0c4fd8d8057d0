#include "base/hash.h"
#include "base/memory.h"
#include "codec/page_decoder.h"
#include "encoder/page_encoder.h"
#include "support/check.h"
#include "support/random.h"

#include <math.h>
#include <string.h>

static const AttributeFlags ATTRIBUTE_SETS[] = {
    NO_ATTRIBUTES, ATTRIBUTE_UV, ATTRIBUTE_COLOR, ATTRIBUTE_UV | ATTRIBUTE_COLOR, ATTRIBUTE_COLOR | ATTRIBUTE_ALPHA,
    ALL_ATTRIBUTES};

constexpr uint32_t ATTRIBUTE_SET_COUNT = sizeof ATTRIBUTE_SETS / sizeof *ATTRIBUTE_SETS;

typedef enum PageTopology {
    TOPOLOGY_CLOSED,       // A torus.
    TOPOLOGY_HOLES,        // A grid with missing triangles.
    TOPOLOGY_SEAMS,        // Islands with separate UVs, normals or colors.
    TOPOLOGY_SOUP,         // Triangles that share no vertex.
    TOPOLOGY_NON_MANIFOLD, // A grid with fins, duplicate triangles and flipped triangles.
    TOPOLOGY_RANDOM,       // Triangles of three random vertices.
    TOPOLOGY_ONE_FAN,      // Triangles that all share one vertex.
    TOPOLOGY_ONE_EDGE,     // Triangles that all share one edge.
    TOPOLOGY_COUNT,
} PageTopology;

typedef enum ValuePattern {
    PATTERN_SMOOTH,
    PATTERN_MIXED_SHIFTS,
    PATTERN_NOISE,    // Uniform over the entire range.
    PATTERN_EXTREMES, // Only the minimum and the maximum.
    PATTERN_CONSTANT,
    PATTERN_COUNT,
} ValuePattern;

typedef struct PageDef {
    PageTopology topology;
    ValuePattern pattern;
    AttributeFlags attributes;
    uint32_t grid_size; // The number of vertices along each side of the grid.
    uint32_t max_cluster_triangles;
} PageDef;

// The page being generated. A corner is identified by a grid point and an island, and equal corners share a vertex.
static struct {
    PageDef def;
    Random random;
    Page page;
    Vertex vertices[PAGE_MAX_VERTICES];
    uint16_t indices[3 * PAGE_MAX_TRIANGLES];
    PageCluster clusters[PAGE_MAX_CLUSTERS];
    // For each grid point, its most recent island, and the index of that vertex plus one.
    uint32_t islands[PAGE_MAX_VERTICES], last_vertices[PAGE_MAX_VERTICES];
} generator;

static PageEncoder* encoder;
static PageDecoder* decoder;

static int32_t generate_value(Random* random, int32_t low, int32_t high, double smooth) {
    switch (generator.def.pattern) {
    case PATTERN_NOISE:
        return low + (int32_t)random_next_below(random, (uint32_t)(high - low) + 1);
    case PATTERN_EXTREMES:
        return random_next_below(random, 2) ? low : high;
    case PATTERN_CONSTANT:
        return high / 3;
    default:
        return (int32_t)fmin(fmax(smooth, low), high);
    }
}

static int32_t round_to_shift(int32_t value, int shift) {
    return value / (1 << shift) * (1 << shift);
}

static uint8_t generate_shift(Random* random, uint32_t max_shift) {
    switch (generator.def.pattern) {
    case PATTERN_NOISE:
        return (uint8_t)random_next_below(random, max_shift + 1);
    case PATTERN_MIXED_SHIFTS:
        return (uint8_t)random_next_below(random, 3);
    default:
        return 0;
    }
}

static Vertex generate_vertex(uint32_t point, uint32_t island) {
    // Each attribute has its own seed, so that some are continuous across a seam and others are not.
    Random position_random = {point}, normal_random = {point + 99991 * (island / 2)},
           color_random = {point + 77773 * island};
    Vertex vertex = {.shifts = {generate_shift(&position_random, 29), generate_shift(&normal_random, 8),
                                generate_shift(&color_random, 28), generate_shift(&color_random, 4)}};
    uint32_t row = point / generator.def.grid_size;
    double x = point % generator.def.grid_size, y = row, height = sin(x / 5) * cos(y / 7);
    double smooth[] = {40 * x + random_next_below(&position_random, 9), 40 * y + random_next_below(&position_random, 9),
                       500 + 200 * height};
    for (int i = 0; i < 3; i++)
        vertex.position[i] =
            round_to_shift(generate_value(&position_random, 0, POSITION_MAX, smooth[i]), vertex.shifts.position);
    for (int i = 0; i < 2; i++) {
        int32_t normal = generate_value(&normal_random, -NORMAL_ONE, NORMAL_ONE, 90 * height + (island / 2 % 5) * 20);
        vertex.normal[i] = (int16_t)round_to_shift(normal, vertex.shifts.normal);
        int32_t uv = generate_value(&color_random, -UV_MAX, UV_MAX, smooth[(i + island) % 2] / 3 - island * 100.0);
        vertex.uv[i] = generator.def.attributes & ATTRIBUTE_UV ? round_to_shift(uv, vertex.shifts.uv) : 0;
    }
    for (int i = 0; i < 3 && generator.def.attributes & ATTRIBUTE_COLOR; i++) {
        int32_t color = generate_value(&color_random, 0, 255, 150 + 130 * height + 10 * i + island % 7);
        vertex.color[i] = (uint8_t)(color == 255 ? color : round_to_shift(color, vertex.shifts.color));
    }
    if (generator.def.attributes & ATTRIBUTE_ALPHA)
        vertex.color[3] = (uint8_t)generate_value(&color_random, 0, 255, 255 - x);
    return vertex;
}

static void add_triangle(uint32_t a, uint32_t b, uint32_t c, uint32_t island) {
    Page* page = &generator.page;
    if (a == b || b == c || c == a || page->triangle_count == PAGE_MAX_TRIANGLES)
        return;
    const uint32_t points[] = {a, b, c};
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t point = points[k];
        if (!generator.last_vertices[point] || generator.islands[point] != island) {
            page->vertices[page->vertex_count++] = generate_vertex(point, island);
            generator.last_vertices[point] = page->vertex_count;
            generator.islands[point] = island;
        }
        page->indices[3 * page->triangle_count + k] = (uint16_t)(generator.last_vertices[point] - 1);
    }
    page->triangle_count++;
}

static void add_grid_triangle(uint32_t a, uint32_t b, uint32_t c) {
    Random* random = &generator.random;
    uint32_t grid_size = generator.def.grid_size;
    uint32_t random_point = random_next_below(random, grid_size * grid_size);
    uint32_t roll = random_next_below(random, 12);
    switch (generator.def.topology) {
    case TOPOLOGY_HOLES:
        add_triangle(a, roll < 2 ? a : b, c, 0);
        break;
    case TOPOLOGY_SEAMS:
        add_triangle(a, b, c, a % grid_size / 5 + a / grid_size / 4 * 3);
        break;
    case TOPOLOGY_SOUP:
        add_triangle(a, b, c, generator.page.triangle_count);
        break;
    case TOPOLOGY_NON_MANIFOLD:
        add_triangle(a, roll == 0 ? c : b, roll == 0 ? b : c, 0);
        if (roll == 1)
            add_triangle(a, b, random_point, 0);
        if (roll == 2)
            add_triangle(a, b, c, 0);
        break;
    case TOPOLOGY_RANDOM:
        add_triangle(random_point, random_next_below(random, grid_size * grid_size),
                     random_next_below(random, grid_size * grid_size), 0);
        break;
    case TOPOLOGY_ONE_FAN:
        add_triangle(0, generator.page.triangle_count + 1, generator.page.triangle_count + 2, 0);
        break;
    case TOPOLOGY_ONE_EDGE:
        add_triangle(roll % 2, 1 - roll % 2, random_point, 0);
        break;
    default:
        add_triangle(a, b, c, 0);
    }
}

static void add_clusters() {
    Page* page = &generator.page;
    Random* random = &generator.random;
    for (uint32_t remaining_count = page->triangle_count; remaining_count > 0;) {
        uint32_t count = 1 + random_next_below(random, generator.def.max_cluster_triangles);
        count = MIN(MAX(count, (remaining_count - 1) / (PAGE_MAX_CLUSTERS - page->cluster_count) + 1), remaining_count);
        uint32_t child = random_next_below(random, 5) ? random_next_below(random, generator.def.grid_size) : NO_CHILD;
        uint32_t material = random_next_below(random, 3) ? MAX_MATERIALS - 1 : random_next_below(random, MAX_MATERIALS);
        page->clusters[page->cluster_count++] = (PageCluster){(uint16_t)count, (uint16_t)child, (uint16_t)material};
        remaining_count -= count;
    }
}

static const Page* generate_page(PageDef def, uint64_t seed) {
    generator.def = def;
    generator.random = (Random){seed};
    generator.page =
        (Page){.vertices = generator.vertices, .indices = generator.indices, .clusters = generator.clusters};
    uint32_t grid_size = def.grid_size, cell_count = def.topology == TOPOLOGY_CLOSED ? grid_size : grid_size - 1;
    memset(generator.last_vertices, 0,
           MIN(2 * grid_size * grid_size + 2, PAGE_MAX_VERTICES) * sizeof *generator.last_vertices);
    for (uint32_t y = 0; y < cell_count; y++) {
        for (uint32_t x = 0; x < cell_count; x++) {
            uint32_t right = (x + 1) % grid_size, row = y * grid_size, above = (y + 1) % grid_size * grid_size;
            const uint32_t quad[] = {row + x, row + right, above + right, above + x, row + x};
            uint32_t first = random_next_below(&generator.random, 2);
            add_grid_triangle(quad[first], quad[first + 1], quad[first + 2]);
            add_grid_triangle(quad[first], quad[first + 2], quad[first + 3]);
        }
    }
    add_clusters();
    return &generator.page;
}

static PageDef get_page_def(uint32_t case_index, uint32_t max_grid_size) {
    Random random = {case_index};
    return (PageDef){(PageTopology)(case_index % TOPOLOGY_COUNT),
                     (ValuePattern)(case_index / TOPOLOGY_COUNT % PATTERN_COUNT),
                     ATTRIBUTE_SETS[case_index / TOPOLOGY_COUNT / PATTERN_COUNT % ATTRIBUTE_SET_COUNT],
                     2 + random_next_below(&random, max_grid_size - 1), 1u << random_next_below(&random, 10)};
}

static uint64_t hash_vertex(const Vertex* vertex) {
    uint64_t words[3] = {};
    static_assert(offsetof(Vertex, shifts) == sizeof words + 4, "color must be the last attribute");
    memcpy(words, vertex, sizeof words);
    uint32_t color;
    memcpy(&color, vertex->color, sizeof color);
    return hash_mix(hash_mix(hash_mix(hash_mix(color + 1ull) + words[0]) + words[1]) + words[2]);
}

// Returns a hash of the page. It combines hashes by addition, so it depends on winding but on no other order.
static uint64_t hash_page(const Page* page) {
    uint64_t sum = 0;
    const uint16_t* corners = page->indices;
    for (const PageCluster* cluster = page->clusters; cluster < page->clusters + page->cluster_count; cluster++) {
        uint64_t cluster_hash = hash_mix((uint64_t)cluster->child_index << 16 | cluster->material_index);
        for (uint32_t t = 0; t < cluster->triangle_count; t++, corners += 3) {
            uint64_t triangle_hash = 0;
            for (int k = 0; k < 3; k++)
                triangle_hash += hash_mix(3 * hash_vertex(&page->vertices[corners[k]]) +
                                          hash_vertex(&page->vertices[corners[(k + 1) % 3]]));
            cluster_hash += hash_mix(triangle_hash);
        }
        sum += hash_mix(cluster_hash);
    }
    return sum;
}

static void check_vertex(const Vertex* vertex, AttributeFlags attributes) {
    QuantizationShifts shifts = vertex->shifts;
    CHECK_LE(shifts.position, 29);
    CHECK_LE(shifts.normal, 8);
    CHECK_LE(shifts.uv, 28);
    CHECK_LE(shifts.color, 4);
    for (int i = 0; i < 3; i++) {
        CHECK_GE(vertex->position[i], 0);
        CHECK_LE(vertex->position[i], POSITION_MAX);
        CHECK_EQ(vertex->position[i] % (1 << shifts.position), 0);
        if (vertex->color[i] != 255)
            CHECK_EQ(vertex->color[i] % (1 << shifts.color), 0);
        if (!(attributes & ATTRIBUTE_COLOR))
            CHECK_EQ(vertex->color[i], 0);
    }
    for (int i = 0; i < 2; i++) {
        CHECK_LE(abs(vertex->normal[i]), NORMAL_ONE);
        CHECK_EQ(vertex->normal[i] % (1 << shifts.normal), 0);
        CHECK_GE(vertex->uv[i], -UV_MAX);
        CHECK_LE(vertex->uv[i], UV_MAX);
        CHECK_EQ(vertex->uv[i] % (1 << shifts.uv), 0);
        if (!(attributes & ATTRIBUTE_UV))
            CHECK_EQ(vertex->uv[i], 0);
    }
    if (!(attributes & ATTRIBUTE_ALPHA))
        CHECK_EQ(vertex->color[3], 0);
}

static void check_page_invariants(const Page* page, AttributeFlags attributes) {
    uint32_t triangle_count = 0;
    CHECK_LE(page->cluster_count, PAGE_MAX_CLUSTERS);
    for (uint32_t i = 0; i < page->cluster_count; i++) {
        CHECK_GE(page->clusters[i].triangle_count, 1);
        CHECK_LE(page->clusters[i].triangle_count, CLUSTER_MAX_TRIANGLES);
        CHECK_LT(page->clusters[i].material_index, MAX_MATERIALS);
        triangle_count += page->clusters[i].triangle_count;
    }
    CHECK_EQ(triangle_count, page->triangle_count);
    bool* is_used = ALLOCATE_ZEROED(bool, page->vertex_count);
    for (uint32_t i = 0; i < 3 * triangle_count; i++) {
        CHECK_LT(page->indices[i], page->vertex_count);
        CHECK_NE(page->indices[i], page->indices[i - i % 3 + (i + 1) % 3]);
        is_used[page->indices[i]] = true;
    }
    for (uint32_t v = 0; v < page->vertex_count; v++) {
        CHECK(is_used[v]);
        check_vertex(&page->vertices[v], attributes);
    }
    free(is_used);
}

// Decodes from an allocation of exactly `length` bytes, so that the sanitizer detects any read past the end.
static bool decode_and_check(const uint8_t* bytes, size_t length, AttributeFlags attributes, Page* page) {
    uint8_t* copy = memcpy(ALLOCATE(uint8_t, length), bytes, length);
    bool is_decoded = page_decode(decoder, copy, length, attributes, page);
    free(copy);
    if (is_decoded)
        check_page_invariants(page, attributes);
    return is_decoded;
}

// Returns the encoded length in bytes.
static size_t check_round_trip(const Page* page, AttributeFlags attributes) {
    check_page_invariants(page, attributes);
    EncodedPage encoded = page_encode(encoder, page, attributes);
    Page decoded = {.vertex_count = page->vertex_count, .triangle_count = page->triangle_count};
    CHECK(decode_and_check(encoded.bytes, encoded.length, attributes, &decoded));
    CHECK_EQ(decoded.cluster_count, page->cluster_count);
    CHECK_EQ(hash_page(&decoded), hash_page(page));
    return encoded.length;
}

static void test_round_trip_preserves_every_kind_of_page() {
    for (uint32_t case_index = 0; case_index < 6 * TOPOLOGY_COUNT * PATTERN_COUNT * ATTRIBUTE_SET_COUNT; case_index++) {
        PageDef def = get_page_def(case_index, case_index % 7 ? 7 : 24);
        check_round_trip(generate_page(def, case_index), def.attributes);
    }
}

static void test_round_trip_preserves_pages_at_the_size_limits() {
    for (PageTopology topology = 0; topology < TOPOLOGY_COUNT; topology++) {
        PageDef def = {topology, topology % 2 ? PATTERN_NOISE : PATTERN_SMOOTH, ALL_ATTRIBUTES, 120,
                       topology < TOPOLOGY_SOUP ? CLUSTER_MAX_TRIANGLES : 1};
        const Page* page = generate_page(def, topology);
        CHECK_EQ(page->triangle_count, PAGE_MAX_TRIANGLES);
        if (topology == TOPOLOGY_SOUP) {
            CHECK_EQ(page->vertex_count, PAGE_MAX_VERTICES);
            CHECK_EQ(page->cluster_count, PAGE_MAX_CLUSTERS);
        }
        check_round_trip(page, def.attributes);
    }
}

static void test_seam_positions_are_stored_once() {
    const Page* soup = generate_page((PageDef){TOPOLOGY_SOUP, PATTERN_NOISE, NO_ATTRIBUTES, 20, 128}, 1);
    CHECK_LT(check_round_trip(soup, NO_ATTRIBUTES) * 8, soup->vertex_count * 3 * 30 * 2 / 3);
}

static void test_empty_page_encodes_to_zero_bytes() {
    Page empty = {.vertices = generator.vertices, .indices = generator.indices, .clusters = generator.clusters};
    CHECK_EQ(page_encode(encoder, &empty, ALL_ATTRIBUTES).length, 0);
    CHECK(decode_and_check((const uint8_t*)"", 0, ALL_ATTRIBUTES, &empty));
    CHECK_EQ(empty.cluster_count, 0);
    CHECK(!decode_and_check((const uint8_t*)"x", 1, ALL_ATTRIBUTES, &empty));
}

static void test_encoding_is_independent_of_earlier_pages() {
    for (uint32_t case_index = 0; case_index < 12; case_index++) {
        PageDef def = get_page_def(case_index * 37, 20);
        const Page* page = generate_page(def, case_index);
        PageEncoder* new_encoder = page_encoder_create();
        EncodedPage expected = page_encode(new_encoder, page, def.attributes);
        EncodedPage actual = page_encode(encoder, page, def.attributes);
        CHECK_EQ(actual.length, expected.length);
        CHECK_BYTES_EQ(actual.bytes, expected.bytes, expected.length);
        page_encoder_destroy(new_encoder);
    }
}

// Applies one random corruption to the bytes, the counts or the attributes. Returns the new length.
static size_t corrupt_page(Random* random, uint8_t* bytes, size_t length, Page* counts, AttributeFlags* attributes) {
    uint32_t offset = random_next_below(random, (uint32_t)length);
    switch (random_next_below(random, 8)) {
    case 0:
        memmove(bytes, bytes + offset, length - offset);
        return length - offset;
    case 1:
        return offset;
    case 2:
        for (size_t i = offset; i < length; i++)
            bytes[i] = (uint8_t)random_next_uint32(random);
        return length;
    case 3:
        memset(bytes + offset, random_next_below(random, 2) ? 0 : 255,
               random_next_below(random, (uint32_t)length - offset) + 1);
        return length;
    case 4:
        *(offset % 2 ? &counts->vertex_count : &counts->triangle_count) =
            random_next_below(random, 1u << random_next_below(random, 17));
        return length;
    case 5:
        *attributes = ATTRIBUTE_SETS[random_next_below(random, ATTRIBUTE_SET_COUNT)];
        return length;
    default:
        bytes[offset] ^= (uint8_t)(1 << random_next_below(random, 8));
        return length;
    }
}

static void test_corrupt_bytes_are_rejected_or_decode_to_a_valid_page() {
    uint32_t accepted_count = 0, rejected_count = 0;
    for (uint32_t case_index = 0; case_index < 2 * TOPOLOGY_COUNT * PATTERN_COUNT * ATTRIBUTE_SET_COUNT; case_index++) {
        PageDef def = get_page_def(case_index, 8);
        const Page* page = generate_page(def, case_index);
        EncodedPage encoded = page_encode(encoder, page, def.attributes);
        uint8_t* bytes = ALLOCATE(uint8_t, encoded.length);
        for (int trial = 0; trial < 60 && encoded.length > 0; trial++) {
            Page decoded = {.vertex_count = page->vertex_count, .triangle_count = page->triangle_count};
            AttributeFlags attributes = def.attributes;
            memcpy(bytes, encoded.bytes, encoded.length);
            size_t length = corrupt_page(&generator.random, bytes, encoded.length, &decoded, &attributes);
            if (decode_and_check(bytes, length, attributes, &decoded))
                accepted_count++;
            else
                rejected_count++;
        }
        free(bytes);
    }
    CHECK_GT(accepted_count, 100);
    CHECK_GT(rejected_count, accepted_count);
}

int main() {
    encoder = page_encoder_create();
    decoder = page_decoder_create();
    RUN(test_round_trip_preserves_every_kind_of_page);
    RUN(test_round_trip_preserves_pages_at_the_size_limits);
    RUN(test_seam_positions_are_stored_once);
    RUN(test_empty_page_encodes_to_zero_bytes);
    RUN(test_encoding_is_independent_of_earlier_pages);
    RUN(test_corrupt_bytes_are_rejected_or_decode_to_a_valid_page);
    page_encoder_destroy(encoder);
    page_decoder_destroy(decoder);
}
