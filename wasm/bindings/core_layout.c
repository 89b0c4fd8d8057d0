// The structs and constants of the core module that TypeScript uses.
#include "bindings/core_exports.h"
#include "bindings/layout.h"
#include "runtime/streaming/debug_mesh.h"
#include "runtime/streaming/stats.h"
#include "runtime/streaming/update.h"

static void print_geometry() {
    PRINT_STRUCT(Box);
    PRINT_ARRAY_FIELD(Box, center);
    PRINT_ARRAY_FIELD(Box, half_size);
    PRINT_STRUCT(Ray);
    PRINT_ARRAY_FIELD(Ray, origin);
    PRINT_ARRAY_FIELD(Ray, direction);
    PRINT_STRUCT(Camera);
    PRINT_ARRAY_FIELD(Camera, model_view);
    PRINT_ARRAY_FIELD(Camera, projection);
    PRINT_FIELD(Camera, width_px);
    PRINT_FIELD(Camera, height_px);
    PRINT_FIELD(Camera, near);
}

static void print_assets() {
    PRINT_STRUCT(AssetSettings);
    PRINT_FIELD(AssetSettings, max_page_count);
    PRINT_FIELD(AssetSettings, material_count);
    PRINT_FIELD(AssetSettings, max_request_count);
    PRINT_FIELD(AssetSettings, coalesce_gap_bytes);
    PRINT_FIELD(AssetSettings, max_batch_bytes);
    PRINT_FIELD(AssetSettings, is_uniform_lod_reduction);
    PRINT_FIELD(AssetSettings, draws_ranges);
    PRINT_FIELD(AssetSettings, protect_ms);
    PRINT_FIELD(AssetSettings, abort_grace_ms);
    PRINT_FIELD(AssetSettings, abort_below_fraction);
    PRINT_FIELD(AssetSettings, cooldown_ms);
    PRINT_CONSTANT(UNLIMITED);
    PRINT_STRUCT(VertexStreamFormat);
    PRINT_POINTER_FIELD(VertexStreamFormat, name);
    PRINT_FIELD(VertexStreamFormat, component_type);
    PRINT_FIELD(VertexStreamFormat, component_count);
    PRINT_FIELD(VertexStreamFormat, size_bytes);
    PRINT_FIELD(VertexStreamFormat, float_offset);
    PRINT_CONSTANT(STREAM_COUNT);
    PRINT_CONSTANT(POSITION_BYTES);
    PRINT_CONSTANT(COMPONENT_FLOAT32);
    PRINT_CONSTANT(COMPONENT_UNORM16);
    PRINT_CONSTANT(COMPONENT_SNORM10);
    PRINT_STRUCT(CopyRegion);
    PRINT_FIELD(CopyRegion, source_index);
    PRINT_FIELD(CopyRegion, destination_index);
    PRINT_FIELD(CopyRegion, count);
    PRINT_STRUCT(UploadBatch);
    PRINT_FIELD(UploadBatch, is_reallocated);
    PRINT_FIELD(UploadBatch, capacity);
    PRINT_FIELD(UploadBatch, retained_regions);
    PRINT_FIELD(UploadBatch, vertex_count);
    PRINT_FIELD(UploadBatch, vertex_bytes);
    PRINT_FIELD(UploadBatch, uploaded_regions);
    PRINT_FIELD(UploadBatch, next_page_index);
    PRINT_STRUCT(RequestResult);
    PRINT_FIELD(RequestResult, id);
    PRINT_FIELD(RequestResult, asset_id);
    PRINT_FIELD(RequestResult, file_hash_high);
    PRINT_FIELD(RequestResult, file_hash_low);
    PRINT_FIELD(RequestResult, offset);
    PRINT_FIELD(RequestResult, length);
    PRINT_CONSTANT(OUTCOME_COMPLETE);
    PRINT_CONSTANT(OUTCOME_INTERRUPTED);
    PRINT_CONSTANT(OUTCOME_CORRUPT);
    PRINT_CONSTANT(OUTCOME_CLIENT_ERROR);
    PRINT_CONSTANT(OUTCOME_CANCELED);
}

static void print_views() {
    PRINT_STRUCT(ViewArguments);
    PRINT_ARRAY_FIELD(ViewArguments, view_matrix);
    PRINT_FIELD(ViewArguments, def.camera);
    PRINT_FIELD(ViewArguments, def.settings);
    PRINT_STRUCT(ViewSettings);
    PRINT_FIELD(ViewSettings, pixel_error);
    PRINT_FIELD(ViewSettings, min_level);
    PRINT_FIELD(ViewSettings, center_bias);
    PRINT_FIELD(ViewSettings, backface_margin);
    PRINT_FIELD(ViewSettings, occlusion_interval);
    PRINT_FIELD(ViewSettings, occlusion.cell_px);
    PRINT_FIELD(ViewSettings, occlusion.tile_cells);
    PRINT_FIELD(ViewSettings, occlusion.bias);
    PRINT_FIELD(ViewSettings, material_flags_version);
    PRINT_FIELD(ViewSettings, caster_id);
    PRINT_FIELD(ViewSettings, receiver_id);
    PRINT_FIELD(ViewSettings, draws_outside_frustum);
    PRINT_FIELD(ViewSettings, culls_backfaces);
    PRINT_FIELD(ViewSettings, culls_occluded_groups);
    PRINT_FIELD(ViewSettings, culls_occluded_clusters);
    PRINT_CONSTANT(MATERIAL_SINGLE_SIDED);
    PRINT_CONSTANT(MATERIAL_OPAQUE);
    PRINT_CONSTANT(MATERIAL_NO_VERTEX_DISPLACEMENT);
    PRINT_CONSTANT(MATERIAL_NO_UVS);
    PRINT_CONSTANT(ALL_MATERIAL_FLAGS);
    PRINT_CONSTANT(DEBUG_COLOR_BY_CLUSTER);
    PRINT_CONSTANT(DEBUG_COLOR_BY_LEVEL);
    PRINT_STRUCT(PageIndices);
    PRINT_FIELD(PageIndices, indices);
    PRINT_FIELD(PageIndices, first_index);
    PRINT_FIELD(PageIndices, next_range_index);
    PRINT_CONSTANT(RANGE_INDICES_PER_VERTEX);
    PRINT_STRUCT(ClusterRecord);
    PRINT_ARRAY_FIELD(ClusterRecord, center);
    PRINT_ARRAY_FIELD(ClusterRecord, half_size);
    PRINT_FIELD(ClusterRecord, radius);
    PRINT_ARRAY_FIELD(ClusterRecord, cone_axis);
    PRINT_FIELD(ClusterRecord, cone_cutoff);
    PRINT_FIELD(ClusterRecord, first_index);
    PRINT_FIELD(ClusterRecord, index_count);
    PRINT_FIELD(ClusterRecord, material_index);
}

static void print_queries() {
    PRINT_STRUCT(Hit);
    PRINT_ARRAY_FIELD(Hit, point);
    PRINT_ARRAY_FIELD(Hit, face_normal);
    PRINT_ARRAY_FIELD(Hit, normal);
    PRINT_ARRAY_FIELD(Hit, uv);
    PRINT_FIELD(Hit, material_index);
    PRINT_STRUCT(FloatVertex);
    PRINT_STRUCT(WeldedMesh);
    PRINT_FIELD(WeldedMesh, vertices);
    PRINT_FIELD(WeldedMesh, words);
    PRINT_CONSTANT(WELD_ALL_ATTRIBUTES);
    PRINT_CONSTANT(WELD_POSITIONS_ONLY);
    PRINT_CONSTANT(QUERY_PENDING);
    PRINT_CONSTANT(QUERY_READY);
    PRINT_CONSTANT(QUERY_FAILED);
    PRINT_CONSTANT(QUERY_TOO_LARGE);
}

static void print_stats() {
    PRINT_STRUCT(LoadProgress);
    PRINT_FIELD(LoadProgress, resident_count);
    PRINT_FIELD(LoadProgress, pending_count);
    PRINT_FIELD(LoadProgress, failed_count);
    PRINT_FIELD(LoadProgress, undecodable_count);
    PRINT_STRUCT(Stats);
    PRINT_FIELD(Stats, drawn_cluster_count);
    PRINT_FIELD(Stats, drawn_triangle_count);
    PRINT_FIELD(Stats, frustum_culled_count);
    PRINT_FIELD(Stats, backface_culled_count);
    PRINT_FIELD(Stats, occlusion_culled_count);
    PRINT_FIELD(Stats, index_rebuild_count);
    PRINT_FIELD(Stats, occlusion_rebuild_count);
    PRINT_FIELD(Stats, draw_range_count);
    PRINT_FIELD(Stats, resident_page_count);
    PRINT_FIELD(Stats, candidate_page_count);
    PRINT_FIELD(Stats, rejected_page_count);
    PRINT_FIELD(Stats, decoding_page_count);
    PRINT_FIELD(Stats, upload_queue_length);
    PRINT_FIELD(Stats, error_scale);
    PRINT_FIELD(Stats, queued_count);
    PRINT_FIELD(Stats, in_flight_count);
    PRINT_FIELD(Stats, completed_count);
    PRINT_FIELD(Stats, request_count);
    PRINT_FIELD(Stats, aborted_count);
    PRINT_FIELD(Stats, failure_count);
    PRINT_FIELD(Stats, received_bytes);
    PRINT_ARRAY_FIELD(Stats, level_cluster_counts);
    PRINT_CONSTANT(MAX_LEVELS);
}

void layout_print_core() {
    print_geometry();
    print_assets();
    print_views();
    print_queries();
    print_stats();
}
