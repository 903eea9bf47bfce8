/* The arguments of `faro streaming`: Hadoop Streaming's options in any order, and those of a job.
 */
#ifndef FARO_CLI_STREAMING_OPTIONS_H
#define FARO_CLI_STREAMING_OPTIONS_H

#include "cli/options.h"

/* As run_options_parse. */
int streaming_options_parse(struct run_options *options, char *const *arguments,
                            struct error *error);

#endif
