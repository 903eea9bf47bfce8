/* A task of a stage: DuckDB runs its fragment over its share of the rows. */
#ifndef FARO_SQL_TASK_TASK_H
#define FARO_SQL_TASK_TASK_H

#include "api/front_end.h"

/* The task's state. */
struct task_tally {
    uint64_t rows_in, rows_out, bytes_read;
};

/* For the job's kind. The engine counts batches, and the second puts rows in their place. */
int sql_run_task(faro_task *task);
void sql_count_rows(faro_task *task);

#endif
