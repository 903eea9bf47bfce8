/* Plans one step: its splits, its reducers, its output, and the hashes by which a later master
 * knows it for the same. */
#ifndef FARO_PLAN_PLANNER_H
#define FARO_PLAN_PLANNER_H

#include "plan/job_to_plan.h"

/* The one in which the job reads files. The parameters get the job's defaults for that. */
const struct input_format *choose_input_format(const faro_job *job, struct params *params,
                                               struct error *error);

/* Appends an encoded job_plan. */
int plan_loaded_job(const struct job_to_plan *job, struct task_status *status, struct buffer *plan,
                    struct error *error);

#endif
