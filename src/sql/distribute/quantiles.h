/* Medians and quantiles of groups that outgrow memory. DuckDB holds all of a group's values for
 * those, and cannot spill them. It can spill a sort, so a task with too many rows numbers them in
 * order and picks those at the right places. That is slower. A value between two doubles may differ
 * in its last bit, as it does among DuckDB's own builds. */
#ifndef FARO_SQL_DISTRIBUTE_QUANTILES_H
#define FARO_SQL_DISTRIBUTE_QUANTILES_H

#include "sql/plan/operators.h"

/* All are items of a SELECT. */
struct sorted_quantiles {
    text_list windows; /* to add to the rows */
    text_list results; /* for all the aggregates, over those rows */
    size_t bytes_held; /* for each row, without the sort */
};

/* False if there is no quantile to find so, or if another aggregate needs the rows' own order. */
bool plan_sorted_quantiles(struct planner *planner, aggregate_list aggregates, id_list groups,
                           struct sorted_quantiles *sorted);

#endif
