/* The last stage: a query's rows in the form that the job's output takes. */
#ifndef FARO_SQL_DISTRIBUTE_RESULT_H
#define FARO_SQL_DISTRIBUTE_RESULT_H

#include "sql/distribute/relation.h"

/* The relation has the result's columns. */
void write_result(struct planner *planner, struct relation relation, struct result result);
/* Before any stage runs: refuses columns that a keyed output would not take. */
void check_result(struct planner *planner, struct result result);

#endif
