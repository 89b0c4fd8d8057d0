// Generates new UVs for a level: segments it into nearly planar charts, projects each one, and packs them into an
// image.
#pragma once

#include "lod/lod_mesh.h"
#include "texture/pyramid.h"

/// The limit on the width and height of an atlas, in texels.
constexpr int ATLAS_MAX_SIZE = 8192;

typedef struct Chart {
    size_t first_corner, end_corner; ///< The chart's range in `Atlas.indices`.
    int left, top, width, height;    ///< The chart's rectangle in texels, including a gutter on every side.
} Chart;

typedef struct Atlas {
    int width, height;
    IndexArray indices;       ///< The level's index buffer, sorted by chart.
    TexelPoint* chart_coords; ///< For each element of `indices`, its position in the rectangle of its chart.
    ARRAY(Chart) charts;
} Atlas;

/// `texel_size` is in source units. Returns false if the image would exceed `ATLAS_MAX_SIZE`. The caller must destroy
/// `atlas` in either case.
bool atlas_create(Atlas* atlas, const LodMesh* mesh, const IndexArray* level, float texel_size);

/// Returns the level's vertices with the new UVs and `material`, and stores its index buffer in `indices`. Only
/// `positions`, `attributes`, `materials`, `vertex_count` and `attribute_flags` are set.
LodMesh atlas_create_vertices(const Atlas* atlas, const LodMesh* mesh, uint16_t material, IndexArray* indices);

void atlas_destroy(Atlas* atlas);
