/* Binding turns a query into operators, by finding what each name in it means.
 *
 * It takes apart only what it is sure of. Any other SELECT stays WHOLE, to run in one task, and
 * DuckDB is asked for the types at each level, so that a doubt shows. */
#ifndef FARO_SQL_BIND_BIND_H
#define FARO_SQL_BIND_BIND_H

#include "sql/plan/operators.h"

void binder_init(struct planner *planner);
/* A mistake in the query fails. */
struct result bind_text(struct planner *planner, const char *sql);
/* From now on, nothing is taken apart. */
void binder_keep_all_whole(struct planner *planner, const char *reason);

/* Whether a query that was bound has one of these words, which end with NULL. */
bool binder_has_met(struct planner *planner, const char *const *words);
size_t binder_scans(const struct planner *planner);

#endif
