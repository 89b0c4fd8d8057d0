// The argument and result structs of legacy.wasm.
#pragma once

#include "legacy/transcoder.h"

/// The fields of a `LegacyFormat`.
typedef struct TranscoderArguments {
    uint32_t version, level_count, page_count, max_page_cluster_count;
    double position_origin[3], position_step;
    double record_origin[3], record_step;
    double bounds_center[3], bounds_radius;
} TranscoderArguments;

/// A page that the transcoder requires.
typedef struct MissingPage {
    uint32_t entry_index; ///< identifies the page to `addPage`
    PageRange range;
} MissingPage;

typedef ARRAY(MissingPage) MissingPages;
