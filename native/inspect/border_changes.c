#include "inspect/border_changes.h"

#include "base/sort.h"
#include "base/union_find.h"

#include <string.h>

static int compare_changes(const void* left, const void* right) {
    const BorderChange *a = left, *b = right;
    int order = memcmp(a->position_hashes, b->position_hashes, sizeof a->position_hashes);
    return order != 0 ? order : (int)a->kind - (int)b->kind;
}

void border_changes_sort(BorderChangeList* changes) {
    qsort(changes->items, changes->count, sizeof *changes->items, compare_changes);
}

void border_changes_mark_retained_edge(BorderChangeList* sorted_changes, uint32_t start_hash, uint32_t end_hash) {
    const BorderChange key = {{start_hash, end_hash}, CHANGE_REMOVES_SHARED_EDGE};
    BorderChange* begin = sorted_changes->items;
    BorderChange* change = bsearch(&key, begin, sorted_changes->count, sizeof key, compare_changes);
    if (!change)
        return;
    // Equal changes are adjacent, and are all converted. The list stays sorted, because the new kind is the largest.
    while (change > begin && compare_changes(change - 1, &key) == 0)
        change--;
    for (; change < begin + sorted_changes->count && compare_changes(change, &key) == 0; change++)
        change->kind = CHANGE_ADDS_EDGE;
}

unsigned border_changes_find_violations(const BorderChangeList* changes) {
    size_t count = changes->count;
    SortEntry* ends = ALLOCATE(SortEntry, 2 * count);
    for (uint32_t i = 0; i < count; i++)
        for (size_t k = 0; k < 2; k++)
            ends[k * count + i] = (SortEntry){changes->items[i].position_hashes[k], i};
    sort_entries(ends, 2 * count);
    uint32_t* loops = ALLOCATE(uint32_t, count);
    union_find_reset(loops, count);
    for (size_t i = 1; i < 2 * count; i++)
        if (ends[i].key == ends[i - 1].key)
            union_find_merge(loops, ends[i].value, ends[i - 1].value);

    unsigned* loop_kinds = ALLOCATE_ZEROED(unsigned, count);
    unsigned all_kinds = 0;
    unsigned violations = 0;
    for (uint32_t i = 0; i < count; i++)
        loop_kinds[union_find_get_root(loops, i)] |= changes->items[i].kind;
    for (size_t i = 0; i < count; i++) {
        all_kinds |= loop_kinds[i];
        violations |= loop_kinds[i] & CHANGE_REMOVES_OPEN_EDGE ? 0 : loop_kinds[i];
    }
    free(ends);
    free(loops);
    free(loop_kinds);
    // If every vertex of a boundary has moved, the boundary is removed as one loop and added as a separate one.
    return all_kinds & CHANGE_REMOVES_OPEN_EDGE ? violations & CHANGE_REMOVES_SHARED_EDGE : violations;
}
