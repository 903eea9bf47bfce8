/* Emits a query's rows as batches: into the shuffle, or into the stage's dataset. */
#ifndef FARO_SQL_TASK_SENDER_H
#define FARO_SQL_TASK_SENDER_H

#include "api/front_end.h"
#include "duckdb/connection.h"

/* By the fragment's route. Adds to the rows. */
int send_rows(faro_task *task, struct duck_query *query, json_t *fragment, uint64_t *rows,
              struct error *error);
/* The job's .partition. */
int partition_of_batch(faro_task *task, faro_bytes key, int reducers);

#endif
