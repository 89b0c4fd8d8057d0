#include "texture/sampler.h"

#include "base/file_io.h"
#include "base/hash.h"
#include "base/system.h"

#include <errno.h>
#include <unistd.h>

// The cache takes 3 MiB. A group with many small UV islands reads a few hundred blocks.
constexpr size_t CACHE_SLOT_COUNT = 1024;

typedef struct BlockKey {
    const MipLevel* mip;
    int left, top;
} BlockKey;

struct Sampler {
    const Pyramid* open_pyramid; // the one that `descriptor` belongs to
    int descriptor;
    atomic_int* read_errno;
    BlockKey keys[CACHE_SLOT_COUNT];
    Texel blocks[CACHE_SLOT_COUNT][MIP_BLOCK_WIDTH * MIP_BLOCK_HEIGHT];
};

Sampler* sampler_create(atomic_int* read_errno) {
    Sampler* sampler = ALLOCATE_ZEROED(Sampler, 1);
    sampler->descriptor = -1;
    sampler->read_errno = read_errno;
    return sampler;
}

static void close_file(const Sampler* sampler) {
    if (sampler->descriptor >= 0)
        close(sampler->descriptor);
}

void sampler_destroy(Sampler* sampler) {
    close_file(sampler);
    free(sampler);
}

// Only one file is open at a time, because a build may have more maps than a process can have open files.
static void load_block(Sampler* sampler, const Pyramid* pyramid, BlockKey key, size_t slot) {
    if (sampler->open_pyramid != pyramid) {
        close_file(sampler);
        sampler->open_pyramid = pyramid;
        sampler->descriptor = system_open_to_read(pyramid->path);
    }
    sampler->keys[slot] = key;
    size_t texel_count =
        (size_t)mip_get_block_width(key.mip, key.left) * (size_t)mip_get_block_height(key.mip, key.top);
    uint64_t offset = mip_get_block_offset(key.mip, key.left, key.top);
    if (sampler->descriptor < 0 ||
        !file_read_range(sampler->descriptor, sampler->blocks[slot], texel_count * sizeof(Texel), offset))
        atomic_store(sampler->read_errno, errno);
}

// The result points into the cache, and is valid until the next call.
static inline const Texel* fetch_texel(Sampler* sampler, const Pyramid* pyramid, const MipLevel* mip, int x, int y) {
    BlockKey key = {mip, x & -MIP_BLOCK_WIDTH, y & -MIP_BLOCK_HEIGHT};
    size_t slot = hash_mix((uintptr_t)mip + ((uint64_t)key.top << 32 | (uint64_t)key.left)) % CACHE_SLOT_COUNT;
    const BlockKey* cached = &sampler->keys[slot];
    if (cached->mip != mip || cached->left != key.left || cached->top != key.top)
        load_block(sampler, pyramid, key, slot);
    return &sampler->blocks[slot][(y - key.top) * mip_get_block_width(mip, key.left) + x - key.left];
}

void sampler_read_bilinear(Sampler* sampler, const Pyramid* pyramid, int level, TexelPoint position, float color[3]) {
    const MipLevel* mip = &pyramid->levels[level];
    float scale = 1.0f / (float)(1 << level);
    float x = MIN(MAX(position.x * scale - 0.5f, 0), (float)(mip->width - 1));
    float y = MIN(MAX(position.y * scale - 0.5f, 0), (float)(mip->height - 1));
    int left = (int)x, right = MIN(left + 1, mip->width - 1);
    int top = (int)y, bottom = MIN(top + 1, mip->height - 1);
    // If all four texels are in one block, one cache lookup is sufficient.
    bool is_in_one_block = (left ^ right) < MIP_BLOCK_WIDTH && (top ^ bottom) < MIP_BLOCK_HEIGHT;
    const Texel* top_left = fetch_texel(sampler, pyramid, mip, left, top);
    int block_width = mip_get_block_width(mip, left & -MIP_BLOCK_WIDTH);
    float x_fraction = x - (float)left, y_fraction = y - (float)top;
    float sums[3] = {};
    for (int i = 0; i < 4; i++) {
        bool is_right = i % 2, is_bottom = i / 2;
        int column = is_right ? right : left, row = is_bottom ? bottom : top;
        const Texel* texel = is_in_one_block ? top_left + (row - top) * block_width + (column - left)
                                             : fetch_texel(sampler, pyramid, mip, column, row);
        float x_weight = is_right ? x_fraction : 1 - x_fraction;
        float y_weight = is_bottom ? y_fraction : 1 - y_fraction;
        float weight = 1.0f / UINT8_MAX * x_weight * y_weight;
        for (int channel = 0; channel < 3; channel++)
            sums[channel] += weight * (float)texel->color[channel];
    }
    for (int channel = 0; channel < 3; channel++)
        color[channel] = sums[channel];
}
