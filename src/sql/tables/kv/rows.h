/* Reading a range of a keyed table. */
#ifndef FARO_SQL_TABLES_KV_ROWS_H
#define FARO_SQL_TABLES_KV_ROWS_H

#include "sql/tables/scan.h"

/* A table_format's `select`. */
int select_keyed_rows(struct scan *scan, const struct input_range *range,
                      const struct input_file *file, struct buffer *sql, struct error *error);

#endif
