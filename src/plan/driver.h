/* The executor's side of a chain of jobs: the driver's part of the job API. The driver plans each
 * step itself, asks the master to run it, and ends with the plan of the job that writes the output.
 *
 * Steps are numbered from 1, in the order of the driver's calls. */
#ifndef FARO_PLAN_DRIVER_H
#define FARO_PLAN_DRIVER_H

#include "plan/planner.h"

/* What a driver says to its master. */
enum driver_question {
    DRIVER_RUN,    /* a job_plan. The answer is a digest, counters, and each part's size. */
    DRIVER_FETCH,  /* a step and a part. The answer is whether to ask again, why not or "", and the
                      part's segments. */
    DRIVER_RELEASE /* a step. There is no answer. */
};

/* Runs the job's .drive, and appends the last job's plan. */
int drive_chain(const struct job_to_plan *chain, struct planning_host *host, struct buffer *plan,
                struct error *error);

#endif
