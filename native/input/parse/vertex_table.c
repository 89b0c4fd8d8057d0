#include "input/parse/vertex_table.h"

#include <math.h>

void vertex_table_bind_attribute(VertexTable* table, ColumnIndex first_column, size_t component_count,
                                 const void* tuples, ScalarType type) {
    size_t component_bytes = scalar_get_bytes(type);
    for (size_t i = 0; i < component_count; i++)
        table->columns[first_column + i] =
            (Column){(const char*)tuples + i * component_bytes, component_count * component_bytes, type};
}

// The reported range runs from the previous vertex to the last one, so that consecutive calls leave no gap.
static void mark_consumed(const VertexTable* table, size_t first, size_t count) {
    if (!table->mapped_input || count == 0)
        return;
    const Column* column = &table->columns[COLUMN_POSITION];
    size_t previous = first > 0 ? first - 1 : 0;
    input_mark_consumed(table->mapped_input, column->data + previous * column->stride_bytes,
                        column->data + (first + count - 1) * column->stride_bytes);
}

void vertex_table_detect_color_scale(VertexTable* table, ScalarType color_type, ScalarType alpha_type) {
    ColorRange range = {.color_type = color_type, .alpha_type = alpha_type};
    bool can_scale_change = vertex_table_has_column(table, COLUMN_COLOR);
    for (uint32_t vertex_index = 0; vertex_index < table->vertex_count && can_scale_change; vertex_index++) {
        double color[4];
        for (int i = 0; i < 4; i++) {
            bool has_channel = vertex_table_has_column(table, COLUMN_COLOR + i);
            color[i] = has_channel ? vertex_table_get_value(table, COLUMN_COLOR + i, vertex_index) : NAN;
        }
        can_scale_change = color_range_add(&range, color);
        mark_consumed(table, vertex_index, 1);
    }
    table->color_scale = color_range_get_scale(&range);
}

uint32_t vertex_table_get_attributes(const VertexTable* table) {
    return (vertex_table_has_column(table, COLUMN_UV) ? ATTRIBUTE_UV : 0) |
           (vertex_table_has_column(table, COLUMN_COLOR) ? ATTRIBUTE_COLOR : 0) |
           (table->color_scale.factors[3] != 0 ? ATTRIBUTE_ALPHA : 0);
}

void vertex_table_get_vertex(const VertexTable* table, uint32_t vertex_index, SourceVertex* vertex) {
    *vertex = (SourceVertex){.color = {255, 255, 255, 255}};
    vertex_table_get_position(table, vertex_index, vertex->position);
    if (vertex_table_has_column(table, COLUMN_NORMAL))
        for (int i = 0; i < 3; i++)
            vertex->normal[i] = (float)vertex_table_get_value(table, COLUMN_NORMAL + i, vertex_index);
    if (vertex_table_has_column(table, COLUMN_UV))
        for (int i = 0; i < 2; i++)
            vertex->uv[i] = (float)vertex_table_get_value(table, COLUMN_UV + i, vertex_index);
    const double* factors = table->color_scale.factors;
    for (int i = 0; i < 4 && factors[i] != 0; i++)
        vertex->color[i] = color_to_byte(vertex_table_get_value(table, COLUMN_COLOR + i, vertex_index), factors[i]);
}

void vertex_table_read_vertices(const VertexTable* table, uint32_t first, uint32_t count, SourceVertex* vertices) {
    for (uint32_t i = 0; i < count; i++)
        vertex_table_get_vertex(table, first + i, &vertices[i]);
    mark_consumed(table, first, count);
}
