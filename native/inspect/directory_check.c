#include "inspect/directory_check.h"

#include <math.h>

// What the check has found so far about the parents of one group.
typedef struct ParentInfo {
    uint32_t count;
    uint32_t last_index_plus_one;
    bool is_linked; // Whether a parent is in the group's block, or in a block that links to it.
} ParentInfo;

typedef struct DirectoryChecker {
    const StoredBuild* build;
    ParentInfo* parents; // One for each group.
    // For each block, one plus the index of the most recently checked block that links to it or is that block.
    uint32_t* linked_from;
    Error* error;
} DirectoryChecker;

bool bounds_contain_sphere(const GroupBounds* bounds, const int32_t center[3], int32_t radius) {
    double max_distance = (double)bounds->radius - radius;
    double distance_squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        double difference = (double)center[axis] - bounds->center[axis];
        distance_squared += difference * difference;
    }
    return max_distance >= 0 && distance_squared <= max_distance * max_distance;
}

static bool check_nesting(const StoredBuild* build, uint32_t group_index, uint32_t child_index, Error* error) {
    const GroupRecord* group = &build->groups.items[group_index].record;
    const GroupRecord* child = &build->groups.items[stored_build_get_child_index(build, group, child_index)].record;
    if (child->level >= group->level)
        return set_group_error(build, group_index, error, "has child %u on level %d, expected a level below %d",
                               child_index, child->level, group->level);
    if (child->error > group->error)
        return set_group_error(build, group_index, error,
                               "has a smaller error than its child %u: expected at least %g, got %g", child_index,
                               child->error, group->error);
    if (child->distance > group->distance)
        return set_group_error(build, group_index, error,
                               "has a smaller distance than its child %u: expected at least %g, got %g", child_index,
                               child->distance, group->distance);
    const GroupBounds* outer = &group->bounds;
    const GroupBounds* inner = &child->bounds;
    if (!bounds_contain_sphere(outer, inner->center, inner->radius))
        return set_group_error(build, group_index, error,
                               "has a sphere that does not contain that of its child %u: radius %d at (%d, %d, %d) "
                               "must contain radius %d at (%d, %d, %d)",
                               child_index, outer->radius, outer->center[0], outer->center[1], outer->center[2],
                               inner->radius, inner->center[0], inner->center[1], inner->center[2]);
    return true;
}

static bool check_record(const StoredBuild* build, uint32_t group_index, const StoredBlock* block, Error* error) {
    const GroupRecord* record = &build->groups.items[group_index].record;
    bool is_root = group_index == 0;
    if (is_root && record->page_range.file_hash != build->head_hash)
        return set_group_error(build, group_index, error, "is the root, but its page is not in the head file");
    if (is_root && !(isinf(record->error) && isinf(record->distance)))
        return set_group_error(build, group_index, error,
                               "is the root: expected an infinite error and distance, got %g and %g", record->error,
                               record->distance);
    if (isinf(record->error) != isinf(record->distance))
        return set_group_error(build, group_index, error,
                               "has error %g and distance %g: expected both or neither to be infinite", record->error,
                               record->distance);
    if (record->error > block->link.max_error)
        return set_group_error(build, group_index, error,
                               "has error %g, expected at most the maxError %g of the link to its block", record->error,
                               block->link.max_error);
    return true;
}

static bool check_children(const DirectoryChecker* checker, uint32_t group_index, uint32_t block_index) {
    const StoredBuild* build = checker->build;
    const GroupRecord* record = &build->groups.items[group_index].record;
    for (uint32_t k = 0; k < record->child_count; k++) {
        uint32_t child_group_index = stored_build_get_child_index(build, record, k);
        uint32_t child_id = build->groups.items[child_group_index].id;
        ParentInfo* parents = &checker->parents[child_group_index];
        if (parents->last_index_plus_one == group_index + 1)
            return set_group_error(build, group_index, checker->error, "lists a child twice: group %u of block %u",
                                   group_id_get_local_index(child_id), group_id_get_block_index(child_id));
        if (!check_nesting(build, group_index, k, checker->error))
            return false;
        parents->count++;
        parents->last_index_plus_one = group_index + 1;
        parents->is_linked |= checker->linked_from[group_id_get_block_index(child_id)] == block_index + 1;
    }
    return true;
}

static bool check_block(const DirectoryChecker* checker, uint32_t block_index) {
    const StoredBuild* build = checker->build;
    const StoredBlock* block = &build->blocks[block_index];
    checker->linked_from[block_index] = block_index + 1;
    for (uint32_t i = 0; i < block->link_count; i++)
        checker->linked_from[build->linked_block_indices.items[block->first_link_index + i]] = block_index + 1;
    for (uint32_t i = 0; i < block->group_count; i++) {
        uint32_t group_index = block->first_group_index + i;
        if (!check_record(build, group_index, block, checker->error) ||
            !check_children(checker, group_index, block_index))
            return false;
    }
    return true;
}

static bool check_parents(const DirectoryChecker* checker, uint32_t group_index) {
    const StoredBuild* build = checker->build;
    const ParentInfo* parents = &checker->parents[group_index];
    uint32_t declared_count = build->groups.items[group_index].record.parent_count;
    bool is_root = group_index == 0;
    if (parents->count != declared_count)
        return set_group_error(build, group_index, checker->error,
                               "declares %u parents, but %u groups list it as a child", declared_count, parents->count);
    if (!is_root && declared_count == 0)
        return set_group_error(build, group_index, checker->error, "has no parent, but is not the root");
    if (!is_root && !parents->is_linked)
        return set_group_error(build, group_index, checker->error,
                               "is unreachable: no block of one of its parents links to its block");
    return true;
}

bool directory_check(const StoredBuild* build, Error* error) {
    DirectoryChecker checker = {
        .build = build,
        .parents = ALLOCATE_ZEROED(ParentInfo, build->groups.count),
        .linked_from = ALLOCATE_ZEROED(uint32_t, build->header.block_count),
        .error = error,
    };
    bool is_valid = true;
    for (uint32_t block_index = 0; is_valid && block_index < build->header.block_count; block_index++)
        is_valid = check_block(&checker, block_index);
    for (uint32_t group_index = 0; is_valid && group_index < build->groups.count; group_index++)
        is_valid = check_parents(&checker, group_index);
    free(checker.parents);
    free(checker.linked_from);
    return is_valid;
}
