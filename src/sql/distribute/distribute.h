/* Turns operators into relations, from the top: each is told which columns are needed of it, and is
 * handed the conditions from above, to apply them as early as it can. */
#ifndef FARO_SQL_DISTRIBUTE_DISTRIBUTE_H
#define FARO_SQL_DISTRIBUTE_DISTRIBUTE_H

#include "sql/distribute/relation.h"

/* Gives the rows that meet the conditions, with those of the needed columns that the node has. */
struct relation distribute(struct planner *planner, const struct node *node, id_list needed,
                           condition_list conditions);

/* ---- For the files of this folder ---- */

id_list with_columns_of(struct planner *planner, id_list needed, condition_list conditions);
/* Whether it has those columns only, and may be applied earlier than it was written. */
bool can_go_down(const struct condition *condition, id_list columns);
bool has_correlated_subquery(const struct condition *condition);
const char *conditions_sql(struct planner *planner, condition_list conditions);

/* In expressions.c. Both keep no more than is needed afterwards across an exchange. */
struct relation apply_conditions(struct planner *planner, struct relation relation,
                                 condition_list conditions, id_list needed);
struct relation apply_subqueries(struct planner *planner, struct relation relation,
                                 const struct expression *expression, id_list needed);
struct relation apply_subquery(struct planner *planner, struct relation relation,
                               const struct subquery *subquery);

/* Each of these gives at least the needed columns. Those without conditions leave them to the
 * caller. */
struct relation distribute_scan(struct planner *planner, const struct node *node, id_list needed,
                                condition_list conditions);
struct relation distribute_inner_join(struct planner *planner, const struct node *node,
                                      id_list needed, condition_list conditions);
struct relation distribute_join(struct planner *planner, const struct node *node, id_list needed,
                                condition_list of_left);
struct relation distribute_aggregate(struct planner *planner, const struct node *node,
                                     id_list needed, condition_list of_groups);
struct relation distribute_sort(struct planner *planner, const struct node *node, id_list needed);
struct relation distribute_distinct_on(struct planner *planner, const struct node *node,
                                       id_list needed);

/* ---- Making two relations meet, in meeting.c ---- */

struct meeting {
    struct relation left, right;
    equality_list keys; /* rows matter to each other only if these hold */
    enum {
        ANY_ROWS_MAY_GO, /* an inner join, whose sides can change places */
        LEFT_ROWS_STAY,  /* so the left side cannot be broadcast */
        ALL_ROWS_STAY    /* so neither can */
    } kind;
    bool needs_witnesses, right_is_small;
    bool needs_partner; /* a left row without one is dropped, as in a semi join */
    const char *reason; /* for running in one task, should there be no keys */
};

/* Gives the left side in tasks that also have the right rows that matter to theirs, and the SQL for
 * those. The sides of an inner join may have changed places. */
struct relation meet(struct planner *planner, struct meeting meeting, const char **right_sql);
/* Runs a relation that may turn out small enough to broadcast, so as to know. */
struct relation measure(struct planner *planner, struct relation relation);
bool is_known_to_be_small(struct planner *planner, const struct relation *relation);
/* Those of the conditions that equate something of the left with something of the right. */
equality_list keys_between(struct planner *planner, condition_list conditions, id_list left,
                           id_list right);

#endif
