// A hash table that assigns consecutive indices to distinct names.
#pragma once

#include "input/parse/text.h"

/// A zero-initialized table is empty.
typedef struct NameTable {
    StringViews names; ///< in order of first insertion
    size_t* slots;     ///< an index into `names` plus 1, or 0 for an empty slot
    size_t slot_count;
} NameTable;

/// Returns the index of `name` in `table->names`, and appends it first if it is new.
size_t name_table_add(NameTable* table, StringView name);

void name_table_destroy(NameTable* table);
