// A low-resolution depth buffer, rasterized on the CPU, against which bounding boxes are tested for occlusion.
//
// Its pixels are called cells, to distinguish them from screen pixels. It stores reversed depth, which is larger for
// nearer points and linear in screen space: 1 / depth for a perspective camera, and -depth for an orthographic one.
#pragma once

#include "geometry/view_frustum.h"

/// A projected vertex: x and y in cells, the reversed depth, and 1 if it is beyond the near plane or else 0.
typedef f32x4 RasterVertex;

typedef struct OcclusionSettings {
    float cell_px;       ///< the side of a cell, or zero for a fixed number of cells
    uint32_t tile_cells; ///< the side of a tile. Boxes are tested against the farthest depth in each tile
    float bias;          ///< the fraction of its depth by which a box is moved toward the camera for the test
} OcclusionSettings;

/// A zero-initialized buffer is empty.
typedef struct OcclusionBuffer {
    ViewFrustum frustum;
    float tolerance_px; ///< the maximum screen-space deviation of the occluders from the source surface
    float margin_cells; ///< how far a box's screen rectangle is extended to allow for `tolerance_px`
    float bias;
    int32_t width_cells, height_cells; ///< multiples of `tile_cells`
    int32_t tile_cells, tile_column_count, tile_row_count;
    f32x4 ndc_to_cells; ///< half the width and half the height
    ARRAY(float) cells; ///< the reversed depth of the nearest occluder; allocated only during a render
    ARRAY(float) tiles; ///< the minimum over each tile's cells
} OcclusionBuffer;

/// Sets the frustum and the resolution. The tolerance is at least `drawn_deviation_px`, so that no occluder is finer
/// than the geometry that is drawn.
void occlusion_buffer_set_camera(OcclusionBuffer* buffer, const Camera* camera, const OcclusionSettings* settings,
                                 float drawn_deviation_px);

/// Allocates and clears the cells.
void occlusion_buffer_begin_render(OcclusionBuffer* buffer);

/// Projects positions, adding `depth_bias` model-space units to their depth.
void occlusion_buffer_project_vertices(const OcclusionBuffer* buffer, const float* positions, uint32_t vertex_count,
                                       float depth_bias, RasterVertex* vertices);

/// Rasterizes the triangles that face the camera.
void occlusion_buffer_draw_triangles(OcclusionBuffer* buffer, const RasterVertex* vertices, const uint16_t* indices,
                                     uint32_t triangle_count);

/// Reduces the cells to tiles, and frees the cells because every view has its own buffer.
void occlusion_buffer_end_render(OcclusionBuffer* buffer);

/// Returns whether the on-screen part of `box`, extended by the margin, is entirely behind the occluders.
bool occlusion_buffer_is_occluded(const OcclusionBuffer* buffer, const Box* box);

void occlusion_buffer_destroy(OcclusionBuffer* buffer);
