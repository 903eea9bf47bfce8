/* Reading Parquet as a table. A record's key is its row's number in the file, from 1, and its value
 * is the row as a JSON object.
 *
 * Moving on to a row reads nothing. DuckDB starts on a column when that is first asked for, so a
 * job pays only for those that it uses. */
#ifndef FARO_FORMAT_PARQUET_READER_H
#define FARO_FORMAT_PARQUET_READER_H

#include "duckdb/columns.h"
#include "format/input.h"

/* An input format's `open`. The functions below are for what it gives. */
struct reader *parquet_open(const struct input_range *range, const struct params *params,
                            struct error *error);

/* The file's; borrowed. */
const struct column_list *parquet_reader_columns(const struct reader *reader);
/* In place of cells: appends a batch (duckdb/batch.h) of the latest row and some that follow it.
 * The selection is what stands between SELECT and FROM, and must be the same for each call. The
 * caller moves past those rows before the next. */
int parquet_reader_read_batch(struct reader *reader, const char *selection, struct buffer *batch,
                              struct error *error);

#endif
