/* Reading the wanted columns of a range of CSV. */
#ifndef FARO_SQL_TABLES_CSV_ROWS_H
#define FARO_SQL_TABLES_CSV_ROWS_H

#include "sql/tables/scan.h"

/* The format's `select`. */
int select_csv_rows(struct scan *scan, const struct input_range *range,
                    const struct input_file *file, struct buffer *sql, struct error *error);

#endif
