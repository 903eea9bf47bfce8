/* Where a job works: in OUTPUT itself, beside what it is to replace, or within a keyed table. */
#ifndef FARO_CLI_OPTIONS_JOB_OUTPUT_H
#define FARO_CLI_OPTIONS_JOB_OUTPUT_H

#include "cli/options/run_options.h"

/* Sets the request's output and destination, which the options own. */
int place_job_output(struct run_options *options, const char *output, struct error *error);
/* Once more, for an identity that is known only after run_options_finish. */
int place_job_output_by_identity(struct run_options *options, uint64_t identity,
                                 struct error *error);

#endif
