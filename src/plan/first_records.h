/* --sample: a plan that ends with the first records of its input. Planning reads that far to count
 * them, so they are the same on any ranks, and each is read from its own file as in the full job.
 */
#ifndef FARO_PLAN_FIRST_RECORDS_H
#define FARO_PLAN_FIRST_RECORDS_H

#include "plan/job_to_plan.h"

/* For the plan of one dataset's files. It does nothing if the job reads all of them. */
int keep_first_records(const faro_job *job, const struct job_spec *spec,
                       const struct input_format *format, struct input_plan *plan,
                       struct error *error);
/* Says so in the summary, if the job reads a sample. */
void note_sample(struct input_plan *plan, const struct params *params);

#endif
