/* --follow. The follower is a client: of ranks that it has to itself, as a script has, or of a
 * server. */
#ifndef FARO_CLI_FOLLOWING_H
#define FARO_CLI_FOLLOWING_H

#include "cli/invocation.h"
#include "cli/options/run_options.h"

/* For any job whose options are read and ask for it. Returns the exit status. */
int run_follower(const struct invocation *invocation, struct run_options *options);

#endif
