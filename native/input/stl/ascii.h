// The parser for ASCII STL.
#pragma once

#include "input/parse/input.h"
#include "input/part_ranges.h"

/// The facet corners of the selected solids, in several arrays. The input owns all of the memory.
typedef struct StlCorners {
    const double** parts; ///< each array has three coordinates for each corner
    PartEnds part_ends;
    uint64_t count;
} StlCorners;

bool stl_parse_ascii(Input* input, StlCorners* corners, Error* error);
