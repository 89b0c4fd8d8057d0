#include "format/header.h"

#include "format/directory.h"

#include <math.h>
#include <string.h>

static constexpr char MAGIC[] = {'T', 'H', 'E', 'I', 'A', 0, 0, 5};

// The fields are stored in the memory layout of `BuildHeader`, whose only padding is at its end.
constexpr size_t FIELD_BYTES = HEADER_BYTES - CHECKSUM_BYTES - sizeof MAGIC;
static_assert(offsetof(BuildHeader, top_block_offset) + sizeof(uint32_t) == FIELD_BYTES,
              "the struct must match the stored layout");

void header_write(const BuildHeader* header, ByteBuffer* buffer) {
    size_t start_offset = write_begin_checksummed(buffer);
    write_bytes(buffer, MAGIC, sizeof MAGIC);
    write_bytes(buffer, header, FIELD_BYTES);
    write_checksum(buffer, start_offset);
}

bool header_read(BuildHeader* header, const uint8_t* bytes, size_t length) {
    ByteReader reader = reader_open_checksummed(bytes, MIN(length, (size_t)HEADER_BYTES));
    char magic[sizeof MAGIC];
    read_bytes(&reader, magic, sizeof magic);
    read_bytes(&reader, header, FIELD_BYTES);
    const QuantizationGrid* grid = &header->grid;
    bool is_valid = !reader.has_failed && memcmp(magic, MAGIC, sizeof MAGIC) == 0;
    for (int axis = 0; axis < 3; axis++)
        is_valid = is_valid && isfinite(header->origin[axis]) && isfinite(grid->offset[axis]);
    is_valid = is_valid && isfinite(grid->step) && grid->step > 0 && isfinite(grid->uv_step) && grid->uv_step > 0;
    is_valid = is_valid && grid->attributes <= ALL_ATTRIBUTES && grid->has_tiling_uvs <= 1;
    is_valid = is_valid && header->block_count >= 1 && header->block_count <= DIRECTORY_MAX_BLOCKS;
    return is_valid && header->top_block_offset >= HEADER_BYTES && header->top_block_offset < length;
}
