// Decides from their names which elements, properties and textures of a PLY file are used.
#pragma once

#include "input/ply/header.h"

/// Sets the `kind` of each element and the `role` of each property. On success there is one vertex element with
/// positions, and a face element, a strip element or both, with indices. Vertices and faces may both have colors.
bool ply_assign_roles(Ply* ply, MeshFile* file, Error* error);

/// Lists the unused elements, properties and values as ignored. Call it after all records have been read.
void ply_list_unused_data(const Ply* ply, MeshFile* file);

/// Returns the property that has `role`, or null.
const PlyProperty* ply_element_find_property(const PlyElement* element, int role);

/// Returns the type of the property that has `role`, or SCALAR_NONE.
ScalarType ply_element_get_property_type(const PlyElement* element, int role);
