/* A job's command line as a whole: its operands, and what its options say together. An error is
 * one of usage. */
#ifndef FARO_CLI_OPTIONS_JOB_COMMAND_H
#define FARO_CLI_OPTIONS_JOB_COMMAND_H

#include "cli/options/run_options.h"

/* `job` is NULL if the first operand names it. */
int run_options_read(struct run_options *options, const char *job,
                     const struct arguments *arguments, struct error *error);
/* The last step of that, for a command that has taken the options itself. */
int run_options_finish(struct run_options *options, const char *output, struct error *error);

#endif
