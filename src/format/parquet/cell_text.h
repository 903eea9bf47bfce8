/* Parquet's values as the cells of a table, which are text, and back. A value that has gone both
 * ways is the same. */
#ifndef FARO_FORMAT_PARQUET_CELL_TEXT_H
#define FARO_FORMAT_PARQUET_CELL_TEXT_H

#include "duckdb/batch.h"
#include "format/typed/output_columns.h"

/* The type that a file's column has in a table. */
const char *table_type_of(const char *type);
/* Appends SQL that makes text of a value, which is SQL too. */
void append_as_text(struct buffer *to, const char *value, const char *type);

/* The way back for a nested type, by CAST or TRY_CAST. It may round. */
void append_cast_of_json(struct buffer *to, const char *cast, const char *text, const char *type);

/* The type in which a column's cells go into batches. */
const char *batch_type_of(const struct output_column *column);
/* Appends SQL that makes the column's own type of that, or fails for a cell that does not fit. */
void append_from_batch_type(struct buffer *to, const char *value,
                            const struct output_columns *columns, size_t number);
/* Whether that SQL makes a -0.0 of the column's cell, or of a part of it. */
bool casts_to_negative_zero(const struct output_column *column);
/* False if the column's cell does not fit. */
bool add_cell_to_batch(struct column_builder *to, const struct output_column *column);

#endif
