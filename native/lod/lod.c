#include "lod/lod.h"

#include "base/parallel.h"
#include "base/parallel_try.h"
#include "lod/lod_mesh_loader.h"

#include <pthread.h>

typedef struct LodBuild {
    const MeshSource* sources;
    const char* const* names;
    const LodDef* def;
    LodChain* chains;
    int threads_per_mesh;
    pthread_mutex_t progress_mutex;
    // Loading a mesh and simplifying one of its levels each count as one unit of work for each source triangle.
    double completed_work, total_work;
} LodBuild;

static void report_completed_step(void* user_data, size_t mesh_index) {
    LodBuild* lod_build = user_data;
    pthread_mutex_lock(&lod_build->progress_mutex);
    lod_build->completed_work += lod_build->sources[mesh_index].triangle_count;
    if (lod_build->def->on_progress)
        lod_build->def->on_progress(lod_build->def->user_data, lod_build->completed_work / lod_build->total_work);
    pthread_mutex_unlock(&lod_build->progress_mutex);
}

// Returns a chain with everything but its levels.
static LodChain describe_mesh(const LodMesh* mesh, const MeshSource* source) {
    LodChain chain = {
        .box = mesh->box,
        .attributes = mesh->attribute_flags,
        .triangle_count = mesh->triangle_count,
        .dropped_triangle_count = source->triangle_count - mesh->triangle_count,
    };
    memcpy(chain.origin, mesh->origin, sizeof chain.origin);
    for (size_t position_id = 0; position_id < mesh->vertex_count; position_id++)
        chain.border_position_count += mesh->is_on_border[position_id];
    return chain;
}

static bool build_chain(void* user_data, size_t mesh_index, [[maybe_unused]] int thread_index, Error* error) {
    LodBuild* lod_build = user_data;
    const MeshSource* source = &lod_build->sources[mesh_index];
    LodMesh mesh;
    bool is_built = lod_mesh_load(&mesh, source, lod_build->names[mesh_index], error);
    if (is_built) {
        report_completed_step(lod_build, mesh_index);
        lod_build->chains[mesh_index] = describe_mesh(&mesh, source);
        ChainTask task = {
            .mesh = &mesh,
            .mesh_index = mesh_index,
            .def = lod_build->def,
            .thread_count = lod_build->threads_per_mesh,
            .on_level_simplified = report_completed_step,
            .user_data = lod_build,
        };
        is_built = chain_build_levels(&task, lod_build->chains[mesh_index].levels, error);
    }
    lod_mesh_destroy(&mesh);
    return is_built;
}

bool lod_build_chains(const MeshSource* sources, const char* const* names, size_t mesh_count, const LodDef* def,
                      LodChain* chains, Error* error) {
    int thread_count = parallel_resolve_thread_count(def->thread_count);
    int concurrent_mesh_count = (int)MAX(MIN((size_t)thread_count, mesh_count), 1);
    LodBuild lod_build = {
        .sources = sources,
        .names = names,
        .def = def,
        .chains = chains,
        .threads_per_mesh = thread_count / concurrent_mesh_count,
        .progress_mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    for (size_t i = 0; i < mesh_count; i++)
        lod_build.total_work += (double)sources[i].triangle_count * (def->level_count + 1);
    return parallel_try_for(concurrent_mesh_count, mesh_count, build_chain, &lod_build, error);
}
