/* The task that turns a request into a plan. It runs in an executor, because it loads and calls the
 * job's code. */
#ifndef FARO_PLAN_PLAN_TASK_H
#define FARO_PLAN_PLAN_TASK_H

#include "plan/job_to_plan.h"

/* Appends an encoded job_plan, given an encoded job_request. For a job with a driver, that is the
 * plan of the chain's last job, once all the others have run. */
int plan_job(faro_bytes encoded, struct planning_host *host, struct buffer *plan,
             struct error *error);

#endif
