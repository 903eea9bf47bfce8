/* Turns a request into a plan. It runs in an executor, because it loads and calls the job's code.
 */
#ifndef FARO_TASK_PLANNER_H
#define FARO_TASK_PLANNER_H

#include "task/task_spec.h"

/* Appends an encoded job_plan, given an encoded job_request. */
int plan_job(faro_bytes request, struct task_status *status, struct buffer *plan,
             struct error *error);

#endif
