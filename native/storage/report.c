#include "storage/report.h"

BuildReport report_create(const BuildHeader* header) {
    BuildReport report = {.grid_step = header->grid.step, .attributes = header->grid.attributes};
    for (int axis = 0; axis < 3; axis++) {
        report.origin[axis] = header->origin[axis];
        report.min[axis] = header->origin[axis] + header->grid.offset[axis];
        report.max[axis] = report.min[axis] + header->size_steps[axis] * header->grid.step;
    }
    return report;
}

void report_add_group(BuildReport* report, const GroupRecord* group, uint32_t cluster_count) {
    LevelTotals* level = &report->levels[group->level];
    level->page_count++;
    level->cluster_count += cluster_count;
    level->triangle_count += group->triangle_count;
    level->bytes += group->page_range.length;
    report->level_count = MAX(report->level_count, group->level + 1);
}
