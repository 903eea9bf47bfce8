/* Conditions on a keyed table's key choose the spans of it that are read. They are still applied to
 * the rows, so a span may have too many keys, and a condition that is not understood chooses all.
 */
#ifndef FARO_SQL_DISTRIBUTE_KEY_CONDITIONS_H
#define FARO_SQL_DISTRIBUTE_KEY_CONDITIONS_H

#include "sql/plan/operators.h"

/* The table of a scan with only those spans, or else the very same. */
const struct table *narrow_by_key(struct planner *planner, const struct node *scan,
                                  condition_list conditions);

#endif
