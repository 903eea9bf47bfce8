/* A source gives batches to DuckDB, where it is the table faro_source(N). A query may pass over it
 * any number of times, and also side by side. */
#ifndef FARO_DUCKDB_SOURCE_H
#define FARO_DUCKDB_SOURCE_H

#include "duckdb/batch.h"

/* The start of its maker's own struct. */
struct duck_source {
    /* The maker sets these. A pass begins only when its first rows are wanted. */
    const struct column_list *columns; /* at least one */
    uint64_t rows;                     /* roughly, by which DuckDB chooses the sides of a join */
    void *(*begin)(struct duck_source *source, struct error *error);
    /* 1 with a batch, which is valid until the next, 0 at the end, or -1. */
    int (*next)(void *pass, faro_bytes *batch, struct error *error);
    void (*end)(void *pass);

    struct layout layout;
    /* DuckDB passes on only the text of an error, so the first is kept here. */
    bool has_failed;
    struct error failure;

    int64_t number;
    struct duck_source *earlier;
};

/* Makes it known to this thread's queries. The caller withdraws it once those have ended, also
 * after an error. */
int duck_source_offer(struct duck_source *source, struct duck *duck, struct error *error);
void duck_source_withdraw(struct duck_source *source);
/* Appends what stands for it after FROM. */
void duck_source_append_name(const struct duck_source *source, struct buffer *to);
/* After a query has failed: if one of this thread's sources was the cause, gives its error. */
void duck_sources_explain(struct error *error);

int source_function_register(duck_connection connection);

#endif
