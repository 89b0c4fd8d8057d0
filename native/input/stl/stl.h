// The reader for binary and ASCII STL. Every triangle of the source has three vertices of its own.
#pragma once

#include "input/parse/input.h"

MeshReader stl_read;
