// Triangulates polygons by ear clipping (Eberly, "Triangulation by Ear Clipping", 2002).
#pragma once

#include <stdint.h>

constexpr uint32_t MAX_POLYGON_CORNERS = 100'000;

/// Writes `corner_count - 2` triangles to `indices`, as indices into `positions`, with the winding of the polygon. The
/// polygon may be concave, and may touch itself along a bridge to a hole. If it intersects itself, the part that cannot
/// be clipped becomes a triangle fan.
void triangulate_polygon(const double (*positions)[3], uint32_t corner_count, uint32_t* indices);
