/* A place in a batch, from which its rows can be copied a few at a time, without DuckDB. */
#ifndef FARO_DUCKDB_BATCH_CURSOR_H
#define FARO_DUCKDB_BATCH_CURSOR_H

#include "duckdb/batch.h"

/* What is left of a column. Nothing here is aligned. */
struct column_cursor {
    const char *validity; /* or NULL */
    faro_bytes values;    /* or sizes, or lengths */
    const char *strings;
    struct column_cursor *children;
};

/* It serves for batch after batch. */
struct batch_cursor {
    const struct layout *layout; /* borrowed */
    struct column_cursor *columns;
    size_t rows; /* that are left */
};

/* The caller frees it, also after an error. */
int batch_cursor_init(struct batch_cursor *cursor, const struct layout *row, struct error *error);
void batch_cursor_free(struct batch_cursor *cursor);

/* Borrows the batch, and refuses one that does not fit the layout. */
int batch_cursor_start(struct batch_cursor *cursor, faro_bytes batch, struct error *error);
/* About what the next so many rows take in DuckDB's vectors. It is the sum of each row's. */
uint64_t batch_cursor_weigh(const struct batch_cursor *cursor, size_t rows);
void batch_cursor_move(struct batch_cursor *cursor, size_t rows, struct batch_builder *to);

#endif
