/* The stages of a SQL job with their rows and times, for the page and for the terminal. */
#ifndef FARO_REPORT_STAGE_TABLE_H
#define FARO_REPORT_STAGE_TABLE_H

#include "report/profile.h"

/* The latest run of each stage that has begun, in order; none for another kind of job. Each is an
 * outline with counts, whose groups also have a `time` and their `first` task. Its own further
 * fields are `step`, a place among the profile's; `number`; `time`; and `readers`, in words.
 * The caller owns the list; NULL if memory ran out. */
json_t *stage_table(const struct profile *profile);
/* Appends its lines, each after a line break. */
void stage_table_as_text(const struct profile *profile, struct buffer *to);

#endif
