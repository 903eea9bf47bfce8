/* --replay on the command line: acting on it, and the command that a failure offers. */
#ifndef FARO_CLI_OPTIONS_REPLAY_OPTION_H
#define FARO_CLI_OPTIONS_REPLAY_OPTION_H

#include "cli/invocation.h"
#include "cli/options/run_options.h"

/* Then piped input is for the preparer to read, which runs the same command line. */
bool leaves_input_to_preparer(const struct run_options *options);
/* For a job that is no script. Returns the exit status. */
int run_replay(const struct invocation *invocation, const struct run_options *options);

/* Fills options->replay_command with the user's own, without -np and with --replay. A built-in job
 * gets none, since it has no code of the user's. */
void compose_replay_command(const struct invocation *invocation, struct run_options *options);

#endif
