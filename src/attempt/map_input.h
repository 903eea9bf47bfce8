/* From a range of the input to calls of the job's map. */
#ifndef FARO_ATTEMPT_MAP_INPUT_H
#define FARO_ATTEMPT_MAP_INPUT_H

#include "api/context.h"

/* The one that the parameters name or, for a job with .read, one that only plans. */
const struct input_format *job_input_format(const faro_job *job, const struct params *params,
                                            struct error *error);

/* Feeds the records of a range to the job's map. Errors go to the task. */
int map_range(faro_task *task, const struct input_format *format, const struct input_range *range,
              const struct input_file *file);

#endif
