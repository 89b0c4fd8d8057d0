// Renders a coarse cut of the resident pages into an occlusion buffer.
//
// Simplification moves the surface, so each cluster's depth is biased by its deviation from the source, and the
// buffer's tolerance covers silhouettes that have grown and holes that have closed. Coarser pages substitute for
// occluders that are not resident yet, which at worst delays a request.
#pragma once

#include "runtime/cut/cut.h"
#include "runtime/cut/motion_probes.h"

/// Zero-initialize it before use.
typedef struct Occlusion {
    OcclusionBuffer buffer;
    Selection selection;
    Cut cut;                      ///< empty between renders, so that it keeps no page resident
    ARRAY(RasterVertex) vertices; ///< scratch space for one page
    MotionProbes probes;          ///< one vertex from each of the first pages rendered
    size_t rendered_group_count;
    uint32_t render_count;
} Occlusion;

typedef enum OcclusionRenderPolicy {
    OCCLUSION_RENDER_ALWAYS,
    /// Keeps the buffer unless more groups are open than in its last render. Under a memory budget, pages that one
    /// render occludes may be evicted, which would otherwise trigger another render indefinitely.
    OCCLUSION_RENDER_IF_FINER,
} OcclusionRenderPolicy;

/// Call `occlusion_buffer_set_camera` first. `material_flags` is indexed by material.
void occlusion_render(Occlusion* occlusion, Graph* graph, uint32_t min_level, const MaterialFlags* material_flags,
                      OcclusionRenderPolicy policy);

/// Returns whether the occluders have moved on screen by more than the buffer's margin since they were rendered.
bool occlusion_has_moved(const Occlusion* occlusion, const ViewFrustum* frustum);

void occlusion_destroy(Occlusion* occlusion, Graph* graph);
