// A query loads pages regardless of the views and the memory budget: either the finest pages along a ray, or the entire
// surface down to a given deviation.
#pragma once

#include "runtime/cut/raycast.h"
#include "runtime/cut/weld.h"
#include "runtime/streaming/asset.h"

typedef enum QueryType {
    QUERY_TYPE_RAY,
    QUERY_TYPE_SURFACE,
} QueryType;

typedef struct QueryDef {
    QueryType type;
    Ray ray;             ///< for a ray query
    float max_deviation; ///< for a surface query: the maximum distance from the source surface
} QueryDef;

struct Query {
    Asset* asset;
    QueryDef def;
    Selection selection;     ///< used only by a surface query
    ARRAY(ResourceKey) keys; ///< the pages and blocks that it requires
    uint64_t triangle_count; ///< in the pages that it requires
};

typedef enum QueryState {
    QUERY_PENDING,
    QUERY_READY,
    QUERY_FAILED,    ///< a resource that it requires has reached the retry limit
    QUERY_TOO_LARGE, ///< its pages would not fit the module's memory, so nothing more is requested for it
} QueryState;

/// Adds a query to the asset, and selects its resources. `streaming_create_query` also updates the admission.
Query* query_create(Asset* asset, const QueryDef* def);

/// Removes a query from its asset. `streaming_destroy_query` also updates the admission.
void query_destroy(Query* query);

/// Lists the required resources, as far as the loaded directory blocks allow.
void query_select_resources(Query* query);

QueryState query_get_state(const Query* query);

/// Appends the hits of a ray query whose state is `QUERY_READY`.
void query_get_hits(const Query* query, Hits* hits);

/// Returns the mesh of a surface query whose state is `QUERY_READY`.
WeldedMesh query_weld_surface(const Query* query, WeldMode mode);
