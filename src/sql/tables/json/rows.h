/* Reading the wanted columns of a range of JSON. DuckDB's own readers would round 1.5 to a BIGINT,
 * and drop a key that a type lacks, without a word; and they cannot tell the line of a range. */
#ifndef FARO_SQL_TABLES_JSON_ROWS_H
#define FARO_SQL_TABLES_JSON_ROWS_H

#include "sql/tables/scan.h"

/* The format's `select`. */
int select_json_rows(struct scan *scan, const struct input_range *range,
                     const struct input_file *file, struct buffer *sql, struct error *error);

#endif
