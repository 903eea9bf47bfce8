/* Standard input and other pipes as a job's INPUT. Maps read their input in parallel and may read
 * it again, so the command first saves each pipe as a file, and removes that when the job has
 * ended. Ranks that it launches learn the files' names from their environment. */
#ifndef FARO_CLI_PIPES_INPUTS_H
#define FARO_CLI_PIPES_INPUTS_H

#include "cli/invocation.h"
#include "cli/options/run_options.h"
#include "cli/pipes/spool.h"
#include "vfs/vfs.h"

/* Starts zeroed. It owns the paths that it puts into the request. Its holder removes it, also after
 * an error. */
struct piped_inputs {
    struct spool spool;
    struct vfs_names paths;
};

/* These give errors of usage. `why` says why a pipe cannot reach the job, should it have one. */
int refuse_piped_inputs(const struct job_request *request, const char *why, struct error *error);
int piped_inputs_check(const struct invocation *invocation, const struct run_options *options,
                       struct error *error);

/* Replaces each pipe among the request's inputs by a file. */
int piped_inputs_save(struct piped_inputs *piped, const struct invocation *invocation,
                      struct run_options *options, struct error *error);
void piped_inputs_remove(struct piped_inputs *piped);

#endif
