/* Batches of columns as rows in the text format of PostgreSQL's COPY. */
#ifndef FARO_DATABASE_POSTGRES_COPY_TEXT_H
#define FARO_DATABASE_POSTGRES_COPY_TEXT_H

#include "duckdb/batch_cursor.h"

/* Appends all the cursor's rows, each after `first`. Its columns are text, blobs, or lists of such.
 */
void pg_append_rows(struct batch_cursor *cursor, faro_bytes first, struct buffer *to);

#endif
