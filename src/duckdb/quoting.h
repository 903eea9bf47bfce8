/* Users' names and text in generated SQL, where they must stay names and text. */
#ifndef FARO_DUCKDB_QUOTING_H
#define FARO_DUCKDB_QUOTING_H

#include "base/buffer.h"

/* Append "name" and 'text'. */
void append_sql_name(struct buffer *to, const char *name);
void append_sql_text(struct buffer *to, const char *text);
/* The same for a local file's path, which DuckDB's readers would take for a pattern. */
void append_sql_path(struct buffer *to, const char *path);

/* Appends SQL for the text of a BLOB, which is SQL too. It is as DuckDB prints it, unless
 * PostgreSQL would read that as other bytes, as it does \x01ab. Then every byte is escaped. */
void append_blob_as_text(struct buffer *to, const char *blob);

#endif
