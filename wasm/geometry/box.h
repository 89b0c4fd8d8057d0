// Axis-aligned bounding boxes.
#pragma once

#include <math.h>

typedef struct Box {
    float center[3], half_size[3];
} Box;

/// Boxes that only touch also intersect.
static inline bool box_intersects_box(const Box* a, const Box* b) {
    bool intersects = true;
    for (int axis = 0; axis < 3; axis++)
        intersects &= fabsf(a->center[axis] - b->center[axis]) <= a->half_size[axis] + b->half_size[axis];
    return intersects;
}
