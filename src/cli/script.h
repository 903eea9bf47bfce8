/* faro run SCRIPT.py. The ranks are a server, and the script is its one client.
 *
 * The script runs beside the launcher, and so outlives any rank. Without a launcher on the first
 * rank's host, it is a child of that rank. Submitted, it is the client of a server that is up. */
#ifndef FARO_CLI_SCRIPT_H
#define FARO_CLI_SCRIPT_H

#include "cli/invocation.h"
#include "cli/options/run_options.h"
#include "cli/script_keeper.h"

/* Returns the exit status. */
int run_script(const struct invocation *invocation, struct run_options *options);
/* The same for any client, on ranks of its own. */
int serve_script(const struct invocation *invocation, struct run_options *options,
                 const struct script *script);

#endif
