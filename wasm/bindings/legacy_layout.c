// The structs of the legacy module that TypeScript uses.
#include "bindings/layout.h"
#include "bindings/legacy_exports.h"

void layout_print_legacy() {
    PRINT_STRUCT(TranscoderArguments);
    PRINT_FIELD(TranscoderArguments, version);
    PRINT_FIELD(TranscoderArguments, level_count);
    PRINT_FIELD(TranscoderArguments, page_count);
    PRINT_FIELD(TranscoderArguments, max_page_cluster_count);
    PRINT_ARRAY_FIELD(TranscoderArguments, position_origin);
    PRINT_FIELD(TranscoderArguments, position_step);
    PRINT_ARRAY_FIELD(TranscoderArguments, record_origin);
    PRINT_FIELD(TranscoderArguments, record_step);
    PRINT_ARRAY_FIELD(TranscoderArguments, bounds_center);
    PRINT_FIELD(TranscoderArguments, bounds_radius);

    PRINT_STRUCT(PageRange);
    PRINT_FIELD(PageRange, id);
    PRINT_FIELD(PageRange, level);
    PRINT_FIELD(PageRange, offset);
    PRINT_FIELD(PageRange, length);

    PRINT_STRUCT(MissingPage);
    PRINT_FIELD(MissingPage, entry_index);
    PRINT_FIELD(MissingPage, range);
}
