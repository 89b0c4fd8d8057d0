// Decodes the pages of a stored build in parallel. Each thread holds one file and one decoded page at a time.
#pragma once

#include "storage/stored_build.h"

typedef struct VisitedPage {
    Page page;
    const uint8_t* stored_bytes; ///< The encoded page, including its checksum.
} VisitedPage;

/// Receives one page, which is valid only during the call. `thread_index` is as in `parallel_for`.
typedef bool PageVisitor(void* user_data, uint32_t group_index, const VisitedPage* visited, int thread_index,
                         Error* error);

/// Calls `visit` for the page of each of the `count` groups in `group_indices`, or of every group if that is null. It
/// stops at a corrupt page or a failed visit, and returns false.
bool stored_build_walk_pages(const StoredBuild* build, const uint32_t* group_indices, size_t count, int thread_count,
                             PageVisitor* visit, void* user_data, Error* error);
