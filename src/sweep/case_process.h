/* One try at a case: its process from start to end, and whatever that starts. */
#ifndef FARO_SWEEP_CASE_PROCESS_H
#define FARO_SWEEP_CASE_PROCESS_H

#include "streaming/process/spawn.h"
#include "sweep/capture.h"

/* It serves case after case. Its holder closes it, also after an error. */
struct case_process {
    struct capture streams[2]; /* stdout and stderr */
    int no_input, signals;

    /* Of the latest try. */
    int start_errno; /* if it could not be started */
    int ending;      /* as from waitpid */
    bool timed_out, left_processes;
    int64_t started, duration; /* the first is since 1970 */
};

int case_process_open(struct case_process *process, const char *scratch, struct error *error);
void case_process_close(struct case_process *process);

/* Returns once none of its processes is left. An error is the host's, and not the case's. The
 * spawning's streams are set here. */
int case_process_run(struct case_process *process, faro_task *task, struct spawning *spawning,
                     int64_t timeout);

#endif
