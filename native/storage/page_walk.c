#include "storage/page_walk.h"

#include "base/parallel_try.h"
#include "base/sort.h"
#include "codec/page_decoder.h"

// Each task decodes about this many bytes of pages, which takes several times longer than reading a file.
constexpr size_t BATCH_BYTES = 256 << 10;

typedef struct Worker {
    LoadedFile file;
    PageDecoder* decoder;
} Worker;

typedef struct PageTraversal {
    const StoredBuild* build;
    PageVisitor* visit;
    void* user_data;
    SortEntry* order;
    ARRAY(size_t) batch_starts; // Indices into `order`.
    Worker* workers;            // One for each thread.
} PageTraversal;

static bool decode_page(const StoredBuild* build, uint32_t group_index, Worker* worker, VisitedPage* visited,
                        Error* error) {
    const GroupRecord* record = &build->groups.items[group_index].record;
    const uint8_t* bytes = stored_build_read_range(build, record->page_range, &worker->file, error);
    if (!bytes)
        return false;
    visited->stored_bytes = bytes;
    ByteReader reader = reader_open_checksummed(bytes, record->page_range.length);
    if (reader.has_failed)
        return set_group_error(build, group_index, error,
                               "has a page with the wrong checksum: the stored XXH32 does not match its %u bytes",
                               record->page_range.length);
    visited->page = (Page){.vertex_count = record->vertex_count, .triangle_count = record->triangle_count};
    size_t length = (size_t)(reader.end - reader.cursor);
    if (!page_decode(worker->decoder, reader.cursor, length, build->header.grid.attributes, &visited->page))
        return set_group_error(build, group_index, error,
                               "has a page that does not decode to the %u vertices and %u triangles of its record",
                               record->vertex_count, record->triangle_count);
    return true;
}

static bool visit_batch(void* user_data, size_t batch_index, int thread_index, Error* error) {
    const PageTraversal* traversal = user_data;
    Worker* worker = &traversal->workers[thread_index];
    if (!worker->decoder)
        worker->decoder = page_decoder_create();
    for (size_t i = traversal->batch_starts.items[batch_index]; i < traversal->batch_starts.items[batch_index + 1];
         i++) {
        uint32_t group_index = traversal->order[i].value;
        VisitedPage page;
        if (!decode_page(traversal->build, group_index, worker, &page, error) ||
            !traversal->visit(traversal->user_data, group_index, &page, thread_index, error))
            return false;
    }
    return true;
}

bool stored_build_walk_pages(const StoredBuild* build, const uint32_t* group_indices, size_t count, int thread_count,
                             PageVisitor* visit, void* user_data, Error* error) {
    count = group_indices ? count : build->groups.count;
    PageTraversal traversal = {
        .build = build, .visit = visit, .user_data = user_data, .order = ALLOCATE(SortEntry, count)};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t group_index = group_indices ? group_indices[i] : i;
        traversal.order[i] = (SortEntry){build->groups.items[group_index].disk_order, group_index};
    }
    sort_entries(traversal.order, count);
    for (size_t i = 0, batch_bytes = BATCH_BYTES; i < count; i++) {
        if (batch_bytes >= BATCH_BYTES) {
            ARRAY_PUSH(traversal.batch_starts, i);
            batch_bytes = 0;
        }
        batch_bytes += build->groups.items[traversal.order[i].value].record.page_range.length;
    }
    ARRAY_PUSH(traversal.batch_starts, count);

    traversal.workers = ALLOCATE_ZEROED(Worker, (size_t)thread_count);
    bool is_complete = parallel_try_for(thread_count, traversal.batch_starts.count - 1, visit_batch, &traversal, error);
    for (Worker* worker = traversal.workers; worker < traversal.workers + thread_count; worker++) {
        free(worker->file.bytes);
        if (worker->decoder)
            page_decoder_destroy(worker->decoder);
    }
    free(traversal.workers);
    free(traversal.order);
    free(traversal.batch_starts.items);
    return is_complete;
}
