/* The executor's side of a chain of jobs. The driver plans each step itself, asks the master to run
 * it, and ends with the plan of the step that writes the output. */
#ifndef FARO_PLAN_CHAIN_H
#define FARO_PLAN_CHAIN_H

#include "plan/job_to_plan.h"

/* Runs the job's .drive, and appends the last job's plan. */
int drive_chain(const struct job_to_plan *chain, struct planning_host *host, struct buffer *plan,
                struct error *error);

#endif
