/* Aggregates in two steps: each task sums its own rows up in a few *states*, such as a sum and a
 * count, and those of a group are then merged. */
#ifndef FARO_SQL_DISTRIBUTE_PARTIAL_H
#define FARO_SQL_DISTRIBUTE_PARTIAL_H

#include "sql/plan/operators.h"

/* All are items of a SELECT. A zeroed one is empty. */
struct partial_aggregates {
    id_list states;
    text_list firsts;  /* aggregates of the rows, one for each state */
    text_list merges;  /* aggregates of states, which give the same states again */
    text_list centres; /* window functions over a group's states, without their OVER, for merges */
    text_list results; /* of the merged states */
};

/* Adds one, unless it cannot be made from states. With `is_apart`, no value of its argument is in
 * two tasks, so that DISTINCT can be left to each. */
bool partial_add(struct planner *planner, struct partial_aggregates *partial,
                 const struct aggregate *aggregate, bool is_apart);

/* In a centre, it stands for the OVER. */
#define OVER_GROUP "OVER the_group"

#endif
