// Writes the structures that appear in the replies of several commands.
#pragma once

#include "commands/reply.h"
#include "mesh/surface_distance.h"
#include "storage/report.h"

/// Adds the members `hasUvs` and `hasColors` for a set of `AttributeFlags`.
void results_add_attributes(Reply* reply, uint32_t attributes);

/// Adds the array `levels`.
void results_add_level_totals(Reply* reply, const LevelTotals* levels, int level_count);

/// Adds the object `report`.
void results_add_build_report(Reply* reply, const BuildReport* report);

/// Adds the object `measured`, with the mean, the percentiles and the maximum.
void results_add_distances(Reply* reply, const SurfaceDistances* distances);
