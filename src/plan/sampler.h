/* Chooses the key ranges of a total order, by running the job's map on samples of the input. The
 * samples depend on the input alone. */
#ifndef FARO_PLAN_SAMPLER_H
#define FARO_PLAN_SAMPLER_H

#include "plan/job_to_plan.h"

/* Fills spec->boundaries with keys that point into `keys`, which the caller frees. Errors go to
 * the task. */
int sample_boundaries(faro_task *task, const struct job_to_plan *job,
                      const struct input_format *format, const struct input_plan *input,
                      struct job_spec *spec, struct buffer *keys);

#endif
