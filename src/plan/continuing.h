/* Whether a job can add to the output of earlier ones, as far as that shows before it runs. */
#ifndef FARO_PLAN_CONTINUING_H
#define FARO_PLAN_CONTINUING_H

#include "plan/job_to_plan.h"

/* Passes any job that is not asked to. It looks at no input. */
int check_can_continue(const struct job_to_plan *job, struct error *error);

#endif
