/* Lines of output as the rows of a table. Tabs part the cells, and the escapes that a mapper gets
 * in a table's rows are undone.
 *
 * A map-only job keeps its input's header if its rows are as wide. A task sees that only at its
 * first row, so one without rows writes no part, and the tasks' counters show whether all agreed.
 */
#ifndef FARO_STREAMING_TABLE_ROWS_H
#define FARO_STREAMING_TABLE_ROWS_H

#include "streaming/stream.h"

/* The row that is being mapped, as a mapper gets it. It is valid until the next. */
int table_rows_print(struct stream *stream, faro_bytes *line);

/* Before any task's first line of output, and after a map's last. */
int table_rows_begin(struct stream *stream);
int table_rows_end(struct stream *stream);
int table_rows_write(struct stream *stream, struct line line);

/* Given the counters of the whole job. */
int table_rows_check_headers(const struct counters *totals, struct error *error);

/* For the summary of a job whose backslashes may not have been escapes; otherwise NULL. */
const char *table_rows_note(const struct counters *totals);

#endif
