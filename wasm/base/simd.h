// 128-bit SIMD types and operations. The compiler's vector extensions lower them to wasm SIMD, SSE or NEON, with
// identical results.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__wasm_simd128__)
#include <wasm_simd128.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

/// Forces inlining. A hot loop's state stays in registers only if the loop contains no calls.
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Each type has the alignment of one lane, so that it can be stored at any heap address.
typedef float f32x4 __attribute__((vector_size(16), aligned(4)));
typedef int32_t i32x4 __attribute__((vector_size(16), aligned(4)));
typedef uint32_t u32x4 __attribute__((vector_size(16), aligned(4)));
typedef uint16_t u16x4 __attribute__((vector_size(8), aligned(2)));
typedef int16_t i16x8 __attribute__((vector_size(16), aligned(2)));

static inline f32x4 f32x4_splat(float value) {
    return (f32x4){value, value, value, value};
}

static inline f32x4 f32x4_load(const void* source) {
    f32x4 lanes;
    memcpy(&lanes, source, sizeof lanes);
    return lanes;
}

static inline void f32x4_store(void* destination, f32x4 lanes) {
    memcpy(destination, &lanes, sizeof lanes);
}

/// Returns `a` in the lanes where the comparison result `mask` is true, and `b` in the others.
static inline f32x4 f32x4_select(i32x4 mask, f32x4 a, f32x4 b) {
    return (f32x4)((mask & (i32x4)a) | (~mask & (i32x4)b));
}

static inline f32x4 f32x4_abs(f32x4 a) {
    return (f32x4)((i32x4)a & INT32_MAX);
}

/// Returns the per-lane minimum, or `a` where `b` is NaN.
static inline f32x4 f32x4_min(f32x4 a, f32x4 b) {
#if defined(__wasm_simd128__)
    return (f32x4)wasm_f32x4_pmin((v128_t)a, (v128_t)b);
#elif defined(__SSE2__)
    return _mm_min_ps(b, a);
#else
    return f32x4_select(b < a, b, a);
#endif
}

/// Returns the per-lane maximum, or `a` where `b` is NaN.
static inline f32x4 f32x4_max(f32x4 a, f32x4 b) {
#if defined(__wasm_simd128__)
    return (f32x4)wasm_f32x4_pmax((v128_t)a, (v128_t)b);
#elif defined(__SSE2__)
    return _mm_max_ps(b, a);
#else
    return f32x4_select(a < b, b, a);
#endif
}

static inline f32x4 f32x4_sqrt(f32x4 a) {
#if defined(__wasm_simd128__)
    return (f32x4)wasm_f32x4_sqrt((v128_t)a);
#elif defined(__SSE2__)
    return _mm_sqrt_ps(a);
#else
    return (f32x4){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
#endif
}

/// Returns the minimum of the four lanes.
static inline float f32x4_reduce_min(f32x4 a) {
    a = f32x4_min(a, __builtin_shufflevector(a, a, 2, 3, 0, 1));
    return f32x4_min(a, __builtin_shufflevector(a, a, 1, 0, 3, 2))[0];
}

/// Returns the dot product of the first three lanes.
static inline float f32x4_dot3(f32x4 a, f32x4 b) {
    f32x4 products = a * b;
    return products[0] + products[1] + products[2];
}

/// Returns the cross product of the first three lanes.
static inline f32x4 f32x4_cross(f32x4 a, f32x4 b) {
    f32x4 rotated = a * __builtin_shufflevector(b, b, 1, 2, 0, 3) - __builtin_shufflevector(a, a, 1, 2, 0, 3) * b;
    return __builtin_shufflevector(rotated, rotated, 1, 2, 0, 3);
}

/// Packs a comparison result into 4 bits, with lane 0 in the least significant bit.
static inline uint32_t i32x4_bitmask(i32x4 mask) {
#if defined(__wasm_simd128__)
    return wasm_i32x4_bitmask((v128_t)mask);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_ps((__m128)mask);
#else
    return (uint32_t)((mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8));
#endif
}

/// Packs a comparison result into 8 bits, with lane 0 in the least significant bit.
static inline uint32_t i16x8_bitmask(i16x8 mask) {
#if defined(__wasm_simd128__)
    return wasm_i16x8_bitmask((v128_t)mask);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)mask, _mm_setzero_si128()));
#else
    uint32_t bits = 0;
    for (int lane = 0; lane < 8; lane++)
        bits |= (uint32_t)(mask[lane] & 1) << lane;
    return bits;
#endif
}
