#include "input/ply/vertices.h"

#include "input/ply/record.h"
#include "input/ply/roles.h"

typedef struct VertexParser {
    const Ply* ply;
    const PlyElement* element;
    const VertexTable* table;
} VertexParser;

// Returns the type in which a parsed column is stored. Positions are doubles, because text may have more digits than
// its declared type can represent.
static ScalarType get_storage_type(const PlyElement* element, int column_index) {
    ScalarType declared_type = ply_element_get_property_type(element, column_index);
    if (declared_type == SCALAR_NONE)
        return SCALAR_NONE;
    if (column_index < COLUMN_NORMAL)
        return SCALAR_DOUBLE;
    return column_index >= COLUMN_COLOR && declared_type == SCALAR_UINT8 ? SCALAR_UINT8 : SCALAR_FLOAT;
}

static void store_value(const Column* column, size_t vertex_index, double value) {
    char* destination = (char*)column->data + vertex_index * column->stride_bytes;
    if (column->type == SCALAR_DOUBLE) {
        memcpy(destination, &value, sizeof value);
    } else if (column->type == SCALAR_FLOAT) {
        float narrowed = (float)value;
        memcpy(destination, &narrowed, sizeof narrowed);
    } else {
        *destination = (char)color_to_byte(value, 1);
    }
}

static bool parse_block(void* user_data, size_t block_index, [[maybe_unused]] int thread_index, Error* error) {
    const VertexParser* parser = user_data;
    const PlyBlock* block = &parser->element->blocks.items[block_index];
    int used_columns[COLUMN_COUNT], used_column_count = 0;
    for (int i = 0; i < COLUMN_COUNT; i++)
        if (vertex_table_has_column(parser->table, i))
            used_columns[used_column_count++] = i;
    PlyRecord record = {};
    StringView remaining = block->data;
    for (size_t vertex = block->first_record; vertex < block->first_record + block->record_count; vertex++) {
        if (!ply_read_record(parser->ply, parser->element, &remaining, &record, error))
            return false;
        for (int i = 0; i < used_column_count; i++)
            store_value(&parser->table->columns[used_columns[i]], vertex, record.values[used_columns[i]]);
    }
    input_mark_consumed(parser->ply->input, block->data.begin, block->data.end);
    return true;
}

static bool parse_into_memory(const Ply* ply, const PlyElement* element, VertexTable* table, Error* error) {
    size_t stride_bytes = 0;
    for (int i = 0; i < COLUMN_COUNT; i++)
        stride_bytes += scalar_get_bytes(get_storage_type(element, i));
    const char* column_data = input_allocate(ply->input, element->record_count, stride_bytes);
    for (int i = 0; i < COLUMN_COUNT; i++) {
        table->columns[i] = (Column){column_data, stride_bytes, get_storage_type(element, i)};
        column_data += scalar_get_bytes(table->columns[i].type);
    }
    VertexParser parser = {ply, element, table};
    return input_for_each_block(ply->input, element->blocks.count, parse_block, &parser, error);
}

static void bind_to_file(const Ply* ply, const PlyElement* element, VertexTable* table) {
    table->mapped_input = ply->input;
    table->byte_order = ply_get_byte_order(ply);
    const char* first_record = element->blocks.items[0].data.begin;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        const PlyProperty* property = ply_element_find_property(element, i);
        if (property)
            table->columns[i] = (Column){first_record + property->offset, element->stride_bytes, property->type};
    }
}

bool ply_read_vertices(const Ply* ply, const PlyElement* element, VertexTable* table, Error* error) {
    *table = (VertexTable){.vertex_count = (uint32_t)element->record_count};
    if (!input_check_count(ply->input, element->record_count, "vertices", error))
        return false;
    if (element->stride_bytes > 0)
        bind_to_file(ply, element, table);
    else if (!parse_into_memory(ply, element, table, error))
        return false;
    vertex_table_detect_color_scale(table, ply_element_get_property_type(element, COLUMN_COLOR),
                                    ply_element_get_property_type(element, COLUMN_ALPHA));
    return true;
}
