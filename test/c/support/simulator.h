// Simulates the browser around the runtime core: a clock, a network that responds in random order, decode workers and
// the GPU's vertex buffers. It checks `asset_validate` after every step.
#pragma once

#include "format/directory.h"
#include "support/camera.h"
#include "support/mesh.h"

typedef struct Asset Asset;
typedef struct View View;

constexpr size_t SIMULATOR_MAX_VIEW_COUNT = 3;

/// A limit of zero keeps the core's default.
typedef struct SimulatorDef {
    uint64_t seed;           ///< determines the order in which bytes and decoded pages arrive
    uint32_t max_page_count; ///< the limit on resident pages
    double budget_bytes;
    uint32_t max_request_count; ///< the limit on requests in flight
    float error_rate;           ///< the fraction of responses that are truncated or have a flipped bit
    bool is_network_stalled;    ///< whether the network never responds
    bool draws_ranges;          ///< see `AssetSettings`
    /// If not null, this provides the responses instead of the build's files. It returns null for a request that fails.
    const ByteBuffer* (*serve_range)(void* server, FileRange range);
    void* user_data;
} SimulatorDef;

/// The camera of a view, and the `ViewSettings` that tests vary.
typedef struct SimulatedView {
    TestCamera camera;
    double pixel_error;
    uint32_t min_level;
    bool culls_backfaces, culls_occluded_groups, culls_occluded_clusters, draws_outside_frustum;
} SimulatedView;

typedef struct SimulatorTotals {
    uint32_t resident_page_count, request_count, aborted_count, index_upload_count;
    uint32_t resident_vertex_count, arena_capacity;
    double resident_bytes;
    double page_budget_bytes; ///< the context's page budget
    double reserved_bytes;    ///< the pages that are in flight or resident, summed page by page
} SimulatorTotals;

/// The triangles that the GPU would draw.
typedef struct DrawnTriangles {
    const uint32_t* indices;
    size_t triangle_count;
    const float* positions; ///< three for each vertex of the arena
} DrawnTriangles;

typedef struct Simulator Simulator;

/// Loads a build, whose files must outlive the simulator. Returns null if the core rejects the head file.
Simulator* simulator_create(BuildResult built, SimulatorDef def);
void simulator_destroy(Simulator* simulator);

/// Delivers some bytes and decoded pages, uploads pages, and updates each view. Views are created and destroyed to
/// match `view_count`. Returns false if nothing was left to fetch, decode, upload or update.
bool simulator_run_frame(Simulator* simulator, const SimulatedView* views, size_t view_count);

/// Runs frames until several in a row have had nothing to do, and fails if that takes too many.
void simulator_run_until_settled(Simulator* simulator, const SimulatedView* views, size_t view_count);

/// `id` is a group's id in the directory.
bool simulator_is_group_resident(const Simulator* simulator, uint32_t id);
bool simulator_is_group_open(const Simulator* simulator, size_t view_index, uint32_t id);

void simulator_set_budget(Simulator* simulator, double budget_bytes);

Asset* simulator_get_asset(const Simulator* simulator);
View* simulator_get_view(const Simulator* simulator, size_t view_index);
DrawnTriangles simulator_get_drawn_triangles(const Simulator* simulator, size_t view_index);
SimulatorTotals simulator_get_totals(const Simulator* simulator);
