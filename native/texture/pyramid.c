#include "texture/pyramid.h"

constexpr uint64_t HEADER_BYTES = 64;

Pyramid pyramid_create(const char* path, int width, int height) {
    Pyramid pyramid = {.path = path, .level_count = 1, .levels = {{width, height, HEADER_BYTES}}};
    for (MipLevel* mip = pyramid.levels; mip->width > 1 || mip->height > 1; mip++) {
        int coverage_row_count = mip == pyramid.levels ? 0 : mip->height;
        uint64_t end_offset = mip_get_coverage_offset(mip, coverage_row_count);
        pyramid.levels[pyramid.level_count++] = (MipLevel){(mip->width + 1) / 2, (mip->height + 1) / 2, end_offset};
    }
    return pyramid;
}
