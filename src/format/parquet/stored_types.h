/* Which type a column is stored as in Parquet, so that DuckDB changes none of its values, and which
 * values still do not fit. */
#ifndef FARO_FORMAT_PARQUET_STORED_TYPES_H
#define FARO_FORMAT_PARQUET_STORED_TYPES_H

#include "duckdb/batch_cursor.h"

/* Types are as DuckDB prints them. The first gives one with the same layout, which can be cast to
 * what the second makes of it. */
void append_given_type(struct buffer *to, const char *type);
void append_stored_type(struct buffer *to, const char *type, bool intervals_as_text);
/* Looks at all that is left of a column. The caller adds its name to an error. */
int check_storable(const struct column_cursor *column, const struct layout *layout,
                   bool intervals_as_text, struct error *error);

#endif
