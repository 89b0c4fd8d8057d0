// The reader for Wavefront OBJ.
#pragma once

#include "input/parse/input.h"

MeshReader obj_read;
