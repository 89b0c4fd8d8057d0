// `jobs_bench DIRECTORY HEAD_HASH` writes every page of a build to standard output as batches of decode jobs. Each
// batch is preceded by its length in bytes, as a 32-bit integer.
#include "base/directory_store.h"
#include "runtime/directory/unpack.h"
#include "storage/page_walk.h"

#include <stdio.h>

// This is the size of the batches that the decode workers receive.
constexpr size_t TARGET_BATCH_BYTES = 48 << 10;

typedef struct Batcher {
    StoredBuild build;
    ByteBuffer batch;
} Batcher;

static void flush_batch(ByteBuffer* batch) {
    uint32_t length = (uint32_t)batch->count;
    fwrite(&length, sizeof length, 1, stdout);
    fwrite(batch->items, 1, batch->count, stdout);
    batch->count = 0;
}

static bool add_page(void* user_data, uint32_t group_index, const VisitedPage* page, [[maybe_unused]] int thread_index,
                     [[maybe_unused]] Error* error) {
    Batcher* batcher = user_data;
    if (batcher->batch.count >= TARGET_BATCH_BYTES)
        flush_batch(&batcher->batch);
    const GroupRecord* record = &batcher->build.groups.items[group_index].record;
    PageJob job = {.grid = batcher->build.header.grid,
                   .length = record->page_range.length,
                   .vertex_count = record->vertex_count,
                   .triangle_count = record->triangle_count};
    unpack_add_job(&batcher->batch, &job, page->stored_bytes);
    return true;
}

int main(int argc, char** argv) {
    if (argc != 3) {
        fputs("usage: jobs_bench DIRECTORY HEAD_HASH\n", stderr);
        return EXIT_FAILURE;
    }
    Store store = directory_store_create(argv[1]);
    Batcher batcher = {};
    Error error;
    bool is_written = stored_build_open(&batcher.build, &store, strtoull(argv[2], nullptr, 16), 1, &error) &&
                      stored_build_walk_pages(&batcher.build, nullptr, 0, 1, add_page, &batcher, &error);
    if (is_written)
        flush_batch(&batcher.batch);
    else
        fprintf(stderr, "%s\n", error.message);
    stored_build_close(&batcher.build);
    free(batcher.batch.items);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
