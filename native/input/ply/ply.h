// The reader for PLY (Turk, "The PLY Polygon File Format", 1994), with MeshLab's conventions for textures and
// Cyberware's for triangle strips.
#pragma once

#include "input/parse/input.h"

MeshReader ply_read;
