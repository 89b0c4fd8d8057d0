#include "format/normal.h"

#include "base/simd.h"

typedef struct Vec3x4 {
    f32x4 x, y, z;
} Vec3x4;

// Computes `octahedral_decode` for four points at once.
static inline Vec3x4 decode_four(f32x4 x, f32x4 y) {
    f32x4 z = (float)NORMAL_ONE - f32x4_abs(x) - f32x4_abs(y);
    i32x4 fold = (i32x4)f32x4_max(-z, f32x4_splat(0)) & INT32_MAX;
    return (Vec3x4){x - (f32x4)(fold | ((i32x4)x & INT32_MIN)), y - (f32x4)(fold | ((i32x4)y & INT32_MIN)), z};
}

void normals_decode(const Vertex* vertices, size_t count, Vec3* normals) {
    size_t v = 0;
    for (; v + 4 <= count; v += 4) {
        const Vertex* batch = vertices + v;
        i32x4 x = {batch[0].normal[0], batch[1].normal[0], batch[2].normal[0], batch[3].normal[0]};
        i32x4 y = {batch[0].normal[1], batch[1].normal[1], batch[2].normal[1], batch[3].normal[1]};
        Vec3x4 decoded = decode_four(__builtin_convertvector(x, f32x4), __builtin_convertvector(y, f32x4));
        f32x4 scale = 1 / f32x4_sqrt(decoded.x * decoded.x + decoded.y * decoded.y + decoded.z * decoded.z);
        decoded = (Vec3x4){decoded.x * scale, decoded.y * scale, decoded.z * scale};
        for (int lane = 0; lane < 4; lane++)
            normals[v + lane] = (Vec3){decoded.x[lane], decoded.y[lane], decoded.z[lane]};
    }
    for (; v < count; v++)
        normals[v] = normal_decode(vertices[v].normal);
}

void normal_encode(Vec3 direction, int shift, int16_t normal[2]) {
    f32x4 projected = octahedral_project((f32x4){direction.x, direction.y, direction.z});
    int step = 1 << shift;
    f32x4 clamped = f32x4_min(projected + (float)NORMAL_ONE, f32x4_splat((float)(2 * NORMAL_ONE - step)));
    i32x4 cell_min = (__builtin_convertvector(clamped, i32x4) & -step) - NORMAL_ONE;

    // The nearest point of the octahedral square is not always the nearest direction, so all four corners of the grid
    // cell are tested.
    i32x4 x = cell_min[0] + ((i32x4){0, -1, 0, -1} & step);
    i32x4 y = cell_min[1] + ((i32x4){0, 0, -1, -1} & step);
    Vec3x4 decoded = decode_four(__builtin_convertvector(x, f32x4), __builtin_convertvector(y, f32x4));
    f32x4 scale =
        vec3_length(direction) / f32x4_sqrt(decoded.x * decoded.x + decoded.y * decoded.y + decoded.z * decoded.z);
    f32x4 dx = decoded.x * scale - direction.x, dy = decoded.y * scale - direction.y,
          dz = decoded.z * scale - direction.z;
    f32x4 squared_errors = dx * dx + dy * dy + dz * dz;
    int corner = __builtin_ctz(i32x4_bitmask(squared_errors == f32x4_reduce_min(squared_errors)) | 8);
    normal[0] = (int16_t)x[corner];
    normal[1] = (int16_t)y[corner];
}
