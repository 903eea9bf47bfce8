/* What only the whole query tells of the types in its tables. */
#ifndef FARO_SQL_PLAN_TABLE_TYPES_H
#define FARO_SQL_PLAN_TABLE_TYPES_H

#include "sql/plan/names.h"

/* Once all names are resolved: refuses a column in SQL_TYPES that no table has, or notes it. */
void check_given_types(struct planner *planner);

/* For a resolved query that DuckDB has refused: looks for other types for the columns in which no
 * value was seen. If true, the tables have them, and the query must be resolved anew. Otherwise
 * the planner's error is as it was, but may name such a column. */
bool retype_valueless_columns(struct planner *planner, json_t *query);

#endif
