#include "base/sort.h"

#include "base/memory.h"

// Performs one pass of a bottom-up merge sort: merges each pair of adjacent sorted runs of `run_length` entries.
static void merge_runs(const SortEntry* source, size_t count, size_t run_length, SortEntry* destination) {
    for (size_t first = 0; first < count; first += 2 * run_length) {
        size_t middle = MIN(first + run_length, count), end = MIN(middle + run_length, count);
        for (size_t i = first, left = first, right = middle; i < end; i++) {
            bool takes_left = right == end || (left < middle && source[left].key <= source[right].key);
            destination[i] = source[takes_left ? left++ : right++];
        }
    }
}

void sort_entries(SortEntry* entries, size_t count) {
    SortEntry* scratch = ALLOCATE(SortEntry, count);
    // Each iteration makes two passes, so that the result ends in `entries`.
    for (size_t run_length = 1; run_length < count; run_length *= 4) {
        merge_runs(entries, count, run_length, scratch);
        merge_runs(scratch, count, 2 * run_length, entries);
    }
    free(scratch);
}
