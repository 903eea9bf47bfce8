/* From the datasets that a step reads to its edges and its maps. Files are cut into splits, and
 * each partition in memory is a split as it is. */
#ifndef FARO_PLAN_INPUTS_H
#define FARO_PLAN_INPUTS_H

#include "plan/job_to_plan.h"

bool reads_files(const struct job_to_plan *job);
/* Such files need no format. */
bool reads_drivers_splits(const struct job_to_plan *job);
/* For the files of one dataset. */
struct input_request input_request_of(const struct job_to_plan *job, const struct dataset *files,
                                      const struct params *params);

/* Fills a zeroed plan, whose total is only of the files, and the spec's edges and maps. `format` is
 * for the files, if there are any. */
int plan_inputs(const struct job_to_plan *job, const struct input_format *format,
                struct input_plan *plan, struct job_spec *spec, struct error *error);
/* Replaces both, once the job's own code has shown that the plan's settings should be others. */
int plan_inputs_again(const struct job_to_plan *job, const struct input_format *format,
                      struct input_plan *plan, struct job_spec *spec, struct error *error);
/* Of what the maps read one-to-one from memory. */
uint64_t bytes_in_memory(const struct job_to_plan *job);
/* Adds the datasets in memory to a fingerprint that has the files. */
void fingerprint_datasets(const struct job_to_plan *job, struct fingerprint *print);

#endif
