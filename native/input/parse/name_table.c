#include "input/parse/name_table.h"

#include <xxhash.h>

constexpr size_t MIN_SLOT_COUNT = 16;

// Returns the slot that contains `name`, or the empty slot where it belongs.
static size_t* find_slot(const NameTable* table, StringView name) {
    size_t mask = table->slot_count - 1;
    size_t slot = XXH3_64bits(name.begin, text_get_length(name)) & mask;
    while (table->slots[slot] != 0 && !text_equals(table->names.items[table->slots[slot] - 1], name))
        slot = (slot + 1) & mask;
    return &table->slots[slot];
}

static void grow_table(NameTable* table) {
    free(table->slots);
    table->slot_count = MAX(2 * table->slot_count, MIN_SLOT_COUNT);
    table->slots = ALLOCATE_ZEROED(size_t, table->slot_count);
    for (size_t i = 0; i < table->names.count; i++)
        *find_slot(table, table->names.items[i]) = i + 1;
}

size_t name_table_add(NameTable* table, StringView name) {
    if (2 * table->names.count >= table->slot_count)
        grow_table(table);
    size_t* slot = find_slot(table, name);
    if (*slot == 0) {
        ARRAY_PUSH(table->names, name);
        *slot = table->names.count;
    }
    return *slot - 1;
}

void name_table_destroy(NameTable* table) {
    free(table->names.items);
    free(table->slots);
}
