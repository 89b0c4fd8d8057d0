// Vertex attributes as strided columns of scalars, either in the mapped file or in memory that a reader has filled.
#pragma once

#include "base/simd.h"
#include "input/parse/color_range.h"
#include "input/parse/input.h"

/// The first column of each attribute. Its other components are in the following columns.
typedef enum ColumnIndex {
    COLUMN_POSITION = 0,
    COLUMN_NORMAL = 3,
    COLUMN_UV = 6,
    COLUMN_COLOR = 8,
    COLUMN_ALPHA = 11,
    COLUMN_COUNT = 12,
} ColumnIndex;

typedef struct Column {
    const char* data;
    size_t stride_bytes;
    ScalarType type; ///< SCALAR_NONE if the column is absent
} Column;

/// A table has either all or none of the columns of an attribute.
typedef struct VertexTable {
    uint32_t vertex_count;
    ByteOrder byte_order;
    const Input* mapped_input; ///< the input whose bytes the columns point into, or null
    Column columns[COLUMN_COUNT];
    ColorScale color_scale;
} VertexTable;

static inline bool vertex_table_has_column(const VertexTable* table, int column_index) {
    return table->columns[column_index].type != SCALAR_NONE;
}

ALWAYS_INLINE double vertex_table_get_value(const VertexTable* table, int column_index, size_t vertex_index) {
    const Column* column = &table->columns[column_index];
    return scalar_load(column->data + vertex_index * column->stride_bytes, column->type, table->byte_order);
}

static inline void vertex_table_get_position(const VertexTable* table, uint32_t vertex_index, double position[3]) {
    for (int axis = 0; axis < 3; axis++)
        position[axis] = vertex_table_get_value(table, COLUMN_POSITION + axis, vertex_index);
}

/// Points `component_count` columns, starting at `first_column`, at a tightly packed array of `tuples`.
void vertex_table_bind_attribute(VertexTable* table, ColumnIndex first_column, size_t component_count,
                                 const void* tuples, ScalarType type);

/// Sets `color_scale` from the color values and from the types that the file declares for them.
void vertex_table_detect_color_scale(VertexTable* table, ScalarType color_type, ScalarType alpha_type);

/// Returns `AttributeFlags` flags.
uint32_t vertex_table_get_attributes(const VertexTable* table);

void vertex_table_get_vertex(const VertexTable* table, uint32_t vertex_index, SourceVertex* vertex);

/// Reads a range of vertices, and marks their bytes as consumed if they are in the mapped file.
void vertex_table_read_vertices(const VertexTable* table, uint32_t first, uint32_t count, SourceVertex* vertices);
