// Detects a source whose horizontal coordinates are longitude and latitude, while its heights are in meters or feet.
#pragma once

#include "builder/chunking/source_stats.h"

/// Fails with a message that names the remedy if the coordinates appear to be degrees. Any axis may be the vertical.
bool geographic_reject_degrees(const SourceStats* stats, Error* error);
