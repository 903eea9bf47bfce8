/* Emits a query's rows into the job's output, in the form that its format takes. */
#ifndef FARO_SQL_TASK_OUTPUT_H
#define FARO_SQL_TASK_OUTPUT_H

#include "api/front_end.h"
#include "duckdb/connection.h"

/* By the fragment's route. The query is NULL in a task that has no rows. Adds to the rows. */
int write_rows(faro_task *task, struct duck_query *query, json_t *fragment, uint64_t *rows,
               struct error *error);

#endif
