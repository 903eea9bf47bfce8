/* What a SQL job read, shuffled and wrote in all its stages, for its closing summary. */
#ifndef FARO_REPORT_QUERY_H
#define FARO_REPORT_QUERY_H

#include "history/job_state.h"

/* The field `sql` of the JSON result, which the caller owns. NULL for any other job. */
json_t *query_totals(const struct job_state *job);
/* Appends the summary's lines on its tables and stages. */
void query_totals_as_text(const json_t *totals, struct buffer *to);

#endif
