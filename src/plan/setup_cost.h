/* A job's .map_setup runs for each split. Where it goes through a table or a broadcast every time,
 * default splits are cut longer, so that this does not outweigh the maps' own work. */
#ifndef FARO_PLAN_SETUP_COST_H
#define FARO_PLAN_SETUP_COST_H

#include "api/context.h"
#include "plan/job_to_plan.h"

/* For a plan that plan_inputs has filled, and a task that has just begun. It may run the job's
 * setup and cleanup, as for an empty split, and then replace the plan and the spec's edges. Errors
 * go to the task. */
int fit_splits_to_setup(faro_task *task, const struct job_to_plan *job,
                        const struct input_format *format, struct input_plan *plan,
                        struct job_spec *spec);

#endif
