/* A fragment's inputs, as something that DuckDB can read. */
#ifndef FARO_SQL_TASK_INPUTS_H
#define FARO_SQL_TASK_INPUTS_H

#include "api/front_end.h"
#include "duckdb/connection.h"

struct fragment_input;
struct named_filter;

/* The key filters that an executor has made for a stage. It starts zeroed, and its holder frees it.
 */
struct stage_filters {
    struct named_filter *latest;
};

void stage_filters_free(struct stage_filters *filters);

/* It starts zeroed. Its holder closes it, also after an error, once the query has ended. */
struct fragment_inputs {
    struct fragment_input *all;
    size_t count;
    struct buffer sql;         /* the fragment's, with queries for the inputs' names */
    bool has_rows;             /* false if the task is known to have none of its own */
    uint64_t rows, bytes_read; /* once they are closed */
};

int inputs_open(struct fragment_inputs *inputs, faro_task *task, struct duck *duck,
                struct stage_filters *filters, json_t *fragment, uint64_t memory,
                struct error *error);
/* Takes the attempt's status, and gives it back, unless the files have changed meanwhile. */
int inputs_close(struct fragment_inputs *inputs, int status, struct error *error);

#endif
