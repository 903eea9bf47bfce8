/* From input to calls of the job's map. Errors go to the task. */
#ifndef FARO_ATTEMPT_MAP_INPUT_H
#define FARO_ATTEMPT_MAP_INPUT_H

#include "api/context.h"

/* Feeds all of a reader's batches to the job's map, in the form that it takes. The caller closes
 * the reader. The attempt's progress follows the records' positions. */
int map_reader(faro_task *task, struct reader *reader);

/* The one that the parameters name or, for a job with .read, one that only plans. */
const struct input_format *map_input_format(const faro_job *job, const struct params *params,
                                            struct error *error);
/* Feeds a range of a file to the job's map, and checks that the file is as it was planned. */
int map_range(faro_task *task, const struct input_format *format, const struct input_range *range,
              const struct input_file *file);

#endif
