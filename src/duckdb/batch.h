/* A batch of columns: up to CHUNK_ROWS rows as bytes, in which typed data moves between tasks, and
 * between DuckDB and Faro's readers and writers. It is for one job, and is never kept beyond it.
 *
 *   batch  = rows (4 bytes), then each column
 *   column = 0, or else 1 and a byte for each row, which is 0 for a NULL; then the other rows':
 *            fixed values, end to end
 *          | strings: their sizes (4 bytes each), then their bytes
 *          | lists: their lengths (4 bytes each), then a column of all their elements
 *          | arrays: a column of all their elements
 *          | structs: a column for each field
 *
 * The same rows give the same bytes, whatever DuckDB had lying in the places of NULLs. */
#ifndef FARO_DUCKDB_BATCH_H
#define FARO_DUCKDB_BATCH_H

#include "duckdb/layout.h"

/* ---- Making one ---- */

struct column_builder {
    size_t rows;
    struct buffer validity; /* empty until there is a NULL */
    struct buffer values;   /* or sizes, or lengths */
    struct buffer strings;
    struct column_builder *children;
};

/* It serves for batch after batch. When memory runs out, taking the batch fails. */
struct batch_builder {
    const struct layout *layout; /* borrowed */
    struct column_builder *columns;
    size_t rows;
    bool failed;
};

/* The caller frees it, also after an error. */
int batch_builder_init(struct batch_builder *builder, const struct layout *row,
                       struct error *error);
void batch_builder_free(struct batch_builder *builder);

/* Adds some rows of a chunk, whose first columns have the builder's layout. With NULL, they are the
 * first `count`. */
void batch_add_rows(struct batch_builder *builder, duck_chunk chunk, const uint32_t *rows,
                    size_t count);

/* Or a value at a time. The caller gives each column one, and then adds 1 to the builder's rows. */
void column_add_null(struct column_builder *column);
/* As it lies in a vector. For a list, its length as a uint32_t, after which the elements go to its
 * child; for a struct or an array, no bytes. */
void column_add_fixed(struct column_builder *column, const void *value, size_t size);
/* Nobody checks later that a VARCHAR is UTF-8. */
void column_add_string(struct column_builder *column, faro_bytes string);
/* Counts rows whose values the caller appends itself. The flags are a batch's, or NULL. */
void column_add_rows(struct column_builder *column, const char *validity, size_t count);

/* About the size of the batch so far. */
size_t batch_builder_size(const struct batch_builder *builder);
/* Appends the batch, and empties the builder. */
int batch_take(struct batch_builder *builder, struct buffer *to, struct error *error);

/* ---- Reading one ---- */

/* 0 for bytes that are too few to be a batch. */
size_t batch_rows(faro_bytes batch);
/* Puts its rows into a chunk, from that row on. Damaged bytes are an error or wrong values, but are
 * never followed outside the batch. */
int batch_decode(faro_bytes batch, const struct layout *row, duck_chunk chunk, size_t first_row,
                 struct error *error);

#endif
