/* Running SQL in DuckDB. A process has one database, in memory and without threads of its own, and
 * any number of connections to it. A connection is for one thread and one query at a time; what it
 * creates as TEMP, and its settings, go with it.
 *
 * DuckDB's errors are permanent, unless they are of the disk. */
#ifndef FARO_DUCKDB_CONNECTION_H
#define FARO_DUCKDB_CONNECTION_H

#include "duckdb/columns.h"
#include "duckdb/library.h"

/* Its holder closes it. */
struct duck {
    duck_connection connection;
    /* The holder may set this. It rises during a query, so that this is not taken for a hang. */
    volatile uint64_t *activity;
    const char *scratch; /* since duck_limit; otherwise NULL */
    uint64_t reserved;
};

/* Loads the library and opens the database, where that is still to do. */
int duck_open(struct duck *duck, struct error *error);
/* A zeroed one is fine. */
void duck_close(struct duck *duck);

/* For a whole executor, until it is called again: DuckDB is to take about so much memory, and to
 * spill what does not fit into the executor's private directory under `scratch`, which is borrowed.
 * Without this it never spills. */
int duck_limit(struct duck *duck, uint64_t memory, const char *scratch, struct error *error);

/* For a reader or a writer of files, which has that memory from its slot: DuckDB may take so much
 * beside what duck_limit gave it and what other connections have reserved, until this one closes.
 */
int duck_reserve(struct duck *duck, uint64_t memory, struct error *error);

/* Whether it was that limit which made a statement fail. */
bool duck_ran_out_of_memory(const struct error *error);

/* A result that is made as it is read. */
struct duck_query {
    struct duck *duck;
    duck_statement statement;
    duck_result result;
    bool has_result;
    duck_chunk chunk; /* the latest, in which all vectors are flat */
    size_t rows;      /* in that */
};

/* Runs all statements but the last, and starts that. The caller ends the query, also after an
 * error. */
int duck_start(struct duck *duck, const char *sql, struct duck_query *query, struct error *error);
/* 1 with a chunk, 0 at the end, or -1. */
int duck_next(struct duck_query *query, struct error *error);
void duck_end(struct duck_query *query);

/* For statements whose result is of no interest. */
int duck_run(struct duck *duck, const char *sql, struct error *error);

/* A small result, whose columns are all VARCHAR or BLOB. Its holder frees it. */
struct text_rows {
    size_t count, width;
    ARRAY(faro_bytes) cells; /* each is followed by a NUL; the data of a NULL is NULL */
};

/* Fills a zeroed one, which the caller frees, also after an error. */
int duck_ask(struct duck *duck, const char *sql, struct text_rows *rows, struct error *error);
void text_rows_free(struct text_rows *rows);

static inline const char *text_cell(const struct text_rows *rows, size_t row, size_t column)
{
    return rows->cells.items[row * rows->width + column].data;
}

/* Appends the columns that a query would give, without running it. */
int duck_describe(struct duck *duck, const char *query, struct column_list *columns,
                  struct error *error);

#endif
