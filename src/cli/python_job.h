/* "faro submit python": how the Python package sends a job to the ranks. It is not for users.
 *
 * Standard input has the job's command line, each word ending in a NUL, since a plan may be longer
 * than an argument can be. What the job says comes as the lines of event_console.h. For --replay, a
 * file has the words, and the standard streams are the user's. */
#ifndef FARO_CLI_PYTHON_JOB_H
#define FARO_CLI_PYTHON_JOB_H

#include "cli/invocation.h"
#include "cli/server_client.h"

/* The file may be NULL. Returns the exit status. */
int submit_python_job(const struct invocation *invocation, const char *file);
/* For a script's child that submits jobs: once the script has died, it stops them and leaves. */
void stop_job_with_parent(void);

#endif
