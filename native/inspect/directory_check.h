// Checks the invariants of a build's directory that do not involve its pages.
#pragma once

#include "storage/stored_build.h"

/// Checks that there is one root, that children are on lower levels, that parent counts are correct, that every group
/// is reachable through block links, and that errors, distances and spheres are nested.
bool directory_check(const StoredBuild* build, Error* error);

/// Returns whether the sphere of `bounds` contains the sphere with `center` and `radius`.
bool bounds_contain_sphere(const GroupBounds* bounds, const int32_t center[3], int32_t radius);
