/* Running a job from the command line, for the commands that do so. */
#ifndef FARO_CLI_COMMANDS_RUN_H
#define FARO_CLI_COMMANDS_RUN_H

#include "cli/commands.h"
#include "cli/options/run_options.h"

/* Returns the exit status. */
int run_job(const struct invocation *invocation, struct run_options *options);

/* That it is a built-in job, or looks like a job's file. */
int check_job_name(const char *job, struct error *error);

#endif
