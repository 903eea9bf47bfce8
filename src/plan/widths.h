/* A stage's width is the number of slots that it can keep busy, however many there are. Planning
 * knows it and what limits it, and the summary and the report tell the user if that mattered.
 * docs/formats.md has the "widths" event. */
#ifndef FARO_PLAN_WIDTHS_H
#define FARO_PLAN_WIDTHS_H

#include "plan/job_to_plan.h"

/* Appends that event. `reducers_limit` says who chose the number of reducers. */
void widths_describe(const struct job_to_plan *job, const struct input_plan *input,
                     uint32_t reducers, const char *reducers_limit, struct buffer *to);

#endif
